"""Several knowledge bases, searched as one."""

import logging
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from kb_adapter.base.errors import Outage, QuCoError
from kb_adapter.base.languages import STOP_WORDS, language_of, stemmer_for
from kb_adapter.base.words import words, words_and_parts
from kb_adapter.content.passages import Passage, Retriever
from kb_adapter.search.link_templates import Template

log = logging.getLogger(__name__)

_COMPARED = 8  # passages of each, at least
_BY_MEANING = 0.5  # the fit of a passage that was found in other words than the query's
_SHARPNESS = 2
_QUERY_CHARS = 10_000


@dataclass(frozen=True, eq=False)
class Member:
    kb: Retriever
    name: str = ""
    url: Template | None = None  # for its citations
    file: str = ""  # its name, if it is a single file

    def search(self, query: str, k: int, *, target_section: str | None = None) -> Sequence[Passage]:
        with self.discreet():
            options = {"target_section": target_section} if target_section else {}
            return self.kb.search(query, k, **options)

    @contextmanager
    def discreet(self) -> Iterator[None]:
        """A failure's message reaches clients, and its cause may name a path or a host."""
        try:
            yield
        except QuCoError as error:
            if not self.name:
                raise
            log.warning("%s", error)
            raise Outage(f"'{self.name}' cannot be read") from None


@dataclass(frozen=True)
class CombinedKb:
    members: Sequence[Member]

    def search(self, query: str, k: int = 3, *, target_section: str | None = None) -> list[Passage]:
        """Each scores its own best passage at about 1, however poor it is. So its scores are
        scaled by how much of the query that passage has. One that is down is left out."""
        rankings: list[Sequence[Passage]] = []
        failures: list[QuCoError] = []
        for member in self.members:
            try:
                rankings += [member.search(query, max(k, _COMPARED), target_section=target_section)]
            except QuCoError as error:
                failures.append(error)
        if failures and not rankings:
            raise failures[0]
        rankings = [ranking for ranking in rankings if ranking]
        fits = _fits(query, rankings)
        scaled = (
            _scaled(passage, place, ranking[0], (fit / max(fits)) ** _SHARPNESS)
            for ranking, fit in zip(rankings, fits, strict=True)
            for place, passage in enumerate(ranking)
        )
        return sorted(scaled, key=lambda passage: -passage.score)[: max(k, 0)]


def as_one(members: Sequence[Member]) -> Member | CombinedKb | None:
    return CombinedKb(members) if members[1:] else next(iter(members), None)


def _fits(query: str, rankings: Sequence[Sequence[Passage]]) -> list[float]:
    """A word tells the more, the fewer of all these passages have it."""
    folded = words(query[:_QUERY_CHARS])
    language = language_of(folded)
    stemmer = stemmer_for(language)
    asked = set(stemmer.stemWords(set(folded) - STOP_WORDS[language]))
    held = [
        [
            asked.intersection(stemmer.stemWords(words_and_parts(p.titled_text)))
            for p in ranking[:_COMPARED]
        ]
        for ranking in rankings
    ]
    holders = Counter(stem for own in held for stems in own for stem in stems)
    weights = {
        stem: math.log(1 + _COMPARED * len(held) / holders[stem]) for stem in sorted(holders)
    }
    total = sum(weights.values()) or 1

    def fit(ranking: Sequence[Passage], own: list[set[str]]) -> float:
        shares = sorted(
            sum(w for stem, w in weights.items() if stem in stems) / total for stems in own
        )
        is_alike = not ranking[0].why or ranking[0].why.meaning > ranking[0].why.words
        return max(0.7 * shares[-1] + 0.3 * shares[len(shares) // 2], _BY_MEANING * is_alike, 0.01)

    return list(map(fit, rankings, held))


def _scaled(passage: Passage, place: int, best: Passage, weight: float) -> Passage:
    if not (why := passage.why) or best.score <= 0:  # another's scores may be distances
        return replace(passage, score=round(weight / (1 + place / 4), 4))
    factor = weight * (best.why or why).confidence / best.score  # a weak page stays behind
    parts = ("words", "meaning", "named", "links", "reranker", "chain")
    scaled: dict[str, Any] = {name: round(getattr(why, name) * factor, 4) for name in parts}
    return replace(passage, score=round(passage.score * factor, 4), why=replace(why, **scaled))
