"""The review page's files, and the JSON that it reads."""

import json
import logging
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from importlib.resources import files
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from kb_adapter.base.errors import QuCoError
from quco.codes import Code
from quco.log.exports import labels_of, table_of
from quco.log.file import Unusable
from quco.log.listing import Address, sentences_of
from quco.log.marks import NoSuchSentence, Overruled, set_mark, thresholds_of
from quco.log.selection import Filter, Json, Selection, Viewer
from quco.log.summary import summary_of
from quco.log.wanted import contradicted_pages, gaps_of
from quco.proxy.access import Access
from quco.proxy.admission import error_response
from quco.proxy.pages import PAGE_HEADERS, page_file
from quco.proxy.rendering.marks import Marked
from quco.proxy.rendering.tree import tree_of
from quco.wire.errors import ApiError

log = logging.getLogger(__name__)

_LISTED, _RANKED = 25, 50
_RENDERED_CHARS = 20_000
_MAX_BODY_BYTES = 1000
_LINES_AT_ONCE = 50
_HEADERS = PAGE_HEADERS | {"cache-control": "no-store"}
_STATUSES: dict[type[QuCoError], int] = {NoSuchSentence: 404, Overruled: 409}


class _Asked(NamedTuple):
    selection: Selection
    after: str | None
    body: bytes


def review_routes(log_path: str | Path | None, access: Access | None) -> list[Route]:
    """Without `access`, whoever asks is the log's owner, and there is no inspector beside it."""
    folder = files("quco.proxy.review")
    routes = [
        Route(f"/review/{file.name}", page_file(file))
        for file in folder.iterdir()
        if file.name.endswith((".css", ".js"))
    ]
    if not log_path:
        return [*routes, Route("/review", page_file(folder / "off.html"))]
    review = _Review(Path(log_path).expanduser().absolute(), access)
    readers = {
        "setup": review.setup,
        "summary": lambda asked: _json(summary_of(asked.selection)),
        "sentences": _sentences,
        "gaps": lambda asked: _json(gaps_of(asked.selection, _RANKED)),
        "pages": lambda asked: _json(contradicted_pages(asked.selection, _RANKED)),
        "thresholds": lambda asked: _json(thresholds_of(asked.selection)),
        "labels.jsonl": lambda asked: _download(labels_of(asked.selection), "application/jsonl"),
        "sentences.csv": lambda asked: _download(table_of(asked.selection), "text/csv"),
    }
    return [
        *routes,
        Route("/review", page_file(folder / "review.html")),
        *(Route(f"/review/{name}", review.endpoint(read)) for name, read in readers.items()),
        Route("/review/marks", review.endpoint(_mark), methods=["POST"]),
    ]


@dataclass(frozen=True)
class _Review:
    path: Path
    access: Access | None

    def endpoint(
        self, reply: Callable[[_Asked], Response]
    ) -> Callable[[Request], Awaitable[Response]]:
        async def answer(request: Request) -> Response:
            try:
                query = dict(request.query_params)
                after = query.pop("after", None)
                selection = Selection(self.path, self._viewer(request), Filter.of(query))
                asked = _Asked(selection, after, await _body_of(request))
                return await run_in_threadpool(reply, asked)
            except QuCoError as error:
                return error_response(_for_a_client(error))

        return answer

    def setup(self, asked: _Asked) -> Response:
        codes = {code.value: code.status for code in Code}
        return _json({"codes": codes, "has_inspector": self.access is not None})

    def _viewer(self, request: Request) -> Viewer:
        if not self.access:
            return Viewer()
        # A site that points its own name at this machine sends no origin when it only reads.
        origin = f"http://{request.headers.get('host', '')}"
        try:
            self.access.check({**request.headers, "origin": origin}, is_page=True)
        except ApiError as error:
            message = "without keys, the log opens only at localhost or at an IP address"
            raise (ApiError(403, message, error.code) if error.status == 403 else error) from None
        caller = self.access.caller_of(request.headers)
        return Viewer(caller.key, caller.is_reviewer, caller.reach)


def _sentences(asked: _Asked) -> Response:
    after = Address.of(asked.after) if asked.after else None
    found = sentences_of(asked.selection, _LISTED + 1, after)
    shown = [one | {"trees": _trees_of(one)} for one in found[:_LISTED]]
    return _json({"sentences": shown, "has_more": len(found) > _LISTED})


def _trees_of(sentence: Json) -> list[object]:
    """The Markdown of its text, and of what took its place."""
    texts = sentence["text"], sentence["replacement"] or ""
    return [tree_of(Marked(text=text[:_RENDERED_CHARS])) for text in texts]


def _mark(asked: _Asked) -> Response:
    try:
        fields = json.loads(asked.body)
    except (RecursionError, ValueError):
        fields = None
    if not isinstance(fields, dict) or fields.get("mark", "") not in ("right", "wrong", None):
        raise QuCoError("the body must be JSON with 'id', and 'mark': \"right\", \"wrong\" or null")
    set_mark(asked.selection, Address.of(fields.get("id")), fields["mark"])
    return _json({"mark": fields["mark"]})


def _json(value: object) -> Response:
    return JSONResponse(value, headers=_HEADERS)


def _download(lines: Iterator[bytes], kind: str) -> Response:
    pieces = iter(lambda: b"".join(islice(lines, _LINES_AT_ONCE)), b"")
    first = next(pieces, b"")  # while a failure can still have its status
    headers = _HEADERS | {"content-disposition": "attachment"}
    return StreamingResponse(chain([first], pieces), headers=headers, media_type=kind)


async def _body_of(request: Request) -> bytes:
    body = b""
    async for piece in request.stream():
        if len(body := body + piece) > _MAX_BODY_BYTES:
            raise ApiError(413, f"the body is over the limit of {_MAX_BODY_BYTES} bytes")
    return body


def _for_a_client(error: QuCoError) -> ApiError:
    if isinstance(error, Unusable):  # its message has a path of the server
        log.warning("%s", error)
        return ApiError(503, "the verdict log cannot be used now; the server's log has the cause")
    if status := _STATUSES.get(type(error)):
        return ApiError(status, str(error))
    return ApiError.of(error)
