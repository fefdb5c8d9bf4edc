"""The inspector's routes."""

from collections.abc import Awaitable, Callable
from functools import partial
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import PurePath

from pydantic import ValidationError
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from quco.base.concurrency import on_pool
from quco.proxy.admission import body_of
from quco.proxy.bodies import parsed
from quco.proxy.rendering.marks import Marked
from quco.proxy.rendering.tree import tree_of
from quco.settings import Settings
from quco.wire.errors import ApiError
from quco.wire.http import encoded

PAGE_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache",
}
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_AT_THE_ROOT = {
    "index.html": "/",
    "inspector.css": "/inspector.css",
    "inspector.js": "/inspector.js",
}


def page_routes(settings: Settings) -> list[Route]:
    async def setup(request: Request) -> Response:
        return JSONResponse({"model": settings.model, "has_review": bool(settings.verdict_log)})

    async def render(request: Request) -> Response:
        body = await body_of(request, settings.max_body_mb)
        tree = await on_pool(partial(_rendered, body), settings.check_threads)
        return Response(tree, media_type="application/json")

    return [
        *inspector_files(tuple(_MEDIA_TYPES)),
        Route("/inspector/setup", setup),
        Route("/inspector/render", render, methods=["POST"]),
    ]


def inspector_files(endings: tuple[str, ...]) -> list[Route]:
    return [
        Route(_AT_THE_ROOT.get(file.name, f"/inspector/{file.name}"), page_file(file))
        for file in files("quco.proxy").joinpath("inspector").iterdir()
        if file.name.endswith(endings)
    ]


def page_file(file: Traversable) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        kind = _MEDIA_TYPES[PurePath(file.name).suffix]
        return Response(file.read_bytes(), headers=PAGE_HEADERS, media_type=kind)

    return endpoint


def _rendered(body: bytes) -> bytes:
    try:
        marked = Marked.model_validate(parsed(body))
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"])) or "marks"
        problem = first["msg"].removeprefix("Value error, ")
        raise ApiError(400, f"{name}: {problem}", param=name) from None
    return encoded(tree_of(marked))
