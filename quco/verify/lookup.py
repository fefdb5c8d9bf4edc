"""Looks for the evidence on one fact: co-occurrence finds it, and reading it decides."""

import math
from collections.abc import Iterable, Sequence
from contextlib import nullcontext, suppress
from itertools import chain
from typing import NamedTuple

from kb_adapter import Passage
from kb_adapter.base.words import contains
from quco.codes import Code
from quco.extract.language.roles import cue_words
from quco.infinigram import CorpusUnavailable, Match
from quco.verify.counted import Counted, Names, passages_with
from quco.verify.reading import Fact, Finding, finding_in

# In a corpus of this many tokens, a subject that never occurs was probably made up.
COMPREHENSIVE_SIZE = 1_000_000_000
_TIMES_CHANCE = 3  # how much more often than by chance a loose pair must occur
_COMMON_FROM = 20  # occurrences; a rarer value is never near anything by chance
_TYPICAL_DOCUMENT = 200  # tokens, which bound a window

_CODES = {
    "states": Code.STATED,
    "mentions": Code.NEAR,
    "other role": Code.OTHER_ROLE,
    "other value": Code.OTHER_VALUE,
    "denies": Code.DENIED,
}


class Outcome(NamedTuple):
    code: Code
    finding: Finding | None = None

    @classmethod
    def of(cls, finding: Finding) -> "Outcome":
        return cls(_CODES[finding.stance], finding)

    @property
    def is_met(self) -> bool:
        """Whether head and tail stand together somewhere, and nothing speaks against it."""
        return self.code in (Code.STATED, Code.CO_OCCUR, Code.NEAR)


class Lookup:
    def __init__(self, fact: Fact, sources: Sequence[Counted], passages: Sequence[Passage]) -> None:
        self._fact, self._sources, self._passages = fact, sources, passages
        self.count = 0  # co-occurrences in the sources that had to be asked
        self._exact: list[Counted] = []  # those whose count can be trusted
        self._by_chance: list[Finding | None] = []

    def outcome(self, subjects: Names) -> Outcome:
        """Missing evidence counts against the fact only if a source knows one of `subjects`."""
        fact = self._fact
        in_prompt = _best(fact, passages_with(self._passages, fact.owner, fact.value))
        settled = in_prompt and in_prompt.stance == "states"
        prompt_decides = in_prompt and _is_telling(fact, in_prompt)
        for source in self._sources:
            together = source.together(fact.owner, fact.value)
            self.count += together.value
            self._exact += [source] * together.exact
            if settled:
                break
            # Documents that could not be read might have refuted the fact, so the count is not
            # enough: the outage stands, unless the prompt decides.
            with suppress(CorpusUnavailable) if prompt_decides else nullcontext():
                if together.value >= source.threshold and (
                    found := self._read(source, together.value)
                ):
                    return found
            if prompt_decides:
                break  # a farther source may be down, and is not needed
        if in_prompt and (prompt_decides or not self._by_chance):
            self.count = max(self.count, 1)
            return Outcome.of(in_prompt)
        return self._without_support(subjects)

    def _read(self, source: Counted, together: int) -> Outcome | None:
        fact = self._fact
        finding = _best(
            fact, source.documents_of_pair(fact.owner, fact.value, cue_words(fact.roles))
        )
        if finding and _is_telling(fact, finding):
            return Outcome.of(finding)
        own = _best(fact, source.documents(fact.owner)) if fact.is_exclusive else None
        if own and own.stance == "other value":
            return Outcome.of(own)
        if _may_be_chance(fact, together, source):
            self._by_chance.append(finding)
            return None
        # Where there is text to read, standing near each other is not enough.
        return Outcome(Code.NEAR if finding else Code.CO_OCCUR, finding)

    def _without_support(self, subjects: Names) -> Outcome:
        fact = self._fact
        known = bool(passages_with(self._passages, subjects))
        documents: Iterable[Match] = passages_with(self._passages, fact.owner)
        for source in self._sources:
            if source.corpus.count(subjects).value:
                known = known or source in self._exact
                with suppress(CorpusUnavailable):  # what the counts say stands without them
                    documents = chain(documents, source.documents(fact.owner))
            elif source in self._exact and source.corpus.size() >= COMPREHENSIVE_SIZE:
                known = True
        for document in documents:
            finding = finding_in(document, fact)
            if finding and finding.stance != "mentions":  # another value, or the surname alone
                return Outcome.of(finding)
        if self._by_chance:
            # Two terms of one field share pages all the time, in ways that no rule can read.
            expected = self._by_chance[0] and (fact.roles or fact.kind != "name")
            return Outcome(Code.CHANCE if expected else Code.MAYBE_CHANCE, self._by_chance[0])
        if known:
            return Outcome(Code.NEVER_TOGETHER)
        if len(self._exact) < len(self._sources):
            return Outcome(Code.INEXACT)
        return Outcome(Code.UNRELATED)


def _best(fact: Fact, documents: Iterable[Match]) -> Finding | None:
    """One source that states it is enough; short of that, one that speaks against it counts."""
    found = []
    for document in documents:
        if finding := finding_in(document, fact):
            if finding.stance == "states":
                return finding
            found.append(finding)
    return min(found, key=lambda f: (f.stance == "mentions", not _is_close(fact, f)), default=None)


def _is_telling(fact: Fact, finding: Finding) -> bool:
    return finding.stance != "mentions" or _is_close(fact, finding)


def _is_close(fact: Fact, finding: Finding) -> bool:
    """Whether the pair is on the owner's page, or, without a role to check, in one sentence."""
    if contains(finding.document.title, *fact.owner):
        return True
    in_one_sentence = contains(finding.sentence, *fact.owner)
    return in_one_sentence and not fact.roles


def _may_be_chance(fact: Fact, together: int, source: Counted) -> bool:
    rarer, commoner = sorted(source.corpus.count(term).value for term in (fact.owner, fact.value))
    if commoner < _COMMON_FROM:
        return False
    reach = min(2 * source.window, _TYPICAL_DOCUMENT)
    by_chance = rarer * -math.expm1(-commoner * reach / max(source.corpus.size(), 1))
    stands_out = source.exceeds(_TIMES_CHANCE * by_chance, together, fact.owner, fact.value)
    return not stands_out or (fact.kind != "name" and together < 2)
