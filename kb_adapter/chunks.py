"""Cuts and packs a page's blocks into chunks, which never cross a heading."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice, takewhile

from kb_adapter.pages import Link, Page, Section

MAX_CHUNK_CHARS = 900
CELL_SEPARATOR = " | "
_LONGEST_TABLE = 10_000  # rows that are searched for their header

# Where to cut a long block, best first: a line, a sentence, a word.
_BREAKS = (re.compile(r"\n"), re.compile(r"(?<=\w\w[.!?])\s|(?<=[。！？])"), re.compile(r"\s"))


def chunked(page: Page) -> Page:
    groups: list[list[Section]] = []
    room = 0
    for piece in chain.from_iterable(map(_pieces, page.sections)):
        if len(piece.text) > room or piece.heading != groups[-1][0].heading:
            groups.append([])
            room = MAX_CHUNK_CHARS
        groups[-1].append(piece)
        room -= len(piece.text)
    chunks = list(map(_joined, groups))
    # A link needs no words, as in an embed; the page keeps it.
    wordless = [link for chunk in chunks if chunk.text.isspace() for link in chunk.links]
    sections = tuple(chunk for chunk in chunks if not chunk.text.isspace())
    return replace(page, sections=sections, links=(*page.links, *wordless))


def with_table_header(chunk: Section, earlier: Iterable[Section]) -> str:
    """Its text, after the first row of a table that it continues. `earlier` runs backwards."""
    if not (cells := chunk.text.partition("\n")[0].count(CELL_SEPARATOR)):
        return chunk.text
    neighbours = takewhile(lambda other: other.heading == chunk.heading, earlier)
    lines = (line for other in neighbours for line in reversed(other.text.splitlines()))
    rows = takewhile(lambda line: f"{line} ".count(CELL_SEPARATOR) == cells, lines)
    return "\n".join((*list(islice(rows, _LONGEST_TABLE))[-1:], chunk.text))


def _joined(blocks: list[Section]) -> Section:
    if len(blocks) == 1:
        return blocks[0]
    return Section(
        blocks[0].heading,
        "".join(block.text for block in blocks),
        blocks[0].line,
        blocks[-1].end_line,
        tuple(link for block in blocks for link in block.links),
        tuple(name for block in blocks for name in block.block_ids),
    )


def _pieces(block: Section) -> Iterator[Section]:
    if len(block.text) <= MAX_CHUNK_CHARS:
        yield from [block][: len(block.text)]
        return
    # Code and plain text keep their line ends; the pieces of a paragraph share its lines.
    keeps_lines = block.line and block.text.count("\n", 0, -1) == block.end_line - block.line
    links: dict[int, list[Link]] = {}
    cuts = list(_cuts(block.text))
    place = 0
    for link in block.links:
        place = _piece_with(link, cuts, place)
        links.setdefault(place, []).append(link)
    line = block.line
    for number, text in enumerate(cuts):
        end_line = line + text.count("\n", 0, -1) if keeps_lines else block.end_line
        own = tuple(links.get(number, ()))
        yield Section(block.heading, text, line, end_line, own, block.block_ids)
        line += text.count("\n") if keeps_lines else 0


def _piece_with(link: Link, cuts: list[str], first: int) -> int:
    """Links come in order, so one stands in the piece of the last or shortly after."""
    for number in range(first, min(first + 8, len(cuts))):
        if link.label in cuts[number]:
            return number
    return first


def _cuts(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > MAX_CHUNK_CHARS:
        earliest, end = start + MAX_CHUNK_CHARS // 3, start + MAX_CHUNK_CHARS
        for pattern in _BREAKS:
            if found := list(pattern.finditer(text, earliest, end)):
                end = found[-1].end()
                break
        yield text[start:end]
        start = end
    yield text[start:]
