"""Reads the cells that a workbook shows, as it shows them. A formula counts by its saved value."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, time, timedelta
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell.rich_text import CellRichText

from kb_adapter.readers.binary import office_file
from kb_adapter.readers.blocks import Block, links_to, placed, raised, tidy
from kb_adapter.readers.number_formats import shown_number, shown_time
from kb_adapter.readers.sheets import sheet
from kb_adapter.readers.symbols import as_drawn
from kb_adapter.readers.tables import EMPTY, Row

_NEVER_SHOWN = ";;;"


def read(path: Path) -> Iterator[Block]:
    book = openpyxl.load_workbook(
        office_file(path), data_only=True, keep_links=False, rich_text=True
    )
    for worksheet in book.worksheets:
        if worksheet.sheet_state == "visible":
            name = tidy(worksheet.title)
            place = name if re.fullmatch(r"Sheet ?\d*", name) else f"Sheet {name}"
            yield from placed(sheet(_rows(worksheet)), place)


def _rows(worksheet: Any) -> Iterator[Row]:
    rows: defaultdict[int, dict[int, Block]] = defaultdict(dict)
    # The public `iter_rows` would make every empty cell up to the farthest filled one.
    for (row, column), cell in worksheet._cells.items():
        if text := _shown(cell):
            rows[row][column] = Block(
                text, links_to(cell.hyperlink and cell.hyperlink.target, text)
            )
    for merged in worksheet.merged_cells.ranges:
        if first := rows.get(merged.min_row, {}).get(merged.min_col):
            for row, column in merged.cells:
                rows[row][column] = first
    spans = [span for span in worksheet.column_dimensions.values() if span.hidden]
    hidden = {column for span in spans for column in range(span.min, span.max + 1)}
    filled = {column for cells in rows.values() for column in cells}
    columns = sorted((filled | {column + 1 for column in filled}) - hidden)  # with the gaps
    for number in sorted(rows):
        if number - 1 not in rows:
            yield ()
        if not worksheet.row_dimensions[number].hidden:
            yield [rows[number].get(column, EMPTY) for column in columns]


def _shown(cell: Any) -> str:
    value, pattern = cell.value, cell.number_format
    if value is None or cell.data_type == "e" or cell.font.strike or pattern == _NEVER_SHOWN:
        return ""
    if isinstance(value, date | time | timedelta):
        return tidy(shown_time(value, pattern))
    if type(value) in (int, float):
        return tidy(shown_number(value, pattern))
    if isinstance(value, CellRichText):
        return tidy("".join(_run(run, cell.font.name) for run in value))
    return tidy(as_drawn(str(value), cell.font.name))


def _run(run: Any, font: str) -> str:
    if isinstance(run, str):
        return as_drawn(run, font)
    text = "" if run.font.strike else as_drawn(run.text, run.font.rFont or font)
    return raised(text) if run.font.vertAlign == "superscript" else text
