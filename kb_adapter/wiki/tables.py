"""Gives a Markdown page's tables the shape that those of documents have."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby, islice

from kb_adapter.content.chunks import CELL_SEPARATOR
from kb_adapter.content.pages import Section
from kb_adapter.content.rows import standing_alone

_ROWS_AT_ONCE = 5000


def with_rows_standing_alone(
    blocks: Iterable[tuple[int, Section]],
) -> Iterator[tuple[int, Section]]:
    above = ""
    for header, stretch in groupby(blocks, lambda block: block[1].header):
        if header:
            while rows := [row for _, row in islice(stretch, _ROWS_AT_ONCE)]:
                yield from ((0, row) for row in _rewritten(header, rows, above))
            continue
        for level, block in stretch:
            above = block.text.strip()
            yield level, block


def _rewritten(header: str, lines: list[Section], note: str) -> list[Section]:
    names = _cells(header)
    rows = {n: _cells(line.text) for n, line in enumerate(lines) if line.text != f"{header}\n"}
    if any(len(row) != len(names) for row in rows.values()):  # a cell has a bar of its own
        return lines
    new_names, kept = standing_alone(names, [*rows.values()], [note])
    new_rows = {number: kept.get(place) for place, number in enumerate(rows)}
    if (new_names, new_rows) == (names, rows):
        return lines
    header = CELL_SEPARATOR.join(new_names).strip()
    return [
        replace(line, text=f"{CELL_SEPARATOR.join(cells).strip()}\n", header=header)
        for number, line in enumerate(lines)
        if (cells := new_rows.get(number, new_names))
    ]


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in f" {line.strip()} ".split(CELL_SEPARATOR)]
