"""The shards of one of our indexes as a corpus."""

from kb_adapter.words import words
from quco.infinigram.corpus import Count, Term, checked_window
from quco.infinigram.local import LocalCorpus
from quco.infinigram.native.shard import NativeShard


class NativeIndex(LocalCorpus[NativeShard]):
    def cooccur(self, head: Term, tail: Term, window: int = 1000) -> Count:
        """The usual query, two unrelated names, takes a shorter way to the same result."""
        if isinstance(head, str) and isinstance(tail, str):
            one, other = words(head), words(tail)
            if one and other and set(one).isdisjoint(other):
                return Count(self._count_pair(one, other, checked_window(window)))
        return super().cooccur(head, tail, window)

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
