"""The server's routes."""

import asyncio
import re
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from urllib.parse import quote

from prometheus_client import CONTENT_TYPE_LATEST
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from kb_adapter.errors import QuCoError
from quco.assembly import build_guard
from quco.concurrency import Cancellation
from quco.generate.models import open_model
from quco.generate.models.server import api_key_for
from quco.proxy.access import Access
from quco.proxy.errors import ApiError
from quco.proxy.gate import Gate, error_response
from quco.proxy.gateway import Exchange, Gateway
from quco.proxy.monitoring import Monitor
from quco.proxy.sending import GatewayResponse
from quco.settings import Settings
from quco.streaming import Call, Endpoint

BODY_SECONDS = 60

# Not all of /v1: the upstream's key would open its files, adapters and fine-tuning to any client.
_ROUTES = {
    "POST": "chat/completions completions responses check embeddings moderations rerank "
    "images/{rest:path} audio/{rest:path} responses/{rest:path}",
    "GET": "models models/{rest:path} responses/{rest:path}",
    "DELETE": "responses/{rest:path}",
}
_FORWARDED = re.compile(r"content-type|user-agent|x-request-id|traceparent|openai-[\w-]+")
_PAGE_FILES = {
    "/": ("index.html", "text/html"),
    "/inspector.css": ("inspector.css", "text/css"),
    "/inspector.js": ("inspector.js", "text/javascript"),
}
_PAGE_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
}


def create_app(settings: Settings) -> Starlette:
    proxy = _Proxy(settings)
    routes = [
        Route(f"/v1/{path}", proxy.forward, methods=[method])
        for method, paths in _ROUTES.items()
        for path in paths.split()
    ]
    routes += [Route(path, _page_file) for path in _PAGE_FILES]
    routes += [
        Route("/health", _health),
        Route("/ready", proxy.ready),
        Route("/metrics", proxy.metrics),
    ]
    gate = Middleware(Gate, proxy.access, proxy.monitor, settings.max_requests)
    return Starlette(
        routes=routes, middleware=[gate], exception_handlers={HTTPException: _no_route}
    )


class _Proxy:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._endpoint = Endpoint(settings.base_url or "", "--upstream", settings.timeout)
        self._key = api_key_for(f"{self._endpoint.url}/", settings)
        guard = build_guard(settings, partial(open_model, None, settings))
        self._gateway = Gateway(guard, settings, self._key, seats_jury=True)
        self.access = Access(key.get_secret_value() for key in settings.proxy_keys)
        self.monitor = Monitor()

    async def forward(self, request: Request) -> Response:
        path = request.scope["path"].removeprefix("/v1")
        if {".", ".."} & {*path.replace("\\", "/").split("/")}:
            raise ApiError(404, "no such route")
        query = request.scope["query_string"].decode("latin-1")
        target = quote(path, "/:@") + (f"?{query}" if query else "")
        call = Call(request.method, target, self._headers(request), await self._body(request))
        exchange = Exchange(call, self._endpoint.send, notes=request.scope["quco"])
        return GatewayResponse(self._gateway, exchange)

    def ready(self, request: Request) -> Response:
        """Evidence that is down makes the proxy unready only if it would then refuse."""
        guard, headers = self._gateway.guard, self._headers(request)
        strict = self._settings.model_copy(update={"on_outage": "refuse"})

        def ask_upstream() -> None:
            with self._endpoint.send(Call("GET", "/models", headers), Cancellation(), 5) as reply:
                if reply.status >= 500:
                    raise ApiError.of_reply(reply)

        probes: dict[str, Callable[[], object]] = {
            "upstream": ask_upstream,
            "kb": lambda: (guard.checker(strict), guard.kb and guard.kb.search("ready", 1)),
        }
        probes |= {"corpus": guard.corpus.size} if guard.corpus else {}
        parts = {}
        for name, probe in probes.items():
            try:
                probe()
                parts[name] = "up"
            except QuCoError:
                parts[name] = "down"
        needed = parts if self._settings.on_outage == "refuse" else ["upstream"]
        is_ready = all(parts[name] == "up" for name in needed)
        return JSONResponse({"ready": is_ready, **parts}, 200 if is_ready else 503)

    def metrics(self, request: Request) -> Response:
        return Response(self.monitor.exposition(), headers={"content-type": CONTENT_TYPE_LATEST})

    def _headers(self, request: Request) -> dict[str, str]:
        """A key of the proxy is never the upstream's business."""
        headers = {
            name: value for name, value in request.headers.items() if _FORWARDED.fullmatch(name)
        }
        own = "" if self.access.has_keys else request.headers.get("authorization", "")
        authorization = f"Bearer {self._key}" if self._key else own
        return headers | ({"authorization": authorization} if authorization else {})

    async def _body(self, request: Request) -> bytes:
        megabytes, body = self._settings.max_body_mb, bytearray()
        message = f"the body is over the limit of {megabytes:g} MB"
        if int(request.headers.get("content-length", 0)) > megabytes * 1e6:
            raise ApiError(413, message, "request_too_large")
        try:
            async with asyncio.timeout(BODY_SECONDS):
                async for piece in request.stream():
                    body += piece
                    if len(body) > megabytes * 1e6:
                        raise ApiError(413, message, "request_too_large")
        except TimeoutError:
            raise ApiError(408, f"the body took over {BODY_SECONDS} seconds to arrive") from None
        return bytes(body)


async def _health(request: Request) -> Response:
    return JSONResponse({"status": "ok"})


async def _page_file(request: Request) -> Response:
    name, kind = _PAGE_FILES[request.scope["path"]]
    content = files("quco.proxy").joinpath("inspector", name).read_bytes()
    return Response(content, headers=_PAGE_HEADERS, media_type=kind)


async def _no_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    hint = "" if request.scope["path"].startswith("/v1/") else "; the base URL ends in /v1"
    return error_response(ApiError(error.status_code, f"no such route or method{hint}"))
