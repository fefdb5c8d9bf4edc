"""Groups a page's words into lines, paragraphs and rows. Distances are in units of type size."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise, starmap

from kb_adapter.content.pages import Link
from kb_adapter.readers.blocks import raised
from kb_adapter.readers.pdf.words import Word

BULLET = re.compile(r"[•◦▪▫■□●○‣·–*\ue000-\uf8ff-](?: |\Z)")
_MARKER = re.compile(rf"{BULLET.pattern}|[☐☑☒✓✗] |\(?(?:\d{{1,2}}|[a-z])[.)](?: |\Z)")
_CLAUSE_NUMBER = re.compile(r"(?:§ ?)?\d{1,3}(?:(?:\.\d{1,2})+\.?|\.)|\(?(?:[a-z]|[ivx]+|\d\d?)\)")
_VALUE = re.compile(r"\D{0,4}\d[\d.,]*(?: ?\S+)?")

_SPACE, _CELL_GAP, _WIDE_GAP, _WIDEST_SPACE = 0.12, 0.45, 1.0, 3.0
_LINE_STEP = 1.55  # at most, between the baselines of a cell or a closely set paragraph
_MAX_CELL_LINES = 12  # more are a column of the page


@dataclass(slots=True)
class Span:
    """A line of a paragraph or of a cell."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    is_bold: bool
    links: tuple[Link, ...]
    is_numbered: bool = False

    @property
    def opens_item(self) -> bool:
        return self.is_numbered or bool(_MARKER.match(self.text))

    def add(self, word: Word) -> None:
        is_raised = word.size < 0.9 * self.size and word.baseline > self.baseline + 1
        if word.size > self.size or _MARKER.fullmatch(self.text):
            self.size, self.baseline, self.is_bold = word.size, word.baseline, word.is_bold
        is_spaced = not is_raised and (
            word.after_space or _distance(self, word) > _SPACE * self.size
        )
        self.text = (
            f"{self.text}{' ' * is_spaced}{raised(word.text) if is_raised else word.text}".strip()
        )
        self.left, self.right = min(self.left, word.left), max(self.right, word.right)
        self.is_bold &= word.is_bold
        self.links += word.links

    def stands_over(self, other: "Span") -> bool:
        is_near = 0 < self.baseline - other.baseline <= _LINE_STEP * self.size
        is_aligned = other.left < self.right and self.left < other.right
        return is_near and is_aligned and abs(self.size - other.size) <= 0.1 * self.size


Stack = list[Span]  # lines under each other
Band = list[Stack]  # stacks side by side: a table's row, if there are several


def spans_of(words: Iterable[Word]) -> list[Span]:
    found = list(words)
    # Where spaces are typed, even a narrow gap without one parts two cells. TeX types none.
    cell_gap = _CELL_GAP if 2 * sum(word.after_space for word in found) > len(found) else _WIDE_GAP
    lines: list[list[Word]] = []
    for word in found:
        last = lines[-1][-1] if lines else None
        if last and abs(word.baseline - last.baseline) <= 0.6 * max(word.size, last.size):
            lines[-1].append(word)
        else:
            lines.append([word])
    spans: list[Span] = []
    for number, line in enumerate(lines):
        is_justified = _is_justified(line, lines[max(number - 1, 0) : number + 2])
        for word in line:
            gap = _WIDE_GAP if word.after_space else cell_gap
            if word is not line[0] and (is_justified or _continues(spans[-1], word, gap)):
                spans[-1].add(word)
            else:
                spans.append(Span(*word[:6], word.links))
    return _by_rows(_with_hanging_numbers([span for span in spans if span.text]))


def _with_hanging_numbers(spans: list[Span]) -> list[Span]:
    """A clause's number opens the line beside it. Under a header, it is a table's first cell."""
    lines: defaultdict[int, list[Span]] = defaultdict(list)
    for span in sorted(spans, key=lambda span: span.left):
        lines[round(span.baseline)].append(span)
    column, taken = None, set()
    for _, (first, *rest) in sorted(lines.items(), reverse=True):
        is_in_table = column is not None and abs(first.left - column) < first.size
        if not _CLAUSE_NUMBER.fullmatch(first.text):
            column = first.left if rest else None if is_in_table else column
        elif len(rest) == 1 and not is_in_table and rest[0].text[0].isalpha():
            rest[0].text, rest[0].is_numbered = f"{first.text} {rest[0].text}", True
            taken.add(id(first))
    return [span for span in spans if id(span) not in taken]


def _by_rows(spans: list[Span]) -> list[Span]:
    """Some programs draw a table column by column. Its numbers tell it from columns of prose."""
    for second in range(1, len(spans)):
        if spans[second].baseline <= spans[second - 1].baseline + spans[second].size:
            continue
        first = second
        while (
            first
            and spans[first - 1].baseline < spans[second].baseline + 1
            and spans[first - 1].right < spans[second].left
        ):
            first -= 1
        columns = [spans[first:second]]
        while (height := second - first) > 2 and _is_beside(
            following := spans[first + height * len(columns) :][:height], columns[-1]
        ):
            columns.append(following)
        if any(all(_VALUE.fullmatch(cell.text) for cell in one[1:]) for one in columns[1:]):
            spans[first : first + height * len(columns)] = chain(*zip(*columns, strict=True))
    return spans


def _is_beside(column: Stack, before: Stack) -> bool:
    pairs = zip(column, before, strict=False)
    is_level = all(abs(a.baseline - b.baseline) < 1 and a.left > b.right for a, b in pairs)
    return is_level and len(column) == len(before)


def _is_justified(line: list[Word], around: list[list[Word]]) -> bool:
    """Its spaces are as wide as the gaps between cells, but all alike."""
    gaps = [gap / line[0].size for gap in starmap(_distance, pairwise(line)) if gap > 1]
    if not gaps or max(gaps) - min(gaps) > 0.3 or not any(word.text.islower() for word in line):
        return False
    is_flush = sum(abs(other[-1].right - line[-1].right) < 1.5 for other in around) > 1
    return max(gaps) < _WIDEST_SPACE and (len(gaps) > 2 or is_flush)


def _continues(span: Span, word: Word, gap: float) -> bool:
    gap = _WIDEST_SPACE if _MARKER.fullmatch(span.text) else gap
    return _distance(span, word) <= gap * max(span.size, word.size)


def _distance(before: Span | Word, word: Word) -> float:
    return max(word.left - before.right, before.left - word.right)


def bands_of(spans: Iterable[Span]) -> Iterator[Band]:
    """Programs draw a row cell by cell, and a cell line by line."""
    band: Band = []
    for span in spans:
        if not band:
            band = [[span]]
        elif band[-1][-1].stands_over(span) and (len(band) == 1 or band[-2][-1].right < span.left):
            band[-1].append(span)
        elif cell := _cell_beside(band, span):
            if above := band[-1][: -len(cell)]:
                yield [*band[:-1], above]
                band = [cell]
            band.append([span])
        else:
            yield band
            band = [[span]]
    yield from [band] if band else []


def _cell_beside(band: Band, span: Span) -> Stack:
    """The last lines of the band, if the span is in the next cell of their row."""
    stack = band[-1]
    crossing = [number for number, line in enumerate(stack, 1) if line.right > span.left]
    cell = stack[max(crossing, default=0) :]
    lines = [*cell, *(line for other in band[:-1] for line in other)]
    if not 0 < len(cell) <= _MAX_CELL_LINES:
        return []
    lowest, highest = min(one.baseline for one in lines), max(one.baseline for one in lines)
    return cell if lowest - span.size < span.baseline < highest + 4 * span.size else []
