"""Several corpora as one."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from quco.infinigram.corpus import (
    CorpusUnavailable,
    Count,
    Match,
    SearchableCorpus,
    StopsEarly,
    Term,
    cooccur_up_to,
    total,
)

T = TypeVar("T")


def is_remote(corpus: object) -> bool:
    """Whether its queries wait on a network, and so should go out side by side."""
    return bool(getattr(corpus, "remote", False))


class CombinedCorpus(StopsEarly):
    """While a part is down, a count is a lower bound, and a zero is not given at all."""

    def __init__(self, parts: Sequence[SearchableCorpus]) -> None:
        self._parts = parts
        self.remote = any(map(is_remote, parts))

    def count(self, term: Term) -> Count:
        return self._total(lambda part: part.count(term))

    def cooccur(self, head: Term, tail: Term, window: int = 1000) -> Count:
        return self._total(lambda part: part.cooccur(head, tail, window))

    def cooccur_up_to(self, head: Term, tail: Term, window: int, enough: int) -> Count:
        return self._total(lambda part: cooccur_up_to(part, head, tail, window, enough))

    def size(self) -> int:
        return self._total(lambda part: Count(part.size())).value

    def matches(
        self, *terms: Term, window: int = 1000, limit: int = 3, context: int = 20
    ) -> list[Match]:
        found, outage = self._ask(
            lambda part: part.matches(*terms, window=window, limit=limit, context=context)
        )
        if outage and not any(found):
            raise outage
        return [match for matches in found for match in matches][:limit]

    def _total(self, ask: Callable[[SearchableCorpus], Count]) -> Count:
        counts, outage = self._ask(ask)
        count = total(counts)
        if outage and not count.value:
            raise outage
        return Count(count.value, count.exact and not outage)

    def _ask(self, ask: Callable[[SearchableCorpus], T]) -> tuple[list[T], Exception | None]:
        from quco.base.concurrency import side_by_side  # a build starts sooner without asyncio

        def attempt(part: SearchableCorpus) -> T | CorpusUnavailable:
            try:
                return ask(part)
            except CorpusUnavailable as outage:
                return outage

        replies = (
            side_by_side(attempt, self._parts) if self.remote else [*map(attempt, self._parts)]
        )
        outages = (reply for reply in replies if isinstance(reply, CorpusUnavailable))
        answers = [reply for reply in replies if not isinstance(reply, CorpusUnavailable)]
        return answers, next(outages, None)
