"""Puts the handler under an `openai` or `anthropic` client, in place of its HTTP transport."""

import re
import sys
from collections.abc import AsyncIterator, Callable, Generator, Iterator
from contextlib import AbstractAsyncContextManager, aclosing, asynccontextmanager, closing
from functools import partial
from typing import Any, TypeVar, cast

from kb_adapter.base.errors import QuCoError
from quco.base.concurrency import Cancellation, blocking, in_thread
from quco.engine.assembly import build_engine, settings_for
from quco.generate.models import open_model
from quco.proxy.access import Access
from quco.proxy.answering import Head, Steps
from quco.proxy.exchange import Exchange
from quco.proxy.handler import DIALECTS, Handler
from quco.wire.http import Call, Reply

Client = TypeVar("Client")

_OF_THE_BODY = {"content-length", "content-encoding", "transfer-encoding"}
_ROUTE = re.compile(rf"({'|'.join(DIALECTS)}|/responses/[^/]+)\Z")


def wrap(
    client: Client,
    *,
    kb: Any = None,
    corpus: Any = None,
    extractor: Any = None,
    judge: Any = None,
    **settings: Any,
) -> Client:
    """A copy of an `openai` or `anthropic` client, sync or async, whose answers are checked and
    repaired.

    It behaves as if it spoke to `quco serve`. The keywords are those of `QuCo`.
    """
    inner = getattr(client, "_client", None)
    homes = (kind.__module__.partition(".")[0] for kind in type(inner).__mro__)
    # Releases of the clients are built on either of two HTTP libraries with one interface.
    home = next((home for home in homes if home in ("httpx", "httpx2")), None)
    if not home or not hasattr(client, "with_options"):
        raise QuCoError(
            "wrap takes an openai.OpenAI or anthropic.Anthropic client, or its async twin"
        )
    if type(client).__name__.endswith(("Bedrock", "Vertex")):  # their routes would pass unchecked
        raise QuCoError(f"wrap cannot check {type(client).__name__}, whose protocol is its own")
    loaded = settings_for(kb, corpus, extractor, judge, settings)
    model = partial(open_model, None, loaded)
    engine = build_engine(loaded, model, kb, corpus, extractor, judge, is_served=True)
    http: Any = sys.modules[home]
    transport = _Transport(Handler(engine, loaded), inner, http)
    kind = http.AsyncClient if isinstance(inner, http.AsyncClient) else http.Client
    return cast(Client, client.with_options(http_client=kind(transport=transport)))


class _Transport:
    def __init__(self, handler: Handler, inner: Any, http: Any) -> None:
        self._handler, self._inner, self._http = handler, inner, http
        # The library takes only bodies of its own classes.
        self._body = type("Body", (_Body, http.SyncByteStream, http.AsyncByteStream), {})

    def handle_request(self, request: Any) -> Any:
        if not (route := _route_of(request)):
            return self._inner.send(request, stream=True)
        steps = blocking(self._steps(request, route, self._send), Cancellation())
        return self._response(next(steps), steps)

    async def handle_async_request(self, request: Any) -> Any:
        if not (route := _route_of(request)):
            return await self._inner.send(request, stream=True)
        steps = self._steps(request, route, self._asend)
        return self._response(await anext(steps), steps)

    def close(self) -> None:
        self._inner.close()

    async def aclose(self) -> None:
        await self._inner.aclose()

    def _steps(
        self, request: Any, route: str, send: Callable[[Any], AbstractAsyncContextManager[Reply]]
    ) -> Steps:
        base = request.url.path.removesuffix(route)

        def request_for(call: Call) -> Any:
            url = request.url.copy_with(path=base + call.path.partition("?")[0])
            options = {"headers": call.headers, "extensions": request.extensions}
            return self._http.Request(call.method, url, content=call.body, **options)

        headers = {
            name: value for name, value in request.headers.items() if name not in _OF_THE_BODY
        }
        call = Call(
            request.method, f"{route}?{request.url.query.decode()}", headers, request.content
        )
        caller = Access().caller_of(headers)
        return self._handler.steps(Exchange(call, lambda call: send(request_for(call)), caller))

    def _response(self, head: Head | bytes, steps: Any) -> Any:
        assert isinstance(head, Head)
        return self._http.Response(head.status, headers=head.headers, stream=self._body(steps))

    @asynccontextmanager
    async def _send(self, request: Any) -> AsyncIterator[Reply]:
        """A blocking client's connections are read on a thread, for the handler never blocks."""

        def exchange() -> Generator[Any]:
            with closing(self._inner.send(request, stream=True)) as response:
                yield response
                yield from response.iter_bytes()

        async with aclosing(in_thread(exchange())) as pieces:
            response = await anext(pieces)
            yield Reply(response.status_code, dict(response.headers), pieces)

    @asynccontextmanager
    async def _asend(self, request: Any) -> AsyncIterator[Reply]:
        async with aclosing(await self._inner.send(request, stream=True)) as response:
            yield Reply(response.status_code, dict(response.headers), response.aiter_bytes())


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


def _route_of(request: Any) -> str | None:
    """The messages of the Assistants API only end like Anthropic's."""
    found = None if "/threads/" in request.url.path else _ROUTE.search(request.url.path)
    is_a_list = found and found[0] in DIALECTS and request.method != "POST"
    return found[0] if found and not is_a_list else None
