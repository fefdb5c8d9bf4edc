import asyncio
import socket
import threading

import pytest

from conftest import WIKI
from fakes import event, hangs_up
from quco import QuCo, QuCoError
from test_loop import INVENTED, QUESTION, TRUE_END, TRUE_START

REPLIES = TRUE_START + INVENTED + " Lisbon it is. Bye!", TRUE_END
PREFILL = {"role": "assistant", "content": TRUE_START}


def ask(server, **options):
    return QuCo(base_url=server.url, kb=WIKI, **options).answer(QUESTION)


def way_of_continuing(body):
    if body["messages"][-1] != PREFILL:
        assert body["messages"][-2] == PREFILL
        return "instruct"
    flags = body.get("continue_final_message"), body.get("add_generation_prompt")
    return {(True, False): "flags", (None, None): "prefill"}[flags]


@pytest.mark.parametrize(
    ("owned_by", "setting", "way"),
    [
        ("vllm", "auto", "flags"),
        ("sglang", "auto", "flags"),
        ("llamacpp", "auto", "flags"),
        ("library", "auto", "prefill"),
        ("openai", "auto", "instruct"),
        ("anyone", "auto", "instruct"),
        ("anyone", "flags", "flags"),
        ("vllm", "instruct", "instruct"),
    ],
)
def test_each_server_gets_its_way_of_continuing(serve, owned_by, setting, way):
    server = serve(*REPLIES, owned_by=owned_by)
    assert ask(server, continuation=setting).text == TRUE_START + TRUE_END
    assert way_of_continuing(server.bodies[1]) == way


def test_a_refused_prefill_falls_back_to_an_instruction(serve):
    def refuse(body):
        return body["messages"][-1] == PREFILL and (422, {"detail": "no prefill"})

    server = serve(*REPLIES, refuse=refuse)
    assert ask(server).text == TRUE_START + TRUE_END
    assert way_of_continuing(server.bodies[1]) == "instruct"


def test_fields_that_a_reasoning_model_refuses_are_replaced(serve):
    def refuse(body):
        for name in ("max_tokens", "temperature"):
            if name in body:
                return 400, {"error": {"message": f"Unsupported parameter: '{name}'"}}
        return None

    server = serve(TRUE_START, refuse=refuse)
    assert ask(server, max_tokens=77).text == TRUE_START
    assert server.bodies[0]["max_completion_tokens"] == 77


def test_usage_is_the_servers_unless_a_stream_was_interrupted(serve):
    usage = ask(serve(TRUE_START)).usage
    assert (usage.prompt_tokens, usage.completion_tokens, usage.exact) == (11, 8, True)
    assert not ask(serve(*REPLIES), preset="paper").usage.exact


def test_odd_but_valid_streams_are_read(serve):
    parts = [b": keepalive\n\n", event(None), event(TRUE_END).replace(b"\n", b"\r\n")]
    stream = b"".join([*parts, event("\u2028", finish="length")])
    server = serve(lambda request: request.stream(bytes([byte]) for byte in stream))
    answer = ask(server)
    assert (answer.text, answer.finish_reason) == (TRUE_END + "\u2028", "length")


def test_a_server_that_does_not_stream(serve):
    body = {"choices": [{"message": {"content": TRUE_START}, "finish_reason": "stop"}]}
    assert ask(serve(lambda request: request.reply(200, body))).text == TRUE_START


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        (b"", "ended before"),
        (b'data: {"error": {"message": "out of memory"}}\n\ndata: [DONE]\n\n', "out of memory"),
        (b'data: {"error": "plain text"}\n\n', "plain text"),
        (b"data: <html>\n\n", "not a JSON object"),
        (b'data: {"choices": [7]}\n\n', "not a chat completion"),
    ],
)
def test_a_broken_stream_is_no_success(serve, ending, cause):
    with pytest.raises(QuCoError, match=cause):
        ask(serve(lambda request: request.stream([event("Team"), ending])))


@pytest.mark.parametrize(
    "body",
    [
        {"error": {"message": "too long"}},
        {"object": "error", "message": "too long"},
        {"detail": "too long"},
    ],
)
def test_an_error_body_of_any_shape_gives_its_message(serve, body):
    with pytest.raises(QuCoError, match=r"answered 400: too long$"):
        ask(serve(refuse=lambda _: (400, body)))


def test_an_unreachable_server_is_named():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(QuCoError, match=f"at http://{address}/v1: Connection refused"):
            QuCo("m", base_url=f"http://user:secret@{address}/v1", kb=WIKI).answer(QUESTION)


def test_keys_go_only_where_they_belong(serve, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-openai")
    server = serve(TRUE_START)
    ask(server)
    ask(server, api_key="sk-mine")
    assert [headers["Authorization"] for headers in server.headers] == [None, "Bearer sk-mine"]
    with pytest.raises(QuCoError, match=r"bad key \*\*\* \(set QUCO_API_KEY"):
        ask(serve(refuse=lambda _: (401, {"error": "bad key sk-mine"})), api_key="sk-mine")


def test_a_redirect_is_not_followed(serve):
    elsewhere = serve(TRUE_START)
    target = f"{elsewhere.url}/chat/completions"
    with pytest.raises(QuCoError, match="307"):
        ask(serve(lambda request: request.reply(307, {}, Location=target)))
    assert not elsewhere.bodies


@pytest.fixture
def silent(serve):
    """A server that falls silent after one word, and notices when the client hangs up."""
    spoke, hung_up = threading.Event(), threading.Event()

    def fall_silent(request):
        request.stream([event("Team")])
        spoke.set()
        if hangs_up(request):
            hung_up.set()

    return serve(fall_silent), spoke, hung_up


def test_a_silent_server_times_out(silent):
    with pytest.raises(QuCoError, match="timed out"):
        ask(silent[0], timeout=0.1)


def test_cancelling_a_task_hangs_up_on_the_server(silent):
    server, spoke, hung_up = silent

    async def ask_and_cancel():
        task = asyncio.create_task(QuCo(base_url=server.url, kb=WIKI).aanswer(QUESTION))
        await asyncio.to_thread(spoke.wait, 30)
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(ask_and_cancel())
    assert hung_up.wait(30)
