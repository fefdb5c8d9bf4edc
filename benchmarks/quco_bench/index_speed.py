"""Builds and queries our index and infini-gram's on three sizes of text, taking turns."""

import hashlib
import json
import logging
import os
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.storage import write_atomically
from quco_bench.index_builds import measure_build
from quco_bench.index_contestants import Call, Contestant, Ours, Peer, Uncompiled
from quco_bench.index_queries import draw_queries
from quco_bench.index_text import Article, read_articles, write_text

log = logging.getLogger(__name__)

OURS, THEIRS, UNCOMPILED = "quco", "infini-gram", "quco without C"

_QUERY_ROUNDS = 7
_FEW_ARTICLES = 1000
_CHECKED = "pair, from one sentence", "pair, frequent and frequent"

Figures = dict[str, float]
Table = dict[str, Figures]


class _Size(NamedTuple):
    label: str
    folder: Path  # with the text, and an index for each contestant


_Reading = tuple[_Size, str, Figures]  # with the name of the contestant


def compare(data: Path, scale: int, rounds: int, work: Path | None = None) -> dict[str, Table]:
    """A table for each size, in which `ratio` is how many times more infini-gram takes.
    A last one tells how many times more the largest text takes than the file itself."""
    articles = read_articles(data)
    if len(articles) < 4:
        raise QuCoError(f"{data}: this benchmark needs at least 4 articles")
    few = articles[: min(len(articles) // 4, _FEW_ARTICLES)]
    contestants: dict[str, Contestant] = {THEIRS: Peer(), OURS: Ours()}
    with tempfile.TemporaryDirectory() as scratch:
        with data.open("rb") as file:
            home = (work or Path(scratch)) / hashlib.file_digest(file, "sha256").hexdigest()[:12]
        sizes = [_size(few, 1, home), *(_size(articles, n, home) for n in sorted({1, scale}))]
        readings = [
            *_builds(sizes[:2], contestants, rounds),
            *_builds(sizes[2:], contestants, 1),
            *_openings(sizes, contestants),
            *_queries(sizes, {**contestants, UNCOMPILED: Uncompiled()}, few),
        ]
    tables = {size.label: _table(readings, size) for size in sizes}
    if scale > 1:
        _, whole, largest = tables.values()
        tables["growth"] = {
            measure: {name: row[name] / whole[measure][name] for name in row if name != "ratio"}
            for measure, row in largest.items()
            if measure.endswith("µs")
        }
    return {title: _rounded(rows) for title, rows in tables.items()}


def _size(articles: Sequence[Article], copies: int, home: Path) -> _Size:
    folder = home / f"{len(articles)}x{copies}"

    def write() -> Figures:
        log.info("Writing %s articles", f"{copies * len(articles):,}")
        shutil.rmtree(folder, ignore_errors=True)
        return {"bytes": write_text(articles, copies, folder / "text")}

    return _Size(f"{_kept(folder / 'text.json', write)['bytes'] / 1e6:.3g} MB", folder)


def _kept(record: Path, measure: Callable[[], Figures]) -> Figures:
    """A step that an earlier run has finished is not done again."""
    if not record.exists():
        write_atomically(record, json.dumps(measure()).encode())
    try:
        return dict(json.loads(record.read_bytes()))
    except (TypeError, ValueError):
        raise QuCoError(f"{record}: damaged; delete it to do that step again") from None


def _builds(
    sizes: Sequence[_Size], contestants: Mapping[str, Contestant], rounds: int
) -> Iterator[_Reading]:
    for size, number, name in product(sizes, range(rounds), contestants):
        log.info("Building %s with %s", size.label, name)
        out = size.folder / name
        command = contestants[name].build_command(size.folder / "text", out)
        yield (
            size,
            name,
            _kept(size.folder / f"{name}-{number + 1}.json", partial(measure_build, command, out)),
        )
        yield size, name, {"size, MB": sum(file.stat().st_size for file in out.iterdir()) / 1e6}


def _openings(sizes: Sequence[_Size], contestants: Mapping[str, Contestant]) -> Iterator[_Reading]:
    for _, size, name in product(range(_QUERY_ROUNDS), sizes, contestants):
        _evict(size.folder / name)
        seconds = _seconds(partial(contestants[name].open, size.folder / name))
        yield size, name, {"cold open, ms": 1e3 * seconds}


def _queries(
    sizes: Sequence[_Size], contestants: Mapping[str, Contestant], articles: Sequence[Article]
) -> Iterator[_Reading]:
    """Every size gets the same queries."""
    indexes = {
        (size, name): contestants[name].open(size.folder / (OURS if name == UNCOMPILED else name))
        for size, name in product(sizes, contestants)
    }
    kinds = draw_queries(articles, indexes[sizes[1], OURS], indexes[sizes[-1], OURS])
    calls: dict[str, dict[tuple[_Size, str], list[Call]]] = defaultdict(dict)
    for (kind, queries), ((size, name), index) in product(kinds.items(), indexes.items()):
        contestant = contestants[name]
        calls[kind][size, name] = [contestant.prepare(index, query) for query in queries]
        if kind in _CHECKED:
            checks = [contestant.prepare_check(index, query) for query in queries]
            calls[kind.replace("pair", "check")][size, name] = checks
    for kind, by_index in calls.items():
        log.info("Timing %s", kind)
        rounds = [
            {key: [*map(_seconds, its)] for key, its in by_index.items()}
            for _ in range(_QUERY_ROUNDS)
        ]
        for size, name in by_index:
            # A query's best time is the one that no other program has interrupted.
            best = map(min, zip(*(times[size, name] for times in rounds), strict=True))
            yield size, name, {f"{kind}, mean µs": 1e6 * fmean(best)}


def _table(readings: Sequence[_Reading], wanted: _Size) -> Table:
    samples: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for size, name, figures in readings:
        for measure, value in figures.items() if size == wanted else ():
            samples[measure][name].append(value)
    rows = {
        measure: {name: median(values) for name, values in by_name.items()}
        for measure, by_name in samples.items()
    }
    for measure, row in rows.items():
        if row.get(THEIRS) and row.get(OURS) and not measure.endswith("load"):
            row["ratio"] = row[THEIRS] / row[OURS]
    return rows


def _rounded(rows: Table) -> Table:
    return {
        measure: {name: float(f"{value:.3g}") for name, value in row.items()}
        for measure, row in rows.items()
    }


def _evict(folder: Path) -> None:
    for path in folder.iterdir():
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _seconds(call: Call) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started
