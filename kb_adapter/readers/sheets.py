"""Finds the tables on a spreadsheet, which empty rows and columns part."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from kb_adapter.readers.blocks import Block
from kb_adapter.readers.tables import Row, in_lines, is_value, texts_of


def sheet(rows: Iterable[Row]) -> Iterator[Block]:
    stacked = (table for side in _side_by_side([*rows]) for table in _stacked(side))
    return in_lines(side for table in stacked for side in _side_by_side(table))


def _side_by_side(rows: list[Row]) -> list[list[Row]]:
    """Each has two columns and its own keys. Without those, the gap is only for the eye."""
    wide = [row for row in rows if len(texts_of(row)) > 1]
    used = sorted({place for row in wide for place, cell in enumerate(row) if cell.text})
    cuts = [0]
    for (before, last), (first, second) in zip(pairwise(used), pairwise(used[2:]), strict=False):
        if first > last + 1 and before >= cuts[-1] and second == first + 1:
            keys = [row[first] for row in wide if first < len(row) and row[first].text]
            cuts += [] if any(map(is_value, keys)) else [first]
    if len(cuts) == 1:
        return [rows]
    return [[row[start:end] for row in rows] for start, end in pairwise([*cuts, None])]


def _stacked(rows: list[Row]) -> list[list[Row]]:
    """Empty rows part tables, but also the groups of one table's rows."""
    stretches: list[list[Row]] = [[]]
    for row in rows:
        if texts_of(row):
            stretches[-1].append(row)
        elif stretches[-1]:
            stretches.append([])
    tables: list[list[Row]] = []
    for stretch in filter(None, stretches):
        if not tables or _opens_table(stretch, tables[-1]):
            tables.append([])
        tables[-1] += stretch
    return tables


def _opens_table(stretch: list[Row], above: list[Row]) -> bool:
    """Words where there were numbers name a column. Among words, a lone cell is a title."""
    first = next((row for row in stretch if len(texts_of(row)) > 1), ())
    wide = (row for row in reversed(above) if len(texts_of(row)) > 1)
    last, has_header = next(wide, ()), next(wide, None) is not None
    if not (has_header and first):  # it is the first row, or a note on the table
        return False
    if any(map(is_value, last)):
        is_as_wide = _width(first) == _width(last) or first is stretch[0]
        return not (any(map(is_value, first)) and is_as_wide)
    return first is not stretch[0]


def _width(row: Row) -> int:
    return max(place for place, cell in enumerate(row) if cell.text)
