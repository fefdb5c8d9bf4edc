import json
import shutil
import socket
import threading

import openai
import pytest
import requests

from fakes import Script, Statistics, event, hangs_up
from kb_adapter.base.errors import Outage
from proxies import MESSAGES, frame, streaming, text_in, wait_until
from quco import QuCo
from test_loop import INVENTED, QUESTION, TRUE_START

BOTH_WAYS = pytest.mark.parametrize("check", [True, False], ids=["checked", "passed through"])


@BOTH_WAYS
@pytest.mark.parametrize(
    ("status", "body", "code"),
    [
        (
            429,
            {"error": {"message": "Slow down", "type": "tokens", "code": "rate_limit"}},
            "rate_limit",
        ),
        (503, {"object": "error", "message": "Slow down", "code": 503}, "503"),
        (422, {"detail": "Slow down"}, None),
        (
            400,
            {"error": {"message": "Slow down", "type": "exceed_context_size_error"}},
            "context_length_exceeded",
        ),
    ],
)
def test_an_upstream_error_keeps_its_status_and_headers(proxy, check, status, body, code):
    headers = {"Retry-After": "7", "x-ratelimit-limit-tokens": "1", "x-request-id": "r"}
    reply = proxy(lambda request: request.reply(status, body, **headers)).post(
        stream=True, quco=check
    )
    error = reply.json()["error"]
    assert (reply.status_code, error["message"], error["code"]) == (status, "Slow down", code)
    assert {name: reply.headers[name] for name in headers} == headers


@BOTH_WAYS
@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ([], "ended before"),
        ([b"data: [DONE]\n\n"], "ended before"),
        ([event(finish="abort")], "ended before"),
        ([frame({"error": {"message": "Out of memory"}}), b"data: [DONE]\n\n"], "Out of memory"),
        ([frame({"error": "Out of memory"})], "Out of memory"),
        ([b"data: {oops\n\n"], "not valid"),
    ],
)
def test_a_broken_stream_never_looks_like_success(proxy, check, ending, cause):
    running = proxy(streaming(event(TRUE_START), event(" It is"), *ending))
    with pytest.raises(openai.APIError, match=cause):
        list(running.chat(stream=True, extra_body={"quco": check}))
    assert running.post().status_code == 502


@pytest.mark.parametrize(
    "repair", [lambda request: request.reply(500, {"error": "Gone"}), hangs_up]
)
def test_a_repair_that_fails_or_hangs_leaves_the_draft_hedged(proxy, repair):
    hedged = f"{TRUE_START}{INVENTED} (I found no evidence for this.) ["
    streamed, whole = (proxy(TRUE_START + INVENTED, repair, repair_timeout=0.5) for _ in range(2))
    assert text_in(streamed.chunks()).startswith(hedged)
    (choice,) = whole.chat().choices
    assert (choice.message.content.startswith(hedged), choice.finish_reason) == (True, "stop")


def test_an_upstream_that_is_down_silent_or_redirecting(proxy):
    waiting = threading.Event()
    assert proxy(lambda request: waiting.wait(30), timeout=0.1).post().status_code == 504
    waiting.set()
    running = proxy(lambda request: request.reply(307, {}, Location="/v1/models"))
    assert running.post().status_code == 502
    running.upstream.stop()
    assert running.post().json()["error"]["code"] == "upstream_unreachable"
    assert requests.get(f"{running.root}/ready").status_code == 503
    assert requests.get(f"{running.root}/health").status_code == 200


@BOTH_WAYS
@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("has_begun", [True, False])
def test_a_client_that_leaves_frees_the_upstream(proxy, check, stream, has_begun):
    working, freed = threading.Event(), threading.Event()

    def endless(request):
        if has_begun:
            request.stream([event("The build")])
        working.set()
        if hangs_up(request):
            freed.set()

    body = json.dumps({"messages": MESSAGES, "stream": stream, "quco": check})
    head = f"POST /v1/chat/completions HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}"
    with socket.create_connection(("127.0.0.1", proxy(endless).port)) as client:
        client.sendall(f"{head}\r\n\r\n{body}".encode())
        assert working.wait(30)
    assert freed.wait(30)


def test_limits_of_size_nesting_and_concurrency(proxy):
    go_on = threading.Event()

    def held():
        yield event("Fine")
        go_on.wait(30)
        yield event(finish="stop")

    running = proxy(lambda request: request.stream(held()), max_body_mb=0.2, max_requests=1)
    url = f"{running.url}/chat/completions"
    for body, status in [
        (b" " * 200_001, 413),
        (iter([b" " * 100_001] * 2), 413),
        (b'{"a":' + b"[" * 70 + b"]" * 70 + b"}", 413),
        (b"[" * 100_000, 413),
        (b"{oops", 400),
        (b"\xff", 400),
        (b"[]", 400),
    ]:
        reply = requests.post(url, body)
        assert (reply.status_code, [*reply.json()]) == (status, ["error"])
    first, second = running.post(stream=True), running.post()
    assert (second.status_code, second.headers["Retry-After"]) == (429, "1")
    assert requests.get(f"{running.root}/health").ok
    go_on.set()
    assert "[DONE]" in first.text
    assert wait_until(lambda: running.post().ok)


@pytest.mark.parametrize("on_outage", ["answer", "refuse"])
def test_a_wiki_that_is_gone(proxy, wiki_of, on_outage):
    wiki = wiki_of({"Team Kestrel": "Team Kestrel is based in Lisbon."})
    running = proxy(INVENTED, kb=wiki, on_outage=on_outage)
    shutil.move(wiki, "elsewhere")
    reply, ready = running.post(), requests.get(f"{running.root}/ready")
    assert ready.json()["kb"] == "down"
    if on_outage == "answer":
        assert (ready.ok, reply.json()["quco"]["sentences"][0]["status"]) == (True, "unknown")
    else:
        assert (ready.status_code, reply.status_code) == (503, 503)
    shutil.move("elsewhere", wiki)
    assert running.post().json()["quco"]["sentences"][0]["status"] == "supported"


def failing(query):
    raise ConnectionError(query)


@pytest.mark.parametrize(
    "parts",
    [{"corpus": Statistics(down=True)}, {"kb": failing, "corpus": Statistics({"Team Kestrel": 5})}],
    ids=["corpus", "retriever"],
)
def test_an_outage_is_unknown_or_a_refusal(parts, caplog):
    assert QuCo(Script(INVENTED), **parts).answer(QUESTION).sentences[0].status == "unknown"
    assert QUESTION not in caplog.text
    with pytest.raises(Outage):
        QuCo(Script(INVENTED), **parts, on_outage="refuse").answer(QUESTION)
