"""Reads a CSV or TSV file. Its rows are facts, unless a `text` column makes them passages."""

from collections.abc import Iterator
from itertools import islice, zip_longest
from pathlib import Path

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.files import Meter, open_text
from kb_adapter.base.problems import warn
from kb_adapter.base.records import Row, records_of, table_in
from kb_adapter.content.amounts import decimal_signs, doubtful_sign
from kb_adapter.content.pages import Page
from kb_adapter.readers.blocks import Block, page_from, tidy
from kb_adapter.readers.passages import TEXT_FIELDS, pages_of
from kb_adapter.readers.sheets import sheet
from kb_adapter.readers.text import MAX_PAGE_CHARS

MAX_PAGE_ROWS = 20_000


def csv_pages(path: Path, meter: Meter | None) -> Iterator[Page]:
    with open_text(path, meter) as file:
        notes, header, rows, delimiter = table_in(file, path)
        if any(name.strip().lower() in TEXT_FIELDS for name in header.cells):
            yield from pages_of(records_of(header, rows, path))
            return
        while batch := _batch(rows, path):
            _tell_of_doubt(batch, delimiter, path)
            cells = (
                [Block(tidy(cell), line=row.line) for cell in row.cells]
                for row in (*notes, header, *batch)
            )
            yield page_from(sheet(cells), path)


def _tell_of_doubt(rows: list[Row], delimiter: str, path: Path) -> None:
    """Only another number can tell whether `15.000` is fifteen."""
    doubtful = ".," if delimiter == ";" else "."
    of_file = decimal_signs([cell.strip() for row in rows for cell in row.cells])
    for column in (
        zip_longest(*(row.cells for row in rows), fillvalue="") if len(of_file) != 1 else ()
    ):
        cells = [cell.strip() for cell in column]
        for row, cell in zip(rows, cells, strict=True) if len(decimal_signs(cells)) != 1 else ():
            if (sign := doubtful_sign(cell)) and sign in doubtful:
                taken = "a decimal point" if sign == "." else "a separator of thousands"
                advice = "if it is not, write the number without it, or with two decimals"
                warn(
                    path, row.line, f"'{cell}' is ambiguous: '{sign}' is read as {taken}; {advice}"
                )
                break


def _batch(rows: Iterator[Row], path: Path) -> list[Row]:
    batch, chars = [], 0
    for row in islice(rows, MAX_PAGE_ROWS):
        batch.append(row)
        if (size := sum(map(len, row.cells)) + len(row.cells)) > MAX_PAGE_CHARS:
            raise QuCoError(f"{path}:{row.line}: a row is over {MAX_PAGE_CHARS:,} characters long")
        if (chars := chars + size) > MAX_PAGE_CHARS:
            break
    return batch
