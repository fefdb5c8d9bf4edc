"""The jury as a model of the proxy."""

import json

from quco.concurrency import Cancellation
from quco.generate.prompt import messages_of
from quco.jury import Jury
from quco.proxy.answering import EVENT_STREAM, JSON, Head, Steps
from quco.proxy.bodies import Json, encoded
from quco.proxy.dialects.dialect import Dialect, Ending
from quco.proxy.errors import ApiError
from quco.proxy.relaying import as_it_is
from quco.streaming import Reply


def deliberated(jury: Jury, dialect: Dialect, abstention: str, cancellation: Cancellation) -> Steps:
    if reason := dialect.why_unchecked():
        raise ApiError(400, f"the jury answers plain questions, and this is: {reason}")
    messages, headers = messages_of(dialect.messages()), {"x-quco": "jury"}
    opening, streams = dialect.opening({}), dialect.body.get("stream")
    if streams:
        yield Head(200, headers | EVENT_STREAM, dialect.heartbeat())
        yield dialect.frames(opening)
    verdict = jury._decide(messages, cancellation)
    if all(vote.status in ("failed", "timed out") for vote in verdict.votes):
        first = verdict.votes[0]
        cause = f"no juror could answer; {first.juror}: {first.error or first.status}"
        raise ApiError(502, cause, "upstream_error")
    text = abstention if verdict.answer is None else verdict.answer
    usage = dict.fromkeys((*dialect.USAGE_FIELDS, "total_tokens"), 0)
    shown: Json = {
        "checked": True,
        "abstained": verdict.answer is None,
        "jury": verdict.model_dump(),
    }
    ending = Ending(text, "stop", usage, [], shown)
    if streams:
        yield dialect.frames([*dialect.text(text), *dialect.closing(ending)]) + dialect.LAST_FRAME
    else:
        yield Head(200, headers | JSON)
        yield encoded(dialect.whole(ending))


def listed_with(name: str, reply: Reply) -> Steps:
    """The upstream's models, and the jury."""
    head, *pieces = as_it_is(reply)
    body = b"".join(piece for piece in pieces if isinstance(piece, bytes))
    try:
        listing = json.loads(body)
        listing["data"].append({"id": name, "object": "model", "created": 0, "owned_by": "quco"})
        body = encoded(listing)
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
        pass  # no list of models, so the client gets it as it is
    yield head
    yield body
