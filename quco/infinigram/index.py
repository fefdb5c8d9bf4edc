"""A memory-mapped index of word positions."""

import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kb_adapter.errors import QuCoError
from kb_adapter.pages import Page
from kb_adapter.words import words
from quco.infinigram.corpus import Count, Term, spellings_in

Positions = NDArray[np.int64]


def build_index(pages: Iterable[Page], folder: Path) -> None:
    vocabulary: dict[str, int] = {}
    ids: list[int] = []
    starts = []
    for page in pages:
        starts.append(len(ids))
        parts = [page.title, *page.aliases]
        parts += [part for section in page.sections for part in (section.heading, section.text)]
        for part in filter(None, parts):
            # The empty word keeps a phrase from running from one part into the next.
            ids += [vocabulary.setdefault(word, len(vocabulary)) for word in (*words(part), "")]
    folder.mkdir(parents=True, exist_ok=True)
    np.save(folder / "positions.npy", np.argsort(ids, kind="stable").astype(np.uint32))
    np.save(folder / "bounds.npy", np.cumulative_sum(np.bincount(ids), include_initial=True))
    np.save(folder / "documents.npy", starts)
    (folder / "index.json").write_text(json.dumps({"version": 0, "words": list(vocabulary)}))


class Index:
    def __init__(self, folder: Path) -> None:
        if not (folder / "index.json").is_file():
            raise QuCoError(f"{folder}: not an index folder")
        vocabulary = json.loads((folder / "index.json").read_text())["words"]
        self._ids = {word: number for number, word in enumerate(vocabulary)}
        self._positions, self._bounds, self._documents = (
            np.load(folder / f"{name}.npy", mmap_mode="r")
            for name in ("positions", "bounds", "documents")
        )

    def size(self) -> int:
        return len(self._positions)

    def count(self, term: Term) -> Count:
        return Count(len(self._find(term)[0]))

    def cooccur(self, head: Term, tail: Term, window: int = 1000) -> Count:
        found = sorted((self._find(head), self._find(tail)), key=lambda spans: len(spans[0]))
        (starts, ends), (others, other_ends) = found
        pairs = 0
        for start, end in zip(starts, ends, strict=True):
            near = slice(*others.searchsorted([start - window, start + window + 1]))
            apart = others[near][(others[near] >= end) | (other_ends[near] <= start)]
            document = self._documents.searchsorted(start, "right")
            pairs += document in self._documents.searchsorted(apart, "right")
        return Count(pairs)

    def _find(self, term: Term) -> tuple[Positions, Positions]:
        spans: dict[int, int] = {}
        for phrase in sorted(filter(None, map(words, spellings_in(term))), key=len):
            starts = self._places(phrase[0])
            for offset, word in enumerate(phrase[1:], 1):
                starts = np.intersect1d(starts, self._places(word) - offset, assume_unique=True)
            spans |= {start: start + len(phrase) for start in starts.tolist()}
        ordered = np.array(sorted(spans.items()), np.int64).reshape(-1, 2)
        return ordered[:, 0], ordered[:, 1]

    def _places(self, word: str) -> Positions:
        number = self._ids.get(word)
        span = slice(0) if number is None else slice(*self._bounds[number : number + 2])
        return np.asarray(self._positions[span], np.int64)
