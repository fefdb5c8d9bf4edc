"""Reads what OpenAI-compatible servers send: event streams, and errors in all their shapes."""

import json
from collections.abc import Iterator
from typing import Any

import requests

MAX_EVENT_BYTES = 16_000_000
_MAX_MESSAGE_CHARS = 300


def events_in(response: requests.Response) -> Iterator[dict[str, Any]]:
    """The JSON events of a stream, with `{}` for a heartbeat. Raises ValueError on an error."""
    if "json" in response.headers.get("Content-Type", ""):  # the server does not stream
        yield _event(response.raw.read(MAX_EVENT_BYTES, decode_content=True))
        return
    for line in _lines(response):
        name, _, data = line.partition(b":")
        if name == b"data" and data.strip() == b"[DONE]":
            return
        if name == b"error":  # older llama.cpp
            raise ValueError(_message(_event(data)))
        yield _event(data) if name == b"data" and data.strip() else {}


def error_message(response: requests.Response) -> str:
    body = response.raw.read(1 << 16, decode_content=True).decode(errors="replace")
    try:
        return _message(json.loads(body))
    except (ValueError, RecursionError):
        return _message(body if body.strip() and "<html" not in body.lower() else response.reason)


def _lines(response: requests.Response) -> Iterator[bytes]:
    """Split before decoding: a character may straddle two reads, but never two lines."""
    pending = bytearray()
    while data := response.raw.read1(1 << 16, decode_content=True):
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
    if event.get("error") or event.get("object") == "error":
        raise ValueError(_message(event))
    return event


def _message(error: Any) -> str:
    """Servers nest the text under `error`, `message` or `detail`."""
    while isinstance(error, dict) and (keys := {"error", "message", "detail"} & error.keys()):
        error = error[min(keys, key=lambda key: (not error[key], key != "message"))]
    return " ".join(str(error).split())[:_MAX_MESSAGE_CHARS]
