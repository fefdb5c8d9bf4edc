"""Makes headings, paragraphs and tables of the lines of all pages."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, groupby, pairwise, starmap
from statistics import median

from kb_adapter.readers.blocks import Block, placed, tidy
from kb_adapter.readers.pdf.layout import BULLET, Band, Span, Stack, bands_of
from kb_adapter.readers.pdf.spelling import Spelling
from kb_adapter.readers.tables import EMPTY, Row, in_lines, is_value

_FINISHED = re.compile(r"[.!?:。！？][\"'”’)]*\Z")
_SENTENCE_END = re.compile(r"[.!?][\"'”’)]* (?=[A-Z])|[。！？]")
_FULL_STOP = re.compile(r"[a-z\d]\.\Z|[a-z]\. |。")
_SECTION_NUMBER = re.compile(r"[\d.]+")
_UNSPACED = re.compile(r"(?<=[\u3000-\u9fff\uff00-\uffef]) (?=[\u3000-\u9fff])")
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})
_HEADING_SIZE, _NOTE_SIZE = 1.1, 0.92  # times that of the body
_NARROW, _COLUMN, _WIDE = 10, 18, 30  # widths of a line, times its type size
_LETTER_WIDTH = 0.6


@dataclass
class _Table:
    bands: list[Band]


Item = Stack | _Table


def blocks_of(pages: list[list[Span]]) -> Iterator[Block]:
    style = _Style(list(chain.from_iterable(pages)))
    contents = [_content(spans, style) for spans in pages]
    for content, following in pairwise(contents):
        body = [item for item in content if not style.is_small(item)]  # above the footnotes
        if body and following:
            _carry_over(body[-1], following)
    for number, content in enumerate(contents, 1):
        items = (
            _rows(one, style) if isinstance(one, _Table) else style.block(one) for one in content
        )
        yield from placed(in_lines(items), f"Page {number}")


class _Style:
    """What only the whole document tells: which type is a heading's, and how a word is spelt."""

    def __init__(self, spans: list[Span]) -> None:
        chars = Counter[float]()
        for span in spans:
            chars[span.size] += len(span.text)
        self._body = max(chars, key=chars.__getitem__, default=0)
        self._sizes = sorted((n for n in chars if n > _HEADING_SIZE * self._body), reverse=True)
        self._spelling = Spelling(span.text for span in spans)

    def is_small(self, item: "Item") -> bool:
        return isinstance(item, list) and item[0].size < _NOTE_SIZE * self._body

    def level(self, lines: Stack) -> int:
        first = lines[0]
        if first.size in self._sizes and not BULLET.match(first.text):
            return self._sizes.index(first.size) + 1
        is_label = len(lines) == 1 and first.is_bold and not _FINISHED.search(first.text)
        return len(self._sizes) + 2 if is_label and first.size >= self._body else 0

    def block(self, lines: Stack) -> Block:
        text = " ".join(line.text for line in lines).translate(_LIGATURES)
        text = self._spelling.mended(text)
        text = _UNSPACED.sub("", text[found.end() :] if (found := BULLET.match(text)) else text)
        links = tuple(link for line in lines for link in line.links)
        return Block(tidy(text), links, self.level(lines))


def _content(spans: list[Span], style: _Style) -> list[Item]:
    items: list[Item] = []
    edge = 0.0  # of the lines among which the latest one stands
    for band in _with_columns_apart([*bands_of(spans)]):
        if len(band) == 2 and style.level(band[1]) and _SECTION_NUMBER.fullmatch(band[0][0].text):
            (number, *_), heading = band
            heading[0].text = f"{number.text} {heading[0].text}"
            band = [heading]
        if len(band) > 1:
            _add_row(items, band)
            continue
        band_edge = max(line.right for line in band[0])
        is_prose = any(_FULL_STOP.search(one.text) or one.text[0].islower() for one in band[0])
        for line in band[0]:
            if (
                items
                and isinstance(last := items[-1], list)
                and _runs_on(last[-1], line, edge, is_prose)
            ):
                last.append(line)
            else:
                items.append([line])
            edge = band_edge
    return items


def _with_columns_apart(bands: list[Band]) -> Iterator[Band]:
    """Short columns of prose look like a table. But that has several rows, and those end."""
    for width, stretch in groupby(bands, len):
        rows = list(stretch)
        columns = [list(chain(*cells)) for cells in zip(*rows, strict=True)]
        if width > 1 and all(_is_prose(column, len(rows)) for column in columns):
            yield from ([column] for column in columns)
        else:
            yield from rows


def _is_prose(column: Stack, rows: int) -> bool:
    widths = [(line.right - line.left) / line.size for line in column]
    run_on = [line.text[0].islower() for line in column[1:]]
    is_wrapped = bool(run_on) and median(widths) >= _NARROW and 3 * sum(run_on) >= len(run_on)
    has_sentences = any(_FULL_STOP.search(line.text) for line in column)
    return is_wrapped and has_sentences and rows in (1, len(column))


def _runs_on(line: Span, following: Span, edge: float, is_prose: bool) -> bool:
    """A line was wrapped if the next word had no room in it. But so seems the longest of a list."""
    width = (line.right - line.left) / line.size
    if following.opens_item or abs(line.size - following.size) > 0.1 * line.size:
        return False
    if line.is_bold != following.is_bold and width < _WIDE:
        return False
    word = len(following.text.partition(" ")[0]) + 1
    is_full = line.right + word * _LETTER_WIDTH * line.size > edge
    is_close = line.stands_over(following)
    if _FINISHED.search(line.text):
        return is_close and is_full
    if following.text[0].islower():
        return width >= _NARROW or (is_close and is_full)
    if is_close or following.baseline >= line.baseline:  # or it is atop the next column
        return is_full and width >= (_NARROW if is_prose else _COLUMN)
    return is_full and width >= _WIDE


def _add_row(items: list[Item], band: Band) -> None:
    match items[-2:]:
        case [*_, _Table(bands)] if not _is_header(band) or _is_header(bands[-1]):
            bands.append(band)
        case [_Table(bands), [line]] if _fits(band, bands) and line.right < bands[0][1][0].left:
            bands += [[line]], band  # after a row with one filled cell
            del items[-1]
        case _:
            items.append(_Table([band]))


def _is_header(band: Band) -> bool:
    return all(cell[0].is_bold and not cell[0].text[0].isdigit() for cell in band)


def _fits(band: Band, above: list[Band]) -> bool:
    """Whether it is a further row of that table."""
    last = max(reversed(above), key=len)
    is_repeated = [cell[0].text for cell in band] == [cell[0].text for cell in above[0]]
    is_aligned = all(min(_offset(cell, other) for other in last) < 2 for cell in band)
    return is_aligned and not is_repeated and not _is_header(band)


def _offset(cell: Stack, other: Stack) -> float:
    """From being flush with it on the left or the right, or centred with it."""
    left, right = cell[0].left - other[0].left, cell[0].right - other[0].right
    return min(abs(left), abs(right), abs(left + right) / 2)


def _carry_over(last: Item, following: list[Item]) -> None:
    """A table takes its header to the next page. A sentence counts where it starts."""
    match last, following[0]:
        case _Table(above), _Table(bands) if _fits(bands[0], above):
            bands.insert(0, above[0])
        case list(lines), list(rest) if not _FINISHED.search(lines[-1].text):
            if not _runs_on(lines[-1], rest[0], max(line.right for line in lines), len(lines) > 1):
                return
            while rest and not _FINISHED.search(lines[-1].text):
                if found := _SENTENCE_END.search(text := rest[0].text):
                    lines.append(replace(rest[0], text=text[: found.end()], links=()))
                    rest[0].text = text[found.end() :]
                    return
                lines.append(rest.pop(0))
            if not rest:
                del following[0]


def _rows(table: _Table, style: _Style) -> Iterator[Row]:
    """An empty cell is not drawn, so in a short row each goes to the nearest column."""
    count = max(map(len, table.bands))
    full = [band for band in table.bands if len(band) == count]
    columns = [
        (min(cell[0].left for cell in column), max(cell[0].right for cell in column))
        for column in zip(*full, strict=True)
    ]
    for band in table.bands:
        if band is table.bands[0] and (upper := _upper_header(table.bands, columns, style)):
            yield upper
            continue
        if len(band) == 1 and band[0][0].is_bold:  # the name of a group
            yield [replace(style.block(band[0]), level=0)] * count
            continue
        cells: list[Stack] = [[] for _ in columns]
        for number, cell in enumerate(band):
            gaps = [max(left - cell[0].right, cell[0].left - right) for left, right in columns]
            cells[number if len(band) == count else gaps.index(min(gaps))] += cell
        yield [replace(style.block(cell), level=0) if cell else EMPTY for cell in cells]


def _upper_header(bands: list[Band], columns: list[tuple[float, float]], style: _Style) -> Row:
    """A row with fewer cells than the names below it: each column belongs to the nearest."""
    upper, lower = bands[0], bands[min(1, len(bands) - 1)]
    if len(upper) >= len(lower) or any(is_value(style.block(cell)) for cell in lower):
        return ()
    names = [replace(style.block(cell), level=0) for cell in upper]

    def over(left: float, right: float) -> Block:
        gaps = [max(left - cell[0].right, cell[0].left - right) for cell in upper]
        return names[gaps.index(min(gaps))]

    has_corner = upper[0][0].left < columns[0][1]
    return [names[0] if has_corner else EMPTY, *starmap(over, columns[1:])]
