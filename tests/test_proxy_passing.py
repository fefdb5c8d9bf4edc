"""What QuCo does not know of a reply reaches the client as the upstream sent it."""

import json

import anthropic
import openai
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from fakes import event, tokens_of
from proxies import MESSAGES, frame, message, streaming
from test_loop import INVENTED, QUESTION, TRUE_END, TRUE_START
from test_proxy_chat import REPAIR, REPAIRED
from test_proxy_protocols import ASK, claude

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-3, 3) | st.text("abé", max_size=2),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("k"), inner),
    max_leaves=3,
)
UNKNOWN = st.dictionaries(st.sampled_from(["x_one", "x_two"]), VALUES)
TEXTS = st.lists(st.sampled_from([" Thanks.", "\n\n", " Bye!", " 🙂"]), max_size=3).map(
    lambda words: "Let me look." + "".join(words) + " "
)
QUICK = settings(
    max_examples=25,
    phases=[Phase.generate],
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


def chat_reply(draw):
    said = {"role": "assistant", "content": draw(TEXTS), "refusal": None, "annotations": []}
    choice = {"index": 0, "message": said | draw(UNKNOWN), "logprobs": None}
    choice["finish_reason"] = draw(st.sampled_from(["stop", "length", "content_filter", "eos"]))
    usage = {"prompt_tokens": 3, "completion_tokens": 2, "total_tokens": 5} | draw(UNKNOWN)
    own = {"id": "c", "object": "chat.completion", "created": 1, "model": "m", "usage": usage}
    return own | {"choices": [choice | draw(UNKNOWN)], "service_tier": None} | draw(UNKNOWN)


def responses_reply(draw):
    part = {"type": "output_text", "text": draw(TEXTS), "annotations": [], "logprobs": []}
    part = draw(st.sampled_from([part, {"type": "refusal", "refusal": "No."}])) | draw(UNKNOWN)
    said = {"id": "m", "type": "message", "role": "assistant", "status": "completed"}
    output = [said | {"content": [part]} | draw(UNKNOWN)]
    output.insert(draw(st.integers(0, 1)), {"id": "n", "type": "novelty"} | draw(UNKNOWN))
    usage = {"input_tokens": 3, "output_tokens": 2, "total_tokens": 5}
    own = {"id": "r", "object": "response", "created_at": 1, "model": "m", "status": "completed"}
    return own | {"output": output, "usage": usage, "completed_at": 2} | draw(UNKNOWN)


def messages_reply(draw):
    cited = {"citations": [{"type": "char_location", "cited_text": "a"}]}
    blocks = st.one_of(
        st.builds(lambda text, more: {"type": "text", "text": text} | more, TEXTS, UNKNOWN),
        st.builds(lambda text: {"type": "text", "text": text} | cited, TEXTS),
        st.builds(lambda more: {"type": "novelty"} | more, UNKNOWN),
        st.just({"type": "tool_use", "id": "t", "name": "f", "input": {"a": 1}}),
    )
    own = {"id": "m", "type": "message", "role": "assistant", "model": "m"}
    own |= {"stop_reason": draw(st.sampled_from(["end_turn", "refusal"])), "stop_sequence": None}
    own |= {"usage": {"input_tokens": 3, "output_tokens": 2}}
    return own | {"content": draw(st.lists(blocks, min_size=1, max_size=4))} | draw(UNKNOWN)


@pytest.mark.parametrize(
    ("route", "made"),
    [
        ("chat/completions", chat_reply),
        ("responses", responses_reply),
        ("messages", messages_reply),
    ],
)
def test_a_reply_without_a_flagged_sentence_equals_the_upstreams(proxy, route, made):
    sent = []
    running = proxy(lambda request: request.reply(200, sent[-1]), judge="none")

    @QUICK
    @given(st.data())
    def holds(data):
        sent.append(made(data.draw))
        reply = running.post(route, input=QUESTION, max_tokens=999, store=False).json()
        assert reply.pop("quco")["checked"]
        assert reply == sent[-1]

    holds()


def named(*events):
    return streaming(*(f"event: {one['type']}\n".encode() + frame(one) for one in events))


def block(index, start, *deltas, **stop):
    return [
        {"type": "content_block_start", "index": index, "content_block": start},
        *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": index, **stop},
    ]


def text_block(index, text, *citations):
    cited = ({"type": "citations_delta", "citation": one} for one in citations)
    words = ({"type": "text_delta", "text": token} for token in tokens_of(text))
    return block(index, {"type": "text", "text": ""}, *cited, *words)


def whole_message(*events, reason="end_turn", **beside):
    start = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": []}
    start["usage"] = {"input_tokens": 3, "output_tokens": 1}
    end = {"delta": {"stop_reason": reason, "stop_sequence": None}, "usage": {"output_tokens": 9}}
    return named(
        {"type": "message_start", "message": start},
        *events,
        {"type": "message_delta", **end, **beside},
        {"type": "message_stop"},
    )


CITATION = {"type": "char_location", "cited_text": "Kestrel", "document_index": 0}
CUT_CALL = {"type": "tool_use", "id": "t", "name": "f", "input": {}}
STREAMS = {
    "a citation amid a sentence": whole_message(
        *text_block(0, TRUE_START[:16]),
        *text_block(1, TRUE_START[16:-1], CITATION),
        *text_block(2, "." + TRUE_END),
    ),
    "a compaction": whole_message(
        *block(
            0,
            {"type": "compaction", "content": None},
            {"type": "compaction_delta", "content": "So far.", "encrypted_content": "e"},
        ),
        *text_block(1, TRUE_START),
        context_management={"applied_edits": [{"type": "clear_thinking_20251015"}]},
    ),
    "a call that is cut": whole_message(
        *text_block(0, TRUE_START),
        *block(1, CUT_CALL, {"type": "input_json_delta", "partial_json": '{"a'}, incomplete=True),
        reason="max_tokens",
    ),
}


@pytest.mark.parametrize("name", STREAMS)
def test_anthropics_client_reads_the_same_with_and_without_the_proxy(proxy, name):
    def beta(url):
        return anthropic.Anthropic(base_url=url, api_key="k", max_retries=0).beta.messages

    def plain(reply):
        return reply.model_dump(exclude_none=True, exclude={"quco"}, warnings=False)

    running, read = proxy(STREAMS[name]), []
    for url in (running.upstream.url.removesuffix("/v1"), running.root):
        with beta(url).stream(**ASK) as stream:
            read.append(plain(stream.get_final_message()))
    assert read[0] == read[1] == plain(beta(running.root).create(**ASK))


def test_a_rewritten_sentence_loses_its_citation_and_the_others_keep_theirs(proxy):
    draft = whole_message(*text_block(0, TRUE_START, CITATION), *text_block(1, INVENTED, CITATION))
    blocks = claude(proxy(draft, message(TRUE_END))).create(**ASK).content
    assert [(one.text, bool(one.citations)) for one in blocks] == [
        (TRUE_START, True),
        (TRUE_END, False),
    ]


def test_events_of_a_new_kind_pass(proxy):
    novelty = {"type": "novelty", "a": 1}
    reply = proxy(whole_message(novelty, *text_block(0, "Hi."))).post("messages", stream=True)
    assert json.dumps(novelty, separators=(",", ":")) in reply.text
    done = {"id": "r", "status": "completed", "service_tier": "flex", "completed_at": 7}
    events = (
        {"type": "response.created", "response": {"id": "r", "service_tier": "auto"}},
        {"type": "response.novelty", "a": 1},
        {"type": "response.completed", "response": done},
    )
    read = list(proxy(named(*events)).client.responses.create(input=QUESTION, stream=True))
    assert [one.a for one in read if one.type == "response.novelty"] == [1]
    assert done.items() <= read[-1].response.to_dict().items()


def test_warming_the_cache_is_not_streamed(proxy):
    empty = {"type": "message", "id": "m", "content": [], "stop_reason": "max_tokens"}
    running = proxy(lambda request: request.reply(200, empty))
    assert claude(running).create(**ASK | {"max_tokens": 0}).content == []
    assert running.upstream.bodies == [ASK | {"max_tokens": 0}]


def azures(text):
    def chunk(found, **choice):
        results = (
            {"hate": {"filtered": False}, "code": {"detected": found}} if "delta" in choice else {}
        )
        choice = {"index": 0, "delta": {}, "content_filter_results": results} | choice
        return frame({"id": "chat-1", "model": "gpt", "created": 5, "choices": [choice]})

    first = {"id": "", "model": "", "created": 0, "object": "", "choices": []}
    return streaming(
        frame(first | {"prompt_filter_results": [{"prompt_index": 0}]}),
        *(chunk(n == 1, delta={"content": token}) for n, token in enumerate(tokens_of(text))),
        chunk(False, finish_reason="stop"),
        frame({"id": "chat-1", "choices": [], "moderation": {"output": {"flagged": False}}}),
    )


@pytest.mark.parametrize("texts", [[REPAIRED], REPAIR], ids=["sound", "repaired"])
def test_a_filters_results_and_the_upstreams_identity_arrive(proxy, texts):
    whole = proxy(*map(azures, texts)).post().json()
    first, *words, last = proxy(*map(azures, texts)).chunks()
    results = {"hate": {"filtered": False}, "code": {"detected": True}}
    assert {(one["id"], one["model"]) for one in (whole, *words)} == {("chat-1", "gpt")}
    assert first["prompt_filter_results"] == whole["prompt_filter_results"] == [{"prompt_index": 0}]
    assert last["moderation"] == whole["moderation"] == {"output": {"flagged": False}}
    for reply in (whole, words[1]):
        assert reply["choices"][0]["content_filter_results"] == results


@pytest.mark.parametrize("check", [True, False])
def test_an_error_keeps_its_fields_but_not_the_key(proxy, check):
    inner = {"code": "ResponsibleAIPolicyViolation", "seen": ["key secret-1"]}
    error = {"error": {"message": "Filtered", "code": "content_filter", "innererror": inner}}
    running = proxy(lambda request: request.reply(400, error), api_key="secret-1")
    with pytest.raises(openai.BadRequestError) as refused:
        running.chat(extra_body={"quco": check})
    assert refused.value.body["innererror"] == inner | {"seen": ["key ***"]}


def test_geminis_overflow_shortens_the_prompt(proxy, serve):
    said = "The input token count (9) exceeds the maximum number of tokens allowed (8)."

    def refuse(body):
        return "<document>" in str(body) and (400, [{"error": {"code": 400, "message": said}}])

    running = proxy(upstream=serve(streaming(event("Hi.", "stop")), refuse=refuse))
    assert running.chat().choices[0].message.content == "Hi."
    assert running.upstream.bodies[0]["messages"] == MESSAGES
