"""BM25, with the statistics of the pages that are in use now."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kb_adapter.base.languages import (
    ENGLISH,
    STOP_WORDS,
    language_of,
    stemmer_for,
    without_particles,
)
from kb_adapter.base.words import words
from kb_adapter.index.keys import word_term
from kb_adapter.index.postings import Numbers
from kb_adapter.index.snapshot import Snapshot

Scores = NDArray[np.float64]

MAX_QUERY_WORDS = 200  # distinct ones; the rest of a pasted document is not searched for

_TERMS_REMEMBERED = 1024
_K1, _B = 1.2, 0.6
_MIN_COVERAGE = 0.25
_KNOWS_COMMON_WORDS = 500  # chunks; a smaller wiki lacks even the words of a paraphrase
_TELLING_WORDS = 4  # a longer query is judged as if it had only so many rare words


class Term(NamedTuple):
    """A word of the query, in any of its forms."""

    rarity: float
    chunks: Numbers
    scores: Scores

    def is_in(self, chunk: int) -> bool:
        return chunk in self.chunks


def scores_of(terms: Sequence[Term], chunks: int) -> Scores:
    total = np.zeros(chunks)
    for term in terms:
        total[term.chunks] += term.scores
    return total


class BM25:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._searched = snapshot.is_searched
        self._size = int(self._searched.sum())
        lengths = np.concatenate([[], *(part.postings.lengths for part in snapshot.segments)])
        mean = max(lengths[self._searched].sum() / max(self._size, 1), 1)
        self._norms = _K1 * (1 - _B + _B * lengths / mean)
        spoken = Counter(entry.language for entry in snapshot.live.values())
        self._term = lru_cache(_TERMS_REMEMBERED)(self._look_up)
        self._languages = [language for language, _ in spoken.most_common()] or [ENGLISH]

    def terms(self, query: str) -> list[Term]:
        folded = words(query)
        stop_words = STOP_WORDS[language_of(folded, [*self._languages, ENGLISH, "german"])]
        kept = [word for word in dict.fromkeys(folded) if word not in stop_words][:MAX_QUERY_WORDS]
        kept = list(map(without_particles, kept))
        forms = (
            [word_term(language, stem) for stem in stemmer_for(language).stemWords(kept)]
            for language in self._languages
        )
        return [self._term(term) for term in dict.fromkeys(zip(*forms, strict=True))]

    def covers(self, terms: Sequence[Term], chunk: int) -> bool:
        """Whether the chunk has enough of what is telling in the query to be about it."""
        unknown = [term.rarity for term in terms if not len(term.chunks)]
        is_mostly_unknown = len(unknown) > 1 and 2 * sum(unknown) > sum(t.rarity for t in terms)
        if is_mostly_unknown and self._size >= _KNOWS_COMMON_WORDS:
            return False
        wanted = min(sum(term.rarity for term in terms), _TELLING_WORDS * self._rarity(1))
        found = [term.rarity for term in terms if term.is_in(chunk)]
        # In a tiny wiki, a word that every page has is still its subject.
        return sum(found) >= _MIN_COVERAGE * wanted or 2 * len(found) >= len(terms)

    def holders_of_all(self, name: str) -> Numbers:
        listed = sorted((term.chunks for term in self.terms(name)), key=len)
        chunks = listed[0] if listed else np.empty(0, np.int64)
        for others in listed[1:]:
            is_held = np.zeros(len(self._searched), bool)
            is_held[others] = True
            chunks = chunks[is_held[chunks]]
        return chunks

    def specificity(self, name: str) -> float:
        """From 0 to 1: how little its words are used other than for the thing so named."""
        rarity = sum(term.rarity for term in self.terms(name))
        return min(rarity / self._rarity(min(5, self._size // 2 + 1)), 1.0)

    def _look_up(self, forms: tuple[str, ...]) -> Term:
        chunks, counts = self._snapshot.holders(forms)
        searched = self._searched[chunks]
        chunks, counts = chunks[searched], counts[searched]
        rarity = self._rarity(max(len(chunks), 1))
        return Term(rarity, chunks, rarity * (_K1 + 1) * counts / (counts + self._norms[chunks]))

    def _rarity(self, holders: int) -> float:
        return math.log(1 + (max(self._size - holders, 0) + 0.5) / (holders + 0.5))
