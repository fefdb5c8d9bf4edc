"""Fills an index in bulk. How far a load has come is kept in the index, so that it resumes."""

import hashlib
import json
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import islice
from pathlib import Path

from kb_adapter.base.backoff import backoff
from kb_adapter.base.errors import Outage, QuCoError
from kb_adapter.base.files import Meter
from kb_adapter.cluster.connection import Connection, Json, Refused, reason_in
from kb_adapter.cluster.fields import CONFIDENCE, FORMAT, PLACE, check_format, mapping_of
from kb_adapter.content.chunks import chunked
from kb_adapter.content.passages import Passage
from kb_adapter.content.ratings import Evidence, band_of
from kb_adapter.opening import open_local
from kb_adapter.readers import READERS, files_under, read_pages

log = logging.getLogger(__name__)

BATCH = 2000  # chunks, so at most a few MB
FIRST_BACKOFF_SECONDS, _RETRIES = 1, 5

_BULK_SECONDS, _SWEEP_SECONDS = 120, 3600
_BATCHES_BETWEEN_MARKS = 10
_ERRORS_SHOWN = 20
_PASSING = {429, 502, 503, 504}

_TEXT = {"type": "text", "analyzer": "quco"}
_NEW_INDEX = {
    "settings": {
        "analysis": {
            # So that "Kestrel's" and "Kestrel.It" hold the word Kestrel, as in our own index.
            "char_filter": {
                "parting": {"type": "pattern_replace", "pattern": "['’._:,]", "replacement": " "}
            },
            "analyzer": {
                "quco": {
                    "char_filter": ["parting"],
                    "tokenizer": "standard",
                    "filter": ["lowercase", "asciifolding"],
                }
            },
        }
    },
    "mappings": {
        "_meta": {"quco": {"format": FORMAT}},
        "properties": {
            "title": _TEXT,
            "section": _TEXT,
            "text": _TEXT | {"fields": {"stems": {"type": "text", "analyzer": "english"}}},
            "source": {"type": "keyword", "index": False, "doc_values": False},
            "quco_origin": {"type": "keyword"},
            "quco_load": {"type": "keyword"},
            PLACE: {"type": "integer"},
        },
    },
}


@dataclass
class Loaded:
    chunks: int = 0
    resumed: int = 0  # of those, the ones that an earlier run had loaded
    failed: int = 0
    removed: int = 0  # that the sources no longer hold


def files_of(sources: Sequence[Path]) -> list[Path]:
    if missing := [source for source in sources if not source.exists()]:
        raise QuCoError(f"{missing[0]}: no such file or folder")
    found = (map(Path, files_under(s, READERS)) if s.is_dir() else [s] for s in sources)
    return [file for files in found for file in files]


def load(connection: Connection, sources: Sequence[Path], show: Callable[[int], None]) -> Loaded:
    """`show` takes the bytes that have been read."""
    states = ((str(f.resolve()), f.stat().st_size, f.stat().st_mtime_ns) for f in files_of(sources))
    stamp, meter = _digest(sorted(states)), Meter()
    notes = _prepared(connection)
    done = notes.get("done", 0) if notes.get("load") == stamp else 0
    loaded = Loaded(chunks=done, resumed=done)
    origins = {_digest(str(source.resolve())): source for source in sources}
    documents = (
        document | {"quco_origin": origin, "quco_load": stamp}
        for origin, source in sorted(origins.items())
        for document in _documents(source, meter)
    )
    numbered = enumerate(documents)
    next(islice(numbered, done, done), None)
    for number, batch in enumerate(iter(lambda: list(islice(numbered, BATCH)), []), 1):
        # An edited source gets new ids. Its old chunks serve until all new ones are there.
        _send(connection, {f"{stamp}-{place}": document for place, document in batch}, loaded)
        if number % _BATCHES_BETWEEN_MARKS == 0 and not loaded.failed:
            _mark(connection, load=stamp, done=loaded.chunks)
        show(meter.bytes_read)
    if not (loaded.chunks or loaded.failed):
        raise QuCoError("the sources hold no text")
    connection.send("POST", "/_refresh", seconds=_BULK_SECONDS)
    if not loaded.failed:
        loaded.removed = _sweep(connection, list(origins), stamp)
        _mark(connection, load="", done=0)
    return loaded


def _prepared(connection: Connection) -> Json:
    if (mapping := mapping_of(connection)) is None:
        connection.send("PUT", "", _NEW_INDEX, _BULK_SECONDS)
        return {}
    if (notes := check_format(mapping, connection)) is None:
        raise QuCoError(f"{connection.url}: QuCo did not make this index, so it adds nothing to it")
    return notes


def _documents(source: Path, meter: Meter) -> Iterator[Json]:
    for place, chunk in _of_wiki(source, meter) if source.is_dir() else _of_file(source, meter):
        if band_of(chunk.confidence):
            named = {"title": chunk.title, "section": chunk.section, "source": chunk.source}
            rating = {} if chunk.confidence is None else {CONFIDENCE: float(chunk.confidence)}
            yield named | {"text": chunk.text.strip(), PLACE: place} | rating


def _of_file(path: Path, meter: Meter) -> Iterator[tuple[int, Passage]]:
    """Dumps such as DPR's cut an article into records that follow each other."""
    place, title = 0, None
    for page in map(chunked, read_pages(path, meter)):
        evidence = Evidence.of(page.fields)
        confidence = evidence.confidence(date.today()) if evidence else None
        for section in page.sections:
            place, title = place + 1 if page.title == title else 0, page.title
            yield (
                place,
                Passage(
                    title=title,
                    section=section.heading,
                    source=page.source,
                    text=section.text,
                    confidence=confidence,
                ),
            )


def _of_wiki(folder: Path, meter: Meter) -> Iterator[tuple[int, Passage]]:
    """Only the whole wiki tells which pages are superseded."""
    snapshot = open_local(folder, retriever="bm25").current()
    for page in snapshot.live:
        for place, chunk in enumerate(snapshot.chunks_of(page).tolist()):
            if snapshot.is_used[chunk]:
                yield place, snapshot.passage(chunk)
    for file in files_of([folder]):
        meter.add(file)


def _send(connection: Connection, waiting: dict[str, Json], loaded: Loaded) -> None:
    """A busy or restarting cluster is waited for; a chunk that it refuses is told and left out."""
    for pause in (*backoff(FIRST_BACKOFF_SECONDS, _RETRIES), None):
        lines = [line for key, body in waiting.items() for line in ({"index": {"_id": key}}, body)]
        try:
            items = connection.send("POST", "/_bulk", lines, _BULK_SECONDS)["items"]
            results = {key: item["index"] for key, item in zip(waiting, items, strict=True)}
            statuses = {key: int(result["status"]) for key, result in results.items()}
        except (LookupError, TypeError, ValueError):
            raise Outage(f"{connection.url}: its reply is not that of a bulk request") from None
        except (Outage, Refused) as error:
            if pause is None or getattr(error, "status", 503) not in _PASSING:
                raise QuCoError(f"{error}; the same command resumes") from error
            time.sleep(pause)
            continue
        for key in [key for key in waiting if statuses[key] not in _PASSING]:
            source = waiting.pop(key)["source"]
            loaded.chunks += statuses[key] < 300
            loaded.failed += statuses[key] >= 300
            if statuses[key] >= 300 and loaded.failed <= _ERRORS_SHOWN:
                log.warning("%s: not loaded: %s", source, reason_in(results[key]))
        if not waiting:
            return
        if pause is None:  # as where its disk is full
            cause = reason_in(results[next(iter(waiting))])
            raise QuCoError(f"{connection.url} stays busy: {cause}; the same command resumes")
        time.sleep(pause)


def _mark(connection: Connection, **progress: object) -> None:
    notes = {"_meta": {"quco": {"format": FORMAT, **progress}}}
    connection.send("PUT", "/_mapping", notes, _BULK_SECONDS)


def _sweep(connection: Connection, origins: list[str], stamp: str) -> int:
    older = {
        "filter": {"terms": {"quco_origin": origins}},
        "must_not": {"term": {"quco_load": stamp}},
    }
    path = "/_delete_by_query?refresh=true&conflicts=proceed"
    return int(connection.send("POST", path, {"query": {"bool": older}}, _SWEEP_SECONDS)["deleted"])


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]
