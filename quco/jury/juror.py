"""One answerer, whatever its kind."""

import inspect
from collections.abc import Awaitable, Sequence
from typing import Any

from kb_adapter.base.errors import QuCoError
from quco.base.concurrency import Cancellation, wait_for
from quco.messages import Message, text_of
from quco.results import Answer


class Juror:
    """`answerer` is a `QuCo`, an object with `answer(question)`, or a function, sync or async.

    It abstains by giving `None`. `prior` is the Beta belief that it starts from: as if it had been
    right one time less than the first number, and wrong one time less than the second.
    """

    def __init__(self, answerer: Any, name: str = "", prior: tuple[int, int] = (1, 1)) -> None:
        if not (callable(answerer) or hasattr(answerer, "answer")):
            raise QuCoError("a juror is a QuCo, an object with answer(question), or a function")
        if len(prior) != 2 or not all(isinstance(count, int) and count > 0 for count in prior):
            raise QuCoError("a juror's prior is two whole numbers above 0")
        self._answerer, self.name, self.prior = answerer, name, tuple(prior)

    def _reply(self, messages: Sequence[Message], cancellation: Cancellation) -> str | None:
        answerer = self._answerer
        if hasattr(answerer, "aevents"):  # it takes the whole conversation, and can be stopped
            given = answerer.aanswer(messages)
        else:
            given = getattr(answerer, "answer", answerer)(text_of(messages[-1]))
        if inspect.isawaitable(given):
            given = wait_for(_awaited(given), cancellation)
        if isinstance(given, Answer):
            return None if given.abstained else _without_remarks(given) or None
        given = getattr(given, "text", given)
        if not isinstance(given, str | int | float | None):
            raise QuCoError(f"it gave a {type(given).__name__}, not text")
        return None if given is None else str(given).strip() or None


async def _awaited(work: Awaitable[Any]) -> Any:
    return await work


def _without_remarks(answer: Answer) -> str:
    """A hedge is no part of a vote."""
    return " ".join(sentence.text for sentence in answer.sentences)
