"""Reads a CSV or TSV file. Its rows are facts, unless a `text` column makes them passages."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from kb_adapter.errors import QuCoError
from kb_adapter.files import Meter, open_text
from kb_adapter.pages import Page
from kb_adapter.readers.blocks import Block, page_from, tidy
from kb_adapter.readers.passages import TEXT_FIELDS, pages_of
from kb_adapter.readers.tables import sheet
from kb_adapter.readers.text import MAX_PAGE_CHARS
from kb_adapter.records import Row, records_of, table_in

MAX_PAGE_ROWS = 20_000


def csv_pages(path: Path, meter: Meter | None) -> Iterator[Page]:
    with open_text(path, meter) as file:
        notes, header, rows = table_in(file, path)
        if any(name.strip().lower() in TEXT_FIELDS for name in header.cells):
            yield from pages_of(records_of(header, rows, path))
            return
        while batch := _batch(rows, path):
            cells = (
                [Block(tidy(cell), line=row.line) for cell in row.cells] for row in (header, *batch)
            )
            yield page_from(
                [*(Block(tidy(n.cells[0]), line=n.line) for n in notes), *sheet(cells)], path
            )


def _batch(rows: Iterator[Row], path: Path) -> list[Row]:
    batch, chars = [], 0
    for row in islice(rows, MAX_PAGE_ROWS):
        batch.append(row)
        if (size := sum(map(len, row.cells)) + len(row.cells)) > MAX_PAGE_CHARS:
            raise QuCoError(f"{path}:{row.line}: a row is over {MAX_PAGE_CHARS:,} characters long")
        if (chars := chars + size) > MAX_PAGE_CHARS:
            break
    return batch
