"""An OpenSearch index as a corpus. It counts passages, and each passage is a window."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from kb_adapter.base.errors import Outage
from kb_adapter.cluster.fields import CONFIDENCE
from kb_adapter.cluster.search import Cluster
from quco.infinigram.corpus import CorpusUnavailable, Count, Match, Term, phrases_of

_TOKENS_OF_A_PASSAGE = 100  # roughly; a size only tells a small corpus from a comprehensive one
_MAX_SPELLINGS = 40


@dataclass(frozen=True)
class ClusterCorpus:
    cluster: Cluster
    band: float  # pages rated lower are not seen
    guard: Callable[[], AbstractContextManager[None]] = nullcontext  # may reword a failure
    remote = True

    def count(self, term: Term) -> Count:
        return self._count(term)

    def cooccur(self, head: Term, tail: Term, window: int = 1000) -> Count:
        return self._count(head, tail)

    def size(self) -> int:
        return self._count().value * _TOKENS_OF_A_PASSAGE

    def matches(
        self, *terms: Term, window: int = 1000, limit: int = 3, context: int = 20
    ) -> list[Match]:
        with _as_corpus_outage(), self.guard():
            (passages,) = self.cluster.passages([(self._with_all(terms), limit)])
        return [Match(passage.title, passage.source, passage.text) for passage in passages]

    def _count(self, *terms: Term) -> Count:
        with _as_corpus_outage(), self.guard():
            return Count(self.cluster.counts([self._with_all(terms)])[0])

    def _with_all(self, terms: tuple[Term, ...]) -> dict[str, Any]:
        fields = self.cluster.fields
        where = {"fields": [f"{fields.title}^3", fields.text, fields.section], "type": "phrase"}

        def any_spelling(term: Term) -> dict[str, Any]:
            spellings = list(phrases_of(term).values())[:_MAX_SPELLINGS]
            either = [{"multi_match": {"query": spelling, **where}} for spelling in spellings]
            return {"bool": {"should": either}} if either else {"match_none": {}}

        weaker = {"range": {CONFIDENCE: {"lt": self.band}}}
        return {"bool": {"must": [*map(any_spelling, terms)], "must_not": weaker}}


@contextmanager
def _as_corpus_outage() -> Iterator[None]:
    try:
        yield
    except Outage as outage:
        raise CorpusUnavailable(str(outage)) from outage
