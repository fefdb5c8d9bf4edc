"""Reads many files in other processes, while this one indexes what they have read."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from pathlib import Path

import loky  # unlike the standard library's pool, it does not run the user's script again
from pydantic import TypeAdapter

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.files import kind_of
from kb_adapter.index.segment import Reading
from kb_adapter.readers import PAGE_KINDS, READERS

File = tuple[str, str]  # its path within the folder, and its stamp
Read = Callable[[str, str], Reading]

_MAX_WORKERS = 8
_BATCHES_AHEAD = 2  # for each worker
_MIN_BATCHES = 6  # with fewer, starting the processes costs more than they save
_BATCH_BYTES = 400_000
_DOCUMENT_BYTES = 80_000  # of Markdown, which take as long as a small document
_READINGS = TypeAdapter(list[Reading])


def read_each(read: Read, files: Sequence[File]) -> Iterator[Reading]:
    # A reader that the user has registered exists only in this process.
    has_own_reader = any(READERS[kind_of(Path(file))].is_registered for file, _ in files)
    batches, workers = [*_batches(files)], min(loky.cpu_count(), _MAX_WORKERS)
    if has_own_reader or workers == 1 or len(batches) < _MIN_BATCHES:
        yield from (read(*file) for file in files)
        return
    pool = loky.ProcessPoolExecutor(workers, timeout=10, env={"OPENBLAS_NUM_THREADS": "1"})
    pending: deque[Future[bytes]] = deque()
    try:
        for batch in batches:
            pending.append(pool.submit(_read_batch, read, batch))
            if len(pending) > _BATCHES_AHEAD * workers:
                yield from _READINGS.validate_json(pending.popleft().result())
        while pending:
            yield from _READINGS.validate_json(pending.popleft().result())
    except BrokenExecutor as error:
        raise QuCoError("a process that read the files was killed; memory may be short") from error
    finally:
        pool.shutdown(kill_workers=bool(pending))


def _read_batch(read: Read, files: list[File]) -> bytes:
    return _READINGS.dump_json([read(*file) for file in files], exclude_defaults=True)


def _batches(files: Sequence[File]) -> Iterator[list[File]]:
    batch, size = [], 0
    for file, stamp in files:
        batch.append((file, stamp))
        size += int(stamp.split()[0]) + _DOCUMENT_BYTES * (kind_of(Path(file)) not in PAGE_KINDS)
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    yield from [batch] if batch else []
