"""All that changes while one answer is written, and the small steps of which the loop is made."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from kb_adapter import Passage, Retriever
from quco.extract.sentences import Piece
from quco.generate.citing import sources_of
from quco.generate.drafting import Draft, Drafter
from quco.generate.driving import Reading
from quco.generate.events import Aside, Dropped, Event, Rejected
from quco.generate.faults import Fault
from quco.generate.hedging import note_for, source_confidence
from quco.generate.layout import Layout
from quco.generate.policy import Policy, Review, Turn
from quco.generate.rewriting import Asking, Mended, Rewriter
from quco.generate.searching import Searches
from quco.generate.settling import Dropping, Hedging, Settled
from quco.messages import Message, ToolCall, schema_in
from quco.model import Request
from quco.prompt import SOURCES_ONLY
from quco.results import Answer, Sentence
from quco.settings import Settings
from quco.verify.checker import Checker
from quco.verify.conversation import Conversation
from quco.verify.findings import Finding


@dataclass(frozen=True)
class Task:
    """What is to be answered."""

    request: Request  # without passages
    conversation: Conversation
    documents: Sequence[Passage] = ()
    schema: Mapping[str, Any] | None = None  # if the reply must be JSON; any fits an empty one

    @classmethod
    def of(
        cls,
        messages: Sequence[Message],
        settings: Settings,
        documents: Sequence[Passage] = (),
        **request: Any,
    ) -> "Task":
        """From messages in the format of chat completions."""
        first = Request(messages, "", settings.max_tokens, settings.temperature, **request)
        schema = schema_in({**settings.extra_body, **first.fields}.get("response_format"))
        return cls(first, Conversation.of(None, messages), documents, schema)


class Writer:
    def __init__(
        self, task: Task, policy: Policy, retriever: Retriever | None, checker: Checker
    ) -> None:
        self.task, self.policy, self.settings = task, policy, checker.settings
        self.drafter = Drafter(task.request)
        self.check = check = checker.following(task.conversation, task.documents)
        said = check.conversation
        self.turn = Turn(
            said.question, said.history, said.told, count=check.entities, check=self._verdict
        )
        self.searches = Searches(retriever, check, self.turn, self.settings)
        self.layout = Layout(self.settings)
        is_dropping = self.settings.on_unsupported == "drop"
        self._settling = Dropping() if is_dropping else Hedging(self.settings.hedge)
        self._released: list[Piece] = []
        self.dropped: list[Sentence] = []
        self.repairs = 0
        self.finish_reason = "stop"
        self.is_json = False
        self._piece = Piece("", "")  # the one that is being reviewed
        self._rejected: list[Sentence] = []
        self._calls: list[ToolCall] = []

    @property
    def kept(self) -> list[Piece]:
        """The model's own words, without hedges."""
        return [*self._released, *self._held]

    @property
    def has_called(self) -> bool:
        return bool(self._calls)

    @property
    def can_repair(self) -> bool:
        """Once a tool call has gone out, asking the model again might repeat it."""
        is_over = self._calls or self.drafter.has_given_up
        return self.repairs < self.settings.max_repairs and not is_over

    def continuation(self, separator: str = " ", note: str = "") -> Draft | None:
        if self.drafter.tokens_left <= 0:
            self.finish_reason = "length"
            return None
        note = " ".join(filter(None, (SOURCES_ONLY * self.settings.sources_only, note)))
        return self.drafter.continuation(self.searches.in_prompt, self.kept, separator, note)

    def rewrite(self, note: str) -> Draft | None:
        return self.second_try(self._piece.before, note) if self._spend_a_repair() else None

    def aside(self, asking: Asking) -> Draft | None:
        if not self._spend_a_repair():
            return None
        draft = self.drafter.aside(asking(self.task.request.messages))
        draft.patience = self.settings.repair_timeout
        return draft

    def second_try(self, separator: str = " ", note: str = "") -> Draft | None:
        """A continuation in whose place the draft can stand, should it fail."""
        if draft := self.drafter.tokens_left > 0 and self.continuation(separator, note):
            draft.patience = self.settings.repair_timeout
        return draft or None

    def review(self, piece: Piece) -> Review:
        self._piece = piece
        review = self.policy.review if piece.prose else None
        if piece.kind == "code":
            review = getattr(self.policy, "review_code", None)
        return review(piece.text, self.turn) if review and piece.text else Review()

    def wants_rewriting(self, review: Review) -> bool:
        is_searched = review.search and self.searches.are_possible
        return self.can_repair and bool(
            review.correction or (is_searched and review.rewrite and review.mends)
        )

    def mended(
        self, rewriter: Rewriter, review: Review
    ) -> Reading[tuple[list[Event], Mended | None, Review]]:
        """What happened on the way; and the better sentence with its verdict, if one was found."""
        if rewriter.fault.is_as_likely_true and not review.correction:
            return [], None, review
        with self.check.timeline.stage("repair") as stage:
            events, mended, review = yield from self._mended(rewriter, review)
            stage.repaired(rewriter.fault.piece.text, mended.piece.text if mended else None)
        return events, mended, review

    def _mended(
        self, rewriter: Rewriter, review: Review
    ) -> Reading[tuple[list[Event], Mended | None, Review]]:
        fault, repairs = rewriter.fault, self.repairs
        self.turn.attempts.append(self.sentence(fault.piece, review))
        searched: list[Event] = list(self.searches.run(review.search)) if review.search else []
        if review.correction:
            text, better = review.correction
            turned = fault.in_its_place(text)
            mended = Mended(turned, Finding()) if rewriter.fits(turned) else None
        else:
            mended = (yield from rewriter.mended()) if fault.claims else None
            better = review_of(mended.finding) if mended else review
        self.repairs = max(self.repairs, repairs + 1)
        if not mended:
            return searched, None, review
        self.drafter.replaced.append(fault.piece)
        rejected = [(fault.piece, review), *((p, review_of(found)) for p, found in rewriter.failed)]
        return [*(self.reject(*one) for one in rejected), *searched], mended, better

    def fault_in(self, piece: Piece, others: Sequence[Piece]) -> Fault:
        elsewhere = frozenset(one.text for one in (*self.kept, *others))
        return Fault(piece, self.check.finding_on(piece), self.turn.question, elsewhere)

    def reject(self, piece: Piece, review: Review) -> Rejected:
        self._rejected.append(self.sentence(piece, review))
        return Rejected(self._rejected[-1])

    def passed_on(self, aside: Aside) -> Aside:
        self._calls += [aside.content] if isinstance(aside.content, ToolCall) else []
        return aside

    def go_past(self, piece: Piece, review: Review) -> Sentence:
        """For a sentence that will not be written again."""
        self.turn.sentences.append(self.sentence(piece, review))
        self.turn.attempts.clear()
        self.check.go_past(piece)
        return self.turn.sentences[-1]

    def settle(self, piece: Piece, review: Review) -> Iterator[Event]:
        sentence = self.go_past(piece, review)
        one = Settled(piece, sentence, note_for(sentence, self.settings))
        yield from self._laid_out(self._settling.take(one))

    def flush(self) -> Iterator[Event]:
        """For the end of a block of text."""
        yield from self._laid_out(self._settling.flush())

    def _laid_out(self, settled: Iterable[Settled]) -> Iterator[Event]:
        for piece, sentence, note, is_dropped in settled:
            if is_dropped:
                self.dropped.append(sentence)
                self.layout.drop(piece)
                yield Dropped(sentence)
            else:
                self._released.append(piece)
                yield from self.layout.release(piece, sentence, note)

    def sentence(self, piece: Piece, review: Review) -> Sentence:
        start = self.layout.start_of(piece) + sum(len(str(one)) for one in self._held)
        return Sentence(
            text=piece.text,
            start=start,
            end=start + len(piece.text),
            status=review.status,
            risk=review.risk,
            claims=review.claims,
            source_confidence=source_confidence(piece.text, review, self.turn.passages)
            if piece.prose
            else None,
        )

    def answer(self) -> Answer:
        sentences = tuple(released.sentence for released in self.layout.released)
        return Answer(
            text=self.layout.text,
            sentences=sentences,
            entities=self.turn.entities,
            retrievals=tuple(self.turn.retrievals),
            rejected=tuple(self._rejected),
            dropped=tuple(self.dropped),
            sources=tuple(sources_of(sentences, self.searches.found)),
            usage=self.drafter.usage,
            finish_reason=self.finish_reason,
            tool_calls=tuple(self._calls),
            is_json=self.is_json,
        )

    @property
    def _held(self) -> Iterator[Piece]:
        return (one.piece for one in self._settling.held if not one.is_dropped)

    def _spend_a_repair(self) -> bool:
        is_left = self.can_repair and self.drafter.tokens_left > 0
        self.repairs += is_left
        return is_left

    def _verdict(self, sentence: str) -> Review:
        piece = replace(self._piece, text=sentence)
        return review_of(self.check.finding_on(piece, self.turn.passages))


def review_of(finding: Finding) -> Review:
    correction = finding.correction and (finding.correction[0], review_of(finding.correction[1]))
    return Review(finding.status, finding.claims, correction=correction, risk=finding.risk)
