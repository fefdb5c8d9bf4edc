"""Some pages with their chunks and postings, in a folder that never changes."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from kb_adapter.base.problems import Problem
from kb_adapter.content.pages import Link, Page, Section
from kb_adapter.content.ratings import Evidence
from kb_adapter.index.keys import mention_keys
from kb_adapter.index.postings import Postings, PostingsWriter
from kb_adapter.index.rows import Rows, writing_rows

MAX_CHARS = 30_000_000  # bounds the memory that writing takes


class Reading(NamedTuple):
    """A page as it was found in one state of its file."""

    file: str
    stamp: str
    page: Page | None  # None where the file was refused
    problems: tuple[Problem, ...] = ()


class Entry(NamedTuple):
    """What is kept in memory of a reading."""

    file: str
    stamp: str
    problems: tuple[Problem, ...]
    source: str  # empty where the file was refused, or the page is unpublished
    path: str  # empty only in the first case
    names: tuple[str, ...]  # the title, then the aliases
    keys: tuple[str, ...]
    language: str
    chunks: int
    evidence: Evidence | None
    succession: tuple[Link, ...]


_ENTRIES, _PAGE, _CHUNK = TypeAdapter(list[Entry]), TypeAdapter(Page), TypeAdapter(Section)
_REFUSED = Page("", "", ())


class Segment:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.entries = _ENTRIES.validate_json((folder / "entries.json").read_bytes())
        self.heads = Rows(folder / "heads", _PAGE)  # pages without their chunks
        self.chunks = Rows(folder / "chunks", _CHUNK)
        self.postings = Postings(folder)
        self._starts = [0, *accumulate(entry.chunks for entry in self.entries)]

    def page(self, number: int) -> Page:
        chunks = range(*self._starts[number : number + 2])
        return replace(self.heads[number], sections=tuple(map(self.chunks.__getitem__, chunks)))

    def pages(self) -> Iterator[Page]:
        return map(self.page, range(len(self.entries)))

    def reading(self, number: int) -> Reading:
        entry = self.entries[number]
        page = self.page(number) if entry.path else None
        return Reading(entry.file, entry.stamp, page, entry.problems)


def write_segment(readings: Iterator[Reading], folder: Path) -> None:
    """Takes readings until the segment is full."""
    folder.mkdir()
    entries, postings, size = [], PostingsWriter(), 0
    with (
        writing_rows(folder / "heads", _PAGE) as write_head,
        writing_rows(folder / "chunks", _CHUNK) as write_chunk,
    ):
        for reading in readings:
            page = reading.page or _REFUSED
            write_head(replace(page, sections=()))
            for chunk in page.sections:
                write_chunk(chunk)
                size += len(page.title) + len(chunk.heading) + len(chunk.text)
            entries.append(_entry(reading, page, postings.add(page)))
            if size >= MAX_CHARS:
                break
    postings.write(folder)
    (folder / "entries.json").write_bytes(_ENTRIES.dump_json(entries, exclude_defaults=True))


def _entry(reading: Reading, page: Page, language: str) -> Entry:
    return Entry(
        reading.file,
        reading.stamp,
        reading.problems,
        page.source,
        page.path,
        (page.title, *page.aliases),
        mention_keys(page),
        language,
        len(page.sections),
        Evidence.of(page.fields),  # the reader has complained
        tuple(link for link in page.links if link.field in ("supersedes", "superseded_by")),
    )
