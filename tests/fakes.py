"""Scripted stand-ins for a model, a corpus and an OpenAI-compatible server."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from quco.generate import Chunk
from quco.infinigram import CorpusUnavailable, Count
from quco.infinigram.corpus import spellings_in


def tokens_of(text):
    return re.findall(r"\s*\S+|\s+", text)


class Script:
    """Gives one reply a call, and the last one again after that."""

    def __init__(self, *replies):
        self.replies, self.requests, self.tokens_given = replies, [], 0

    def stream(self, request):
        reply = self.replies[min(len(self.requests), len(self.replies) - 1)]
        self.requests.append(request)
        for token in tokens_of(reply):
            self.tokens_given += 1
            yield Chunk(token)

    def prompt(self, call):
        return self.requests[call].messages[-1]["content"]


class Statistics:
    def __init__(self, counts=(), pairs=(), size=1000, down=False):
        self.counts, self.pairs, self.tokens, self.down = dict(counts), dict(pairs), size, down

    def count(self, term):
        return self._total(self.counts, spellings_in(term))

    def cooccur(self, head, tail, window=1000):
        pairs = [(one, other) for one in spellings_in(head) for other in spellings_in(tail)]
        return self._total(self.pairs, pairs)

    def size(self):
        return self.tokens

    def _total(self, table, keys):
        if self.down:
            raise CorpusUnavailable("the corpus is down")
        return Count(sum(table.get(key, 0) for key in keys))


def event(text=None, finish=None, **more):
    choice = {"index": 0, "delta": {"content": text}, "finish_reason": finish}
    return f"data: {json.dumps({'choices': [choice]} | more, ensure_ascii=False)}\n\n".encode()


class LoopbackServer:
    """Calls `handle(request)` for each request; `request.reply` and `request.stream` answer."""

    def __init__(self):
        owner = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                size = int(self.headers.get("Content-Length", 0))
                self.body = json.loads(self.rfile.read(size)) if size else None
                owner.handle(self)

            do_POST = do_DELETE = do_GET

            def reply(self, status, body, **headers):
                self.stream([json.dumps(body).encode()], status, "application/json", **headers)

            def stream(self, parts, status=200, kind="text/event-stream", **headers):
                self.send_response(status)
                for name, value in {"Content-Type": kind, **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                for part in parts:
                    self.wfile.write(part)

            def log_message(self, *arguments):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 128

            def handle_error(self, *arguments):
                """Clients hang up on purpose."""

        self._server = Server(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()


def hangs_up(request):
    """Waits for the client to go. One that leaves data unread resets the connection."""
    try:
        return request.connection.recv(1) == b""
    except ConnectionError:
        return True


class FakeServer(LoopbackServer):
    """A reply is text to stream, or a function that answers the request itself."""

    def __init__(self, *replies, owned_by="vllm", refuse=lambda body: None):
        super().__init__()
        self.url += "/v1"
        self.replies, self.owned_by, self.refuse = replies, owned_by, refuse
        self.bodies, self.headers, self.paths = [], [], []

    def handle(self, request):
        if request.path.partition("?")[0].endswith("/models"):
            return request.reply(200, {"data": [{"id": "tiny", "owned_by": self.owned_by}]})
        if refusal := self.refuse(request.body):
            return request.reply(*refusal)
        reply = self.replies[min(len(self.bodies), len(self.replies) - 1)]
        self.bodies.append(request.body)
        self.paths.append(request.path)
        self.headers.append(request.headers)
        if callable(reply):
            return reply(request)
        tokens = tokens_of(reply)
        usage = {"prompt_tokens": 11, "completion_tokens": len(tokens)}
        ending = [event(finish="stop"), event(choices=[], usage=usage), b"data: [DONE]\n\n"]
        return request.stream([*map(event, tokens), *ending])


def missed(*case):
    reason = "the built-in adapter gets this wrong, as its model card says"
    return pytest.param(*case, marks=pytest.mark.xfail(reason=reason, raises=AssertionError))
