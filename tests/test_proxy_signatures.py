"""Anthropic's thinking, which is bound to its prompt, and its threads."""

import hashlib
import json
import shutil

import anthropic
import pytest

from kb_adapter.base.storage import cache_home
from proxies import MESSAGES, message
from quco.proxy import stored
from test_proxy_chat import REPAIR, REPAIRED
from test_proxy_passing import CUT_CALL, block, text_block, whole_message
from test_proxy_protocols import ASK, claude

THINKING = ASK | {"thinking": {"type": "adaptive"}}
RESULT = [{"type": "tool_result", "tool_use_id": "t", "content": "Done"}]


def signature_for(prefix):
    return hashlib.sha256(json.dumps(prefix, sort_keys=True).encode()).hexdigest()


def thinking_in(messages):
    blocks = ((n, one) for n, said in enumerate(messages) for one in said["content"])
    return [(n, one) for n, one in blocks if isinstance(one, dict) and one["type"] == "thinking"]


def binding(request):
    """Signs its thinking, and refuses any that has another prompt before it."""
    messages = request.body["messages"]
    if any(one["signature"] != signature_for(messages[:n]) for n, one in thinking_in(messages)):
        error = {"type": "invalid_request_error", "message": "Invalid signature in thinking block"}
        return request.reply(400, {"type": "error", "error": error})
    signed = {"type": "signature_delta", "signature": signature_for(messages)}
    thought = block(0, {"type": "thinking", "thinking": "Hm.", "signature": ""}, signed)
    rest = block(1, CUT_CALL) if request.body.get("tools") else text_block(1, "Fine.")
    return whole_message(*thought, *rest)(request)


def chat(running, turns, between=lambda: None, **fields):
    messages = list(MESSAGES)
    for turn in turns:
        reply = claude(running).create(**THINKING | fields | {"messages": messages})
        messages += [{"role": "assistant", "content": reply.to_dict()["content"]}]
        messages += [{"role": "user", "content": turn}]
        between()
    return running.upstream.bodies


@pytest.mark.parametrize(
    ("turn", "fields"),
    [("And who leads Team Marlin?", {}), (RESULT, {"tools": [{"name": "f", "input_schema": {}}]})],
    ids=["a chat", "a tool loop"],
)
def test_thinking_goes_back_with_the_passages_that_it_was_signed_with(proxy, turn, fields):
    bodies = chat(proxy(binding), [turn] * 3, **fields)
    assert "<document>" in bodies[0]["messages"][0]["content"]
    assert [len(thinking_in(body["messages"])) for body in bodies] == [0, 1, 2]


def test_where_the_passages_are_gone_the_turn_goes_without_its_thinking(proxy):
    def forget():
        stored._store.cache_clear()
        shutil.rmtree(cache_home() / "responses", ignore_errors=True)

    bodies = chat(proxy(binding), ["Thanks."] * 2, forget)
    assert [len(thinking_in(body["messages"])) for body in bodies] == [0, 1, 0]


def test_a_thread_goes_on_from_what_the_client_was_told(proxy):
    running = proxy(*map(message, (*REPAIR, "Fine.")), proxy_keys=["one", "two"])
    first = claude(running, "one").create(
        **ASK, system="Be brief.", extra_body={"thread": {"type": "create"}}
    )
    thanks = {"role": "user", "content": "Thanks."}
    following = ASK | {"messages": [thanks]}
    following["extra_body"] = {"thread": {"type": "continue", "previous_message_id": first.id}}
    with pytest.raises(anthropic.NotFoundError):
        claude(running, "two").create(**following)
    claude(running, "one").create(**following)
    body, told = running.upstream.bodies[-1], [{"type": "text", "text": REPAIRED}]
    assert (body["thread"], body["system"]) == ({"type": "create"}, "Be brief.")
    assert body["messages"][:-1] == [*MESSAGES, {"role": "assistant", "content": told}]
