"""Puts together what the judges need to know of a statement, given the answer so far."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from kb_adapter import Passage
from quco.base.lazy import lazy
from quco.evidence.evidence import Evidence
from quco.evidence.excerpts import ParsedPassage
from quco.evidence.gathering import Gatherer
from quco.extract import Context, Extractor, Triple
from quco.extract.extractor import ANSWER, TooManyClaims, require_few
from quco.extract.names import KnownNames
from quco.extract.statements import Outline, Statement
from quco.results import Sentence
from quco.verify.comparison import Comparison
from quco.verify.context import context_after
from quco.verify.conversation import Conversation
from quco.verify.judge import Case
from quco.verify.relations import may_be_plain
from quco.verify.topic import is_about, keyness_of, named_by_question, named_by_statement

_LONGEST_LIST = 500  # rows or items that are searched for their header
_NOVELTIES_REMEMBERED = 50
_RECENT = 3  # statements whose words and passages bear on the next
_BEFORE = 4  # sentences that a judge is shown
_FOLLOW_UP_WORDS, _TURN_CHARS = 5, 500
_KEYNESS_WORDS = 500  # an answer that has not come to the point by then is measured anew


@dataclass(frozen=True)
class Progress:
    """What the sentences so far mean for the next."""

    outline: Outline
    sentences: tuple[Sentence, ...] = ()
    novelties: tuple[float, ...] = ()
    stems: tuple[frozenset[str], ...] = ()
    parsed_passages: tuple[ParsedPassage, ...] = ()
    keyness: Mapping[str, float] = field(default_factory=dict)
    is_on_topic: bool = False

    def after(self, sentence: Sentence) -> "Progress":
        return replace(self, sentences=(*self.sentences[-_LONGEST_LIST:], sentence))

    def _with(self, comparison: Comparison) -> "Progress":
        evidence, statement = comparison.evidence, comparison.evidence.statement
        closest = (excerpt.parsed for excerpt in evidence.excerpts[:1])
        progress = replace(
            self, parsed_passages=tuple(dict.fromkeys((*closest, *self.parsed_passages)))[:_RECENT]
        )
        if statement.kind != "code":
            novelties = *self.novelties[-_NOVELTIES_REMEMBERED:], comparison.novelty
            progress = replace(progress, novelties=novelties)
        if statement.kind in ("prose", "item"):
            progress = replace(progress, stems=(*self.stems, statement.wording.stems)[-_RECENT:])
        return progress


@dataclass(frozen=True)
class Cases:
    extractor: Extractor
    known: KnownNames
    gatherer: Gatherer
    conversation: Conversation
    topics: Sequence[str]
    threshold: float
    extracts_all: bool  # a corpus can only be asked for triples

    def of(
        self, statement: Statement, context: Context, progress: Progress
    ) -> tuple[Case, Progress]:
        try:
            require_few(triples := self._triples(statement, context))
        except TooManyClaims:  # a few of them would pass for all, so it is judged by its words
            triples = []
        if statement.is_answer and not statement.about and self.gatherer.asked.said:
            statement = replace(statement, about=(self.gatherer.asked.said,))
        heads = (triple.head for triple in triples)
        evidence = self.gatherer.on_statement(
            statement, heads, progress.parsed_passages, progress.stems
        )
        comparison = Comparison(evidence, self.conversation.parsed, progress.novelties)
        progress = (
            progress if statement.is_remark else self._with_topic(progress, evidence, triples)
        )
        context = replace(context, sentence=statement.said)
        is_on_topic = progress.is_on_topic or self.conversation.is_reported_by(evidence)
        before = list(map(_without_its_errors, progress.sentences[-_BEFORE:]))
        history = self.conversation.history
        case = Case(comparison, context, triples, self.threshold, is_on_topic, before, history)
        return case, progress if statement.is_remark else progress._with(comparison)

    def as_published(
        self, statement: Statement, context: Context, passages: Sequence[Passage]
    ) -> Case:
        comparison = Comparison(
            Evidence(statement, (), shown=lambda: passages), ParsedPassage(Passage(text=""))
        )
        return Case(comparison, context, self.extractor.claims(statement.said, context))

    def context(self, progress: Progress) -> Context:
        return context_after(
            progress.sentences, self.conversation.question, self.topics, self.known
        )

    def _triples(self, statement: Statement, context: Context) -> list[Triple]:
        is_read = statement.kind != "code" and not statement.is_remark
        if not (is_read and (self.extracts_all or may_be_plain(statement))):
            return []
        if statement.kind == "cell":
            header = replace(context, lead=f"| row | {statement.column} |")
            return self.extractor.claims(f"{statement.line} |", header) if statement.column else []
        # The rules would take any short line with a capital for an answer to the question.
        triples = self.extractor.claims(statement.line, context)
        return [triple for triple in triples if statement.is_answer or triple.relation != ANSWER]

    def _with_topic(
        self, progress: Progress, evidence: Evidence, triples: list[Triple]
    ) -> Progress:
        """Once an answer has come to the sources' subject, all the rest is held against them."""
        if progress.is_on_topic or not self.gatherer.sources:
            return progress
        keyness, is_on_topic = self.topic_of_question
        if not is_on_topic:
            earlier = progress.keyness if len(progress.keyness) < _KEYNESS_WORDS else {}
            keyness = {**keyness, **earlier, **keyness_of(evidence)}
            is_on_topic = is_about(
                evidence,
                keyness,
                named_by_statement(evidence, triples, not self.conversation.question),
            )
        return replace(progress, keyness=keyness, is_on_topic=is_on_topic)

    @lazy
    def topic_of_question(self) -> tuple[dict[str, float], bool]:
        # A follow-up keeps to the field of the turns before it.
        is_short = len(self.gatherer.asked.wording.terms) <= _FOLLOW_UP_WORDS
        turns = (text[:_TURN_CHARS] for text in self.conversation.history[-2:] if is_short)
        evidence = self.gatherer.on_question(" ".join(turns))
        if not evidence.statement.said:
            return {}, bool(self.gatherer.documents)  # the caller holds this text against them
        keyness = keyness_of(evidence)
        return keyness, is_about(evidence, keyness, named_by_question(evidence))


def _without_its_errors(sentence: Sentence) -> str:
    """The detector would hold them against the next sentence too."""
    text = sentence.text
    for claim in sentence.claims:
        for words in (claim.doubted or [claim.tail]) if claim.status == "unsupported" else ():
            text = text.replace(words, "…") if words else text
    return text
