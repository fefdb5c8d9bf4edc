"""Our verdict on a claim."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

from kb_adapter import Passage
from kb_adapter.base.words import contains, unqualified, words
from quco.codes import Code
from quco.extract import Context, Triple
from quco.extract.extractor import ANSWER
from quco.extract.language.roles import CUES, PEOPLE, meaning_of
from quco.extract.references import overlap
from quco.infinigram.combined import is_remote
from quco.results import Claim
from quco.verify.counted import Counted, passages_with
from quco.verify.lookup import Lookup, Outcome
from quco.verify.reading import Fact, Finding, fact_of, holders, role_and_relation
from quco.verify.spellings import Aliases, kind_of_value, spellings_of
from quco.verify.verifier import MAX_SNIPPET_CHARS, claim_of

_QUOTATION_WORDS = 12
_OPENING = 60  # characters


@dataclass(frozen=True)
class RuleVerifier:
    """Accepts any evidence, and calls a claim unsupported only where some should exist."""

    sources: Sequence[Counted]  # the nearest first
    aliases: Aliases

    def weigh(
        self, triple: Triple, context: Context, passages: Sequence[Passage]
    ) -> tuple[Claim | None, bool]:
        """The verdict, and whether a source spoke of the very relation, for or against."""
        if triple.relation == ANSWER and any(overlap(triple.tail, t) for t in context.doubted):
            return claim_of(triple, Code.RESTS_ON_DOUBT), False
        asked, triple = triple, self._with_holder(triple, passages)
        fact = self._fact(triple, context, passages)
        lookup = Lookup(fact, self.sources, passages)
        outcome = lookup.outcome(_subjects(fact, triple, context))
        if triple.negated:
            if not (opposite := _of_denial(outcome)):
                return None, False
            outcome = opposite
        else:
            if outcome.code.status != "supported":
                outcome = self._quotation(context.sentence) or outcome
            if outcome.is_met and self._is_off_topic(asked, context, passages):
                outcome = Outcome(Code.OFF_TOPIC, outcome.finding)
        code, finding = outcome
        claim = claim_of(
            triple,
            code,
            finding.detail if finding else "",
            count=lookup.count,
            source=(finding and finding.document.source) or None,
            title=finding.document.title if finding else "",
            snippet=finding and finding.sentence[:MAX_SNIPPET_CHARS],
        )
        return claim, bool(finding and finding.stance != "mentions")

    def _quotation(self, sentence: str) -> Outcome | None:
        """A long sentence that a source has word for word outweighs our reading of it."""
        if len(words(sentence)) >= _QUOTATION_WORDS:
            # Whole sentences never go to a remote corpus.
            for source in (source for source in self.sources if not is_remote(source.corpus)):
                for document in source.documents([sentence]):
                    return Outcome.of(Finding("states", sentence, document))
        return None

    def _spellings(self, *names: str) -> list[str]:
        return [spelling for name in names for spelling in spellings_of(name, self.aliases)]

    def _holders(self, owner: list[str], role: str, passages: Sequence[Passage]) -> list[str]:
        documents = chain(
            passages_with(passages, owner), *(source.documents(owner) for source in self.sources)
        )
        found = (name for document in documents for name in holders(owner, role, document))
        return list(dict.fromkeys(found))

    def _with_holder(self, triple: Triple, passages: Sequence[Passage]) -> Triple:
        """Turns "X's director was born in Y" into a claim about whoever directed X."""
        via, relation = role_and_relation(triple)
        owner = self._spellings(triple.head, *triple.other_heads)
        if not via or not (found := self._holders(owner, via, passages)):
            return triple
        return Triple(found[0], relation, triple.tail, tuple(found[1:]), negated=triple.negated)

    def _fact(self, triple: Triple, context: Context, passages: Sequence[Passage]) -> Fact:
        heads = self._spellings(triple.head, *triple.other_heads)
        tails = self._spellings(triple.tail)
        if passages and (triple.relation == ANSWER or _is_described(triple, context.sentence)):
            heads += self._spellings(*_linked_from(heads, passages))
        relation = _asked_relation(context) if triple.relation == ANSWER else triple.relation
        unresolved = bool(triple.via)
        if via := meaning_of(relation).via:  # "the father of the director of X"
            found = self._spellings(*self._holders(tails, via, passages))
            tails, unresolved = found or tails, not found
        fact = fact_of(relation, heads, tails, triple.negated)
        # Where the role cannot be checked, as in "directed by Swiss artist Y", the mention is.
        if unresolved or (fact.roles & PEOPLE and fact.kind != "name"):
            return replace(fact, roles=frozenset(), key_word="")
        return fact

    def _is_off_topic(self, triple: Triple, context: Context, passages: Sequence[Passage]) -> bool:
        """An answer may stray later on, but its first fact must have to do with the question."""
        topics = self._spellings(*(topic for topic in context.topics if not topic.islower()))
        names = self._spellings(triple.head, triple.tail)
        if not topics or context.earlier or contains(context.question, *names):
            return False
        if any(overlap(name, topic) for name in names for topic in topics):
            return False
        subject = self._spellings(triple.head) if kind_of_value(triple.tail) != "name" else names
        # A page's opening often spells its subject more fully than the links to it do.
        titles = [p.title for p in passages if p.title and contains(p.text[:_OPENING], *subject)]
        if passages_with(passages, topics, [*subject, *titles]):
            return False
        knowing = [source for source in self.sources if source.corpus.count(topics).value]
        links = [source.together(topics, subject) for source in knowing]
        return bool(links) and all(link.exact and not link.value for link in links)


def _is_described(triple: Triple, sentence: str) -> bool:
    """As in "the database of X is hosted in Y", and unlike "the birthplace of X is Y"."""
    owned = f"of {triple.head}", f"of the {triple.head}", f"{triple.head}'s"
    meaning = meaning_of(triple.relation)
    return bool(triple.via) or (contains(sentence, *owned) and not meaning.roles)


def _linked_from(names: Sequence[str], passages: Sequence[Passage]) -> list[str]:
    """The titles of the prompt's passages that the named page itself mentions."""
    own = " ".join(passage.text for passage in passages if contains(passage.title, *names))
    titles = dict.fromkeys(unqualified(passage.title) for passage in passages if passage.title)
    return [title for title in titles if contains(own, title)]


def _subjects(fact: Fact, triple: Triple, context: Context) -> Sequence[str]:
    """Asked who runs X, a model may invent the head; the subject is X all the same."""
    asked_about_tail = any(contains(triple.tail, topic) for topic in context.topics)
    invented_head = asked_about_tail and not contains(context.question, triple.head)
    return [*fact.owner, *fact.value] if invented_head or fact.roles & PEOPLE else fact.owner


def _of_denial(affirmed: Outcome) -> Outcome | None:
    """A denial is right or wrong only where a source speaks of the very relation."""
    stance = affirmed.finding.stance if affirmed.finding else None
    if stance == "states":
        return Outcome(Code.OPPOSITE, affirmed.finding)
    return affirmed._replace(code=Code.STATED) if stance in ("denies", "other value") else None


def _asked_relation(context: Context) -> str:
    """Of a question with one subject and one relation, such as "When was X born?"."""
    asked = words(context.question)
    cues = [word for word in asked if word in CUES]
    if len(cues) != 1 or len(context.topics) != 1 or context.earlier:
        return ""
    return f"{cues[0]} by" if asked[0] == "who" else f"{cues[0]} in"
