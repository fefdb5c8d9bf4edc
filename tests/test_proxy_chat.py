import json
import threading
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

import proxies
from fakes import event, tokens_of
from proxies import MESSAGES, delta, frame, in_pieces, streaming, text_in
from quco import Settings
from test_loop import INVENTED, QUESTION, TRUE_END, TRUE_START

REPAIR = TRUE_START + INVENTED + " Lisbon it is.", TRUE_END
REPAIRED = TRUE_START + TRUE_END
TOOLS = [{"type": "function", "function": {"name": "look_up"}}]
CALL = {
    "index": 0,
    "id": "call_1",
    "type": "function",
    "function": {"name": "look_up", "arguments": ""},
}
FRAGMENTS = [CALL, *({"index": 0, "function": {"arguments": part}} for part in ('{"a"', ": 1}"))]


def calling(text):
    return proxies.calling(text, "look_up", '{"a": 1}')


def test_a_repaired_answer_is_one_ordinary_stream(proxy):
    chunks = proxy(*REPAIR).chunks(stream_options={"include_usage": True})
    *answer, finish, usage = chunks
    assert text_in(chunks) == REPAIRED
    assert "Lisbon" not in json.dumps(chunks)
    assert len({(c["id"], c["created"], c["model"], c["object"]) for c in chunks}) == 1
    deltas = [chunk["choices"][0]["delta"] for chunk in answer]
    assert ["role" in delta for delta in deltas] == [True, False, False, False]
    assert [chunk["choices"][0]["finish_reason"] for chunk in (*answer, finish)] == [None] * 4 + [
        "stop"
    ]
    assert usage["choices"] == []
    assert usage["usage"]["completion_tokens"] == len(tokens_of("".join(REPAIR)))
    assert usage["usage"]["prompt_tokens"] > 11
    assert (finish["quco"]["checked"], finish["quco"]["repairs"]) == (True, 1)
    cited = [note["url_citation"] for note in deltas[-1]["annotations"]]
    assert [(c["title"], REPAIRED[c["start_index"] : c["end_index"]]) for c in cited] == [
        ("Build Cache", TRUE_START),
        ("Team Kestrel", TRUE_END.strip()),
    ]


def test_the_official_client_streamed_or_not(proxy):
    reply = proxy(*REPAIR).chat()
    assert (reply.choices[0].message.content, reply.object) == (REPAIRED, "chat.completion")
    assert [sentence["status"] for sentence in reply.quco["sentences"]] == ["supported"] * 2
    with proxy(*REPAIR).client.chat.completions.stream(model="tiny", messages=MESSAGES) as stream:
        message = stream.get_final_completion().choices[0].message
    assert (message.role, message.content, len(message.annotations)) == ("assistant", REPAIRED, 2)


def test_the_request_arrives_whole_with_passages_added(proxy):
    history = [
        {"role": "developer", "content": "Be brief."},
        {"role": "assistant", "content": None, "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "call_1", "content": "1"},
    ]
    question = {"role": "user", "name": "ada", "content": [{"type": "text", "text": QUESTION}]}
    running = proxy(*REPAIR)
    assert text_in(running.chunks(messages=[*history, question], top_k=7, seed=1)) == REPAIRED
    first, second = running.upstream.bodies
    *earlier, asked = first.pop("messages")
    assert (earlier, asked["name"], asked["content"][0]) == (history, "ada", question["content"][0])
    assert "port 7443" in asked["content"][1]["text"]
    usage = {"stream_options": {"include_usage": True}}
    assert first == {"model": "tiny", "stream": True, "top_k": 7, "seed": 1} | usage
    assert second["messages"][-1] == {"role": "assistant", "content": TRUE_START}
    assert second["continue_final_message"]


def test_no_token_limit_is_invented_and_the_last_sentence_is_checked(proxy):
    running = proxy(TRUE_START + " Take your time." * 1500 + INVENTED, TRUE_END)
    assert running.chat().choices[0].message.content.endswith("time." + TRUE_END)
    assert not [name for body in running.upstream.bodies for name in body if "tokens" in name]


@pytest.mark.parametrize("field", ["max_tokens", "max_completion_tokens"])
def test_the_clients_limit_is_one_budget(proxy, field):
    running = proxy(TRUE_START + INVENTED, TRUE_END + " And so on." * 9)
    reply = running.chat(**{field: 24})
    assert [body[field] for body in running.upstream.bodies] == [24, 10]
    assert reply.choices[0].message.content == REPAIRED
    assert 24 - 10 < reply.usage.completion_tokens <= 24


@pytest.mark.parametrize("size", [1, 3, 1000])
def test_text_arrives_byte_for_byte_however_it_is_chunked(proxy, size):
    text = f"\n {TRUE_START}  \r\n\n-{TRUE_END}\u2028\n```\nx  = 1\n```\n{TRUE_START}\t🙂 \n"
    chunks = proxy(in_pieces([text[n : n + size] for n in range(0, len(text), size)])).chunks()
    assert text_in(chunks) == text
    checked = [s for s in chunks[-1]["quco"]["sentences"] if s["status"] == "supported"]
    assert len({sentence["start"] for sentence in checked}) == 3
    assert all(text[s["start"] : s["end"]] == s["text"] for s in checked)


def test_usage_of_a_single_call_is_the_upstreams_own(proxy):
    usage = {
        "prompt_tokens": 5,
        "completion_tokens": 2,
        "total_tokens": 7,
        "details": {"cached": 4},
    }
    reply = streaming(
        frame({"choices": []}), event("Fine."), event(finish="stop"), frame({"usage": usage})
    )
    assert proxy(reply).post().json()["usage"] == usage
    assert all(chunk["choices"] for chunk in proxy(reply).chunks())


@pytest.mark.parametrize("before", ["", "Let me look."])
def test_tool_calls_come_through_intact(proxy, before):
    running = proxy(calling(before))
    chunks = running.chunks(tools=TOOLS)
    assert [
        call for c in chunks for call in c["choices"][0]["delta"].get("tool_calls", ())
    ] == FRAGMENTS
    assert (text_in(chunks), chunks[-1]["quco"]["unchecked"]) == (before, ["tool_calls"])
    (choice,) = running.chat(tools=TOOLS).choices
    (call,) = choice.message.tool_calls
    assert (call.id, call.function.arguments, choice.finish_reason) == (
        "call_1",
        '{"a": 1}',
        "tool_calls",
    )
    assert choice.message.content == (before or None)


@pytest.mark.parametrize("rewrite", [calling(TRUE_END), TRUE_END], ids=["calls again", "does not"])
def test_a_tool_call_outlives_a_repair_and_goes_out_once(proxy, rewrite):
    (choice,) = proxy(calling(TRUE_START + INVENTED), rewrite).chat(tools=TOOLS).choices
    assert (choice.message.content, len(choice.message.tool_calls)) == (REPAIRED, 1)
    assert choice.finish_reason == "tool_calls"


def test_a_tool_call_after_a_conclusion_is_not_lost(proxy):
    running = proxy(calling(f"{TRUE_START}{INVENTED} So it is Lisbon. Let me look."), TRUE_END)
    assert len(running.chat(tools=TOOLS).choices[0].message.tool_calls) == 1


def test_a_dropped_sentence_before_a_tool_call_leaves_no_remark(proxy):
    running = proxy(calling(INVENTED), on_unsupported="drop", max_repairs=0)
    assert running.chat(tools=TOOLS).choices[0].message.content is None


@pytest.mark.parametrize("limit", range(16, 26))
def test_a_rewrite_that_the_limit_cuts_is_not_taken(proxy, limit):
    text = (
        proxy(f"{TRUE_START}{INVENTED} Enjoy it.", TRUE_END)
        .chat(max_tokens=limit)
        .choices[0]
        .message.content
    )
    is_whole = limit >= len(tokens_of(f"{TRUE_START}{INVENTED} Enjoy it.{TRUE_END}"))
    assert text.startswith(REPAIRED if is_whole else f"{TRUE_START}{INVENTED} {Settings().hedge}")
    assert text.endswith(" Enjoy it.")


def test_a_tool_call_that_holds_the_wrong_value_is_made_again(proxy):
    drafts = (TRUE_START + INVENTED, "Lisbon"), (TRUE_END, "Tromsø")
    replies = (proxies.calling(text, "book", f'{{"to": "{city}"}}') for text, city in drafts)
    (call,) = proxy(*replies).chat(tools=TOOLS).choices[0].message.tool_calls
    assert call.function.arguments == '{"to": "Tromsø"}'


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content", "refusal"])
def test_reasoning_and_refusals_pass_unchecked(proxy, field):
    said = delta(**{field: "Team Kestrel is based"}), delta(**{field: " in Lisbon."})
    reply = proxy(streaming(*said, event(TRUE_START), event(finish="stop"))).post().json()
    assert reply["choices"][0]["message"][field] == INVENTED.strip()
    assert (reply["quco"]["repairs"], reply["quco"]["unchecked"]) == (0, [field])


def test_a_continuation_that_is_labelled_as_reasoning_is_the_text(proxy):
    message = (
        proxy(REPAIR[0], streaming(delta("stop", reasoning=TRUE_END))).chat().choices[0].message
    )
    assert (message.content, message.model_extra) == (REPAIRED, {})


def test_an_upstream_that_does_not_stream(proxy):
    def whole(text):
        return lambda request: request.reply(
            200, {"choices": [{"message": {"content": text}, "finish_reason": "stop"}]}
        )

    assert text_in(proxy(whole(REPAIR[0]), whole(REPAIRED)).chunks()) == REPAIRED


def test_a_clients_prefill_is_merged_with_ours(proxy):
    running, prefill = proxy(*REPAIR), {"role": "assistant", "content": "Well. "}
    assert text_in(running.chunks(messages=[*MESSAGES, prefill])) == REPAIRED
    ends = [[m["content"] for m in body["messages"][1:]] for body in running.upstream.bodies]
    assert ends == [["Well. "], [f"Well. {TRUE_START}"]]


@pytest.mark.parametrize(
    "refuse",
    [
        lambda body: "continue_final_message" in body and (422, {"detail": "unknown field"}),
        lambda body: "stream_options" in body and (400, {"error": "stream_options: unknown"}),
        lambda body: (
            "document" in str(body) and (400, {"error": "over the maximum context length"})
        ),
    ],
    ids=["prefill", "stream_options", "passages"],
)
def test_what_the_upstream_refuses_of_our_additions_is_left_out(proxy, serve, refuse):
    assert text_in(proxy(upstream=serve(*REPAIR, refuse=refuse)).chunks()) == REPAIRED


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"grammar": "root ::= [0-9]+"}, "structured output"),
        ({"tools": TOOLS, "tool_choice": "required"}, "a forced tool call"),
        ({"n": 2}, "several answers"),
        ({"logprobs": True}, "log-probabilities"),
        ({"modalities": ["audio"]}, "audio or web search"),
        ({"messages": 7}, "no question"),
    ],
)
def test_what_cannot_be_checked_passes_through_and_says_so(proxy, fields, reason):
    running = proxy(REPAIR[0])
    chunks = running.chunks(**fields)
    assert text_in(chunks) == REPAIR[0]
    assert [c["quco"] for c in chunks if "quco" in c] == [{"checked": False, "reason": reason}]
    assert running.upstream.bodies == [
        {"model": "tiny", "messages": MESSAGES, "stream": True} | fields
    ]


def test_a_request_changes_its_own_checking_and_nobody_elses(proxy):
    running = proxy(INVENTED)
    for options, text in [
        (False, INVENTED),
        ({"max_repairs": 0, "on_unsupported": "drop"}, Settings().no_answer),
        ({"on_unsupported": "withhold"}, Settings().no_answer),
        ({"on_unsupported": "flag", "window": 50}, INVENTED),
    ]:
        assert text_in(running.chunks(quco=options)) == text
    assert not [body for body in running.upstream.bodies if "quco" in body]
    traced = running.chunks(quco={"trace": True, "on_unsupported": "withhold"})[-1]["quco"]
    assert (traced["abstained"], traced["dropped"][0]["text"]) == (True, INVENTED.strip())
    for options in ({"kb": "/etc"}, {"base_url": "http://127.0.0.1:9"}, {"top_k": 999}, "off"):
        with pytest.raises(openai.BadRequestError, match="quco"):
            running.chat(extra_body={"quco": options})


def test_concurrent_answers_never_cross_and_no_cookie_is_kept(proxy):
    everyone = threading.Barrier(24)

    def echo(request):
        everyone.wait(30)
        frames = event(f"Hello, {request.body['user']}"), event(". Bye."), event(finish="stop")
        request.stream(frames, **{"Set-Cookie": "user=1"})

    running = proxy(echo, judge="none")
    with ThreadPoolExecutor(24) as pool:
        texts = list(pool.map(lambda n: text_in(running.chunks(user=f"u{n}")), range(48)))
    assert texts == [f"Hello, u{n}. Bye." for n in range(48)]
    assert not [headers for headers in running.upstream.headers if "Cookie" in headers]


def test_heartbeats_go_out_while_a_sentence_is_held(proxy):
    heard = threading.Event()

    def slow():
        yield event("The build cache is")
        heard.wait(30)
        yield event(" fast.", finish="stop")

    reply = proxy(lambda request: request.stream(slow()), heartbeat=0.02).post(stream=True)
    lines = filter(None, reply.iter_lines(None))
    chunks = (json.loads(line[6:]) for line in lines)
    role = next(chunk for chunk in chunks if chunk["choices"][0]["delta"])  # one may come before it
    beat = next(chunks)
    heard.set()
    assert (beat["id"], beat["choices"][0]["delta"]) == (role["id"], {})
    assert b"The build cache is fast." in b"".join(lines)
