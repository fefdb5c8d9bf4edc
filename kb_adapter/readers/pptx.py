"""Reads the slides that an audience sees: no hidden ones, comments or speaker's notes."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pptx
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.oxml.ns import qn
from pptx.shapes.connector import Connector
from pptx.shapes.group import GroupShape

from kb_adapter.readers.binary import office_file
from kb_adapter.readers.blocks import Block, joined, links_to, placed, raised, tidy
from kb_adapter.readers.cards import Box, arranged
from kb_adapter.readers.drawings import drawn_in, equation
from kb_adapter.readers.symbols import as_drawn, with_private_signs
from kb_adapter.readers.tables import Cell, Row, grid

Shape = Any  # of many classes

_TITLES = PP_PLACEHOLDER.TITLE, PP_PLACEHOLDER.CENTER_TITLE, PP_PLACEHOLDER.VERTICAL_TITLE
_MARGINS = PP_PLACEHOLDER.SLIDE_NUMBER, PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.DATE


def read(path: Path) -> Iterator[Block]:
    deck = pptx.Presentation(office_file(path))
    for number, slide in enumerate(deck.slides, 1):
        if slide.element.get("show") not in ("0", "false"):
            _take_first_choices(slide.element)
            shapes = [shape for shape in slide.shapes if _is_on_slide(shape, deck)]
            titles = [shape for shape in shapes if _role(shape) in _TITLES]
            title = joined(arranged(_boxes(titles)))
            body = list(arranged(_boxes(shape for shape in shapes if shape not in titles)))
            is_cover = not body or PP_PLACEHOLDER.CENTER_TITLE in map(_role, titles)
            heading = replace(title, level=1 if is_cover and number == 1 else 2)
            yield from placed((heading, *body), f"Slide {number}")


def _take_first_choices(slide: Any) -> None:
    """The library passes over a shape that comes with a stand-in for older programs."""
    for choices in list(slide.iter("{*}AlternateContent")):
        for element in list(choices[0]) if len(choices) else ():
            choices.addprevious(element)
        choices.getparent().remove(choices)


def _is_on_slide(shape: Shape, deck: Any) -> bool:
    if None in (shape.left, shape.top, shape.width, shape.height, deck.slide_width):
        return True
    is_across = -shape.width <= shape.left < deck.slide_width
    return bool(is_across and -shape.height <= shape.top < deck.slide_height)


def _role(shape: Shape) -> object:
    return shape.placeholder_format.type if shape.is_placeholder else None


def _boxes(shapes: Iterable[Shape]) -> list[Box]:
    """Of the shapes without words, only a card's ground matters: it lies under one column."""
    boxes = [box for shape in shapes for box in _boxes_of(shape)]
    filled = [box for box in boxes if box.content]

    def is_ground(box: Box) -> bool:
        upon = [
            one.across
            for one in filled
            if _overlap(one.across, box.across) and _overlap(one.down, box.down)
        ]
        return bool(upon) and max(start for start, _ in upon) < min(end for _, end in upon)

    return [box for box in boxes if box.content or is_ground(box)]


def _overlap(one: tuple[int, int], other: tuple[int, int]) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def _boxes_of(shape: Shape) -> Iterator[Box]:
    is_hidden = shape.element.xpath("./*/p:cNvPr[@hidden='1' or @hidden='true']")
    if is_hidden or _role(shape) in _MARGINS or isinstance(shape, Connector):
        return
    left, top, width, height = (
        getattr(shape, name) or 0 for name in ("left", "top", "width", "height")
    )
    across, down = (left, left + width), (top, top + height)
    if not isinstance(shape, GroupShape):
        yield Box(across, down, list(_content(shape)), shape.is_placeholder)
        return
    # A group's members have their places in its own measure.
    members = [box for member in shape.shapes for box in _boxes_of(member)]
    wide = [edge for box in members for edge in box.across]
    high = [edge for box in members for edge in box.down]
    for box in members:
        yield box._replace(
            across=_within(box.across, wide, across), down=_within(box.down, high, down)
        )


def _within(edges: tuple[int, int], inner: list[int], outer: tuple[int, int]) -> tuple[int, int]:
    scale = (outer[1] - outer[0]) / (max(inner) - min(inner) or 1) or 1
    start, end = (outer[0] + round((edge - min(inner)) * scale) for edge in edges)
    return start, end


def _content(shape: Shape) -> Iterator[Block | list[Row]]:
    if getattr(shape, "has_table", False):
        yield list(grid(_cells(row, shape.part) for row in shape.element.iter(qn("a:tr"))))
    else:
        yield from _paragraphs(shape.element, shape.part)
        yield from drawn_in(shape.element, shape.part.rels)


def _cells(row: Any, part: Any) -> Iterator[Cell]:
    for cell in row.tc_lst:
        if not cell.is_spanned:
            yield Cell(joined(_paragraphs(cell, part)), cell.gridSpan, cell.rowSpan)


def _paragraphs(parent: Any, part: Any) -> Iterator[Block]:
    for paragraph in parent.iter(qn("a:p")):
        pieces = paragraph.iterchildren(qn("a:r"), qn("a:br"), qn("a:fld"), "{*}m")
        whole = joined((_run(piece, part) for piece in pieces), "")
        if text := tidy(whole.text):
            yield replace(whole, text=text)


def _run(run: Any, part: Any) -> Block:
    if run.tag.endswith("}m"):
        return Block(equation(run))
    if run.xpath("./a:rPr[@strike != 'noStrike']"):
        return Block("")
    letters, signs = (
        "".join(run.xpath(f"./a:rPr/a:{name}/@typeface")) for name in ("latin", "sym")
    )
    text = as_drawn(with_private_signs(run.text, signs), letters)
    text = raised(text) if run.xpath("./a:rPr[translate(@baseline, '%', '') > 0]") else text
    relation = part.rels.get("".join(run.xpath("./a:rPr/a:hlinkClick/@r:id")))
    return Block(text, links_to(relation.target_ref, text) if relation else ())
