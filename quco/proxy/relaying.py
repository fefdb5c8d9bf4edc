"""Replies that pass through as they are, with a label at their end."""

import json
from collections.abc import Sequence
from contextlib import aclosing, suppress
from typing import Protocol

from quco.proxy.answering import EVENT_STREAM, KEEPALIVE, Head, Steps
from quco.wire.choices import first_choice
from quco.wire.dialect import Spelling
from quco.wire.errors import Broken, decoding, relayed
from quco.wire.http import JSON, Json, Reply, encoded

_LAST_EVENTS = {"response.completed", "response.incomplete", "response.failed", "message_delta"}


async def as_it_is(reply: Reply) -> Steps:
    headers = await _headers(reply)
    yield Head(reply.status, headers | {"content-type": reply.content_type or "text/plain"})
    async for data in reply.content:
        yield data


async def listed_with(names: Sequence[str], reply: Reply) -> Steps:
    """The upstream's models, and the proxy's own. Anything but a list of models stays as it is."""
    headers, body = await _headers(reply), await reply.start()
    with suppress(AttributeError, LookupError, RecursionError, TypeError, ValueError):
        listing = json.loads(body)
        own = {"object": "model", "created": 0, "owned_by": "quco"}
        listing["data"].extend({"id": name} | own for name in names)
        body = encoded(listing)
    yield Head(reply.status, headers | JSON)
    yield body


class Follower(Protocol):
    """Sees the events of a reply that passes through."""

    headers: dict[str, str]
    checks: bool  # whether its label takes time

    async def see(self, event: Json) -> None: ...

    async def label(self) -> Json:
        """The value of the `quco` key in its last event."""


async def labelled(reply: Reply, spelling: Spelling, follower: Follower) -> Steps:
    """Generated text is read on its way, so that a cut stream never looks like a whole one."""
    headers = await _headers(reply)
    async with aclosing(reply.events()) as events:
        if "json" in reply.content_type:
            await follower.see(whole := await anext(events))
            label = await follower.label()
            yield Head(reply.status, headers | follower.headers | JSON)
            yield encoded(whole | {"quco": label})
            return
        yield Head(reply.status, headers | follower.headers | EVENT_STREAM, lambda: KEEPALIVE)
        finished: dict[object, bool] = {}  # by choice
        async for event in events:
            await follower.see(event)
            with decoding(spelling.name):
                ends = _ends(event, finished)
                *words, last = _words_first(event) if ends and follower.checks else [event]
            if words:
                yield spelling.frames(words)
            yield spelling.frames([_with(await follower.label(), last) if ends else last])
    if not finished or not all(finished.values()):
        raise Broken
    yield spelling.last_frame


def _words_first(event: Json) -> list[Json]:
    """Some servers end with a chunk that has words too, and those must not wait for the check."""
    choice = first_choice(event)
    if not (choice.get("text") or (choice.get("delta") or {}).get("content")):
        return [event]
    words = event | {"choices": [choice | {"finish_reason": None}]}
    words.pop("usage", None)
    nothing: Json = {"delta": {}} if "delta" in choice else {"text": ""}
    return [words, event | {"choices": [choice | nothing | {"logprobs": None}]}]


def _with(label: Json, event: Json) -> Json:
    """Clients of `/responses` keep only the response of the last event."""
    inner = event.get("response")
    also = {"response": inner | {"quco": label}} if isinstance(inner, dict) else {}
    return event | also | {"quco": label}


async def _headers(reply: Reply) -> dict[str, str]:
    """A redirect is not followed, and would lead the client around the check."""
    if reply.status >= 300:
        raise await reply.error()
    return relayed(reply.headers) | {"x-quco": "unchecked"}


def _ends(event: Json, finished: dict[object, bool]) -> bool:
    if ends := event.get("type") in _LAST_EVENTS:
        finished[None] = True
    for choice in event.get("choices") or ():
        index, reason = choice.get("index"), choice.get("finish_reason")
        finished[index] = finished.get(index) or reason not in (None, "", "abort", "error")
        ends = ends or bool(reason)
    return ends
