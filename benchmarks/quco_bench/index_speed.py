"""Builds and queries our index and infini-gram's, on one corpus in one run."""

import logging
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from kb_adapter.errors import QuCoError, needs_extra
from quco import open_corpus
from quco.infinigram import Corpus
from quco.infinigram.v4.folder import TOKENIZERS
from quco.infinigram.v4.tokenizer import ModelTokenizer
from quco_bench.index_queries import Query, draw_queries

with needs_extra("bench", "The index benchmark"):
    import psutil

log = logging.getLogger(__name__)

_WINDOW = 1000
_OPENINGS = 9

Figures = dict[str, float]


def compare(data: Path, scale: int | None) -> dict[str, Figures]:
    """A row for each measure; `ratio` is how many times more infini-gram takes."""
    if not data.is_file():
        raise QuCoError(f"{data}: no such file")
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        theirs = _build_peer(data, work / "peer")
        ours = _build_ours(data, 1, work / "ours")
        queries = draw_queries(data, open_corpus(work / "ours"))
        theirs |= _query_peer(work / "peer", queries)
        ours |= _query_ours(work / "ours", queries)
        rows = {
            name: {
                "quco": ours[name],
                "infini-gram": theirs[name],
                "ratio": theirs[name] / ours[name],
            }
            for name in ours
        }
        if scale:
            scaled = _build_ours(data, scale, work / "scaled") | _query_ours(
                work / "scaled", queries
            )
            for name, row in rows.items():
                row[f"quco ×{scale}"] = scaled[name]
    return {name: {k: float(f"{v:.3g}") for k, v in row.items()} for name, row in rows.items()}


def build_peer_command(source: Path, out: Path, *options: str) -> list[str]:
    import resource

    open_files = min(
        limit for limit in (*resource.getrlimit(resource.RLIMIT_NOFILE), 1024) if limit > 0
    )
    return [
        *(sys.executable, "-m", "infini_gram.indexing", "--mem", "8", "--ulimit", str(open_files)),
        *("--data_dir", str(source.resolve()), "--save_dir", str(out.resolve()), *options),
    ]


def _build_peer(data: Path, out: Path) -> Figures:
    log.info("Building infini-gram's index")
    return _build(build_peer_command(_copies(data, 1, out), out, "--tokenizer", "gpt2"), out)


def _build_ours(data: Path, copies: int, out: Path) -> Figures:
    log.info("Building our index of %d × the corpus", copies)
    source = _copies(data, copies, out)
    return _build(
        [sys.executable, "-m", "quco", "index", "build", str(source), "--out", str(out)], out
    )


def _copies(data: Path, copies: int, out: Path) -> Path:
    folder = out.with_suffix(".source")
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
            with suppress(psutil.TimeoutExpired):
                status = process.wait(0.1)
                break
        seconds = time.perf_counter() - started
        if status:
            output.seek(0)
            cause = output.read().strip().rpartition("\n")[2]
            raise QuCoError(f"{command[2]} failed (infini-gram needs transformers too): {cause}")
    size = sum(file.stat().st_size for file in out.iterdir())
    return {"build, s": seconds, "build, peak MB": peak / 1e6, "size, MB": size / 1e6}


def _query_ours(folder: Path, queries: dict[str, list[Query]]) -> Figures:
    def prepare(corpus: Corpus, query: Query) -> Callable[[], object]:
        if query[1:]:
            return partial(corpus.cooccur, query[0], query[1], _WINDOW)
        return partial(corpus.count, query[0])

    return _time_queries(folder, partial(open_corpus, folder), prepare, queries)


def _query_peer(folder: Path, queries: dict[str, list[Query]]) -> Figures:
    from infini_gram.engine import InfiniGramEngine

    tokenizer = ModelTokenizer(TOKENIZERS["gpt2"])
    no_prefetch: dict[str, Any] = {f"{part}_prefetch_depth": 0 for part in ("ds", "sa", "od")}

    def prepare(engine: Any, query: Query) -> Callable[[], object]:
        # Outside the timing, in infini-gram's favour: our times include reading the text.
        ids = [tokenizer.encode(f" {phrase}") for phrase in query]
        if query[1:]:
            return partial(engine.count_cnf, [[term] for term in ids], max_diff_tokens=_WINDOW)
        return partial(engine.count, ids[0])

    opening = partial(InfiniGramEngine, str(folder), eos_token_id=50256, **no_prefetch)
    return _time_queries(folder, opening, prepare, queries)


def _time_queries(
    folder: Path,
    opening: Callable[[], Any],
    prepare: Callable[[Any, Query], Callable[[], object]],
    queries: dict[str, list[Query]],
) -> Figures:
    log.info("Querying %s", folder.name)
    openings = []
    for _ in range(_OPENINGS):
        _evict(folder)
        openings.append(_seconds(opening))
    figures = {"cold open, ms": 1e3 * median(openings)}
    index = opening()
    for kind, drawn in queries.items():
        calls = [prepare(index, query) for query in drawn]
        for call in calls:  # brings the pages into memory
            call()
        figures[f"{kind}, µs"] = 1e6 * median(map(_seconds, calls))
    return figures


def _evict(folder: Path) -> None:
    for path in folder.iterdir():
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _seconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started
