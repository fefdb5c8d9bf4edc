"""What real servers do, in the library and the proxy alike."""

import pytest

from conftest import WIKI
from fakes import Script, event, tokens_of
from kb_adapter import Passage
from proxies import delta, frame, streaming, text_in
from quco import QuCo, QuCoError
from test_loop import INVENTED, QUESTION, TRUE_END, TRUE_START
from test_proxy_chat import REPAIR, REPAIRED


@pytest.fixture(params=["library", "proxy", "library, streamed", "proxy, streamed"])
def asker(request, proxy):
    """Gives a function that asks one and the same QuCo, in front of a server."""

    def before(server, model="tiny"):
        if "library" in request.param:
            rag = QuCo(model, base_url=server.url, kb=WIKI)
            return lambda: (
                "".join(rag.stream(QUESTION)) if before.streams else rag.answer(QUESTION).text
            )
        running = proxy(upstream=server)
        if before.streams:
            return lambda: text_in(running.chunks(model=model))
        return lambda: running.chat(model=model).choices[0].message.content

    before.streams = "streamed" in request.param
    return before


def thinking(tokens, text, way="field"):
    """Keeps to the request's limit, as a server does."""

    def reply(request):
        limit = request.body.get("max_tokens", 1 << 30)
        thought = {
            "field": [delta(reasoning="hm ")] * min(tokens, limit),
            "tags": [event("<think>"), *[event("hm ")] * min(tokens, limit - 1)],
            "hidden": [],
        }[way]
        said = tokens_of("</think>" * (way == "tags") + text) if limit > tokens else []
        usage = {"completion_tokens": min(tokens, limit) + len(said)}
        usage["completion_tokens_details"] = {
            "reasoning_tokens": min(tokens, limit) * (way == "hidden")
        }
        ending = event(finish="stop" if said else "length"), frame({"choices": [], "usage": usage})
        request.stream([*thought, *map(event, said), *ending])

    return reply


@pytest.mark.parametrize("way", ["field", "tags", "hidden"])
def test_thinking_has_a_budget_of_its_own(serve, way):
    server = serve(thinking(60, TRUE_START, way))
    rag = QuCo(base_url=server.url, kb=WIKI, max_tokens=20)
    for _ in range(2):
        answer = rag.answer(QUESTION)
        assert (answer.text.rpartition(">")[2], answer.finish_reason) == (TRUE_START, "stop")
    assert [body["max_tokens"] > 60 for body in server.bodies] == [False, True, True]
    assert answer.usage.completion_tokens > 60


@pytest.mark.parametrize("way", ["field", "tags", "hidden"])
def test_a_model_that_only_thinks_is_an_error(serve, quco, way):
    options = "--kb", WIKI, "--max-tokens", 20, "--max-thinking-tokens", 30
    status, _, error = quco(
        "ask", QUESTION, "--base-url", serve(thinking(60, "A", way)).url, *options
    )
    assert (status, "on thinking" in error) == (2, True)


def test_a_context_too_small_for_the_budget_is_used_to_its_end(serve):
    def refuse(body):
        return body.get("max_tokens", 0) > 4096 and (
            400,
            {"error": "over the maximum context length"},
        )

    server = serve(thinking(60, TRUE_START), refuse=refuse)
    assert QuCo(base_url=server.url, kb=WIKI, max_tokens=20).answer(QUESTION).text == TRUE_START


def test_the_extractor_and_the_rating_may_think_too(serve):
    triples = '[["Team Kestrel", "based in", "Tromsø"]]'
    rag = QuCo(base_url=serve(thinking(300, triples)).url, kb=WIKI, extractor="model")
    assert rag.check(TRUE_END).sentences[0].status == "supported"
    server = serve(TRUE_START, thinking(300, " 9"))
    answer = QuCo(base_url=server.url, kb=WIKI, model_signals=["stated"]).answer(QUESTION)
    assert answer.signals["stated"] == 0.9


def test_other_fields_reach_the_server(serve, quco):
    server = serve(TRUE_START)
    quco(
        "ask",
        QUESTION,
        "--base-url",
        server.url,
        "--kb",
        WIKI,
        "--extra-body",
        '{"reasoning_effort": "low"}',
    )
    QuCo(base_url=server.url, kb=WIKI).answer(QUESTION, fields={"seed": 1, "temperature": 0.5})
    first, second = server.bodies
    assert (first["reasoning_effort"], second["seed"], second["temperature"]) == ("low", 1, 0.5)
    assert "must be JSON" in quco("ask", QUESTION, "--kb", WIKI, "--extra-body", "low")[2]


@pytest.mark.parametrize(
    ("model", "opening"),
    [("tiny", "Okay, the user asks."), ("tiny", "We need to look."), ("DeepSeek-R1", "Kestrel.")],
)
def test_reasoning_that_only_closes_its_tag_is_neither_checked_nor_released(
    serve, asker, model, opening
):
    server = serve(f"{opening}{INVENTED} No.\n</think>\n\n{TRUE_START}")
    assert (asker(server, model)(), len(server.bodies)) == (TRUE_START, 1)


def test_such_reasoning_without_any_sign_is_learnt(serve, asker, monkeypatch):
    monkeypatch.setattr("quco.wire.thinking.FIRST_WAIT_SECONDS", 60)
    ask = asker(serve(f"Caches are nice. Yes.</think>{TRUE_START}"))
    assert [ask(), ask()] == [TRUE_START] * 2


def test_a_closing_tag_that_comes_too_late_does_not_go_out(serve, asker):
    ask = asker(serve("Fine.", f"Caches are nice.\n</think>\n\n{TRUE_START}"))
    assert [ask(), ask(), ask()] == ["Fine.", f"Caches are nice.\n\n\n{TRUE_START}", TRUE_START]


@pytest.mark.parametrize(
    "text",
    [f"Okay, sure! {TRUE_START}", f"{TRUE_START} Thanks, `</think>`!", "Hi, </think> you!"],
)
def test_an_answer_that_only_looks_like_reasoning_stays_whole(serve, asker, text):
    ask = asker(serve(text))
    assert [ask(), ask()] == [text] * 2


def test_a_continuation_that_is_labelled_as_reasoning(serve, asker):
    continuation = streaming(
        *(delta(reasoning_content=t) for t in tokens_of(TRUE_END + " Bye!")), delta("stop")
    )
    assert asker(serve(REPAIR[0], continuation, owned_by="sglang"))() == REPAIRED + " Bye!"


def test_content_in_a_list_of_parts(serve, asker):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": INVENTED}]}
    parts = delta(content=[thought]), delta(content=[{"type": "text", "text": TRUE_START}])
    assert asker(serve(streaming(*parts, delta("stop", content=""))))() == TRUE_START


@pytest.mark.parametrize("opening", ["", "Sure! "])
def test_a_server_that_ignores_the_prefill_says_nothing_twice(serve, asker, opening):
    again = "Team Kestrel runs the build cache."
    anew = f"{opening}{again}{TRUE_END} {again} Bye!"
    assert asker(serve(REPAIR[0], anew, owned_by="library"))() == REPAIRED + " Bye!"


def test_gpt_oss_is_instructed_to_continue(serve, asker):
    server = serve(*REPAIR)
    assert asker(server, "openai/gpt-oss-20b")() == REPAIRED
    assert server.bodies[1]["messages"][-1]["role"] == "user"


def test_an_event_may_span_lines(serve, asker):
    spread = b'data: {"choices": [{"delta":\ndata: {"content": "Fine."}, "finish_reason": "stop"}]}'
    assert asker(serve(streaming(spread)))() == "Fine."


def busy(**headers):
    return lambda request: request.reply(
        429, {"error": "Slow down"}, **{"retry-after-ms": "1"} | headers
    )


def test_the_library_waits_for_a_busy_server_but_not_for_ever(serve):
    assert (
        QuCo(base_url=serve(busy(), busy(), TRUE_START).url, kb=WIKI).answer(QUESTION).text
        == TRUE_START
    )
    for server, calls in (serve(busy()), 5), (serve(busy(**{"retry-after-ms": "3600000"})), 1):
        with pytest.raises(QuCoError, match="429: Slow down"):
            QuCo(base_url=server.url, kb=WIKI).answer(QUESTION)
        assert len(server.bodies) == calls


def test_a_repair_waits_in_the_proxy_too(proxy):
    assert text_in(proxy(REPAIR[0], busy(), REPAIR[1]).chunks()) == REPAIRED


def test_log_probabilities_that_are_forbidden_are_left_out(serve):
    def refuse(body):
        return "logprobs" in body and (403, {"error": "You are not allowed to request logprobs"})

    server = serve(TRUE_START, refuse=refuse)
    assert (
        QuCo(base_url=server.url, kb=WIKI, model_signals=["logprobs"]).answer(QUESTION).text
        == TRUE_START
    )


@pytest.mark.parametrize(
    ("text", "is_kept"),
    [
        *(
            (code, True)
            for code in (
                "<div>a</div>",
                "f <| x |> g",
                "a[INSTANCE]",
                "List<Tool>",
                "</documentation>",
            )
        ),
        *(
            (mark, False)
            for mark in ("[/INST]", "[TOOL_CALLS]", "<tool_call>", "</tool_response>", "<|im_end|>")
        ),
        *(
            (mark, False)
            for mark in ("</think>", "</s>", "<<SYS>>", "<｜Assistant｜>", "<end_of_turn>")
        ),
    ],
)
def test_a_passages_code_is_kept_and_its_control_tokens_are_not(text, is_kept):
    model = Script("Fine.")
    QuCo(model, kb=lambda query: [Passage(text=f"See {text}")]).answer("Hello?")
    assert (text in model.prompt(0)) == is_kept
