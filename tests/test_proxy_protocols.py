"""What is particular to `/messages`, to stored responses and to Azure."""

import hashlib

import anthropic
import openai
import pytest

import quco
from conftest import WIKI
from kb_adapter.base.json_cache import JsonCache
from kb_adapter.base.storage import cache_home
from proxies import MESSAGES, frame, message, response, streaming, text_in
from test_conversation_evidence import ASKED, FALSE, POLICY, TRUE
from test_loop import QUESTION, TRUE_START
from test_proxy_chat import REPAIR, REPAIRED

ASK = {"model": "tiny", "max_tokens": 200, "messages": MESSAGES}


def claude(running, key="k"):
    return anthropic.Anthropic(base_url=running.root, api_key=key, max_retries=0).messages


@pytest.mark.parametrize(("owned_by", "last"), [("llamacpp", "assistant"), ("anthropic", "user")])
def test_a_message_is_continued_in_the_servers_way(proxy, serve, owned_by, last):
    running = proxy(upstream=serve(*map(message, REPAIR), owned_by=owned_by))
    reply = claude(running).create(**ASK)
    assert ([block.text for block in reply.content], reply.quco["repairs"]) == ([REPAIRED], 1)
    assert running.upstream.bodies[1]["messages"][-1]["role"] == last


def test_a_stop_sequence_is_kept_and_a_document_block_is_evidence(proxy):
    stop = {"stop_reason": "stop_sequence", "stop_sequence": "END"}
    document = {
        "type": "document",
        "title": "Limits",
        "source": {"type": "text", "media_type": "text/plain", "data": POLICY},
    }
    asked = [{"role": "user", "content": [document, {"type": "text", "text": ASKED}]}]
    reply = claude(proxy(message(FALSE, stop=stop), message(TRUE))).create(
        **ASK | {"messages": asked}
    )
    assert (reply.content[0].text, reply.stop_reason, reply.stop_sequence) == (TRUE, *stop.values())


def test_a_server_of_messages_that_does_not_stream(proxy):
    blocks = [
        {"type": "text", "text": TRUE_START},
        {"type": "tool_use", "id": "t", "name": "f", "input": {"a": 1}},
    ]
    whole = {"type": "message", "id": "m", "content": blocks, "stop_reason": "tool_use"}
    with claude(proxy(lambda request: request.reply(200, whole))).stream(**ASK) as stream:
        text, call = stream.get_final_message().content
    assert (text.text, call.input) == (TRUE_START, {"a": 1})


@pytest.mark.parametrize("check", [True, False])
def test_errors_come_in_anthropics_shape(proxy, check):
    error = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    start = frame({"type": "message_start", "message": {"id": "m", "usage": {"input_tokens": 1}}})
    for ending, cause in ([frame(error)], "Overloaded"), ([], "ended before"):
        with pytest.raises(anthropic.APIStatusError, match=cause):
            list(
                claude(proxy(streaming(start, *ending))).create(
                    **ASK, stream=True, extra_body={"quco": check}
                )
            )
    with pytest.raises(anthropic.AuthenticationError) as refused:
        claude(proxy(proxy_keys=["one"])).create(**ASK)
    assert refused.value.body["type"] == "error"


def test_tools_that_the_server_runs_pass_through(proxy):
    tools = [{"type": "web_search_20250305", "name": "web_search"}]
    events = list(claude(proxy(message(REPAIR[0]))).create(**ASK, tools=tools, stream=True))
    assert "".join(e.delta.text for e in events if e.type == "content_block_delta") == REPAIR[0]


@pytest.mark.parametrize("header", ["x-api-key", "api-key"])
def test_a_key_in_another_header_opens_the_proxy_or_reaches_the_upstream(proxy, header):
    keyed, open_ = proxy("Fine.", proxy_keys=["one"]), proxy("Fine.")
    assert keyed.post(headers={header: "one"}).ok and open_.post(headers={header: "one"}).ok
    assert (keyed.upstream.headers[0][header], open_.upstream.headers[0][header]) == (None, "one")


def test_a_response_keeps_its_messages_id_and_phase(proxy):
    replies = (
        response(REPAIR[0], thought="Hm.", phase="final_answer"),
        response(REPAIR[1], "resp_2"),
    )
    _, said = proxy(*replies).client.responses.create(model="tiny", input=QUESTION).output
    assert (said.id, said.phase, said.content[0].text) == (
        "msg_of_resp_1",
        "final_answer",
        REPAIRED,
    )


@pytest.mark.parametrize("phases", [("commentary", "final_answer"), (None, None)])
@pytest.mark.parametrize("form", ["text", "json_object"])
def test_each_message_of_a_response_stays_its_own(proxy, phases, form):
    texts = "Let me look.", f'{{"answer": "{TRUE_START}"}}'
    output = [
        {
            "id": f"m{n}",
            "type": "message",
            "phase": phase,
            "content": [{"type": "output_text", "text": text}],
        }
        for n, (phase, text) in enumerate(zip(phases, texts, strict=True))
    ]
    running = proxy(
        lambda request: request.reply(200, {"id": "r", "object": "response", "output": output})
    )
    reply = running.client.responses.create(
        model="m", input=QUESTION, text={"format": {"type": form}}
    )
    assert [(one.phase, one.content[0].text) for one in reply.output] == [
        *zip(phases, texts, strict=True)
    ]


@pytest.mark.parametrize(
    "fields",
    [
        {"thinking": 7},
        {"thinking": {"budget_tokens": "a"}},
        {"messages": [*MESSAGES, {"role": "assistant", "content": "{"}]},
    ],
)
def test_a_message_that_cannot_be_read_or_continued_passes_through(proxy, fields):
    reply = proxy(message("Fine.")).post("messages", max_tokens=9, stream=True, **fields)
    assert (reply.status_code, reply.headers["x-quco"]) == (200, "unchecked")


@pytest.fixture
def stored(proxy):
    """A proxy with two keys, the first of which has had a repaired response."""

    def afterwards(request):
        if request.command == "POST":
            return response("Fine.", "resp_3")(request)
        return request.reply(200, {"id": "the draft", "object": "response", "deleted": True})

    running = proxy(
        response(REPAIR[0]), response(REPAIR[1], "resp_2"), afterwards, proxy_keys=["one", "two"]
    )
    one, two = (running.client.with_options(api_key=key).responses for key in ("one", "two"))
    assert one.create(model="tiny", input=QUESTION).id == "resp_1"
    return running.upstream, one, two


def test_a_stored_response_is_the_repaired_one_and_all_its_drafts_are_deleted(stored):
    upstream, one, _ = stored
    assert one.retrieve("resp_1").output_text == REPAIRED
    one.delete("resp_1")
    assert upstream.paths[2:] == ["/v1/responses/resp_1", "/v1/responses/resp_2"]
    with pytest.raises(openai.NotFoundError):
        one.retrieve("resp_1")


def test_a_follow_up_goes_on_from_what_the_client_was_told(stored):
    upstream, one, _ = stored
    second = one.create(model="tiny", input="Thanks.", previous_response_id="resp_1")
    asked, told, _ = upstream.bodies[-1]["input"]
    assert (asked["content"], told["content"][0]["text"]) == (QUESTION, REPAIRED)
    assert "previous_response_id" not in upstream.bodies[-1]
    one.create(model="tiny", input="Bye.", previous_response_id=second.id)
    assert upstream.bodies[-1]["previous_response_id"] == "resp_3"


@pytest.mark.parametrize("name", ["resp_1", "resp_2"])
def test_another_key_can_neither_read_continue_nor_delete_it(stored, name):
    upstream, _, two = stored
    for attempt in (
        two.retrieve,
        two.delete,
        two.cancel,
        two.input_items.list,
        lambda name: two.create(model="tiny", input="Go on.", previous_response_id=name),
        lambda name: two.create(
            model="tiny", input="A", previous_response_id=name, extra_body={"quco": False}
        ),
        lambda name: two.compact(model="tiny", previous_response_id=name),
    ):
        with pytest.raises(openai.NotFoundError):
            attempt(name)
    assert len(upstream.paths) == 2


def test_a_response_that_passed_through_is_its_keys_too(stored):
    _, one, two = stored
    list(two.create(model="tiny", input="A", stream=True, extra_body={"quco": False}))
    assert two.retrieve("resp_3")
    with pytest.raises(openai.NotFoundError):
        one.retrieve("resp_3")


def test_nothing_is_kept_of_a_response_that_is_not_to_be_stored(proxy):
    proxy(*map(response, REPAIR)).client.responses.create(model="tiny", input=QUESTION, store=False)
    assert not (cache_home() / "responses").exists()


def test_a_stored_response_of_format_1_opens_whole(proxy):
    told = {"id": "resp_1", "object": "response", "output": []}
    since = [*MESSAGES, {"role": "assistant", "content": "Told."}]
    kept = {"ids": ["resp_1"], "items": since, "response": told, "previous": None, "since": since}
    owner = hashlib.sha256(b"client-key").hexdigest()
    JsonCache(cache_home() / "responses").set([1, "resp_1"], {"owner": owner, **kept})
    running = proxy(response("Fine."))
    assert running.client.responses.retrieve("resp_1").to_dict() == told
    running.client.responses.create(model="tiny", input="Thanks.", previous_response_id="resp_1")
    assert running.upstream.bodies[0]["input"][:2] == since


def azure(root):
    return openai.AzureOpenAI(
        azure_endpoint=root, api_key="key", api_version="2024-10-21", max_retries=0
    )


@pytest.mark.parametrize(
    ("base", "path"),
    [
        ("/openai", "/openai/deployments/tiny/chat/completions?api-version=2024-10-21"),
        (
            "/openai/deployments/big?api-version=1",
            "/openai/deployments/big/chat/completions?api-version=1",
        ),
        ("/v1", "/v1/chat/completions"),
    ],
)
def test_azures_client_through_the_proxy(proxy, serve, base, path):
    upstream = serve(*REPAIR)
    upstream.url = upstream.url.replace("/v1", base)
    reply = azure(proxy(upstream=upstream).root).chat.completions.create(
        model="tiny", messages=MESSAGES
    )
    assert (reply.choices[0].message.content, set(upstream.paths)) == (REPAIRED, {path})
    assert upstream.headers[0]["api-key"] == "key"


def test_azure_from_the_library_the_proxys_own_key_and_wrap(proxy, serve):
    upstream = serve(*REPAIR * 3)
    root = upstream.url.removesuffix("/v1")
    upstream.url = f"{root}/openai/deployments/tiny?api-version=2024-10-21"
    assert (
        quco.QuCo(base_url=upstream.url, api_key="key", kb=WIKI).answer(QUESTION).text == REPAIRED
    )
    assert text_in(proxy(upstream=upstream, api_key="key").chunks()) == REPAIRED
    reply = quco.wrap(azure(root), kb=WIKI).chat.completions.create(model="tiny", messages=MESSAGES)
    assert reply.choices[0].message.content == REPAIRED
    assert set(upstream.paths) == {
        "/openai/deployments/tiny/chat/completions?api-version=2024-10-21"
    }
    assert {headers["api-key"] for headers in upstream.headers} == {"key"}
