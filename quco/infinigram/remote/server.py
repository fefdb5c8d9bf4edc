"""Serves local indexes through Infini-gram's protocol."""

import json
import socket
import threading
import time
from collections.abc import Mapping
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.words import words
from quco.infinigram.local import LocalCorpus
from quco.infinigram.native.folder import MANIFEST, WHOLE, Part
from quco.infinigram.opening import open_folder
from quco.infinigram.remote import protocol

MAX_BODY_BYTES = 100_000
MAX_CONNECTIONS = 512
_IDLE_SECONDS = 30
_CLIENTS_MAY_CACHE_SECONDS = 60  # an index may be rebuilt or extended
_DEFAULT_WINDOW = 100


class _Refusal(Exception):
    """The protocol refuses a malformed request with 400, but one past a limit with 200."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class _ServedIndex:
    """Follows its folder through rebuilds."""

    def __init__(self, location: str, part: Part) -> None:
        self._open = partial(open_folder, location, part)
        self._manifest = Path(location).expanduser() / MANIFEST
        self._snapshot = self._current_snapshot()
        self._corpus = self._open()
        self._reopening = threading.Lock()

    def corpus(self) -> LocalCorpus[Any]:
        with self._reopening:
            if (snapshot := self._current_snapshot()) != self._snapshot:
                self._corpus, self._snapshot = self._open(), snapshot
            return self._corpus

    def _current_snapshot(self) -> tuple[int, int] | None:
        try:
            state = self._manifest.stat()
        except OSError:
            return None
        return state.st_ino, state.st_mtime_ns


class IndexServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(
        self, locations: Mapping[str, str], host: str, port: int, part: Part = WHOLE
    ) -> None:
        """`locations` gives the folder for each index name."""
        self.indexes = {name: _ServedIndex(location, part) for name, location in locations.items()}
        self.connections = threading.Semaphore(MAX_CONNECTIONS)
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, port), _Handler)
        except (OSError, OverflowError) as error:
            raise QuCoError(f"cannot listen on {host}:{port}: {error}") from error
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.server_port}/"

    def answer(self, request: object) -> dict[str, Any]:
        if not isinstance(request, dict):
            raise _Refusal(400, "the body must be a JSON object")
        name = request.get("index", request.get("corpus"))
        if not isinstance(name, str) or name not in self.indexes:
            raise _Refusal(400, f"'index' must be one of: {', '.join(self.indexes)}")
        if request.get("query_type") not in ("count", "search_docs"):
            raise _Refusal(400, "'query_type' must be count or search_docs")
        if not isinstance(request.get("query"), str) or "query_ids" in request:
            raise _Refusal(400, "give 'query' as text; this server matches words, not token ids")
        started = time.perf_counter()
        clauses = _clauses(request["query"])
        reply = _reply(self.indexes[name].corpus(), clauses, request)
        tokens = [[words(term) for term in clause] for clause in clauses]
        return reply | {
            "latency": 1000 * (time.perf_counter() - started),
            "token_ids": [],
            "tokens": tokens[0][0] if len(tokens) == len(tokens[0]) == 1 else tokens,
            protocol.TRUE_ZEROS: True,
        }

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A client that hangs up is no event worth a traceback."""


def _clauses(query: str) -> list[list[str]]:
    if len(query) > protocol.MAX_QUERY_CHARS:
        raise _Refusal(200, f"a query may have {protocol.MAX_QUERY_CHARS} characters")
    clauses = [clause.split(protocol.OR) for clause in query.split(protocol.AND)]
    if (
        len(clauses) > protocol.MAX_CLAUSES
        or max(map(len, clauses)) > protocol.MAX_TERMS_PER_CLAUSE
    ):
        raise _Refusal(200, "a query may have 4 clauses of 4 terms")
    if query and not all(term.strip() for clause in clauses for term in clause):
        raise _Refusal(200, "a term is empty")
    return clauses


def _reply(
    corpus: LocalCorpus[Any], clauses: list[list[str]], request: dict[str, Any]
) -> dict[str, Any]:
    window = _option(request, "max_diff_tokens", _DEFAULT_WINDOW, protocol.MAX_WINDOW)
    if clauses == [[""]] and request["query_type"] == "count":
        return {"count": corpus.size(), "approx": False}
    count = corpus.together(clauses, window) if clauses[1:] else corpus.count(clauses[0])
    if request["query_type"] == "count":
        return {"count": count.value, "approx": not count.exact}
    limit = _option(request, "maxnum", 1, protocol.MAX_DOCUMENTS)
    length = _option(request, "max_disp_len", 1000, protocol.MAX_DISPLAYED_TOKENS)
    documents = [
        {
            "metadata": json.dumps({"path": match.source, "metadata": {"title": match.title}}),
            "spans": [[match.snippet, None]],
        }
        for match in corpus.matches(*clauses, window=window, limit=limit, context=length // 2)
    ]
    return {"cnt": count.value, "approx": not count.exact, "documents": documents}


def _option(request: dict[str, Any], name: str, default: int, highest: int) -> int:
    value = default if request.get(name) is None else request[name]
    if type(value) is not int or not 1 <= value <= highest:
        raise _Refusal(200, f"'{name}' must be a whole number from 1 to {highest}")
    return value


class _Handler(BaseHTTPRequestHandler):
    server: IndexServer
    protocol_version = "HTTP/1.1"
    timeout = _IDLE_SECONDS
    disable_nagle_algorithm = True

    def handle(self) -> None:
        if not self.server.connections.acquire(blocking=False):
            self.wfile.write(b"HTTP/1.1 429 Too Many Requests\r\nContent-Length: 0\r\n\r\n")
            return
        try:
            super().handle()
        finally:
            self.server.connections.release()

    def do_GET(self) -> None:
        self._send(200, list(self.server.indexes))

    def do_POST(self) -> None:
        try:
            self._send(200, self.server.answer(self._request()))
        except _Refusal as refusal:
            self._send(refusal.status, {"error": str(refusal)})
        except QuCoError as error:
            self._send(500, {"error": str(error)})

    def log_message(self, format: str, *arguments: Any) -> None:
        """Queries are users' text, and stay out of logs."""

    def _request(self) -> object:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or len(length) > 9 or int(length) > MAX_BODY_BYTES:
            self.close_connection = True
            raise _Refusal(413 if length else 411, f"send a body of up to {MAX_BODY_BYTES} bytes")
        try:
            return json.loads(self.rfile.read(int(length)))
        except (ValueError, RecursionError):
            raise _Refusal(400, "the body is not valid JSON") from None

    def _send(self, status: int, reply: object) -> None:
        body = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", f"max-age={_CLIENTS_MAY_CACHE_SECONDS}")
        self.end_headers()
        self.wfile.write(body)
