"""Quick searches by words alone, for a check that makes several for each sentence."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np

from kb_adapter.content.chunks import with_table_header
from kb_adapter.content.passages import Passage
from kb_adapter.index.snapshot import Snapshot
from kb_adapter.search.bm25 import BM25, scores_of

_CHUNKS_REMEMBERED = 2048
_WORDS_REMEMBERED = 16_384
_MAX_CHUNKS_READ = 300


class Lookup:
    def __init__(self, snapshot: Snapshot, bm25: BM25) -> None:
        self._snapshot, self._bm25 = snapshot, bm25
        self.size = int(snapshot.is_used.sum())
        self.count = lru_cache(_WORDS_REMEMBERED)(self._count)
        self.passage = lru_cache(_CHUNKS_REMEMBERED)(self._passage)

    def best(self, query: str, k: int) -> list[Passage]:
        scores = scores_of(self._bm25.terms(query), len(self._snapshot.page_of))
        chunks = np.flatnonzero((scores > 0) & self._snapshot.is_used)
        return list(map(self.passage, self._snapshot.best_first(chunks, scores[chunks], k)))

    def beside(self, found: Iterable[Passage], query: str, k: int) -> list[Passage]:
        """The best of each of their pages, and the chunks next to them."""
        snapshot = self._snapshot
        scores = scores_of(self._bm25.terms(query), len(snapshot.page_of))
        numbers: list[int] = []
        for number in (snapshot.chunk_numbered(passage.id) for passage in found):
            chunks = snapshot.chunks_of(int(snapshot.page_of[number]))
            numbers += snapshot.best_first(chunks, scores[chunks], k)
            numbers += chunks[abs(chunks - number) == 1].tolist()
        return list(map(self.passage, dict.fromkeys(numbers)))

    def _count(self, phrase: str) -> int:
        """The chunks that hold all of its words."""
        return len(self._bm25.holders_of_all(phrase))

    def holding(self, phrase: str) -> Iterator[Passage]:
        """Those chunks; of very many, the ones that fit it best."""
        chunks = self._bm25.holders_of_all(phrase)
        chunks = chunks[self._snapshot.is_used[chunks]]
        scores = scores_of(self._bm25.terms(phrase), len(self._snapshot.page_of))
        return map(
            self.passage, self._snapshot.best_first(chunks, scores[chunks], _MAX_CHUNKS_READ)
        )

    def whole(self, found: Passage) -> Passage:
        """A search's passage as `best` would give it."""
        return self.passage(self._snapshot.chunk_numbered(found.id))

    def names_of(self, found: Passage) -> list[str]:
        """Those of its own page, which may share a title such as "Steps" with others."""
        snapshot = self._snapshot
        head = snapshot.head(int(snapshot.page_of[snapshot.chunk_numbered(found.id)]))
        return [*head.aliases, head.file_name]

    def _passage(self, number: int) -> Passage:
        snapshot = self._snapshot
        first = int(snapshot.chunks_of(int(snapshot.page_of[number]))[0])
        earlier = map(snapshot.chunk, range(number - 1, first - 1, -1))
        text = with_table_header(snapshot.chunk(number), earlier)
        return replace(snapshot.passage(number), text=text.strip())
