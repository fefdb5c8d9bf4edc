"""Our verdict: co-occurrence finds the evidence, and reading it decides."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

from kb_adapter import Passage
from kb_adapter.words import contains, words
from quco.extract import Context, Triple
from quco.extract.extractor import ANSWER
from quco.extract.references import overlap
from quco.extract.roles import CUES, PEOPLE, cue_words, meaning_of
from quco.infinigram import Match
from quco.infinigram.combined import is_remote
from quco.results import Claim, Status
from quco.verify.evidence import Source, passages_with
from quco.verify.reading import Fact, Finding, fact_of, finding_in, holders
from quco.verify.spellings import Aliases, kind_of_value, spellings_of
from quco.verify.verifier import claim_of

# In a corpus of this many tokens, a subject that never occurs was probably made up.
COMPREHENSIVE_SIZE = 1_000_000_000
_TIMES_CHANCE = 3  # how much more often than by chance a loose pair must occur
_QUOTATION_WORDS = 12
_COMMON_FROM = 20  # occurrences; a rarer value is never near anything by chance
_TYPICAL_DOCUMENT = 200  # tokens, which bound a window
_MAX_SNIPPET_CHARS = 400

OFF_TOPIC = "no source links it to the question"
_REASONS = {
    "states": "a source states it",
    "mentions": "a source has both",
    "other role": "the source gives that role as: {}",
    "other value": "a source says: {}",
    "denies": "a source denies it",
}


@dataclass
class _Verdict:
    status: Status
    reason: str
    finding: Finding | None = None
    counts: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, finding: Finding, counts: dict[str, Any]) -> "_Verdict":
        status: Status = "supported" if finding.stance in ("states", "mentions") else "unsupported"
        return cls(status, _REASONS[finding.stance].format(finding.detail), finding, counts)


@dataclass(frozen=True)
class WeighingVerifier:
    """Accepts any evidence, and calls a claim unsupported only where some should exist."""

    sources: Sequence[Source]  # the nearest first
    aliases: Aliases

    def verdict(
        self, triple: Triple, context: Context, passages: Sequence[Passage]
    ) -> Claim | None:
        if triple.relation == ANSWER and any(overlap(triple.tail, t) for t in context.doubted):
            return claim_of(triple, "unsupported", "it rests on an unsupported claim")
        verdict = self._weigh(self._fact(triple, context, passages), triple, context, passages)
        if verdict.status != "supported" and not triple.negated:
            verdict = self._quotation(context.sentence, verdict.counts) or verdict
        stance = verdict.finding.stance if verdict.finding else None
        if triple.negated:
            # A denial is right or wrong only where a source speaks of the very relation.
            if stance not in ("states", "denies", "other value"):
                return None
            verdict.status = "unsupported" if stance == "states" else "supported"
            verdict.reason = (
                "a source states the opposite" if stance == "states" else verdict.reason
            )
        elif verdict.status == "supported" and self._is_off_topic(triple, context, passages):
            verdict.status, verdict.reason = "unsupported", OFF_TOPIC
        evidence = dict(verdict.counts)
        if verdict.finding:
            evidence["source"] = verdict.finding.document.source or None
            evidence["snippet"] = verdict.finding.sentence[:_MAX_SNIPPET_CHARS]
        return claim_of(triple, verdict.status, verdict.reason, **evidence)

    def _quotation(self, sentence: str, counts: dict[str, Any]) -> _Verdict | None:
        """A long sentence that a source has word for word outweighs our reading of it."""
        if len(words(sentence)) >= _QUOTATION_WORDS:
            # Whole sentences never go to a remote corpus.
            for source in (source for source in self.sources if not is_remote(source.corpus)):
                for document in source.documents([sentence]):
                    return _Verdict.of(Finding("states", sentence, document), counts)
        return None

    def _spellings(self, *names: str) -> list[str]:
        return [spelling for name in names for spelling in spellings_of(name, self.aliases)]

    def _fact(self, triple: Triple, context: Context, passages: Sequence[Passage]) -> Fact:
        heads, tails = (
            self._spellings(triple.head, *triple.other_heads),
            self._spellings(triple.tail),
        )
        if triple.relation == ANSWER:
            return fact_of(_asked_relation(context), heads, tails, False)
        relation, via = triple.relation.removeprefix(triple.via), triple.via
        meaning = meaning_of(relation)
        if (
            meaning.roles & PEOPLE
            and not meaning.inverse
            and kind_of_value(triple.tail) == "country"
        ):
            # "X's director is Swiss" names no director; in "directed by Swiss artist Y", Y follows.
            relation, via = "", meaning.key_word
        fact = fact_of(relation, heads, tails, triple.negated)
        if fact.roles & PEOPLE and fact.kind in ("date", "number", "country"):
            fact = replace(fact, roles=frozenset(), key_word="")
        if not (via := via or meaning.via):
            return fact
        described = heads if triple.via or not meaning.via else tails
        documents = chain(
            passages_with(passages, described),
            *(source.documents(described) for source in self.sources),
        )
        found = self._spellings(*(name for d in documents for name in holders(described, via, d)))
        if not found:  # then only the mention can be checked
            return replace(fact, roles=frozenset(), key_word="")
        if described is tails:
            return fact_of(relation, heads, found, triple.negated)
        return fact_of(relation, found if fact.roles else [*found, *heads], tails, triple.negated)

    def _weigh(
        self, fact: Fact, triple: Triple, context: Context, passages: Sequence[Passage]
    ) -> _Verdict:
        in_prompt = _best(fact, passages_with(passages, fact.owner, fact.value))
        counts: dict[str, Any] = {"count": 0}
        loose: list[Finding | None] = []
        exact: list[Source] = []
        for number, source in enumerate(self.sources):
            if in_prompt and in_prompt.stance != "mentions" and number:
                break
            together = source.corpus.cooccur(fact.owner, fact.value, source.window)
            counts["count"] += together.value
            exact += [source] * together.exact
            if together.value < source.threshold:
                continue
            if in_prompt and in_prompt.stance == "states":
                break
            cues = cue_words(fact.roles)
            finding = _best(fact, source.documents_of_pair(fact.owner, fact.value, cues))
            if finding and (finding.stance != "mentions" or _is_close(fact, finding)):
                return _Verdict.of(finding, counts)
            own = _best(fact, source.documents(fact.owner)) if fact.is_exclusive else None
            if own and own.stance == "other value":
                return _Verdict.of(own, counts)
            if not _may_be_chance(fact, together.value, source):
                return _Verdict("supported", "they co-occur", finding, counts)
            loose = [finding]
        if in_prompt and (
            in_prompt.stance != "mentions" or not loose or _is_close(fact, in_prompt)
        ):
            return _Verdict.of(in_prompt, counts | {"count": max(counts["count"], 1)})
        return self._without_support(fact, triple, context, passages, counts, exact, loose)

    def _without_support(
        self,
        fact: Fact,
        triple: Triple,
        context: Context,
        passages: Sequence[Passage],
        counts: dict[str, Any],
        exact: list[Source],
        loose: list[Finding | None],
    ) -> _Verdict:
        # Asked who runs X, a model may invent the head; the subject is X all the same.
        invented_head = any(
            contains(triple.tail, topic) for topic in context.topics
        ) and not contains(context.question, triple.head)
        subjects = (
            [*fact.owner, *fact.value] if invented_head or fact.roles & PEOPLE else fact.owner
        )
        known = bool(passages_with(passages, subjects))
        documents = passages_with(passages, fact.owner)
        for source in self.sources:
            if source.corpus.count(subjects).value:
                known = known or source in exact
                documents += source.documents(fact.owner) if not documents else []
            elif source in exact and source.corpus.size() >= COMPREHENSIVE_SIZE:
                known = True
        finding = _best(fact, documents)
        if finding and finding.stance != "mentions":  # another value, or the surname alone
            return _Verdict.of(finding, counts)
        if loose:
            # Two terms of one field share pages all the time, in ways that no rule can read.
            expected = loose[0] and (fact.roles or fact.kind != "name")
            status: Status = "unsupported" if expected else "unknown"
            return _Verdict(status, "a common tail, near the head only by chance", loose[0], counts)
        if known:
            return _Verdict("unsupported", "no source has both", None, counts)
        reason = (
            "no source knows the subject"
            if len(exact) == len(self.sources)
            else "the corpus gave no exact count"
        )
        return _Verdict("unknown", reason, None, counts)

    def _is_off_topic(self, triple: Triple, context: Context, passages: Sequence[Passage]) -> bool:
        """An answer may stray later on, but its first fact must have to do with the question."""
        topics = self._spellings(*(topic for topic in context.topics if not topic.islower()))
        names = self._spellings(triple.head, triple.tail)
        if not topics or context.earlier or contains(context.question, *names):
            return False
        if any(overlap(name, topic) for name in names for topic in topics):
            return False
        subject = self._spellings(triple.head) if kind_of_value(triple.tail) != "name" else names
        if passages_with(passages, topics, subject):
            return False
        knowing = [source for source in self.sources if source.corpus.count(topics).value]
        links = [source.corpus.cooccur(topics, subject, source.window) for source in knowing]
        return bool(links) and all(link.exact and not link.value for link in links)


def _best(fact: Fact, documents: Iterable[Match]) -> Finding | None:
    """One source that states it is enough; short of that, one that speaks against it counts."""
    found = []
    for document in documents:
        if finding := finding_in(document, fact):
            if finding.stance == "states":
                return finding
            found.append(finding)
    return min(found, key=lambda f: (f.stance == "mentions", not _is_close(fact, f)), default=None)


def _is_close(fact: Fact, finding: Finding) -> bool:
    """Whether the pair is in one sentence, or on the page of one of them."""
    if contains(finding.document.title, *fact.owner):
        return True
    in_one_sentence = contains(finding.sentence, *fact.owner)
    return in_one_sentence and not fact.roles


def _may_be_chance(fact: Fact, together: int, source: Source) -> bool:
    rarer, commoner = sorted(source.corpus.count(term).value for term in (fact.owner, fact.value))
    if commoner < _COMMON_FROM:
        return False
    reach = min(2 * source.window, _TYPICAL_DOCUMENT)
    by_chance = rarer * -math.expm1(-commoner * reach / max(source.corpus.size(), 1))
    return together <= _TIMES_CHANCE * by_chance or (fact.kind != "name" and together < 2)


def _asked_relation(context: Context) -> str:
    """Of a question with one subject and one relation, such as "When was X born?"."""
    asked = words(context.question)
    cues = [word for word in asked if word in CUES]
    if len(cues) != 1 or len(context.topics) != 1 or context.earlier:
        return ""
    return f"{cues[0]} by" if asked[0] == "who" else f"{cues[0]} in"
