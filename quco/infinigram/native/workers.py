"""Shares the encoding of batches between this process and others."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import chain, islice

from kb_adapter.base.errors import QuCoError
from quco.infinigram.native.batches import Batch, Source, encode

_JOBS_PER_WORKER = 6  # enough to last while this process encodes a job of its own
_BATCHES_AHEAD = 8  # for each worker, of one that is late


def encoded(jobs: Iterator[list[Source]], workers: int) -> Generator[Batch]:
    """In the order of the jobs. This process is a worker too, whenever the others are busy."""
    opening = list(islice(jobs, 2))
    if workers == 1 or len(opening) < 2:
        yield from map(encode, chain(opening, jobs))
        return
    pool = ProcessPoolExecutor(workers - 1, multiprocessing.get_context("spawn"), _follow_parent)
    pending: deque[Future[Batch]] = deque()
    try:
        for job in chain(opening, jobs):
            if sum(not batch.done() for batch in pending) < _JOBS_PER_WORKER * (workers - 1):
                pending.append(pool.submit(encode, job))
            else:
                pending.append(Future())
                pending[-1].set_result(encode(job))
            while pending and (pending[0].done() or len(pending) > _BATCHES_AHEAD * workers):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenProcessPool as error:
        raise QuCoError("a worker was killed; if memory ran out, use fewer --workers") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """A worker leaves Ctrl-C to the build, and does not outlive one that is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()
