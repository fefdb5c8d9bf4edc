"""Builds and queries our index and infini-gram's on one corpus, taking turns."""

import logging
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import fmean, median
from typing import Any, Protocol

from kb_adapter.errors import QuCoError, needs_extra
from quco import open_corpus
from quco.infinigram.v4.folder import TOKENIZERS
from quco.infinigram.v4.tokenizer import ModelTokenizer
from quco_bench.index_queries import Query, draw_queries

with needs_extra("bench", "The index benchmark"):
    import psutil

log = logging.getLogger(__name__)

_WINDOW = 1000
# A shared machine's speed drifts, so the contestants take turns and the median round counts.
_BUILD_ROUNDS, _QUERY_ROUNDS = 3, 9

Figures = dict[str, float]
Call = Callable[[], object]


class Contestant(Protocol):
    def build_command(self, source: Path, out: Path) -> list[str]: ...

    def open(self, folder: Path) -> Any: ...

    def prepare(self, index: Any, query: Query) -> Call: ...


class Ours:
    def build_command(self, source: Path, out: Path) -> list[str]:
        return [sys.executable, "-m", "quco", "index", "build", str(source), "--out", str(out)]

    def open(self, folder: Path) -> Any:
        return open_corpus(folder)

    def prepare(self, index: Any, query: Query) -> Call:
        return (
            partial(index.cooccur, *query, _WINDOW) if query[1:] else partial(index.count, *query)
        )


class Peer:
    def __init__(self) -> None:
        try:
            from infini_gram.engine import InfiniGramEngine
        except ModuleNotFoundError:
            raise QuCoError("this benchmark needs: pip install infini-gram transformers") from None
        self._engine = InfiniGramEngine
        self._tokenizer = ModelTokenizer(TOKENIZERS["gpt2"])

    def build_command(self, source: Path, out: Path) -> list[str]:
        return indexer_command(source, out, "--tokenizer", "gpt2")

    def open(self, folder: Path) -> Any:
        return self._engine(
            str(folder), 50256, ds_prefetch_depth=0, sa_prefetch_depth=0, od_prefetch_depth=0
        )

    def prepare(self, index: Any, query: Query) -> Call:
        # Outside the timing, in infini-gram's favour: our times include reading the text.
        ids = [self._tokenizer.encode(f" {phrase}") for phrase in query]
        if query[1:]:
            return partial(index.count_cnf, [[term] for term in ids], max_diff_tokens=_WINDOW)
        return partial(index.count, ids[0])


def indexer_command(source: Path, out: Path, *options: str) -> list[str]:
    return [
        *(sys.executable, "-m", "infini_gram.indexing", "--mem", "8", "--ulimit", "1024"),
        *("--data_dir", str(source.resolve()), "--save_dir", str(out.resolve()), *options),
    ]


def compare(data: Path, scale: int | None) -> dict[str, Figures]:
    """A row for each measure; `ratio` is how many times more infini-gram takes."""
    if not data.is_file():
        raise QuCoError(f"{data}: no such file")
    entries: dict[str, tuple[Contestant, int]] = {"infini-gram": (Peer(), 1), "quco": (Ours(), 1)}
    entries |= {f"quco ×{scale}": (Ours(), scale)} if scale else {}
    samples: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as scratch:
        for name, figures in _rounds(entries, data, Path(scratch)):
            for measure, value in figures.items():
                samples[measure][name].append(value)
    rows = {}
    for measure, by_name in samples.items():
        row = {name: median(values) for name, values in by_name.items()}
        row["ratio"] = row["infini-gram"] / row["quco"]
        rows[measure] = {name: float(f"{value:.3g}") for name, value in row.items()}
    return rows


def _rounds(
    entries: dict[str, tuple[Contestant, int]], data: Path, work: Path
) -> Iterator[tuple[str, Figures]]:
    for _ in range(_BUILD_ROUNDS):
        for name, (contestant, copies) in entries.items():
            log.info("Building with %s", name)
            shutil.rmtree(work / name, ignore_errors=True)
            source = _copies(data, copies, work)
            yield name, _build(contestant.build_command(source, work / name), work / name)
    for _ in range(_QUERY_ROUNDS):
        for name, (contestant, _) in entries.items():
            _evict(work / name)
            yield name, {"cold open, ms": 1e3 * _seconds(partial(contestant.open, work / name))}
    indexes = {name: contestant.open(work / name) for name, (contestant, _) in entries.items()}
    for kind, queries in draw_queries(data, indexes["quco"]).items():
        log.info("Timing %s", kind)
        for _ in range(_QUERY_ROUNDS):  # the first also brings the pages into memory
            for name, (contestant, _) in entries.items():
                calls = [contestant.prepare(indexes[name], query) for query in queries]
                times = [1e6 * _seconds(call) for call in calls]
                yield name, {f"{kind}, µs": median(times), f"{kind}, mean µs": fmean(times)}


def _copies(data: Path, copies: int, work: Path) -> Path:
    folder = work / f"copies-{copies}"
    if not folder.exists():
        folder.mkdir()
        for number in range(copies):
            shutil.copyfile(data, folder / f"{number}-{data.name}")
    return folder


def _build(command: Sequence[str], out: Path) -> Figures:
    """The time includes starting Python; memory is the peak of all processes together."""
    started, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as output:
        process = psutil.Popen(command, stdout=output, stderr=output)
        while True:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                status = process.wait(0.1)
                break
        seconds = time.perf_counter() - started
        if status:
            output.seek(0)
            cause = output.read().strip().rpartition("\n")[2]
            raise QuCoError(f"{command[2]} failed: {cause}")
    size = sum(file.stat().st_size for file in out.iterdir())
    return {"build, s": seconds, "build, peak MB": peak / 1e6, "size, MB": size / 1e6}


def _evict(folder: Path) -> None:
    for path in folder.iterdir():
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _seconds(call: Call) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started
