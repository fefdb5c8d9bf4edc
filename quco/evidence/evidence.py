"""The excerpts on one statement, the closest first."""

from collections import Counter
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from heapq import nlargest

from kb_adapter import Passage
from kb_adapter.base.words import WORD, phrase_key, unqualified
from kb_adapter.content.ratings import band_of
from quco.base.lazy import lazy
from quco.evidence.excerpts import Excerpt, ParsedPassage
from quco.evidence.sources import Source
from quco.extract.identifiers import stands_in
from quco.extract.language.vocabulary import rarity_of
from quco.extract.statements import Statement
from quco.extract.wording import Term, is_within

_CONTEXT_WEIGHT = 0.5  # of a word of the statement's heading, beside one of its own
_WHOLE = 0.4  # what an identifier adds to its words by standing there whole
_NUMBER = 0.3
_PER_WORD = 0.001  # of two that fit alike, the shorter and the better rated come first
_JOINED = 3  # excerpts
_PASSAGES_READ = 6
_LONGEST_WORD = 100
SETTING_WEIGHT = 0.8  # of a passage's relevance, beside the rarest word's 1
_NEARBY, _IN_PASSAGE = 0.3, 0.2  # what a word counts outside the excerpt


@dataclass(frozen=True)
class Evidence:
    statement: Statement
    parsed_passages: Sequence[ParsedPassage]
    sources: Sequence[Source] = ()
    setting: frozenset[str] = frozenset()  # the stems of the question and the latest statements
    is_whole: bool = False  # whether the sheets are all that there is
    is_counted: bool = False  # whether a corpus holds all that they hold
    shown: Callable[[], Sequence[Passage]] = (
        tuple  # those that no corpus counts in, or that fit the question
    )
    #: What a wider search finds for a query, also in the pages of some of the sheets.
    further: Callable[[str, Sequence[ParsedPassage]], Sequence[ParsedPassage]] = (
        lambda query, near: ()
    )

    @lazy
    def terms(self) -> list[Term]:
        """The statement's, without its quantities, which compare by value."""
        wording = self.statement.wording
        terms = (term for term in wording.terms if not term.stem.isdigit())
        return [term for term in terms if not is_within(term.start, wording.quantities)]

    @lazy
    def weights(self) -> dict[str, float]:
        return {term.stem: rarity_of(term.stem) for term in self.terms}

    @lazy
    def context_weights(self) -> dict[str, float]:
        """A short statement leans on its context, and a long one stands alone."""
        own, stems = self.weights, sorted(self.statement.context.stems - self.weights.keys())
        share = (
            1
            if len(own) < 3 and len(stems) < 7
            else _CONTEXT_WEIGHT * min(4 / max(len(stems), 1), 1)
        )
        return {stem: share * rarity_of(stem) for stem in stems}

    @lazy
    def relevance(self) -> dict[ParsedPassage, float]:
        """How much each passage has to do with the answer so far, with 1 for the most."""
        setting = self.setting - self.weights.keys()
        # A word that all passages have tells none apart.
        holders = Counter(
            stem for parsed in self.parsed_passages for stem in setting & parsed.known
        )
        worth = {stem: rarity_of(stem) / holders[stem] ** 0.5 for stem in sorted(holders)}
        fits = {
            parsed: sum(w for stem, w in worth.items() if stem in parsed.known)
            for parsed in self.parsed_passages
        }
        best = max(fits.values(), default=0)
        return {
            parsed: fit / best if best and not self.is_whole else 1 for parsed, fit in fits.items()
        }

    @lazy
    def excerpts(self) -> list[Excerpt]:
        """Of the passages that fit best."""
        weights = self.weights | self.context_weights
        numbers = dict.fromkeys(sorted(self.statement.wording.stems - weights.keys()), _NUMBER)
        said, context = self.statement.wording, self.statement.context
        names = {name.text for name in (*said.identifiers, *context.identifiers)}
        names.update(code.text for code in said.code)
        closeness = {}
        for parsed in self.parsed_passages:
            shared = {stem: w for stem, w in (weights | numbers).items() if stem in parsed.known}
            whole = [name for name in names if stands_in(name, parsed.text)]
            if shared or whole or not weights:
                bonus = SETTING_WEIGHT * self.relevance[parsed]
                closeness[parsed] = (
                    sum(shared.values()) + _WHOLE * len(whole) + bonus,
                    shared,
                    whole,
                    bonus,
                )
        fits: dict[Excerpt, float] = {}
        for parsed in nlargest(_PASSAGES_READ, closeness, key=lambda one: closeness[one][0]):
            _, shared, whole, bonus = closeness[parsed]
            headed = [name for name in whole if stands_in(name, parsed.heading.text)]
            for excerpt in parsed.excerpts:
                known, nearby, fit = excerpt.known, excerpt.known_nearby, bonus
                for stem, weight in shared.items():
                    fit += weight * (
                        1 if stem in known else _NEARBY if stem in nearby else _IN_PASSAGE
                    )
                for name in whole:
                    fit += _WHOLE * (name in headed or name in excerpt.text)
                fits[excerpt] = (
                    fit - _PER_WORD * len(known) + _PER_WORD * 10 * band_of(excerpt.confidence)
                )
        return sorted(fits, key=fits.__getitem__, reverse=True)

    @lazy
    def known(self) -> frozenset[str]:
        """The stems of all passages."""
        return frozenset[str]().union(*(parsed.known for parsed in self.parsed_passages))

    def share_in(self, stems: Container[str], weights: dict[str, float] | None = None) -> float:
        """How much of the statement is among these stems, by the rarity of its words."""
        found = total = 0.0
        for stem, weight in (self.weights if weights is None else weights).items():
            total += weight
            if stem in stems:
                found += weight
        return found / total if total else 1

    def joined(self, best: Excerpt, others: Sequence[Excerpt]) -> list[Excerpt]:
        """`best`, and those of the others that add most of the statement's words to it."""
        joined, known = [best], best.known
        while others and len(joined) < _JOINED:
            added = max(others, key=lambda excerpt: self.share_in(known | excerpt.known))
            if self.share_in(known | added.known) <= self.share_in(known):
                break
            joined.append(added)
            known |= added.known
        return joined

    def has(self, name: str) -> bool:
        """Whether any source has this identifier or name, whole."""
        at_hand = any(stands_in(name, parsed.text) for parsed in self.parsed_passages)
        texts = (text for source in self.sources for text in source.holding(name))
        return at_hand or any(stands_in(name, text) for text in texts)

    def word_for(self, stem: str) -> str:
        """As the statement spells it."""
        start = next(term.start for term in self.terms if term.stem == stem)
        return str(WORD.findall(self.statement.said, start, start + _LONGEST_WORD)[0])

    def share_with(self, stem: str) -> float:
        """The share of the sources' passages that have this word of the statement."""
        return self.share_about(self.word_for(stem))

    def is_title(self, name: str) -> bool:
        key = phrase_key(unqualified(name))
        at_hand = any(
            phrase_key(unqualified(parsed.passage.title)) == key for parsed in self.parsed_passages
        )
        return bool(key) and (at_hand or any(source.is_title(key) for source in self.sources))

    def share_about(self, name: str) -> float:
        return max((source.share_about(name) for source in self.sources), default=0)
