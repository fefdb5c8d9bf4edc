"""Asks all jurors at once, and counts the votes of those that pass the gate."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, wait
from functools import partial
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from kb_adapter.base.errors import QuCoError
from quco.base.concurrency import Cancellation, in_background
from quco.grading.answers import answer_key, gist_of, is_right
from quco.jury.beliefs import Ledger, Record, mass_above
from quco.jury.juror import Juror
from quco.messages import Message, Question, messages_of, text_of

MAX_JURORS = 1000
# Wrong answers to open questions scatter, so a juror helps that is right less than half the time.
_CRITICAL, _CRITICAL_WITHOUT_A_RECORD = 0.3, 0.5

Known = str | Sequence[str]  # an answer, or its several spellings


class Standing(BaseModel, frozen=True):
    juror: str
    right: int
    wrong: int
    confidence: float  # the belief that its competence is above the critical one
    admitted: bool


class Vote(Standing, frozen=True):
    answer: str | None
    status: Literal["voted", "gated", "abstained", "failed", "timed out"]
    error: str | None = None


class Verdict(BaseModel, frozen=True):
    question: str
    answer: str | None  # None where the jury abstains
    reason: str
    votes: tuple[Vote, ...]


class Jury:
    """A juror votes while its belief puts more than `gate` of its mass above `critical`.

    `beliefs` names a file that keeps the jurors' records, by their names.
    """

    def __init__(
        self,
        jurors: Iterable[Juror],
        *,
        critical: float | None = None,
        gate: float = 0.5,
        timeout: float = 300.0,
        beliefs: str | os.PathLike[str] | None = None,
    ) -> None:
        seated = [juror if isinstance(juror, Juror) else Juror(juror) for juror in jurors]
        self._jurors = {juror.name or f"juror {n}": juror for n, juror in enumerate(seated, 1)}
        if len(self._jurors) != len(seated) or len(seated) > MAX_JURORS:
            raise QuCoError(f"a jury has up to {MAX_JURORS:,} jurors, each with its own name")
        if not (0 <= (critical or 0) <= 1 and 0 <= gate <= 1 and 0 < timeout <= 86_400):
            raise QuCoError("critical and gate lie from 0 to 1, and timeout within a day's seconds")
        self._critical, self._gate, self._timeout = critical, gate, timeout
        self._ledger = Ledger(Path(beliefs).expanduser() if beliefs else None)
        self._ledger.records()  # finds a damaged file before the first question

    def calibrate(self, questions: Iterable[tuple[Question, Known]]) -> list[Standing]:
        """Asks questions with known answers, and adds the outcomes to the records."""
        for question, known in questions:
            self.feedback(self.decide(question), known)
        return self.standings()

    def decide(self, question: Question) -> Verdict:
        return self._decide(messages_of(question), Cancellation())

    def feedback(self, verdict: Verdict, known: Known) -> None:
        """Every juror that gave an answer is marked, so that one outside the gate can get in."""
        answers = [str(known)] if isinstance(known, str | int | float) else list(known)
        if not any(answer.strip() for answer in answers):
            raise QuCoError("the known answer is empty")
        given = {vote.juror: vote.answer for vote in verdict.votes if vote.answer is not None}
        self._ledger.add(
            {n: is_right(said, verdict.question, answers) for n, said in given.items()}
        )

    def standings(self) -> list[Standing]:
        records = self._ledger.records()
        return [self._standing(name, records.get(name, Record())) for name in self._jurors]

    def _standing(self, name: str, record: Record) -> Standing:
        alpha, beta = self._jurors[name].prior
        critical = self._critical
        if critical is None:
            critical = _CRITICAL if record.right or record.wrong else _CRITICAL_WITHOUT_A_RECORD
        mass = mass_above(critical, alpha + record.right, beta + record.wrong)
        return Standing(juror=name, **dict(record), confidence=mass, admitted=mass > self._gate)

    def _decide(self, messages: Sequence[Message], cancellation: Cancellation) -> Verdict:
        standings, own = self.standings(), Cancellation()
        work = (partial(juror._reply, messages, own) for juror in self._jurors.values())
        replies = [*map(in_background, work)]
        try:
            with cancellation.interrupting(own.cancel):
                wait(replies, self._timeout)
            cancellation.check()
            votes = tuple(map(_vote, standings, replies))
        finally:
            own.cancel()
        return _counted(text_of(messages[-1]), votes)


def _vote(standing: Standing, reply: Future[str | None]) -> Vote:
    vote = partial(Vote, **dict(standing), answer=None)
    if not reply.done():
        return vote(status="timed out")
    if error := reply.exception():
        # Another library's message may hold a key.
        return vote(
            status="failed",
            error=str(error) if isinstance(error, QuCoError) else type(error).__name__,
        )
    if (answer := reply.result()) is None:
        return vote(status="abstained")
    return vote(status="voted" if standing.admitted else "gated", answer=answer)


def _counted(question: str, votes: tuple[Vote, ...]) -> Verdict:
    camps = defaultdict(list)
    for vote in sorted(votes, key=lambda vote: -vote.confidence):
        if vote.status == "voted" and vote.answer:
            camps[answer_key(vote.answer, question)].append(vote.answer)
    ranked = sorted(camps.values(), key=len, reverse=True)
    verdict = partial(Verdict, question=question, votes=votes, answer=None)
    if not ranked:
        is_new = not any(vote.admitted or vote.right or vote.wrong for vote in votes)
        return verdict(reason="no juror voted" + ": calibrate the jury first" * is_new)
    if len(ranked) > 1 and len(ranked[0]) == len(ranked[1]):
        return verdict(reason="a tie")
    reason = f"{len(ranked[0])} of {sum(map(len, ranked))} votes"
    return verdict(answer=gist_of(ranked[0][0]), reason=reason)
