"""The jury as a model of the proxy."""

import asyncio
from collections.abc import AsyncGenerator
from functools import partial

from quco.base.concurrency import Cancellation, in_background
from quco.jury import Jury
from quco.messages import messages_of
from quco.proxy.skipping import asked_in
from quco.wire.dialect import Dialect, Ending, Out, Started, Text, Unchecked, unchecked_if
from quco.wire.errors import ApiError
from quco.wire.http import Json


async def deliberated(jury: Jury, dialect: Dialect, abstention: str) -> AsyncGenerator[Out]:
    try:
        asked = asked_in(dialect)
        unchecked_if(asked.schema is not None, "structured output")
        unchecked_if(asked.conversation[-1].role == "tool", "an answer to a tool")
    except Unchecked as reason:
        raise ApiError(400, f"the jury answers plain questions, and this is: {reason}") from None
    said = (one for one in asked.conversation if one.text and one.role != "tool")
    messages, cancellation = (
        messages_of([{"role": m.role, "content": m.text} for m in said]),
        Cancellation(),
    )
    yield Started({}, {})
    try:  # not on the pool, which the jurors need
        verdict = await asyncio.wrap_future(
            in_background(partial(jury._decide, messages, cancellation))
        )
    finally:
        cancellation.cancel()
    if all(vote.status in ("failed", "timed out") for vote in verdict.votes):
        first = verdict.votes[0]
        cause = f"no juror could answer; {first.juror}: {first.error or first.status}"
        raise ApiError(502, cause, "upstream_error")
    yield Text(abstention if verdict.answer is None else verdict.answer)
    shown: Json = {
        "checked": True,
        "abstained": verdict.answer is None,
        "jury": verdict.model_dump(),
    }
    yield Ending("stop", dict.fromkeys((*dialect.SPELLING.usage, "total_tokens"), 0), shown)
