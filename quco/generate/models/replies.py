"""Reads what OpenAI-compatible servers send: event streams, and errors in all their shapes."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

MAX_EVENT_BYTES = 16_000_000
_MAX_ERROR_BYTES = 1 << 16
_MAX_MESSAGE_CHARS = 300


class Fault(ValueError):
    """An error that the server itself reported. `fields` are its `code`, `type` and the like."""

    def __init__(self, error: Any) -> None:
        self.fields: dict[str, Any] = {}
        # Servers nest the text under `error`, `message` or `detail`.
        while isinstance(error, dict) and (keys := {"error", "message", "detail"} & error.keys()):
            self.fields = error
            error = error[min(keys, key=lambda key: (not error[key], key != "message"))]
        self.message = str(error)
        super().__init__(" ".join(self.message.split())[:_MAX_MESSAGE_CHARS])


def events_in(content: Iterable[bytes], content_type: str) -> Iterator[dict[str, Any]]:
    """The JSON events of a stream, with `{}` for a heartbeat. Raises ValueError on an error."""
    if "json" in content_type:  # the server does not stream
        yield _event(_start_of(content, MAX_EVENT_BYTES))
        return
    for line in _lines(content):
        name, _, data = line.partition(b":")
        if name == b"data" and data.strip() == b"[DONE]":
            return
        if name == b"error":  # older llama.cpp
            raise Fault(_event(data))
        if line.strip():
            yield _event(data) if name == b"data" and data.strip() else {}


def fault_in(content: Iterable[bytes], otherwise: str) -> Fault:
    """Of a reply with an error status."""
    body = _start_of(content, _MAX_ERROR_BYTES).decode(errors="replace")
    try:
        return Fault(json.loads(body))
    except (ValueError, RecursionError):
        return Fault(body if body.strip() and "<html" not in body.lower() else otherwise)


def models_in(content: Iterable[bytes]) -> list[dict[str, Any]]:
    """Of a model list, which is optional."""
    try:
        return [m for m in _event(_start_of(content, MAX_EVENT_BYTES))["data"] if m.get("id")]
    except (ValueError, LookupError, TypeError, AttributeError):
        return []


def tokens_in(text: str) -> int:
    """Until usage comes, if it ever does, a chunk is at least a token and so is each word."""
    return max(len(text.split()), 1) if text else 0


def _start_of(content: Iterable[bytes], size: int) -> bytes:
    start = bytearray()
    for data in content:
        start += data
        if len(start) >= size:
            break
    return bytes(start)


def _lines(content: Iterable[bytes]) -> Iterator[bytes]:
    """Split before decoding: a character may straddle two reads, but never two lines."""
    pending = bytearray()
    for data in content:
        *ends, rest = data.split(b"\n")
        for end in ends:
            yield bytes(pending) + end
            pending.clear()
        pending += rest
        if len(pending) > MAX_EVENT_BYTES:
            raise ValueError(f"an event is over the limit of {MAX_EVENT_BYTES:,} bytes")
    yield bytes(pending)


def _event(data: bytes) -> dict[str, Any]:
    try:
        event = json.loads(data)
    except (ValueError, RecursionError):
        event = None
    if not isinstance(event, dict):
        raise ValueError("an event is not a JSON object")
    if event.get("error") or "error" in (event.get("object"), event.get("type")):
        raise Fault(event)
    return event
