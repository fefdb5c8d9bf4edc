"""Takes pages out of a segment in a fraction of the time that writing it anew would take."""

import shutil
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

from pydantic import TypeAdapter

from kb_adapter.content.pages import Page, Section
from kb_adapter.index.rows import overwrite_rows
from kb_adapter.index.segment import Entry, Segment

VECTORS = "vectors-"  # starts the name of anything derived that holds no text

_ENTRIES, _PAGE, _CHUNK = TypeAdapter(list[Entry]), TypeAdapter(Page), TypeAdapter(Section)


def copy_without(segment: Segment, pages: Sequence[int], folder: Path) -> None:
    """These pages become blank. All numbers stay, so the postings and vectors still fit."""
    derived = (path.name for path in segment.folder.iterdir() if path.is_dir())
    with_text = [name for name in derived if not name.startswith(VECTORS)]
    shutil.copytree(segment.folder, folder, ignore=shutil.ignore_patterns(*with_text))
    entries = list(segment.entries)
    starts = [0, *accumulate(entry.chunks for entry in entries)]
    chunks = (chunk for page in pages for chunk in range(starts[page], starts[page + 1]))
    overwrite_rows(folder / "chunks", _CHUNK, chunks, Section("", ""))
    overwrite_rows(folder / "heads", _PAGE, pages, Page("", "", ()))
    for page in pages:
        entries[page] = _blank(entries[page])
    (folder / "entries.json").write_bytes(_ENTRIES.dump_json(entries, exclude_defaults=True))


def _blank(entry: Entry) -> Entry:
    return Entry(
        file="",
        stamp="",
        problems=(),
        source="",
        path="",
        names=("",),
        keys=(),
        language=entry.language,
        chunks=entry.chunks,
        evidence=None,
        succession=(),
    )
