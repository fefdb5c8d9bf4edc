"""The words that can be seen on a page, each with its place and type."""

import ctypes
import math
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from pypdfium2 import raw

from kb_adapter.content.pages import Link
from kb_adapter.readers.blocks import links_to
from kb_adapter.readers.symbols import with_private_signs

Colour = tuple[int, ...]

_WORD = re.compile(r"[^\s\x02]+\x02?")  # PDFium marks a hyphen at a line's end so
_PAPER = 255, 255, 255
_MIN_CONTRAST = 12  # of 255
_MIN_POINTS = 2
_MAX_RULE_POINTS = 2.5
_MAX_SHAPES = 2000  # a page with more is a drawing
_MAX_BOXES = 50  # more may be letters that are drawn as shapes
_RECTANGLE_SEGMENTS = 5


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    def holds(self, x: float, y: float) -> bool:
        return self.left <= x <= self.right and self.bottom <= y <= self.top


class Word(NamedTuple):
    """Placed as if its text ran from left to right."""

    text: str  # empty where it takes up room, but is not to be read
    left: float
    right: float
    baseline: float
    size: float
    is_bold: bool
    after_space: bool  # one that the author typed
    links: tuple[Link, ...] = ()


class _Type(NamedTuple):
    size: float
    is_bold: bool
    turn: complex  # that makes it upright; 0 where it is slanted, as a watermark is
    colour: Colour | None  # None where it is not painted
    font: str


class PrintedPage:
    def __init__(self, page: Any) -> None:
        self._text_page = page.get_textpage()  # which closes with the page
        self._text, self._paper = self._text_page.raw, Box(*page.get_bbox())
        self._types: dict[int, _Type] = {}
        self._links = dict(_links(page))
        self._rules: list[Box] = []
        self._fills: list[tuple[Box, Colour | None]] = []  # None where it is not of one colour
        self.has_pictures = False
        for shape in page.get_objects(max_depth=1):
            if shape.type != raw.FPDF_PAGEOBJ_TEXT:
                self._note(shape)
        self.has_pictures |= len(self._fills) > _MAX_BOXES

    def words(self) -> Iterator[Word]:
        codes = (
            raw.FPDFText_GetUnicode(self._text, n) for n in range(self._text_page.count_chars())
        )
        text = "".join(map(chr, codes))
        for found in _WORD.finditer(text):
            start, end = found.span()
            is_even = self._run(start) == self._run(end - 1)
            places = range(start, end)
            for part in [places] if is_even else [[*g] for _, g in groupby(places, self._run)]:
                if word := self._word(text, part[0], part[-1]):
                    yield word

    def _run(self, place: int) -> int:
        drawn = raw.FPDFText_GetTextObject(self._text, place)
        return ctypes.addressof(drawn.contents) if drawn else 0

    def _word(self, text: str, first: int, last: int) -> Word | None:
        if not (run := self._run(first)):
            return None
        kind = self._types.get(run) or self._types.setdefault(run, self._type(first))
        a, b = (self._text_page.get_charbox(place, loose=True) for place in (first, last))
        box = Box(min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3]))
        x, y = (box.left + box.right) / 2, (box.bottom + box.top) / 2
        if not (kind.turn and kind.size >= _MIN_POINTS and self._paper.holds(x, y)):
            return None
        origin = ctypes.c_double(), ctypes.c_double()
        raw.FPDFText_GetCharOrigin(self._text, first, *origin)
        baseline = (complex(origin[0].value, origin[1].value) * kind.turn).imag
        left, right = sorted((complex(*corner) * kind.turn).real for corner in (box[:2], box[2:]))
        # Characters beyond the first plane come as two halves.
        word = text[first : last + 1].encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
        word = with_private_signs(word, kind.font)
        word = word if self._shows(kind, x, y) and not self._is_struck(box, x) else ""
        spaced = text[first - 1].isspace() and not raw.FPDFText_IsGenerated(self._text, first - 1)
        area = next((area for area in self._links if area.holds(x, y)), None)
        links = links_to(self._links.pop(area), word) if area else ()
        return Word(word, left, right, baseline, kind.size, kind.is_bold, spaced, links)

    def _type(self, place: int) -> _Type:
        matrix, name = raw.FS_MATRIX(), ctypes.create_string_buffer(256)
        raw.FPDFText_GetMatrix(self._text, place, matrix)
        raw.FPDFText_GetFontInfo(self._text, place, name, len(name), None)
        size = abs(raw.FPDFText_GetFontSize(self._text, place)) * math.hypot(matrix.c, matrix.d)
        quarters = math.atan2(matrix.b, matrix.a) / (math.pi / 2)
        turn = (-1j) ** round(quarters) if abs(quarters - round(quarters)) < 0.1 else 0
        drawn = raw.FPDFText_GetTextObject(self._text, place)
        *colour, opacity = _fill(drawn)
        is_painted = raw.FPDFTextObj_GetTextRenderMode(drawn) != raw.FPDF_TEXTRENDERMODE_INVISIBLE
        paint = tuple(colour) if is_painted and opacity else None
        font = name.value.decode(errors="replace").lower()
        family = next((one for one in ("symbol", "wingdings") if one in font), "")
        return _Type(round(size, 1), "bold" in font, turn, paint, family)

    def _shows(self, kind: _Type, x: float, y: float) -> bool:
        ground = next((fill for box, fill in reversed(self._fills) if box.holds(x, y)), _PAPER)
        if ground is None:  # OCR lays unpainted text over its scan
            return True
        return kind.colour is not None and math.dist(kind.colour, ground) >= _MIN_CONTRAST

    def _is_struck(self, word: Box, x: float) -> bool:
        third = (word.top - word.bottom) / 3
        middle = word._replace(bottom=word.bottom + third, top=word.top - third)
        return any(
            rule.left <= x <= rule.right and middle.holds(x, (rule.bottom + rule.top) / 2)
            for rule in self._rules
        )

    def _note(self, shape: Any) -> None:
        box = Box(*shape.get_bounds())
        if len(self._fills) + len(self._rules) > _MAX_SHAPES:
            self._fills, self._rules = [(self._paper, None)], []
        if shape.type != raw.FPDF_PAGEOBJ_PATH:
            self.has_pictures = True
            self._fills.append((box, None))
        elif box.top - box.bottom <= _MAX_RULE_POINTS:
            self._rules.append(box)
        elif _is_filled(shape):
            *colour, opacity = _fill(shape)
            is_plain = opacity == 255 and raw.FPDFPath_CountSegments(shape) <= _RECTANGLE_SEGMENTS
            self._fills.append((box, tuple(colour) if is_plain else None))


def _fill(shape: Any) -> list[int]:
    """Red, green, blue and opacity."""
    parts = [ctypes.c_uint(value) for value in (0, 0, 0, 255)]
    raw.FPDFPageObj_GetFillColor(shape, *parts)
    return [part.value for part in parts]


def _is_filled(path: Any) -> bool:
    mode = ctypes.c_int()
    raw.FPDFPath_GetDrawMode(path, mode, ctypes.c_int())
    return bool(mode.value)


def _links(page: Any) -> Iterator[tuple[Box, str]]:
    place, link, area = ctypes.c_int(), raw.FPDF_LINK(), raw.FS_RECTF()
    while raw.FPDFLink_Enumerate(page, place, ctypes.byref(link)):
        action, address = raw.FPDFLink_GetAction(link), ctypes.create_string_buffer(2048)
        if not raw.FPDFAction_GetURIPath(page.pdf, action, address, len(address)):
            raw.FPDFAction_GetFilePath(action, address, len(address))
        raw.FPDFLink_GetAnnotRect(link, area)
        bottom, top = sorted((area.bottom, area.top))
        yield Box(area.left, bottom, area.right, top), address.value.decode(errors="replace")
