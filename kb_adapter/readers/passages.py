"""Reads a file of passages, in which each record is a page."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.files import Meter
from kb_adapter.base.problems import BadRecord, collecting, refuse, warn
from kb_adapter.base.records import Record, read_records
from kb_adapter.base.words import encodable
from kb_adapter.content.pages import UNPUBLISHED, Page, Section, is_unpublished
from kb_adapter.content.ratings import EVIDENCE_FIELDS, Evidence, field_name
from kb_adapter.readers.text import MAX_PAGE_CHARS

TEXT_FIELDS = "text", "contents", "content", "page_content"


def passage_pages(path: Path, meter: Meter | None) -> Iterator[Page]:
    return pages_of(read_records(path, meter))


def pages_of(records: Iterable[Record]) -> Iterator[Page]:
    for record in records:
        try:
            yield UNPUBLISHED if is_unpublished(record.fields) else page_of(record)
        except BadRecord as error:
            refuse(error)


def holds_passages(path: Path) -> bool:
    with collecting(), suppress(QuCoError, StopIteration):
        return not next(read_records(path)).fields.keys().isdisjoint(TEXT_FIELDS)
    return False


def page_of(record: Record) -> Page:
    title = record.text("title", default="").strip()
    text = record.text(*TEXT_FIELDS)
    if not title and "contents" in record.fields and "\n" in text:  # FlashRAG's layout
        title, text = text.split("\n", 1)
        title = title.strip('" ')
    if len(title) + len(text) > MAX_PAGE_CHARS:
        raise record.error(f"the text is over the limit of {MAX_PAGE_CHARS:,} characters")
    source = record.text("url", default="") or f"{record.path}:{record.line}"
    names = {name: field_name(name) for name in record.fields}
    fields = {
        new: _as_text(record.fields[old]) for old, new in names.items() if new in EVIDENCE_FIELDS
    }
    Evidence.of(fields, lambda name, problem: warn(record.path, record.line, problem))
    return Page(title, source, (Section("", text),), fields=fields)


def _as_text(value: object) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return [encodable(str(item)) for item in values if item is not None]
