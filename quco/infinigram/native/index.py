"""The shards of one of our indexes as a corpus."""

import struct
import zlib
from collections.abc import Iterator, Sequence

from kb_adapter.words import words
from quco.infinigram.corpus import CorpusUnavailable, Count, Match, Term, checked_window
from quco.infinigram.local import LocalCorpus
from quco.infinigram.native.shard import NativeShard

# An opening trusts a file that nobody has written to, so a disk's rot first shows in a query.
_OF_WRONG_BYTES = (
    ArithmeticError,
    LookupError,
    StopIteration,
    ValueError,
    struct.error,
    zlib.error,
)
_DAMAGED = "the index seems damaged; 'quco index verify' tells which shard"


class NativeIndex(LocalCorpus[NativeShard]):
    def count(self, term: Term) -> Count:
        try:
            return super().count(term)
        except _OF_WRONG_BYTES as error:
            raise CorpusUnavailable(_DAMAGED) from error

    def cooccur(self, head: Term, tail: Term, window: int = 1000) -> Count:
        """The usual query, two unrelated names, takes a shorter way to the same result."""
        try:
            if isinstance(head, str) and isinstance(tail, str):
                one, other = words(head), words(tail)
                if one and other and set(one).isdisjoint(other):
                    return Count(self._count_pair(one, other, checked_window(window)))
            return super().cooccur(head, tail, window)
        except _OF_WRONG_BYTES as error:
            raise CorpusUnavailable(_DAMAGED) from error

    def each_match(self, terms: Sequence[Term], window: int, context: int) -> Iterator[Match]:
        try:
            yield from super().each_match(terms, window, context)
        except _OF_WRONG_BYTES as error:
            raise CorpusUnavailable(_DAMAGED) from error

    def _count_pair(self, one: list[str], other: list[str], window: int) -> int:
        found, surplus = [], 0
        for shard in self.shards:
            ones, others = shard.locate(one), shard.locate(other)
            if len(ones) and len(others):
                found.append((shard, ones, others))
            surplus += len(ones) - len(others)
        swapped = surplus > 0 or (surplus == 0 and one > other)
        total = 0
        for shard, ones, others in found:
            anchors, partners = (others, ones) if swapped else (ones, others)
            total += shard.count_near(anchors, partners, window)
        return total
