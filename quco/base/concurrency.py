"""Bridges between blocking and asynchronous code, so that the loop is written once."""

import asyncio
import os
import sys
import threading
import time
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache, lru_cache, partial
from typing import Any, TypeVar

T = TypeVar("T")
U = TypeVar("U")

_AT_ONCE = 16
_TURN_SECONDS, _LOOPS_REMEMBERED = 0.015, 64
_LOOP_THREAD = "quco-async"

#: The seconds for which the work in hand has waited for the pool. None outside a server.
waited: ContextVar[float | None] = ContextVar("waited", default=None)
_unfinished: set[object] = set()


class Cancelled(Exception):
    """Nobody waits for the answer any more."""


class Cancellation:
    """Lets one thread interrupt the work of another, even while that one waits on a socket."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._cancelled = False
        self._interrupts: list[Callable[[], object]] = []

    def cancel(self) -> None:
        with self._lock:
            self._cancelled = True
            for interrupt in self._interrupts:
                interrupt()

    def check(self) -> None:
        if self._cancelled:
            raise Cancelled

    @contextmanager
    def interrupting(self, interrupt: Callable[[], object]) -> Iterator[None]:
        """Call `interrupt` if the work is cancelled inside this block."""
        with self._lock:
            self.check()
            self._interrupts.append(interrupt)
        try:
            yield
        finally:
            with self._lock:
                self._interrupts.remove(interrupt)


def in_background(work: Callable[[], T]) -> Future[T]:
    """Run on a thread that never keeps the program from exiting."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="quco-query", daemon=True).start()
    return future


def side_by_side(work: Callable[[U], T], items: Sequence[U]) -> list[T]:
    """`map` for work that waits on a network."""
    results: list[T] = []
    for start in range(0, len(items), _AT_ONCE):
        first, *rest = items[start : start + _AT_ONCE]
        futures = [in_background(partial(work, item)) for item in rest]
        results += [work(first), *(future.result() for future in futures)]
    return results


async def on_pool(work: Callable[[], T], threads: int) -> T:
    """For checks and searches. However many answers are under way, they share these threads.

    Threads that compute all at once would starve the event loop of the interpreter. So work starts
    in turns, and gives up its turn when it ends or seems to be waiting for something.
    """
    loop, queued = asyncio.get_running_loop(), time.monotonic()

    def job() -> T:
        if waited.get() is not None:
            waited.set(time.monotonic() - queued)
        return work()

    _unfinished.add(job)
    try:
        async with _turns_of(loop):
            future = loop.run_in_executor(_pool(threads), copy_context().run, job)
            try:
                await asyncio.wait([future], timeout=_TURN_SECONDS)
            except asyncio.CancelledError:
                future.cancel()
                raise
        return await future
    finally:
        _unfinished.discard(job)


def backlog() -> int:
    """The work that is on the pool, or waits for it."""
    return len(_unfinished)


async def in_thread(items: Generator[T]) -> AsyncGenerator[T]:
    """Step a blocking generator on a thread of its own, for it may wait for a long time."""
    loop, context = asyncio.get_running_loop(), copy_context()
    thread = ThreadPoolExecutor(1, "quco")

    def step() -> list[T]:
        return next(([item] for item in items), [])

    try:
        while stepped := await loop.run_in_executor(thread, context.run, step):
            yield stepped[0]
    finally:
        thread.submit(items.close)
        thread.shutdown(wait=False)


def wait_for(work: Coroutine[Any, Any, T], cancellation: Cancellation) -> T:
    """Run a coroutine from blocking code, whether or not this thread has an event loop."""
    future = asyncio.run_coroutine_threadsafe(work, _background_loop())
    try:
        with cancellation.interrupting(future.cancel):
            return future.result()
    except CancelledError:
        raise Cancelled from None
    finally:
        future.cancel()


def blocking(items: AsyncGenerator[T], cancellation: Cancellation) -> Generator[T]:
    """Step an asynchronous generator from blocking code."""
    turn = asyncio.Lock()  # a cancelled step must end before the generator can be closed

    async def step() -> list[T]:
        async with turn:
            async for item in items:
                return [item]
            return []

    async def close() -> None:
        async with turn:
            await items.aclose()

    try:
        while stepped := wait_for(step(), cancellation):
            yield stepped[0]
    finally:
        # The garbage collector may close it where waiting for the loop would never end.
        if threading.current_thread().name == _LOOP_THREAD:
            asyncio.run_coroutine_threadsafe(close(), _background_loop())
        elif not sys.is_finalizing():
            wait_for(close(), Cancellation())


@lru_cache(_LOOPS_REMEMBERED)
def _turns_of(loop: asyncio.AbstractEventLoop) -> asyncio.Lock:
    return asyncio.Lock()


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, "quco-check")


@cache
def _background_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name=_LOOP_THREAD, daemon=True).start()
    return loop


if hasattr(os, "register_at_fork"):  # a forked worker has none of its parent's threads
    os.register_at_fork(after_in_child=_background_loop.cache_clear)
    os.register_at_fork(after_in_child=_pool.cache_clear)
