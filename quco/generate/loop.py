"""The one loop: draft a sentence, have the policy review it, then release or repair it."""

import logging
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain

from kb_adapter import Passage, Retriever
from kb_adapter.errors import Outage
from kb_adapter.plugins import usable_passages
from quco.concurrency import Cancellation
from quco.evidence.sources import Documents
from quco.extract.sentences import Piece
from quco.generate.drafting import Drafter
from quco.generate.events import (
    Aside,
    Counted,
    Dropped,
    Event,
    Finished,
    Rejected,
    Released,
    Retrieved,
)
from quco.generate.hedging import note_for, source_confidence
from quco.generate.merging import distinct, fitted, merged
from quco.generate.models.model import Model
from quco.generate.policy import Policy, Review, Search, Turn
from quco.generate.prompt import Message, text_of
from quco.results import Answer, Retrieval, Sentence
from quco.verify.checker import AnswerCheck, Checker
from quco.verify.conversation import Conversation
from quco.verify.findings import Finding

log = logging.getLogger(__name__)

_SAME_PASSAGES = Search((), "")  # the model only starts again


@dataclass(frozen=True)
class Loop:
    """The parts that all calls share. Whatever changes during a call is in its `_Run`."""

    model: Model
    policy: Policy
    retriever: Retriever | None
    checker: Checker

    def run(
        self,
        messages: Sequence[Message],
        cancellation: Cancellation,
        documents: Documents | None = None,
    ) -> Generator[Event]:
        return _Run(self, messages, cancellation, documents).events()


class _Run:
    def __init__(
        self,
        loop: Loop,
        messages: Sequence[Message],
        cancellation: Cancellation,
        documents: Documents | None,
    ) -> None:
        self._loop, self._settings, self._messages = loop, loop.checker.settings, messages
        self._drafter = Drafter(loop.model, self._settings, cancellation)
        said = Conversation(text_of(messages[-1]), messages[:-1])
        self._check = AnswerCheck(loop.checker, said, documents)
        self._turn = Turn(
            said.question, said.history, said.told, count=self._check.entities, check=self._verdict
        )
        self._retrievers: list[Retriever] = [
            r for r in (documents, loop.retriever) if r is not None
        ]
        self._given = documents.to_show(said.told, self._settings.max_passages) if documents else []
        self._piece = Piece("", "")  # the one that is being reviewed
        self._owed = ""  # a hedge that waits for the end of a code block
        self._kept: list[Piece] = []  # the model's own words, without hedges
        self._separator = " "
        self._vacated: str | None = None
        self._length = 0
        self._released: list[Released] = []
        self._quoted: list[Passage] = []
        self._rejected: list[Sentence] = []
        self._dropped: list[Sentence] = []

    def events(self) -> Generator[Event]:
        opening = self._loop.policy.start(self._turn)
        self._turn.entities = opening.entities
        if opening.entities:
            yield Counted(opening.entities)
        if opening.search:  # the documents are in the prompt already
            yield from self._retrieve(
                opening.search, [kb] if (kb := self._loop.retriever) is not None else []
            )
        # Each round spends a repair or releases a sentence, which costs tokens; both run out.
        while search := (yield from self._write()):
            if self._turn.attempts:
                yield Rejected(self._turn.attempts[-1])
            yield from self._retrieve(search, self._retrievers)
        yield Finished(self._answer())

    def _write(self) -> Generator[Event, None, Search | None]:
        """Release sentences until the model is done, or must start again after a search."""
        drafts = self._drafter.continuation(
            self._messages, distinct(self._quoted + self._given), self._kept, self._separator
        )
        with closing(drafts) as pieces:
            for piece in pieces:
                if isinstance(piece, Aside):
                    yield piece
                    continue
                review = self._review(piece)
                sentence = self._sentence(piece, review)
                if review.correction and self._can_repair():
                    yield from self._correct(piece, sentence, *review.correction)
                    is_over = self._drafter.at_end or self._drafter.tokens_left <= 0
                    return None if is_over else _SAME_PASSAGES
                can_restart = self._retrievers and self._drafter.tokens_left > 0
                search = review.search if can_restart else None
                if search and review.rewrite and self._can_repair():
                    self._rejected.append(sentence)
                    self._turn.attempts.append(sentence)
                    self._separator = piece.before
                    return search
                yield self._settle(piece, sentence)
                if search and not review.rewrite and not self._drafter.at_end:
                    return search
        return None

    def _can_repair(self) -> bool:
        return len(self._rejected) < self._settings.max_repairs

    def _correct(self, piece: Piece, draft: Sentence, text: str, review: Review) -> Iterator[Event]:
        self._rejected.append(draft)
        yield Rejected(draft)
        piece = replace(piece, text=text)
        yield self._settle(piece, self._sentence(piece, review))

    def _review(self, piece: Piece) -> Review:
        self._piece, policy = piece, self._loop.policy
        review = policy.review if piece.prose else None
        if piece.kind == "code":
            review = getattr(policy, "review_code", None)
        return review(piece.text, self._turn) if review and piece.text else Review()

    def _verdict(self, sentence: str) -> Review:
        return _review_of(
            self._check.finding_on(replace(self._piece, text=sentence), self._turn.passages)
        )

    def _sentence(self, piece: Piece, review: Review) -> Sentence:
        start = self._length + len(self._space_before(piece))
        end = start + len(piece.text)
        return Sentence(
            text=piece.text,
            start=start,
            end=end,
            status=review.status,
            risk=review.risk,
            claims=review.claims,
            source_confidence=source_confidence(piece.text, review, self._turn.passages)
            if piece.prose
            else None,
        )

    def _space_before(self, piece: Piece) -> str:
        """A sentence takes the place of a dropped one that began the answer or a paragraph."""
        vacated = self._vacated
        if vacated is None or (self._released and vacated.count("\n") <= piece.before.count("\n")):
            return piece.before
        return vacated

    def _settle(self, piece: Piece, sentence: Sentence) -> Released | Dropped:
        """Decide the fate of a sentence that will not be written again."""
        self._turn.sentences.append(sentence)
        self._turn.attempts.clear()
        self._check.go_past(piece)
        self._separator = " "
        treatment = self._settings.on_unsupported if sentence.status == "unsupported" else "flag"
        if treatment == "drop" and piece.prose:
            self._dropped.append(sentence)
            self._vacated = self._space_before(piece)
            return Dropped(sentence)
        hedge = f" {note}" if piece.prose and (note := note_for(sentence, self._settings)) else ""
        if piece.kind == "code" and treatment != "flag":  # a changed command might still be run
            self._owed = self._settings.hedge
        elif piece.kind == "fence" and self._owed:
            indent = piece.before.rpartition("\n")[2]
            hedge, self._owed = f"\n{indent}{self._owed}", ""
        released = Released(self._space_before(piece) + piece.text + hedge + piece.after, sentence)
        self._vacated = None
        self._kept.append(piece)
        self._released.append(released)
        self._length += len(released.text)
        return released

    def _retrieve(self, search: Search, retrievers: Sequence[Retriever]) -> Iterator[Retrieved]:
        if not retrievers or search is _SAME_PASSAGES:
            return
        turn, budget, earlier = self._turn, self._settings.max_passages, len(self._turn.retrievals)
        later = (follow_up(turn) for follow_up in [search.follow_up] if follow_up)
        for query in chain(search.queries[:budget], filter(None, later)):
            passages = tuple(merged(self._search(one, query) for one in retrievers))
            turn.retrievals.append(Retrieval(query=query, reason=search.reason, passages=passages))
            yield Retrieved(turn.retrievals[-1])
        found = merged(retrieval.passages for retrieval in turn.retrievals[earlier:])
        if search.arrange:
            turn.passages = distinct(turn.passages + found)
            self._quoted = fitted(search.arrange(turn), budget)
        else:
            turn.passages = self._quoted = fitted(found, budget)

    def _search(self, retriever: Retriever, query: str) -> tuple[Passage, ...]:
        try:
            return usable_passages(retriever, query, self._settings.top_k)
        except Outage as outage:
            if self._settings.on_outage == "refuse":
                raise
            self._turn.outage = str(outage)
            log.warning("%s", outage)
            return ()

    def _answer(self) -> Answer:
        sentences = tuple(released.sentence for released in self._released)
        cited = {c.source for s in sentences for c in s.claims if c.status == "supported"}
        retrieved = chain(*(found.passages for found in self._turn.retrievals), self._given)
        return Answer(
            text="".join(released.text for released in self._released),
            sentences=sentences,
            entities=self._turn.entities,
            retrievals=tuple(self._turn.retrievals),
            rejected=tuple(self._rejected),
            dropped=tuple(self._dropped),
            sources=tuple(distinct(passage for passage in retrieved if passage.source in cited)),
            usage=self._drafter.usage,
            finish_reason=self._drafter.finish_reason,
        )


def _review_of(finding: Finding) -> Review:
    correction = finding.correction and (finding.correction[0], _review_of(finding.correction[1]))
    return Review(finding.status, finding.claims, correction=correction, risk=finding.risk)
