"""Groups a slide's boxes as they stand: in cards, in columns, or as the cells of a table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from kb_adapter.readers.blocks import Block, joined
from kb_adapter.readers.tables import Row, field, in_lines, is_value

_LEVEL = 3  # of a card's heading, under the slide's title
_MAX_HEADING_WORDS = 8
_OVERLAP = 0.1  # of a box, that its neighbour may cover
_WIDE_GAP = 1.5  # times the narrowest


class Box(NamedTuple):
    across: tuple[int, int]
    down: tuple[int, int]
    content: Sequence[Block | list[Row]]  # none for a card's ground
    is_list: bool = False  # a layout's own, in which the first line is like the others


def arranged(boxes: Sequence[Box]) -> Iterator[Block]:
    regions: list[list[Box]] = []
    for band in _parted(boxes, "down"):
        if regions and _goes_on(regions[-1], band):
            regions[-1] += band
        else:
            regions.append(band)
    for region in regions:
        if len(columns := _parted(region, "across")) == 1:
            yield from in_lines(_content(region))
        elif rows := _as_table(columns):
            yield from in_lines([field(*row) for row in rows] if len(columns) == 2 else [rows])
        else:
            yield from (block for one in columns for card in _cards(one) for block in _read(card))


def _parted(boxes: Sequence[Box], axis: str) -> list[list[Box]]:
    """At each line that crosses none of them."""
    parts: list[list[Box]] = []
    reach = 0.0
    for box in sorted(boxes, key=lambda box: getattr(box, axis)):
        start, end = getattr(box, axis)
        margin = _OVERLAP * (end - start) / 2
        if not parts or start + margin >= reach:
            parts.append([])
            reach = start
        parts[-1].append(box)
        reach = max(reach, end - margin)
    return parts


def _goes_on(region: list[Box], band: list[Box]) -> bool:
    return 1 < len(_parted(region, "across")) <= len(_parted(region + band, "across"))


def _as_table(columns: list[list[Box]]) -> list[Row]:
    """Names on the left, with their numbers to the right."""
    cells = [[line for line in _content(column) if isinstance(line, Block)] for column in columns]
    boxes = [sum(bool(box.content) for box in column) for column in columns]
    if len({*boxes, *map(len, cells)}) > 1:
        return []
    has_header = len(columns) > 2
    in_keys, in_values = (
        {any(map(str.isdigit, cell.text)) for cell in column[has_header:]} for column in cells[:2]
    )
    return [*zip(*cells, strict=True)] if (in_keys, in_values) == ({False}, {True}) else []


def _cards(column: list[Box]) -> list[list[Box]]:
    """A column has several if each has its own ground or box, or if some gaps are wider."""
    bands = _parted(column, "down")
    gaps = [
        max(below[0].down[0] - max(box.down[1] for box in above), 0)
        for above, below in pairwise(bands)
    ]
    cards = [bands[0]]
    for gap, band in zip(gaps, bands[1:], strict=True):
        are_whole = all(len(one[0].content) > 1 for one in (cards[-1], band))
        if len(band) > 1 or gap > _WIDE_GAP * min(gaps) or are_whole:
            cards.append([])
        cards[-1] = cards[-1] + band
    return cards


def _read(card: list[Box]) -> Iterator[Block]:
    content = list(_content(card))
    top = min((box for box in card if box.content), key=lambda box: box.down, default=card[0])
    match content:
        case [Block() as first, Block() as second, *rest] if is_value(first):  # "410" over "orders"
            yield from in_lines([joined((first, second)), *rest])
        case [Block() as first, *rest] if rest and _is_heading(first, top):
            yield from (replace(first, level=_LEVEL), *in_lines(rest), Block("", level=_LEVEL))
        case _:
            yield from in_lines(content)


def _is_heading(line: Block, box: Box) -> bool:
    is_short = len(line.text.split()) <= _MAX_HEADING_WORDS and not line.text.endswith(".")
    return is_short and not (box.is_list and len(box.content) > 1)


def _content(boxes: Sequence[Box]) -> Iterator[Block | list[Row]]:
    for box in sorted(boxes, key=lambda box: (box.down[0], box.across[0])):
        yield from box.content
