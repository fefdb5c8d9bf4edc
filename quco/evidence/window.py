"""Chooses the excerpts that a model reads beside one sentence."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from quco.base.lazy import lazy
from quco.evidence.excerpts import Excerpt, ParsedPassage
from quco.extract.language.vocabulary import rarity_of
from quco.extract.wording import Wording

_CONTEXT, _CONTEXT_WORD = 3, 0.6  # the most that it counts, and one of its words, in own words
_IN_SCOPE = 0.6  # a word of the excerpt's heading or lead, beside one of its own
_NEIGHBOUR, _PASSAGE = 0.3, 0.4  # what an excerpt has of the fit of those
_ANCHORS, _NEW_SHARE = 4, 0.1  # of the sentence, which a further anchor must add
_BESIDE_AN_ANCHOR = 0.25  # of that anchor's fit, halved with each step away
_HEADING_TOKENS = 12


@dataclass(frozen=True)
class Ranking:
    """The excerpts of some passages, by how well they bear on a text."""

    text: str
    context: str  # its heading, its question and what came before it
    parsed_passages: Sequence[ParsedPassage]

    def window(
        self, budget: int, size: Callable[[str], int], first: Iterable[Excerpt] = ()
    ) -> list[Excerpt]:
        """After `first`, the best that fit the budget. Each passage's keep their own order."""
        taken: dict[ParsedPassage, set[Excerpt]] = {}
        for excerpt in (*first, *self.excerpts):
            held = taken.get(excerpt.parsed, set())
            new = {excerpt, excerpt.opening} - held
            cost = sum(size(one.text) + 1 for one in new) + _HEADING_TOKENS * (not held)
            if cost <= budget or not taken:
                taken[excerpt.parsed] = held | new
                budget -= cost
            if budget < _HEADING_TOKENS:  # only scraps would fit
                break
        return [one for parsed, held in taken.items() for one in parsed.excerpts if one in held]

    @lazy
    def excerpts(self) -> list[Excerpt]:
        """The best first."""
        fits = dict(self._fits)
        for anchor in self.anchors:
            for excerpt in anchor.parsed.excerpts:
                steps = abs(excerpt.place - anchor.place)
                fits[excerpt] += _BESIDE_AN_ANCHOR * self._fits[anchor] * 0.5 ** (steps - 1)
        return list(dict.fromkeys((*self.anchors, *sorted(fits, key=lambda one: -fits[one]))))

    @lazy
    def anchors(self) -> list[Excerpt]:
        """The best, and those that have what it lacks: a sentence may join several places."""
        fits = self._fits
        anchors = [max(fits, key=fits.__getitem__)] if fits else []
        lacking = {stem: self._weights[stem] for stem in self._own}
        least = _NEW_SHARE * sum(lacking.values())
        while 0 < len(anchors) < _ANCHORS:
            lacking = {s: weight for s, weight in lacking.items() if s not in anchors[-1].known}
            gains = {one: _worth(lacking, one.own) for one in fits}
            useful = [one for one, gain in gains.items() if gain > least]
            if not useful:
                break
            anchors.append(max(useful, key=lambda one: gains[one] + fits[one] / 2))
        return anchors

    @lazy
    def _own(self) -> list[str]:
        return sorted(Wording(self.text).stems)

    @lazy
    def _weights(self) -> dict[str, float]:
        """A word that many of the excerpts have tells none apart."""
        context = sorted(Wording(self.context).stems)
        shares = dict.fromkeys(context, min(_CONTEXT / max(len(context), 1), _CONTEXT_WORD))
        shares |= dict.fromkeys(self._own, 1)
        holders = dict.fromkeys(shares, 1)
        excerpts = [excerpt for parsed in self.parsed_passages for excerpt in parsed.excerpts]
        for excerpt in excerpts:
            for stem in excerpt.own.intersection(holders):
                holders[stem] += 1
        return {
            stem: share
            * (0.5 + rarity_of(stem))
            * math.log(1 + (len(excerpts) + 8) / holders[stem])
            for stem, share in shares.items()
        }

    @lazy
    def _fits(self) -> dict[Excerpt, float]:
        weights, fits = self._weights, {}
        for parsed in self.parsed_passages:
            shared = {stem: weight for stem, weight in weights.items() if stem in parsed.known}
            whole = _PASSAGE * sum(shared.values())
            own = [0, *(_worth(shared, excerpt.own) for excerpt in parsed.excerpts), 0]
            for place, excerpt in enumerate(parsed.excerpts):
                around = _IN_SCOPE * _worth(shared, excerpt.scope - excerpt.own)
                around += _NEIGHBOUR * max(own[place], own[place + 2])
                fits[excerpt] = own[place + 1] + around + whole
        return fits


def _worth(weights: Mapping[str, float], stems: frozenset[str]) -> float:
    return sum([weight for stem, weight in weights.items() if stem in stems])
