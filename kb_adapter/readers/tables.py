"""Finds the header of a document's table, and writes it and each row as a line."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, zip_longest
from typing import NamedTuple

from kb_adapter.base.words import words
from kb_adapter.content.amounts import YEAR
from kb_adapter.content.chunks import CELL_SEPARATOR, MAX_CHUNK_CHARS
from kb_adapter.content.rows import standing_alone
from kb_adapter.content.ticks import in_words
from kb_adapter.readers.blocks import Block, joined

Row = Sequence[Block]
Content = Iterable[Block | Iterable[Row]]  # paragraphs and tables

EMPTY = Block("")
_FIELD = re.compile(r":\t|\w\t[$€£]?(?!(?:19|20)\d\d\b)\d")  # a name and its value: no header
_MAX_SPAN = 1000
_MAX_HEADER_ROWS = 3
_MIN_NOTE_WORDS = 3
_NO_VALUE = "–"  # an empty cell at a line's edge would be stripped, and shift the others


class Cell(NamedTuple):
    content: Block
    columns: int = 1
    rows: int = 1


def in_lines(content: Content) -> Iterator[Block]:
    above: list[str] = []
    for item in content:
        if not isinstance(item, Block):
            yield from _table(item, above)
            above = []
        elif item.text:
            above = [item.text]
            yield replace(item, text=in_words(item.text))


def in_a_cell(content: Content) -> Block:
    """A table within the cell gives a line for each of its rows, with the rest of the cell."""
    around, inner = [], []
    for item in content:
        if isinstance(item, Block):
            around += [item] if item.text else []
        else:
            lines = list(_table(item, ()))
            has_rows = sum(bool(line.header) for line in lines) > 1
            inner += [_named(one) for one in lines if not has_rows or one.text != one.header]
    return joined((joined((*around, row)) for row in inner), "\n") if inner else joined(around)


def grid(rows: Iterable[Iterable[Cell]]) -> Iterator[Row]:
    """A merged cell stands in each row and column that it covers."""
    above: dict[int, tuple[Block, int]] = {}  # by column, with the rows that it still covers
    for cells in rows:
        row, column = dict(above), 0
        for cell in cells:
            for _ in range(min(max(cell.columns, 1), _MAX_SPAN)):
                while column in row:
                    column += 1
                row[column] = cell.content, cell.rows
        yield [row.get(column, (EMPTY,))[0] for column in range(max(row, default=-1) + 1)]
        above = {column: (block, left - 1) for column, (block, left) in row.items() if left > 1}


def field(name: Block, value: Block) -> Block:
    return joined((replace(name, text=name.text.rstrip(": ")), value), ": ")


def texts_of(row: Row) -> set[str]:
    return {cell.text for cell in row if cell.text}


def is_value(cell: Block) -> bool:
    """A number, but not a year, which may well name a column."""
    return cell.text.lstrip("-($€£ ")[:1].isdigit() and not YEAR.fullmatch(cell.text)


def _table(rows: Iterable[Row], above: Sequence[str]) -> Iterator[Block]:
    """Rows that say one thing above the header or below the last row are paragraphs."""
    filled = [row for row in rows if any(cell.text for cell in row)]
    columns = sorted({number for row in filled for number, cell in enumerate(row) if cell.text})
    filled = [[row[n] if n < len(row) else EMPTY for n in columns] for row in filled]
    start = next((n for n in range(len(filled)) if _is_header(*filled[n : n + 2])), len(filled))
    end = len(filled)
    while end > start + 2 and _is_note(filled[end - 1]):
        end -= 1
    titles, notes = ([*map(_only_cell, part)] for part in (filled[:start], filled[end:]))
    yield from in_lines(titles)
    if start < end:
        yield from _lines(filled[start:end], [*(one.text for one in titles + notes), *above])
    yield from in_lines(notes)


def _lines(rows: list[Row], notes: Sequence[str]) -> Iterator[Block]:
    is_form = len(rows[0]) == 2 and _FIELD.search(joined(rows[0], "\t").text)
    header, *body = [[EMPTY, EMPTY], *rows] if is_form else _under_one_header(rows)
    body = [one for row in body for one in _unnested(row)]
    merged = {place for place, row in enumerate(body) if _is_one_cell(row)}
    texts = [[one.text for one in row] for row in body]
    for place in merged:
        texts[place][1:] = [""] * (len(header) - 1)
    names, kept = standing_alone([one.text for one in header], texts, notes, merged)
    heading = _line(names) if len(_line(names)) < MAX_CHUNK_CHARS else ""
    if not is_form:
        yield Block(_line(names), joined(header).links, line=header[0].line, header=heading)
    for place, cells in kept.items():
        links, line = joined(body[place]).links, body[place][0].line
        if is_form:
            yield Block(field(*map(Block, cells)).text, links, line=line)
        else:
            yield Block(_line(cells), links, line=line, header=heading)


def _line(cells: Sequence[str]) -> str:
    first, *middle, last = (cell.replace("|", "¦").replace("\n", "; ") for cell in cells)
    return CELL_SEPARATOR.join((first or _NO_VALUE, *middle, last or _NO_VALUE))


def _named(row: Block) -> Block:
    if row.text == row.header or not row.header:
        return replace(row, text=row.text.replace(CELL_SEPARATOR, ": "))
    pairs = zip(row.header.split(CELL_SEPARATOR), row.text.split(CELL_SEPARATOR), strict=True)
    return replace(row, text=", ".join(": ".join(pair) for pair in pairs if pair[1]))


def _unnested(row: Row) -> Iterator[Row]:
    """The outer row is repeated for each row of a table in one of its cells."""
    if not any("\n" in cell.text for cell in row):
        yield row
        return
    for texts in zip_longest(*(cell.text.split("\n") for cell in row), fillvalue=""):
        pairs = zip(row, texts, strict=True)
        yield [replace(cell, text=text) if "\n" in cell.text else cell for cell, text in pairs]


def _is_header(row: Row, below: Row = ()) -> bool:
    """One name may stand over several columns, as "Price" does over "2025" and "2026"."""
    if len(texts_of(row)) > 1 or row[0].text:
        return len(texts_of(row)) > 1
    is_over_years = bool(below) and all(YEAR.fullmatch(cell.text) for cell in below[1:])
    return len(row) == 2 or _has_merged_cells(row) or is_over_years


def _is_note(row: Row) -> bool:
    is_key = 0 < len(words(row[0].text)) < _MIN_NOTE_WORDS
    return _is_one_cell(row) or not (is_key or texts_of(row[1:]))


def _only_cell(row: Row) -> Block:
    return next(cell for cell in row if cell.text)


def _is_one_cell(row: Row) -> bool:
    return all(cell is row[0] for cell in row)


def _has_merged_cells(row: Row) -> bool:
    return any(a is b and a.text for a, b in pairwise(row))


def _under_one_header(rows: list[Row]) -> list[Row]:
    """A header may take several rows: "Price" over "2025" and "2026", or names over units."""
    header, taken = rows[0], 1
    upper = header
    while taken < min(_MAX_HEADER_ROWS, len(rows) - 1):
        lower, first = rows[taken : taken + 2]
        if len(texts_of(lower)) == 1 and lower[0].text:  # the name of a group
            break
        is_open = not (upper[0].text and lower[0].text) or upper[0] is lower[0]
        is_plain = not any(map(is_value, lower))
        has_gaps = any(b.text and not a.text for a, b in zip(upper[1:], lower[1:], strict=True))
        is_over_values = all(cell.text for cell in lower) and any(map(is_value, first))
        if _has_merged_cells(upper) and (is_open or is_plain):
            header = [*map(_below, header, upper, lower)]
        elif has_gaps and is_plain and (is_open or is_over_values):  # once merged, now in a CSV
            header = [*map(_below, _spread(header, bool(lower[0].text)), upper, lower)]
        elif not lower[0].text and all(map(_is_unit, lower, first)):
            header = [*map(_with_unit, header, lower)]
        else:
            break
        upper, taken = lower, taken + 1
    return [header, *rows[taken:]]


def _spread(names: Row, from_first: bool) -> Iterator[Block]:
    latest = EMPTY
    for place, name in enumerate(names):
        yield name if name.text else latest
        latest = name if name.text and (place or from_first) else latest


def _below(name: Block, upper: Block, lower: Block) -> Block:
    parts = (name,) if lower is upper else (name, lower)
    return replace(joined(part for part in parts if part.text), line=name.line)


def _with_unit(name: Block, unit: Block) -> Block:
    return replace(name, text=f"{name.text} ({unit.text.strip('()[]')})") if unit.text else name


def _is_unit(cell: Block, below: Block) -> bool:
    is_number = is_value(cell) or YEAR.fullmatch(cell.text)
    return not cell.text or ((not is_number or "000" in cell.text[:4]) and is_value(below))
