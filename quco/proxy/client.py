"""Puts the gateway under an `openai` client, in place of its HTTP transport."""

import asyncio
import sys
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar, cast

from kb_adapter.errors import QuCoError
from quco.assembly import build_guard, settings_for
from quco.concurrency import Cancellation, in_thread, wait_for
from quco.generate.models import open_model
from quco.proxy.answering import Head
from quco.proxy.dialects import DIALECTS
from quco.proxy.gateway import Exchange, Gateway
from quco.streaming import Call, Reply

Client = TypeVar("Client")

_OF_THE_BODY = {"content-length", "content-encoding", "transfer-encoding"}


def wrap(
    client: Client,
    *,
    kb: Any = None,
    corpus: Any = None,
    extractor: Any = None,
    judge: Any = None,
    **settings: Any,
) -> Client:
    """A copy of an `openai` client, sync or async, whose answers are checked and repaired.

    It behaves as if it spoke to `quco serve`. The keywords are those of `QuCo`.
    """
    inner = getattr(client, "_client", None)
    homes = (kind.__module__.partition(".")[0] for kind in type(inner).__mro__)
    # Releases of `openai` are built on either of two HTTP libraries with one interface.
    home = next((home for home in homes if home in ("httpx", "httpx2")), None)
    if not home or not hasattr(client, "with_options"):
        raise QuCoError("wrap takes an openai.OpenAI or openai.AsyncOpenAI client")
    loaded = settings_for(kb, corpus, extractor, judge, settings)
    guard = build_guard(loaded, partial(open_model, None, loaded), kb, corpus, extractor, judge)
    http: Any = sys.modules[home]
    transport = _Transport(Gateway(guard, loaded), inner, http)
    kind = http.AsyncClient if isinstance(inner, http.AsyncClient) else http.Client
    return cast(Client, client.with_options(http_client=kind(transport=transport)))


class _Transport:
    def __init__(self, gateway: Gateway, inner: Any, http: Any) -> None:
        self._gateway, self._inner, self._http = gateway, inner, http
        # The library takes only bodies of its own classes.
        self._body = type("Body", (_Body, http.SyncByteStream, http.AsyncByteStream), {})

    def handle_request(self, request: Any) -> Any:
        if not (route := _route_of(request)):
            return self._inner.send(request, stream=True)
        steps = self._gateway.steps(self._exchange(request, route, self._send))
        return self._response(next(steps), steps)

    async def handle_async_request(self, request: Any) -> Any:
        if not (route := _route_of(request)):
            return await self._inner.send(request, stream=True)
        send = partial(self._send_on, asyncio.get_running_loop())
        exchange = self._exchange(request, route, send)
        steps = in_thread(self._gateway.steps(exchange), exchange.cancellation)
        return self._response(await anext(steps), steps)

    def close(self) -> None:
        self._inner.close()

    async def aclose(self) -> None:
        await self._inner.aclose()

    def _exchange(self, request: Any, route: str, send: Callable[..., Any]) -> Exchange:
        base = request.url.path.removesuffix(route)

        def request_for(call: Call) -> Any:
            url = request.url.copy_with(path=base + call.path)
            options = {"headers": call.headers, "extensions": request.extensions}
            return self._http.Request(call.method, url, content=call.body, **options)

        headers = {
            name: value for name, value in request.headers.items() if name not in _OF_THE_BODY
        }
        call = Call("POST", route, headers, request.content)
        return Exchange(call, lambda call, cancellation: send(request_for(call), cancellation))

    def _response(self, head: Head | bytes, steps: Any) -> Any:
        assert isinstance(head, Head)
        return self._http.Response(head.status, headers=head.headers, stream=self._body(steps))

    @contextmanager
    def _send(self, request: Any, cancellation: Cancellation) -> Iterator[Reply]:
        response = self._inner.send(request, stream=True)
        try:
            yield Reply(response.status_code, dict(response.headers), response.iter_bytes())
        finally:
            response.close()

    @contextmanager
    def _send_on(
        self, loop: asyncio.AbstractEventLoop, request: Any, cancellation: Cancellation
    ) -> Iterator[Reply]:
        """The app's connections belong to its event loop, and the gateway runs on a thread."""
        response = wait_for(self._inner.send(request, stream=True), cancellation, loop)
        pieces = response.aiter_bytes()

        def read() -> bytes | None:
            return wait_for(_next_of(pieces), cancellation, loop)

        try:
            yield Reply(response.status_code, dict(response.headers), iter(read, None))
        finally:
            if not loop.is_closed():
                asyncio.run_coroutine_threadsafe(response.aclose(), loop)


class _Body:
    def __init__(self, steps: Any) -> None:
        self._steps = steps

    def __iter__(self) -> Iterator[bytes]:
        return cast(Iterator[bytes], self._steps)

    def __aiter__(self) -> AsyncIterator[bytes]:
        return cast(AsyncIterator[bytes], self._steps)

    def close(self) -> None:
        self._steps.close()

    async def aclose(self) -> None:
        await self._steps.aclose()


async def _next_of(pieces: AsyncIterator[bytes]) -> bytes | None:
    return await anext(pieces, None)


def _route_of(request: Any) -> str | None:
    routes = (route for route in DIALECTS if request.url.path.endswith(route))
    return next(routes, None) if request.method == "POST" else None
