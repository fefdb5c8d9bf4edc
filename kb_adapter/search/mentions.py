"""Finds the pages that a text names by a title or an alias, without a link."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import compress, count

from kb_adapter.base.words import WORD, fold
from kb_adapter.index.snapshot import Snapshot
from kb_adapter.search.bm25 import BM25

_MAX_NAME_WORDS = 24
# How sure a mention is, where it lacks its name's capitals.
_LOWER_CASE_WORD, _LOWER_CASE_PHRASE = 0.25, 0.7
_INSIDE_LONGER_NAME = 0.4
_OF_STOP_WORDS = 0.5  # "Who Are You", with all its capitals
_OF_A_COMMAND = 0.6  # "git show", however common each word is


class Mentions:
    def __init__(self, snapshot: Snapshot, bm25: BM25) -> None:
        self._snapshot = snapshot
        self._specificity = lru_cache(1 << 16)(bm25.specificity)
        #: The chunks that have all the words of a name, and so may mention it.
        self.candidates = lru_cache(1 << 10)(bm25.holders_of_all)
        self._beginnings = {key.partition(" ")[0] for key in snapshot.named}
        self._lengths = defaultdict(set)  # of the names that start with two words
        for key in snapshot.named:
            if 1 < len(parts := key.split(" ")) <= _MAX_NAME_WORDS:
                self._lengths[parts[0], parts[1]].add(len(parts))

    def found_in(self, text: str) -> dict[str, float]:
        """The key of each name, and from 0 to 1 how surely it means a page."""
        written = WORD.findall(text)
        found: dict[str, float] = {}
        folded = map(str.lower if text.isascii() else fold, written)
        for start, end, key in self._longest_names(list(folded)):
            certainty = self._specificity(key)
            capitals = sum(word[0].isupper() for word in written[start:end])
            if not certainty and capitals > 1:
                certainty = _OF_STOP_WORDS
            if end - start > 1 and key[0].isalpha() and not self._is_capitalised(key):
                certainty = max(certainty, _OF_A_COMMAND)
            if capitals and _runs_on(text, written, start, end):
                certainty *= _INSIDE_LONGER_NAME
            elif not capitals and self._is_capitalised(key):
                certainty *= _LOWER_CASE_PHRASE if end - start > 1 else _LOWER_CASE_WORD
            if certainty > found.get(key, 0):
                found[key] = certainty
        return found

    def _longest_names(self, folded: list[str]) -> Iterator[tuple[int, int, str]]:
        covered, padded = 0, [*folded, ""]
        for start in compress(count(), map(self._beginnings.__contains__, folded)):
            longer = self._lengths.get((folded[start], padded[start + 1]))
            for length in (*sorted(longer, reverse=True), 1) if longer else (1,):
                end = start + length
                key = " ".join(folded[start:end])
                if key in self._snapshot.named and covered < end <= len(folded):
                    covered = end
                    yield start, end, key

    def _is_capitalised(self, key: str) -> bool:
        return self._snapshot.entries[self._snapshot.named[key][0]].names[0][:1].isupper()


def _runs_on(text: str, written: list[str], start: int, end: int) -> bool:
    """As "John Smith" does in "John Smith Academy"."""
    return (
        end < len(written)
        and written[end][0].isupper()
        and f"{written[end - 1]} {written[end]}" in text
    )
