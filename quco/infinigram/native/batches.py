"""Turns pages into numbers. This is most of a build's work, and runs on every core."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count, pairwise, repeat
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kb_adapter.pages import Page, read_pages
from kb_adapter.words import WORD, fold
from quco.infinigram.native.shapes import (
    LITERAL_SEPARATOR,
    LITERAL_WORD,
    SEPARATOR_SHAPES,
    Block,
    case_shape,
)

_BLOCK_TOKENS = 8192
_split = re.compile(f"({WORD.pattern})").split

#: A page, or a Markdown file that is yet to be parsed.
Source = Page | Path


@dataclass(frozen=True)
class Batch:
    words: list[str]  # folded; one may stand several times. The first is "", the break.
    tokens: NDArray[np.uint32]  # indexes into `words`
    document_starts: list[int]
    block_documents: list[int]  # the first document of each block
    blocks: list[bytes]


def encode(sources: Iterable[Source]) -> Batch:
    # The loops over single tokens all run in C; Python sees each distinct spelling once.
    ids: defaultdict[str, int] = defaultdict(count(1).__next__, {"": 0})
    token_ids, separator_shapes = array("I"), bytearray()
    separators: list[str] = []
    starts, labels = [], []
    for page in _pages(sources):
        starts.append(len(token_ids))
        labels.append((page.title, page.source))
        for part in _parts(page):
            pieces = _split(part)
            token_ids.append(0)
            token_ids.fromlist(list(map(ids.__getitem__, pieces[1::2])))
            between = pieces[::2]
            separators += between
            separator_shapes += bytes(map(SEPARATOR_SHAPES.get, between, repeat(LITERAL_SEPARATOR)))
    spellings = list(ids)
    words = list(map(fold, spellings))
    tokens = np.frombuffer(token_ids, np.uint32)
    shapes = np.frombuffer(bytes(map(case_shape, spellings, words)), np.uint8)[tokens]
    shapes |= np.frombuffer(separator_shapes, np.uint8)

    bounds = [*starts, len(tokens)]
    block_documents = np.flatnonzero(
        np.diff(np.array(starts) // _BLOCK_TOKENS, prepend=-1)
    ).tolist()
    blocks = []
    for first, past in pairwise([*block_documents, len(starts)]):
        span = slice(bounds[first], bounds[past])
        literal_words = tokens[span][shapes[span] >= LITERAL_WORD]
        literal_separators = np.flatnonzero(shapes[span] & LITERAL_SEPARATOR == LITERAL_SEPARATOR)
        block = Block(
            labels[first:past],
            [spellings[token] for token in literal_words.tolist()],
            [separators[place] for place in (literal_separators + span.start).tolist()],
            shapes[span],
        )
        blocks.append(block.compressed())
    return Batch(words, tokens, starts, block_documents, blocks)


def weight(source: Source) -> int:
    """Roughly the characters in it, and never much under its tokens."""
    if isinstance(source, Path):
        return source.stat().st_size
    return sum(map(len, _parts(source))) + len(source.source)


def _pages(sources: Iterable[Source]) -> Iterator[Page]:
    for source in sources:
        yield from read_pages(source) if isinstance(source, Path) else [source]


def _parts(page: Page) -> list[str]:
    body = (part for section in page.sections for part in (section.heading, section.text))
    return [part for part in (page.title, *page.aliases, *body) if part] or [""]
