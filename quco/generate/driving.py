"""Runs the loop, which does no waiting of its own, against a model: blocking or async."""

import asyncio
import logging
import threading
import time
from collections.abc import AsyncGenerator, Generator, Iterator
from contextlib import AsyncExitStack, ExitStack, aclosing, closing, contextmanager
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from quco.base.concurrency import Cancellation, Cancelled, blocking, in_thread, on_pool
from quco.model import AsyncModel, Chunk, Model, Request, chunks_of

log = logging.getLogger(__name__)

T = TypeVar("T")

_SLICE_SECONDS = 0.02  # after which a thread of the pool serves another answer


@dataclass(eq=False)
class Reader:
    """Stands for one call of the model. The loop yields it whenever it needs more of the reply.

    This one keeps all chunks.
    """

    request: Request
    is_open: bool = True
    chunks: list[Chunk] = field(default_factory=list)
    #: For a call that the answer can do without: the seconds that it may stay silent.
    patience: float | None = None
    has_failed: bool = False  # only such a call can; any other's failure ends the answer

    def feed(self, chunk: Chunk | None) -> bool:
        """None ends the reply. Returns whether the loop can go on."""
        self.is_open = chunk is not None
        self.chunks += filter(None, [chunk])
        return not self.is_open


Reading = Generator[Reader, None, T]


def driven(steps: Generator[T | Reader], model: Model) -> Generator[T]:
    reader: Reader | None = None
    chunks: Iterator[Chunk] = iter(())
    with closing(steps), ExitStack() as call:
        for step in steps:
            if _is_over(reader, step):
                call.close()
                reader = None
            if not isinstance(step, Reader):
                yield step
                continue
            if not reader:
                reader, chunks = step, call.enter_context(closing(_chunks_for(step, model)))
            with _failing(reader, steps):
                while not reader.feed(next(chunks, None)):
                    pass


def result_of(reading: Reading[T], model: Model) -> T:
    def steps() -> Generator[T | Reader]:
        yield (yield from reading)

    (result,) = driven(steps(), model)
    return result


async def adriven(
    steps: Generator[T | Reader],
    model: Model | AsyncModel | None,
    cancellation: Cancellation,
    threads: int,
) -> AsyncGenerator[T]:
    """The loop's own work runs on the pool, and waiting for the model takes none of its threads."""
    reader: Reader | None = None
    stepper = _Stepper(steps)
    async with AsyncExitStack() as call:
        try:
            while done := await on_pool(stepper.advanced, threads):
                if _is_over(reader, done[-1]):
                    await call.aclose()
                    reader = None
                for step in done:
                    if isinstance(step, Exception):
                        raise step
                    if not isinstance(step, Reader):
                        yield step
                        continue
                    if not reader:
                        assert model
                        reader, chunks = step, _achunks_for(step, model)
                        await call.enter_async_context(aclosing(chunks))
                    with _failing(reader, steps):
                        while not reader.feed(await anext(chunks, None)):
                            pass
        finally:
            cancellation.cancel()
            stepper.close()


@contextmanager
def _failing(reader: Reader, steps: Generator[object]) -> Iterator[None]:
    """A failure that ends the answer passes through the loop, whose open spans then record it."""
    try:
        yield
    except Exception as error:
        if reader.patience is None or isinstance(error, Cancelled):
            steps.throw(error)
            raise
        # A model's message may quote the user's text.
        log.warning("A repair is left out: its call of the model raised %s", type(error).__name__)
        reader.is_open, reader.has_failed = False, True


def _is_over(reader: Reader | None, step: object) -> bool:
    """A model may serve one call at a time, so the next one ends it too."""
    return bool(
        reader and (not reader.is_open or (isinstance(step, Reader) and step is not reader))
    )


class _Stepper(Generic[T]):
    def __init__(self, steps: Generator[T | Reader]) -> None:
        self._steps, self._stepping, self._is_wanted = steps, threading.Lock(), True

    def advanced(self) -> list[T | Reader | Exception]:
        """Several steps for one change of threads. Those before a failure still count."""
        done: list[T | Reader | Exception] = []
        deadline = time.monotonic() + _SLICE_SECONDS
        with self._stepping:
            try:
                for step in self._steps:
                    done.append(step)
                    if isinstance(step, Reader) or time.monotonic() > deadline:
                        break
            except Exception as error:
                done.append(error)
        if not self._is_wanted:
            self.close()
        return done

    def close(self) -> None:
        """So that what has gone out is logged. A thread amid a step does it afterwards."""
        self._is_wanted = False
        if self._stepping.acquire(blocking=False):
            try:
                self._steps.close()
            finally:
                self._stepping.release()


def _chunks_for(reader: Reader, model: Model) -> Generator[Chunk]:
    """Only a model that waits asynchronously can be interrupted here."""
    if reader.patience and isinstance(model, AsyncModel):
        return blocking(_achunks_for(reader, model), reader.request.cancellation)
    return chunks_of(model, reader.request)


async def _achunks_for(reader: Reader, model: Model | AsyncModel) -> AsyncGenerator[Chunk]:
    if isinstance(model, AsyncModel):
        chunks = model.astream(reader.request)
    else:
        chunks = in_thread(chunks_of(model, reader.request))
    async with aclosing(chunks):
        while True:
            async with asyncio.timeout(reader.patience):
                chunk = await anext(chunks, None)
            if chunk is None:
                return
            yield chunk
