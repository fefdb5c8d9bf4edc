"""Picks the passages that carry a question of several hops on from the best one.

The next hop shares a rare name with an earlier passage, and has query words that those lack.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from kb_adapter.base.words import contains
from kb_adapter.index.postings import Numbers
from kb_adapter.index.snapshot import Snapshot
from kb_adapter.search.bm25 import Scores, Term, scores_of
from kb_adapter.search.mentions import Mentions

_NAME = re.compile(r"[A-ZÀ-Þ][\w'’-]*(?: (?:of |de |the )?[A-ZÀ-Þ][\w'’-]*)*")
_MAX_NAMES = 40  # of a chunk
_COMMON = 200  # chunks; a name in so many joins none of them
_HOPS = 4
# Beside the best passage's score, which is 1. Chosen on the train questions of three benchmarks.
_OPEN_WORDS, _SHARED_NAME, _NAME_ALONE = 0.15, 0.7, 0.35
_COVERED = 0.2  # what is left of a word that an earlier pick has
_LATER = 0.75  # and of the names of each later pick
_LEAST_REST = 0.25  # of the best match by words; less is not made much of
_JUST_BELOW = 0.999


class Chains:
    def __init__(self, snapshot: Snapshot, mentions: Mentions) -> None:
        self._snapshot, self._mentions = snapshot, mentions
        self._bridges = lru_cache(1 << 12)(self._find_bridges)

    def gains(
        self,
        query: str,
        terms: Sequence[Term],
        scores: Mapping[int, float],
        weights: Scores,
        allowed: NDArray[np.bool_],
    ) -> dict[int, float]:
        """What each pick adds to its score. `scores` come best first; `weights` are by page."""
        snapshot, size = self._snapshot, len(allowed)
        pick = next(iter(scores))
        best, ceiling = scores[pick], scores[pick]
        whole = scores_of(terms, size).max() or 1
        left, shared, gains = [1.0] * len(terms), dict.fromkeys(scores, 0.0), {pick: 0.0}
        pages = {snapshot.page_of[pick]}
        for hop in range(_HOPS):
            for name, holders in self._bridges(pick):
                if not contains(query, name):
                    rarity = _LATER**hop * (1 - math.log(len(holders) - 1, _COMMON))
                    for chunk in holders[allowed[holders]].tolist():
                        shared[chunk] = max(shared.get(chunk, 0), rarity)
            left = [
                share * _COVERED ** term.is_in(pick)
                for share, term in zip(left, terms, strict=True)
            ]
            rest = np.zeros(size)
            for share, term in zip(left, terms, strict=True):
                rest[term.chunks] += share * term.scores / whole
            rest[list(gains)] = 0
            chunks = np.array([c for c in shared if c not in gains], np.int64)
            if not len(chunks):
                break
            is_open = rest[chunks] / max(rest.max(), _LEAST_REST)
            bridge = np.array([shared[chunk] for chunk in chunks.tolist()])
            gain = _OPEN_WORDS * is_open + _SHARED_NAME * bridge * (_NAME_ALONE + is_open)
            # A page's further chunks share its names, but lead nowhere new.
            gain *= best * ~np.isin(snapshot.page_of[chunks], list(pages))
            own = np.array([scores.get(chunk, 0) for chunk in chunks.tolist()])
            total = own + gain * weights[snapshot.page_of[chunks]]
            (pick,) = snapshot.best_first(chunks, total.round(9), 1)
            before = scores.get(pick, 0)
            ceiling = max(min(float(total.max()), ceiling * _JUST_BELOW), before)
            gains[pick] = ceiling - before
            pages.add(snapshot.page_of[pick])
        return {chunk: gain for chunk, gain in gains.items() if gain}

    def _find_bridges(self, chunk: int) -> list[tuple[str, Numbers]]:
        names = dict.fromkeys(_names_in(self._snapshot.passage(chunk).titled_text))
        held = ((name, self._mentions.candidates(name)) for name in list(names)[:_MAX_NAMES])
        return [(name, holders) for name, holders in held if 1 < len(holders) < _COMMON]


def _names_in(text: str) -> Iterator[str]:
    """A sentence's first word may be no part of the name after it."""
    for found in _NAME.finditer(text):
        yield found[0]
        if text[max(found.start() - 2, 0) : found.start()].rpartition("\n")[2] in ("", ". "):
            yield from found[0].split(" ", 1)[1:]
