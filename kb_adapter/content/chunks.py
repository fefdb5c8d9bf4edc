"""Cuts and packs a page's blocks into chunks, which never cross a heading."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice, takewhile

from kb_adapter.base.words import OTHER_STOPS
from kb_adapter.content.pages import Link, Page, Section

MAX_CHUNK_CHARS = 900
CELL_SEPARATOR = " | "
_LONGEST_TABLE = 10_000  # rows that are searched for their header

# Where to cut a long block, best first: a line, a sentence, a word.
_SENTENCE_END = re.compile(rf"(?<=\w\w[.!?])\s|(?<=[{OTHER_STOPS}])\s|(?<=[。！？])")
_BREAKS = (re.compile(r"\n"), _SENTENCE_END, re.compile(r"\s"))


def chunked(page: Page) -> Page:
    chunks = list(packed(page.sections))
    # A link needs no words, as in an embed; the page keeps it.
    wordless = [link for chunk in chunks if chunk.text.isspace() for link in chunk.links]
    sections = tuple(_headed(chunk) for chunk in chunks if not chunk.text.isspace())
    return replace(page, sections=sections, links=(*page.links, *wordless))


def packed(blocks: Iterable[Section]) -> Iterator[Section]:
    """Packing twice changes nothing, so a reader may do it to hold fewer blocks."""
    group: list[Section] = []
    room = 0
    for piece in chain.from_iterable(map(_pieces, blocks)):
        if group and (len(piece.text) > room or not _may_follow(piece, group[-1])):
            yield _joined(group)
            group = []
        room = (room if group else MAX_CHUNK_CHARS) - len(piece.text)
        group.append(piece)
    if group:
        yield _joined(group)


def with_table_header(chunk: Section, earlier: Iterable[Section]) -> str:
    """For text whose rows no reader has marked, as in a record or an older store.

    Its text, after the first row of a table that it continues. `earlier` runs backwards.
    """
    if chunk.header:
        return chunk.text
    if not (cells := chunk.text.partition("\n")[0].count(CELL_SEPARATOR)):
        return chunk.text
    neighbours = takewhile(lambda other: other.heading == chunk.heading, earlier)
    lines = (line for other in neighbours for line in reversed(other.text.splitlines()))
    rows = takewhile(lambda line: f"{line} ".count(CELL_SEPARATOR) == cells, lines)
    return "\n".join((*list(islice(rows, _LONGEST_TABLE))[-1:], chunk.text))


def _may_follow(piece: Section, last: Section) -> bool:
    """Straight after another table, a header would pass for one of its rows."""
    if _opens_table(piece) and CELL_SEPARATOR in last.text[:-1].rpartition("\n")[2]:
        return False
    return piece.heading == last.heading


def _opens_table(block: Section) -> bool:
    return bool(block.header) and block.text.startswith(f"{block.header}\n")


def _headed(chunk: Section) -> Section:
    if not chunk.header or _opens_table(chunk):
        return chunk
    return replace(chunk, text=f"{chunk.header}\n{chunk.text}")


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
        blocks[0].header,
    )


def _pieces(block: Section) -> Iterator[Section]:
    if len(block.text) <= MAX_CHUNK_CHARS:
        yield from [block][: len(block.text)]
        return
    # Code and plain text keep their line ends; the pieces of a paragraph share its lines.
    keeps_lines = block.line and block.text.count("\n", 0, -1) == block.end_line - block.line
    links: dict[int, list[Link]] = {}
    cuts = list(_cuts_of_row(block.text) if block.header else _cuts(block.text, MAX_CHUNK_CHARS))
    place = 0
    for link in block.links:
        place = _piece_with(link, cuts, place)
        links.setdefault(place, []).append(link)
    line = block.line
    for number, text in enumerate(cuts):
        end_line = line + text.count("\n", 0, -1) if keeps_lines else block.end_line
        own = tuple(links.get(number, ()))
        yield Section(block.heading, text, line, end_line, own, block.block_ids, block.header)
        line += text.count("\n") if keeps_lines else 0


def _piece_with(link: Link, cuts: list[str], first: int) -> int:
    """Links come in order, so one stands in the piece of the last or shortly after."""
    for number in range(first, min(first + 8, len(cuts))):
        if link.label in cuts[number]:
            return number
    return first


def _cuts_of_row(row: str) -> Iterator[str]:
    """Each is a row of its own, whose words stand in the columns that they came from."""
    room = MAX_CHUNK_CHARS - len(CELL_SEPARATOR) * (row.count(CELL_SEPARATOR) + 1)
    if room < MAX_CHUNK_CHARS // 3:
        yield from _cuts(row, MAX_CHUNK_CHARS)
        return
    column = 0
    for cut in _cuts(row, room):
        line = f"{CELL_SEPARATOR * column}{' ' * cut.startswith('| ')}{cut}"
        column = line.count(CELL_SEPARATOR)
        yield f"{line.strip()}\n"


def _cuts(text: str, size: int) -> Iterator[str]:
    start = 0
    while len(text) - start > size:
        earliest, end = start + size // 3, start + size
        for pattern in _BREAKS:
            if found := list(pattern.finditer(text, earliest, end)):
                end = found[-1].end()
                break
        yield text[start:end]
        start = end
    yield text[start:]
