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
from quco.settings import Settings

log = logging.getLogger(__name__)

_SAME_PASSAGES = Search((), "")  # the model only starts again


@dataclass(frozen=True)
class Loop:
    """The parts that all calls share. Whatever changes during a call is in its `_Run`."""

    model: Model
    policy: Policy
    retriever: Retriever | None
    settings: Settings

    def run(self, messages: Sequence[Message], cancellation: Cancellation) -> Generator[Event]:
        return _Run(self, messages, cancellation).events()


class _Run:
    def __init__(self, loop: Loop, messages: Sequence[Message], cancellation: Cancellation) -> None:
        self._loop, self._settings, self._messages = loop, loop.settings, messages
        self._drafter = Drafter(loop.model, loop.settings, cancellation)
        spoken = (message for message in messages[:-1] if message["role"] in ("user", "assistant"))
        told = (text_of(message) for message in messages if message["role"] != "assistant")
        self._turn = Turn(text_of(messages[-1]), tuple(map(text_of, spoken)), tuple(told))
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
        if opening.search:
            yield from self._retrieve(opening.search)
        # Each round spends a repair or releases a sentence, which costs tokens; both run out.
        while search := (yield from self._write()):
            if self._turn.attempts:
                yield Rejected(self._turn.attempts[-1])
            yield from self._retrieve(search)
        yield Finished(self._answer())

    def _write(self) -> Generator[Event, None, Search | None]:
        """Release sentences until the model is done, or must start again after a search."""
        drafts = self._drafter.continuation(
            self._messages, self._quoted, self._kept, self._separator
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
                can_restart = self._loop.retriever is not None and self._drafter.tokens_left > 0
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
        if not (piece.prose and piece.text):
            return Review()
        return self._loop.policy.review(piece.text, self._turn)

    def _sentence(self, piece: Piece, review: Review) -> Sentence:
        start = self._length + len(self._space_before(piece))
        end = start + len(piece.text)
        return Sentence(
            text=piece.text,
            start=start,
            end=end,
            status=review.status,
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
        self._separator = " "
        if sentence.status == "unsupported" and self._settings.on_unsupported == "drop":
            self._dropped.append(sentence)
            self._vacated = self._space_before(piece)
            return Dropped(sentence)
        hedge = f" {note}" if (note := note_for(sentence, self._settings)) else ""
        released = Released(self._space_before(piece) + piece.text + hedge + piece.after, sentence)
        self._vacated = None
        self._kept.append(piece)
        self._released.append(released)
        self._length += len(released.text)
        return released

    def _retrieve(self, search: Search) -> Iterator[Retrieved]:
        if self._loop.retriever is None or search is _SAME_PASSAGES:
            return
        turn, budget, earlier = self._turn, self._settings.max_passages, len(self._turn.retrievals)
        later = (follow_up(turn) for follow_up in [search.follow_up] if follow_up)
        for query in chain(search.queries[:budget], filter(None, later)):
            passages = self._search(self._loop.retriever, query)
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
        retrieved = chain.from_iterable(retrieval.passages for retrieval in self._turn.retrievals)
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
