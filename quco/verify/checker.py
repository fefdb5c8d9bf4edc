"""Joins an extractor and a verifier. The loop's presets and `QuCo.check` both rest on it."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from kb_adapter import Passage
from kb_adapter.errors import Outage, QuCoError
from quco.concurrency import side_by_side
from quco.extract import Context, Extractor, Triple
from quco.extract.names import KnownNames
from quco.extract.sentences import split_sentences
from quco.extract.tokenizer import LIST_MARKER, plain_text, tokenize
from quco.infinigram import Corpus, CorpusUnavailable
from quco.infinigram.combined import is_remote
from quco.results import Claim, Entity, Report, Sentence, Status, weakest_support, worst
from quco.verify.verifier import Verifier, claim_of

log = logging.getLogger(__name__)

MAX_TEXT_CHARS = 10_000_000
_SENTENCES_REMEMBERED = 8
_LONGEST_LIST = 500  # rows or items that are searched for their header

T = TypeVar("T")
U = TypeVar("U")
Find = Callable[[str], Sequence[Passage]]


@dataclass(frozen=True)
class Checker:
    extractor: Extractor
    verifier: Verifier
    corpus: Corpus | None  # where entities are counted
    known: KnownNames
    refuses: bool = False  # whether an outage is an error, and not a verdict
    outage: str = ""  # of the knowledge base, which may hold what the other sources lack
    find: Find | None = None  # for `check`, in a knowledge base that has no index to count in

    def entities(self, question: str, history: Sequence[str] = ()) -> tuple[Entity, ...]:
        return tuple(self._each(self._counted, self._topics(question, history)))

    def judge(
        self, sentence: str, context: Context, passages: Sequence[Passage] | None = None
    ) -> tuple[Status, tuple[Claim, ...]]:
        """Without passages from a loop, it finds its own where it has to."""
        try:
            triples = self.extractor.claims(sentence, context)
        except Exception as error:  # any extractor may fail, and that is no pass
            _warn(error)
            return "unknown", ()
        checker, context = self, replace(context, sentence=sentence)
        try:
            shown = self._passages_on(triples) if passages is None else passages
        except Outage as outage:
            if self.refuses:
                raise
            _warn(outage)
            checker, shown = replace(self, outage=str(outage)), ()
        verdicts = self._each(lambda triple: checker._verdict(triple, context, shown), triples)
        claims = tuple(filter(None, verdicts))
        return worst(claim.status for claim in claims), claims

    def check(self, text: str, question: str = "") -> Report:
        if max(len(text), len(question)) > MAX_TEXT_CHARS:
            raise QuCoError(f"the text is over the limit of {MAX_TEXT_CHARS:,} characters")
        topics = self._topics(question) if question else []
        sentences: list[Sentence] = []
        offset = 0
        for piece in split_sentences(text):
            start, offset = offset + len(piece.before), offset + len(str(piece))
            if not piece.text:
                continue
            status: Status = "unchecked"
            claims: tuple[Claim, ...] = ()
            if piece.prose:
                status, claims = self.judge(piece.text, self.context(question, topics, sentences))
            end = start + len(piece.text)
            sentences.append(
                Sentence(
                    text=piece.text,
                    start=start,
                    end=end,
                    status=status,
                    claims=claims,
                    source_confidence=weakest_support(claims),
                )
            )
        return Report(text=text, sentences=tuple(sentences))

    def context(self, question: str, topics: Sequence[str], before: Sequence[Sentence]) -> Context:
        recent = before[-_SENTENCES_REMEMBERED:]
        earlier = [Triple(c.head, c.relation, c.tail) for s in recent for c in s.claims]
        if recent and not recent[-1].claims:  # "Ada was a poet." states no claim, but a subject
            tokens = tokenize(plain_text(recent[-1].text.lstrip("# ")), self.known)
            names = [token.text for token in tokens[:3] if token.kind == "name"]
            if names and (len(tokens) > 2 or recent[-1].text.startswith("#")):
                earlier.append(Triple(names[0], "", ""))
        doubted = (c.tail for s in recent for c in s.claims if c.status == "unsupported")
        return Context(question, tuple(topics), tuple(earlier), tuple(doubted), lead=_lead(before))

    def _passages_on(self, triples: Sequence[Triple]) -> Sequence[Passage]:
        # Triples name the subject for which the sentence may have only a pronoun.
        parts = dict.fromkeys(part for t in triples for part in (t.head, t.relation, t.tail))
        return self.find(" ".join(filter(None, parts))) if self.find and triples else ()

    def _topics(self, question: str, history: Sequence[str] = ()) -> list[str]:
        try:
            return self.extractor.entities(question, history)
        except Exception as error:
            _warn(error)
            return []

    def _counted(self, name: str) -> Entity:
        try:
            return Entity(name=name, count=self.corpus.count(name).value if self.corpus else None)
        except CorpusUnavailable as error:
            if self.refuses:
                raise
            _warn(error)
            return Entity(name=name, count=None)

    def _verdict(
        self, triple: Triple, context: Context, passages: Sequence[Passage]
    ) -> Claim | None:
        try:
            claim = self.verifier.verdict(triple, context, passages)
        except CorpusUnavailable as error:
            if self.refuses:
                raise
            return claim_of(triple, "unknown", str(error))
        if self.outage and claim and claim.status != "supported" and not claim.snippet:
            return claim_of(triple, "unknown", self.outage)
        return claim

    def _each(self, look_up: Callable[[U], T], items: Sequence[U]) -> list[T]:
        return side_by_side(look_up, items) if is_remote(self.corpus) else [*map(look_up, items)]


def _lead(before: Sequence[Sentence]) -> str:
    """The first row of the table that has just been going on, or the line before the list."""
    header = ""
    for place in range(len(before) - 1, max(len(before) - _LONGEST_LIST, 0) - 1, -1):
        text = before[place].text
        if text.startswith("|"):
            header = text
        elif header or not LIST_MARKER.match(text):
            return header or text
    return header


def _warn(error: Exception) -> None:
    # Another library's message may quote the user's text.
    log.warning(
        "%s",
        error if isinstance(error, QuCoError) else f"The extractor raised {type(error).__name__}",
    )
