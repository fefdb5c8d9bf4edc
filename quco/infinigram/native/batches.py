"""Turns pages into numbers. This is most of a build's work, and runs on every core."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise, repeat
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kb_adapter.content.pages import Page
from quco.infinigram.native.scan import Scan
from quco.infinigram.native.shapes import (
    LITERAL_SEPARATOR,
    LITERAL_WORD,
    SEPARATOR_SHAPES,
    Block,
)

_BLOCK_TOKENS = 8192

#: A page, or a Markdown file that is yet to be parsed.
Source = Page | Path


@dataclass(frozen=True)
class Batch:
    words: bytes  # folded, one a line; a word may stand several times. An empty one is the break.
    counts: NDArray[np.int64]  # of each line
    is_lower_case: NDArray[np.bool_]  # as it was written
    tokens: NDArray[np.unsignedinteger]  # line numbers
    document_starts: list[int]
    block_documents: list[int]  # the first document of each block
    blocks: list[bytes]


def encode(sources: Iterable[Source]) -> Batch:
    pages = list(_pages(sources))
    parts = list(map(Page.parts, pages))
    text = Scan(list(chain.from_iterable(parts)))
    lines, cases, tokens = text.words()
    shapes = cases.take(tokens)
    places, separators, kinds = text.unusual_separators()
    separator_shapes = bytes(map(SEPARATOR_SHAPES.get, separators, repeat(LITERAL_SEPARATOR)))
    shapes[places] |= np.frombuffer(separator_shapes, np.uint8).take(kinds)

    starts = text.breaks[np.cumsum([0, *map(len, parts)])[:-1]]
    bounds = [*starts.tolist(), len(tokens)]
    block_documents = np.flatnonzero(np.diff(starts // _BLOCK_TOKENS, prepend=-1)).tolist()
    blocks = []
    for first, past in pairwise([*block_documents, len(pages)]):
        span = slice(bounds[first], bounds[past])
        literal_words = np.flatnonzero(shapes[span] >= LITERAL_WORD) + span.start
        literal_places = np.flatnonzero(shapes[span] & LITERAL_SEPARATOR == LITERAL_SEPARATOR)
        literal_kinds = kinds[places.searchsorted(literal_places + span.start)]
        block = Block(
            [(page.title, page.source) for page in pages[first:past]],
            text.spellings(literal_words),
            [separators[kind] for kind in literal_kinds.tolist()],
            shapes[span],
        )
        blocks.append(block.compressed())
    narrow = tokens.astype(np.min_scalar_type(len(cases)))  # for the way between processes
    counts = np.bincount(tokens, minlength=len(cases))
    return Batch(lines, counts, cases == 0, narrow, bounds[:-1], block_documents, blocks)


def weight(source: Source) -> int:
    """Roughly the characters in it, and never much under its tokens."""
    if isinstance(source, Path):
        return source.stat().st_size
    return sum(map(len, source.parts())) + len(source.source)


def _pages(sources: Iterable[Source]) -> Iterator[Page]:
    for source in sources:
        if isinstance(source, Path):
            from kb_adapter.readers import read_pages  # a worker starts sooner without it

            yield from read_pages(source)
        else:
            yield source
