"""The server's routes."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from functools import partial
from urllib.parse import parse_qsl, quote, urlencode

from prometheus_client import CONTENT_TYPE_LATEST
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from kb_adapter.base.errors import QuCoError
from quco.base.concurrency import on_pool
from quco.engine.assembly import build_engine
from quco.generate.models import open_model
from quco.generate.models.server import api_key_for
from quco.proxy.access import KEY_HEADERS, Access
from quco.proxy.admission import API_ROOTS, Admission, body_of, error_response
from quco.proxy.exchange import Exchange
from quco.proxy.handler import Handler
from quco.proxy.metrics import Metrics
from quco.proxy.monitoring import under_way
from quco.proxy.pages import page_routes
from quco.proxy.review import review_routes
from quco.proxy.sending import HandlerResponse
from quco.settings import Settings
from quco.wire.errors import ApiError
from quco.wire.http import Call, Endpoint

_PROBE_SECONDS, _LAST_CHECKS_SECONDS, _MAX_PROBLEMS = 5, 5, 20

_OF_A_DEPLOYMENT = "chat/completions completions embeddings images/{rest:path} audio/{rest:path}"
# Not all of /v1: the upstream's key would open its files, adapters and fine-tuning to any client.
_ROUTES = {
    "POST": f"{_OF_A_DEPLOYMENT} responses messages messages/count_tokens check moderations rerank "
    "responses/{rest:path}",
    "GET": "models models/{rest:path} responses/{rest:path}",
    "DELETE": "responses/{rest:path}",
}
_ROOT = re.compile(r"(?:/v1|/openai(?:/v1)?)(?P<deployment>/deployments/[^/]+)?(?=/)")
_FORWARDED = re.compile(
    r"content-type|user-agent|x-request-id|traceparent|tracestate|(?:openai|anthropic)-[\w-]+"
)


def create_app(settings: Settings) -> Starlette:
    proxy = _Proxy(settings)
    routes = [
        Route(f"{root}/{path}", proxy.forward, methods=[method])
        for root in ("/v1", "/openai/v1", "/openai")  # the last two are Azure's
        for method, paths in _ROUTES.items()
        for path in paths.split()
    ]
    routes += [
        Route(f"/openai/deployments/{{name}}/{path}", proxy.forward, methods=["POST"])
        for path in _OF_A_DEPLOYMENT.split()
    ]
    routes += page_routes(settings)
    routes += review_routes(settings.verdict_log, proxy.access)
    routes += [
        Route("/health", _health),
        Route("/ready", proxy.ready),
        Route("/metrics", proxy.exposition),
    ]
    admission = Middleware(Admission, proxy.access, proxy.metrics, settings.max_requests)
    return Starlette(
        routes=routes,
        middleware=[admission],
        exception_handlers={HTTPException: _no_route},
        lifespan=proxy.lifespan,
    )


class _Proxy:
    def __init__(self, settings: Settings) -> None:
        self._settings, self.access = settings, Access(settings)
        self._endpoint = Endpoint(settings.base_url or "", "--upstream", settings.timeout)
        self._key = api_key_for(f"{self._endpoint.url}/", settings)
        engine = build_engine(settings, partial(open_model, None, settings), is_served=True)
        self._handler = Handler(engine, settings, self._key, is_server=True)
        self.metrics = Metrics()
        if log := engine.records.log:
            log.on_lost = self.metrics.lost.inc

    @asynccontextmanager
    async def lifespan(self, app: Starlette) -> AsyncIterator[None]:
        yield
        if under_way:
            await asyncio.wait(under_way, timeout=_LAST_CHECKS_SECONDS)
        self._handler.engine.records.flush()

    async def forward(self, request: Request) -> Response:
        target, deployment = self._target(request), request.path_params.get("name")
        body = await body_of(request, self._settings.max_body_mb)
        call = Call(request.method, target, self._headers(request, target), body)
        caller, notes = self.access.caller_of(request.headers), request.scope["quco"]
        exchange = Exchange(call, self._endpoint.send, caller, deployment, notes)
        return HandlerResponse(self._handler, exchange)

    async def ready(self, request: Request) -> Response:
        """Evidence that is down makes the proxy unready only if it would then refuse."""
        engine = self._handler.engine.within(self.access.caller_of(request.headers).reach)
        threads = self._settings.check_threads
        parts = {"upstream": await _state_of(self._ask_upstream(request))}
        problems: list[str] = []
        parts["kb"] = await _state_of(on_pool(lambda: problems.extend(engine.probe()), threads))
        if engine.corpus:
            parts["corpus"] = await _state_of(on_pool(engine.corpus.size, threads))
        needed = parts if self._settings.on_outage == "refuse" else ["upstream"]
        is_ready = all(parts[name] == "up" for name in needed)
        faults = {"kb": "degraded", "problems": problems[:_MAX_PROBLEMS]} if problems else {}
        return JSONResponse({"ready": is_ready, **parts, **faults}, 200 if is_ready else 503)

    async def exposition(self, request: Request) -> Response:
        return Response(self.metrics.exposition(), headers={"content-type": CONTENT_TYPE_LATEST})

    async def _ask_upstream(self, request: Request) -> None:
        call = Call("GET", "/models", self._headers(request, "/models"))
        async with asyncio.timeout(_PROBE_SECONDS), self._endpoint.send(call) as reply:
            if reply.status >= 500:
                raise await reply.error()

    def _target(self, request: Request) -> str:
        """Below the base URL. Azure's deployments and versions are kept only for Azure."""
        root = _ROOT.match(request.scope["path"])
        assert root
        is_azure = self._endpoint.url.endswith("/openai")
        path = (root["deployment"] or "") * is_azure + root.string[root.end() :]
        if {".", ".."} & {*path.replace("\\", "/").split("/")}:
            raise ApiError(404, "no such route")
        query = request.scope["query_string"].decode("latin-1")
        if "api-version" in query and "/openai" not in self._endpoint.url:
            query = urlencode([pair for pair in parse_qsl(query) if pair[0] != "api-version"])
        return quote(path, "/:@") + (f"?{query}" if query else "")

    def _headers(self, request: Request, path: str) -> dict[str, str]:
        """A key of the proxy is never the upstream's business."""
        own = () if self.access.has_keys or self._key else KEY_HEADERS
        given = request.headers.items()
        headers = {
            name: value for name, value in given if _FORWARDED.fullmatch(name) or name in own
        }
        return headers | self._endpoint.headers_for(self._key, path)


async def _state_of(probe: Awaitable[object]) -> str:
    try:
        await probe
    except (QuCoError, TimeoutError):
        return "down"
    return "up"


async def _health(request: Request) -> Response:
    return JSONResponse({"status": "ok"})


async def _no_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    hint = "" if request.scope["path"].startswith(API_ROOTS) else "; the base URL ends in /v1"
    return error_response(
        ApiError(error.status_code, f"no such route or method{hint}"), request.scope["path"]
    )
