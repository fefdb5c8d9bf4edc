"""Replies that pass through unchecked, and say so."""

from collections.abc import Iterator

from quco.generate.models.replies import events_in
from quco.proxy.answering import EVENT_STREAM, JSON, Head, Steps
from quco.proxy.bodies import Json, encoded
from quco.proxy.dialects.dialect import Dialect
from quco.proxy.errors import ApiError, relayed
from quco.proxy.upstream import CUT, as_api_errors
from quco.streaming import Reply

_LAST_EVENTS = {"response.completed", "response.incomplete", "response.failed"}


def as_it_is(reply: Reply) -> Steps:
    headers = _headers(reply)
    yield Head(reply.status, headers | {"content-type": reply.content_type or "text/plain"})
    yield from reply.content


def labelled(reply: Reply, dialect: Dialect, reason: str) -> Steps:
    """Generated text is read on its way, so that a cut stream never looks like a whole one."""
    headers, label = _headers(reply), {"quco": {"checked": False, "reason": reason}}
    with as_api_errors():
        events = events_in(reply.content, reply.content_type)
        if "json" in reply.content_type:
            whole = next(events)
            yield Head(reply.status, headers | JSON)
            yield encoded(whole | label)
            return
        yield Head(reply.status, headers | EVENT_STREAM)
        for event in _to_the_end(events, label):
            yield dialect.frames([event]) if event else b": keepalive\n\n"
    yield dialect.LAST_FRAME


def _headers(reply: Reply) -> dict[str, str]:
    if reply.status >= 300:
        raise ApiError.of_reply(reply)
    return relayed(reply.headers) | {"x-quco": "unchecked"}


def _to_the_end(events: Iterator[Json], label: Json) -> Iterator[Json]:
    finished: dict[object, bool] = {}  # by choice
    for event in events:
        ends = event.get("type") in _LAST_EVENTS
        finished |= {None: True} if ends else {}
        for choice in event.get("choices") or ():
            index, reason = choice.get("index"), choice.get("finish_reason")
            finished[index] = finished.get(index) or reason not in (None, "", "abort", "error")
            ends = ends or bool(reason)
        yield event | label if ends else event
    if not finished or not all(finished.values()):
        raise ApiError(502, CUT, "upstream_error")
