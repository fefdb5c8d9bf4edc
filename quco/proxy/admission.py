"""What every request passes first: access, the limit on concurrency, and the record of it."""

import asyncio
import logging
import time
import traceback

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from quco.base.concurrency import waited
from quco.proxy.access import Access
from quco.proxy.error_page import error_page
from quco.proxy.metrics import Metrics
from quco.wire.errors import ApiError, too_many_requests
from quco.wire.http import Json, encoded

log = logging.getLogger(__name__)


_ENTERING, _BODY_SECONDS = 16, 60
API_ROOTS = "/v1/", "/openai/", "/mcp"


def error_response(error: ApiError, path: str = "") -> Response:
    return Response(encoded(error.body(path=path)), error.status, error.headers, "application/json")


async def body_of(request: Request, megabytes: float) -> bytes:
    message, body = f"the body is over the limit of {megabytes:g} MB", bytearray()
    if int(request.headers.get("content-length", 0)) > megabytes * 1e6:
        raise ApiError(413, message, "request_too_large")
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            async for piece in request.stream():
                body += piece
                if len(body) > megabytes * 1e6:
                    raise ApiError(413, message, "request_too_large")
    except TimeoutError:
        raise ApiError(408, f"the body took over {_BODY_SECONDS} seconds to arrive") from None
    return bytes(body)


class Admission:
    def __init__(self, app: ASGIApp, access: Access, metrics: Metrics, max_requests: int) -> None:
        self._app, self._access, self._metrics = app, access, metrics
        self._max_requests, self._active = max_requests, 0
        self._entering = asyncio.Semaphore(_ENTERING)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), 0
        notes: Json = scope.setdefault("quco", {})

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._admit(scope, receive, noting)
        except ClientDisconnect:
            status = 499
        except ApiError as error:
            response = (
                error_page(error) if _is_read(scope) else error_response(error, scope["path"])
            )
            await response(scope, receive, noting)
        except Exception as error:
            where = traceback.extract_tb(error.__traceback__)[-1]
            log.error("%s in %s, line %s", type(error).__name__, where.name, where.lineno)
            notes["failure"] = 500
            if not status:  # otherwise the server breaks the connection, which no client overlooks
                await error_response(ApiError(500, "the proxy failed"))(scope, receive, noting)
        finally:
            route = getattr(scope.get("route"), "path", "other")
            self._metrics.record(route, status or 499, time.perf_counter() - started, notes)

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"]
        if path != "/health":
            self._access.check(Headers(scope=scope), is_page=path == "/" or _is_read(scope))
        if not (path.startswith(API_ROOTS) or scope["method"] == "POST"):
            return await self._app(scope, receive, send)
        if self._active >= self._max_requests:
            limit = f"{self._max_requests} requests at once"
            raise too_many_requests(f"the proxy is at its limit of {limit}")
        waited.set(0)  # from here on, waiting for a thread counts against `judge_timeout`
        self._active += 1
        try:
            with self._metrics.active.track_inprogress():
                async with self._entering:  # of a burst, only a few in one round of the event loop
                    await asyncio.sleep(0)
                return await self._app(scope, receive, send)
        finally:
            self._active -= 1


def _is_read(scope: Scope) -> bool:
    """Whether a person has opened this address in a browser."""
    wants_html = "text/html" in Headers(scope=scope).get("accept", "")
    return wants_html and not scope["path"].startswith(API_ROOTS)
