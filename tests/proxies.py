"""A real server around the proxy's app, and scripted replies for each of the upstream's routes."""

import json
import socket
import threading
import time

import openai
import requests
import uvicorn

from fakes import event, tokens_of
from quco import Settings
from quco.proxy.app import create_app
from test_loop import QUESTION

MESSAGES = [{"role": "user", "content": QUESTION}]


def wait_until(condition, seconds=60, pause=0.005):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(pause)
    return value


class Proxy:
    def __init__(self, upstream, **settings):
        self.upstream = upstream
        app = create_app(Settings.load(base_url=upstream.url, **settings))
        self._server = uvicorn.Server(
            uvicorn.Config(app, log_config=None, access_log=False, lifespan="off", ws="none")
        )
        listener = socket.create_server(("127.0.0.1", 0))
        self.port = listener.getsockname()[1]
        self.root = f"http://127.0.0.1:{self.port}"
        self.url = f"{self.root}/v1"
        self.client = openai.OpenAI(base_url=self.url, api_key="client-key", max_retries=0)
        threading.Thread(target=self._server.run, args=([listener],), daemon=True).start()

    def stop(self):
        self._server.should_exit = True

    def post(self, route="chat/completions", headers=None, **fields):
        body = {"model": "tiny", "messages": MESSAGES} | fields
        return requests.post(f"{self.url}/{route}", json=body, headers=headers, stream=True)

    def chunks(self, **fields):
        """Of a stream that ends well."""
        *events, last, nothing = self.post(stream=True, **fields).text.split("\n\n")
        assert (last, nothing) == ("data: [DONE]", "")
        return [json.loads(line.removeprefix("data: ")) for line in events]

    def chat(self, **fields):
        return self.client.chat.completions.create(
            **{"model": "tiny", "messages": MESSAGES} | fields
        )


def text_in(chunks):
    return "".join(c["delta"].get("content") or "" for chunk in chunks for c in chunk["choices"])


def frame(value):
    return f"data: {json.dumps(value)}\n\n".encode()


def delta(finish=None, **fields):
    return frame({"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]})


def streaming(*frames, **headers):
    return lambda request: request.stream(frames, **headers)


def in_pieces(pieces, finish="stop"):
    return streaming(*map(event, pieces), event(finish=finish))


def completion(text):
    choices = [
        *({"text": token} for token in tokens_of(text)),
        {"text": "", "finish_reason": "stop"},
    ]
    return streaming(
        *(frame({"id": "c", "choices": [{"index": 0} | choice]}) for choice in choices)
    )


def response(text, name="resp_1", thought=None):
    start = {"id": name, "object": "response", "model": "tiny", "output": []}
    usage = {"input_tokens": 11, "output_tokens": len(tokens_of(text))}
    item = {"id": "rs", "type": "reasoning", "summary": [{"type": "summary_text", "text": thought}]}
    events = [
        ("created", {"response": start}),
        *(
            [(f"output_item.{step}", {"item": item}) for step in ("added", "done")]
            if thought
            else []
        ),
        ("output_item.added", {"item": {"type": "message"}}),
        *(("output_text.delta", {"delta": token}) for token in tokens_of(text)),
        ("completed", {"response": start | {"usage": usage}}),
    ]
    return streaming(*(frame({"type": f"response.{kind}"} | fields) for kind, fields in events))
