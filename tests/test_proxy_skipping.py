"""Only the operator or a request's option skips the check, and all that goes out is logged."""

import json
import threading

import pytest
import requests

from fakes import event, hangs_up
from proxies import completion, frame, response, streaming, text_in, wait_until
from quco.verify.detector.line import the_line
from test_loop import INVENTED, QUESTION, TRUE_START
from test_monitoring import entries, statuses  # noqa: F401
from test_several_kbs import key

IMAGE = {"type": "image_url", "image_url": {"url": "data:,"}}
KEYS = {
    "app": {"env": "APP_KEY", "check": "always"},
    "editor": {"env": "EDITOR_KEY", "check": "never"},
}


def user(content):
    return [{"role": "user", "content": content}]


@pytest.mark.parametrize(
    "fields",
    [
        {"messages": user(f"Based on our conversation, give a title. {QUESTION}")},
        {"messages": user(f"### Task:\n{QUESTION}")},
        {"messages": user(f"<|fim_prefix|>{QUESTION}")},
        {
            "messages": [
                {"role": "system", "content": "You are a title generator."},
                *user(QUESTION),
            ]
        },
        {"messages": user([IMAGE, {"type": "text", "text": QUESTION}])},
        {"messages": user([IMAGE])},
        {"messages": user(" ")},
        {"tool_choice": {"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": []}}},
    ],
)
def test_nothing_that_a_user_sends_turns_the_check_off(proxy, fields):
    verdicts = proxy(INVENTED, max_repairs=0).post(**fields).json()["quco"]
    assert statuses(verdicts) == ["unsupported"]


@pytest.mark.parametrize(
    ("fields", "is_checked"),
    [
        ({"tools": [{"type": "computer"}]}, True),
        ({"tools": [{"type": "shell", "environment": {"type": "local"}}]}, True),
        ({"tools": [{"type": "tool_search", "execution": "client"}]}, True),
        ({"tool_choice": {"type": "allowed_tools", "mode": "auto", "tools": []}}, True),
        ({"tools": [{"type": "shell", "environment": {"type": "container_auto"}}]}, False),
        ({"tools": [{"type": "tool_search"}]}, False),
    ],
)
def test_tools_that_the_client_runs_are_no_excuse(proxy, fields, is_checked):
    reply = proxy(response(TRUE_START), judge="none").post("responses", input=QUESTION, **fields)
    assert (reply.headers["x-quco"] == "checked") == is_checked


CHAT = f"<chat_history>\nUSER: {QUESTION}\nASSISTANT: {TRUE_START}\n</chat_history>"


@pytest.mark.parametrize(
    ("asked", "reply"),
    [
        (
            f"### Task:\nGenerate a short title with an emoji.\n{CHAT}",
            '{"title": "🔧 Build Cache Team"}',
        ),
        (f"### Task:\nGenerate 1-3 broad tags.\n{CHAT}", '{"tags": ["Technology", "DevOps"]}'),
        (f"Write a title for this conversation.\n{CHAT}", "Build Cache Ownership and Location"),
        ("Name this chat in five words or less: how do I poach eggs?", "Poaching Eggs Perfectly"),
    ],
)
def test_titles_and_tags_come_back_unmarked(proxy, asked, reply):
    assert text_in(proxy(reply).chunks(messages=user(asked))) == reply


def test_a_code_completion_comes_back_unmarked(proxy):
    code = "    total = sum(item.price for item in items)\n    return total\n"
    prompt = "<|fim_prefix|>def total_of(items):\n<|fim_suffix|>\n<|fim_middle|>"
    running = proxy(completion(code))
    assert running.post("completions", prompt=prompt).json()["choices"][0]["text"] == code
    assert running.upstream.bodies[0]["prompt"] == prompt


@pytest.fixture
def keyed(proxy, monkeypatch):
    monkeypatch.setenv("APP_KEY", "app")
    monkeypatch.setenv("EDITOR_KEY", "editor")
    settings = {"keys": KEYS, "unchecked_models": "titles=tiny,coder", "verdict_log": "log.db"}
    return proxy(INVENTED, judge="none", **settings)


def test_a_key_may_be_forbidden_to_skip(keyed):
    for fields in (
        {"quco": False},
        {"quco": {"mode": "monitor"}},
        {"quco": {"risk_threshold": 1.0}},
        {"logprobs": True},
    ):
        error = keyed.post(headers=key("app"), **fields).json()["error"]
        assert error["code"] == "check_required"
    assert keyed.upstream.bodies == []
    assert keyed.post(headers=key("app"), tool_choice="required", stream=True).ok


def test_the_operators_models_and_keys_pass_and_each_skip_is_logged(keyed, quco):
    for secret, model in (("app", "titles"), ("app", "coder"), ("editor", "tiny")):
        assert "Lisbon" in keyed.post(headers=key(secret), model=model, stream=True).text
    assert [body["model"] for body in keyed.upstream.bodies] == ["tiny", "coder", "tiny"]
    listed = requests.get(f"{keyed.url}/models", headers=key("app")).json()["data"]
    assert [model["id"] for model in listed] == ["tiny", "titles"]

    def logged():
        report = json.loads(quco("report", "log.db", "--show", "failed", "--json")[1])
        return report["answers"] == 3 and json.dumps(report)

    report = wait_until(logged, pause=0.2)
    causes = (f"it was not checked: a {kind} that is not checked" for kind in ("model", "key"))
    assert all(text in report for text in (*causes, QUESTION, INVENTED.strip()))


@pytest.mark.parametrize("options", [{}, {"mode": "monitor"}, {"check": False}])
@pytest.mark.parametrize("ending", ["the upstream fails", "the client leaves"])
def test_what_has_reached_a_client_is_logged(proxy, entries, options, ending):  # noqa: F811
    def breaking(request):
        streaming(event(TRUE_START), event(" It is"))(request)
        if ending == "the client leaves":
            hangs_up(request)
        request.wfile.write(frame({"error": "Out of memory"}))

    reply = proxy(breaking, verdict_log="log.db").post(stream=True, quco=options)
    next(line for line in reply.iter_lines(None) if TRUE_START.encode() in line)
    reply.close()
    (entry,) = wait_until(lambda: entries)
    first = entry.report.sentences[0]
    assert (entry.question, first.text[: len(TRUE_START)]) == (QUESTION, TRUE_START)
    assert first.claims[0].code == ("skipped" if "check" in options else "stated")


def test_a_busy_detector_sheds_requests_and_a_late_verdict_is_unknown(proxy, monkeypatch):
    running, text = proxy("Fine.", judge_timeout=0.2), "Entries of the cache last three weeks."
    with monkeypatch.context() as patch:
        patch.setattr(the_line(), "_free", threading.Semaphore(0))
        (sentence,) = running.post("check", text=text).json()["sentences"]
        assert (sentence["status"], sentence["claims"][0]["code"]) == ("unknown", "failed")
    monkeypatch.setattr("quco.proxy.generating.backlog", lambda: 10_000)
    refused = running.post()
    assert (refused.status_code, int(refused.headers["retry-after"]) > 0) == (429, True)
    assert (
        running.post(quco=False, stream=True).ok
        and running.post(quco={"mode": "monitor"}, stream=True).ok
    )
