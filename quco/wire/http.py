"""Requests to a model server, and the JSON and the events in its replies."""

import asyncio
import json
import os
import ssl
from codecs import getincrementaldecoder
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator, Mapping
from contextlib import (
    AbstractAsyncContextManager,
    aclosing,
    asynccontextmanager,
    contextmanager,
    suppress,
)
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, cast
from urllib.parse import parse_qsl, urlencode, urlsplit, urlunsplit

import httpx
from httpx_sse import EventSource

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.web import POOLED_CONNECTIONS, cause_of, checked_url
from quco.wire.errors import Broken, Reported, Unreachable

Json = dict[str, Any]

JSON = {"content-type": "application/json"}
MAX_EVENT_BYTES = 16_000_000

_MAX_ERROR_BYTES = 1 << 16
_CONNECT_SECONDS, _DRAIN_SECONDS = 10, 0.1


@dataclass(frozen=True)
class Call:
    method: str
    path: str  # below the base URL, with any query
    headers: Mapping[str, str]  # by lower-case names
    body: bytes = b""


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]  # by lower-case names
    content: AsyncIterator[bytes]  # decompressed, as it arrives

    @property
    def content_type(self) -> str:
        return self.headers.get("content-type", "")

    async def start(self, size: int = MAX_EVENT_BYTES) -> bytes:
        start = bytearray()
        async for data in self.content:
            start += data
            if len(start) >= size:
                break
        return bytes(start)

    async def error(self) -> Reported:
        """Of a reply with an error status."""
        body = (await self.start(_MAX_ERROR_BYTES)).decode(errors="replace")
        try:
            error = json.loads(body)
        except (RecursionError, ValueError):
            error = body if body.strip() and "<html" not in body.lower() else None
        return Reported(error or f"the upstream answered {self.status}", self.status, self.headers)

    async def events(self) -> AsyncGenerator[Json]:
        """The whole reply is one event if the server does not stream."""
        if "json" in self.content_type:
            yield _event(await self.start())
            return
        text = _EventText(self.content)
        async with aclosing(EventSource(cast(httpx.Response, text)).aiter_sse()) as events:
            async for event in events:
                text.size = 0
                if event.data.strip() == "[DONE]":
                    break
                if event.data.strip():
                    yield _event(event.data)
        # A connection serves again only once its reply has been read to the end.
        with suppress(TimeoutError, Unreachable):
            await asyncio.wait_for(self.start(_MAX_ERROR_BYTES), _DRAIN_SECONDS)


Send = Callable[[Call], AbstractAsyncContextManager[Reply]]


class Endpoint:
    """Follows no redirect, and sends no cookie with another user's call."""

    def __init__(self, url: str, what: str, timeout: float) -> None:
        self._base = base = urlsplit(checked_url(url, what))
        self.url = urlunsplit((base.scheme, base.netloc, base.path.rstrip("/"), "", ""))
        self._timeouts = {"timeout": httpx.Timeout(timeout, connect=_CONNECT_SECONDS).as_dict()}
        # A client each, for httpx looks through all of a client's connections at every request.
        self._idle: dict[asyncio.AbstractEventLoop, list[httpx.AsyncClient]] = {}

    def headers_for(self, key: str, path: str = "") -> dict[str, str]:
        host = self._base.hostname or ""
        if key and (
            host.endswith((".azure.com", ".azure-api.net")) or "api-version" in self._base.query
        ):
            is_token = key.startswith("eyJ")  # of Entra ID
            return {"authorization": f"Bearer {key}"} if is_token else {"api-key": key}
        also = {"x-api-key": key} if path.startswith("/messages") else {}
        return {"authorization": f"Bearer {key}"} | also if key else {}

    @asynccontextmanager
    async def send(self, call: Call) -> AsyncIterator[Reply]:
        path, _, query = call.path.partition("?")
        if self._base.query:
            own = dict(parse_qsl(self._base.query))
            query = urlencode(
                [*own.items(), *(pair for pair in parse_qsl(query) if pair[0] not in own)]
            )
        request = httpx.Request(
            call.method,
            self.url + path + f"?{query}" * bool(query),
            headers=[
                (name.encode(), value.encode("latin-1")) for name, value in call.headers.items()
            ],
            content=call.body,
            extensions=self._timeouts,
        )
        idle = self._idle_here()
        client = idle.pop() if idle else httpx.AsyncClient(verify=_certificates())
        try:
            with _failures():
                response = await client.send(request, stream=True)
            async with aclosing(response), aclosing(_content_of(response)) as content:
                yield Reply(response.status_code, dict(response.headers), content)
        finally:
            if len(idle) < POOLED_CONNECTIONS:
                idle.append(client)
            else:
                await client.aclose()

    def _idle_here(self) -> list[httpx.AsyncClient]:
        """A connection belongs to the event loop that opened it."""
        if (loop := asyncio.get_running_loop()) not in self._idle:
            kept = list(self._idle.items())
            self._idle = {one: idle for one, idle in kept if not one.is_closed()}
        return self._idle.setdefault(loop, [])


@dataclass
class _EventText:
    """All that `EventSource` uses of a response. Not every server names the type of its stream."""

    headers: ClassVar[dict[str, str]] = {"content-type": "text/event-stream"}
    content: AsyncIterator[bytes]
    size: int = 0  # of the event under way

    async def aiter_text(self) -> AsyncIterator[str]:
        decoder = getincrementaldecoder("utf-8-sig")(errors="replace")
        async for data in self.content:
            self.size += len(data)
            if self.size > MAX_EVENT_BYTES:
                raise Broken(f"an event is over the limit of {MAX_EVENT_BYTES:,} bytes")
            yield decoder.decode(data)
        yield "\n\n"  # a last event may lack its blank line


def encoded(value: object) -> bytes:
    """As ASCII, because some clients take Unicode's line separators for the end of an event."""
    return json.dumps(value, separators=(",", ":")).encode()


async def _content_of(response: httpx.Response) -> AsyncGenerator[bytes]:
    with _failures():
        async for data in response.aiter_bytes():
            yield data


@contextmanager
def _failures() -> Iterator[None]:
    try:
        yield
    except httpx.TimeoutException as error:
        raise Unreachable("timed out", timed_out=isinstance(error, httpx.ReadTimeout)) from error
    except httpx.HTTPError as error:
        raise Unreachable(cause_of(error)) from error


@cache
def _certificates() -> ssl.SSLContext:
    bundle = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
    try:
        if bundle and Path(bundle).is_dir():
            return ssl.create_default_context(capath=bundle)
        if bundle:
            return ssl.create_default_context(cafile=bundle)
        return httpx.create_ssl_context()
    except OSError as error:
        raise QuCoError(
            f"the certificates that the environment names cannot be read: {error}"
        ) from error


def _event(data: bytes | str) -> Json:
    try:
        event = json.loads(data)
    except (ValueError, RecursionError):
        event = None
    if not isinstance(event, dict):
        raise Broken("an event is not a JSON object")
    is_stored = event.get("object") == "response"  # which may have failed long ago
    if (event.get("error") and not is_stored) or "error" in (
        event.get("object"),
        event.get("type"),
    ):
        raise Reported(event)
    return event
