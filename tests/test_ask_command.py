import json
import re
import sys

import pytest

from conftest import WIKI
from test_loop import INVENTED, QUESTION, TRUE_END, TRUE_START


@pytest.fixture
def ask(quco, serve):
    def run(*options, replies=(TRUE_START + INVENTED, TRUE_END)):
        return quco("ask", QUESTION, "--kb", WIKI, "--base-url", serve(*replies).url, *options)

    return run


def test_a_pipe_gets_the_answer_alone(ask):
    status, out, story = ask()
    assert (status, out) == (0, f"{TRUE_START}{TRUE_END}\n")
    for part in (
        "build cache 3×",
        "rejected",
        "Lisbon",
        "Kestrel is based in; Where",
        "Kestrel.md",
    ):
        assert part in " ".join(story.split())


def test_a_terminal_sees_the_draft_struck_out_and_no_foreign_escapes(ask, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    _, out, story = ask(replies=(f"{INVENTED} Well [red]\x1b]0;title\x07.", TRUE_END))
    assert re.search(r"\x1b\[9;31mTeam Kestrel is based in Lisbon", story)
    assert "✓" in out
    assert "[red]]0;title." in out


def test_json(ask):
    status, out, _ = ask("--json", "--preset", "paper", "--window", "50")
    answer = json.loads(out)
    assert (status, answer["text"]) == (0, TRUE_START + TRUE_END)
    assert answer["sentences"][1].keys() >= {"text", "start", "end", "status", "claims"}
    assert answer["sentences"][1]["claims"][0].items() >= {
        "head": "Team Kestrel", "relation": "based in", "tail": "Tromsø", "status": "supported"
    }.items()  # fmt: skip
    assert answer["retrievals"][1].keys() == {"query", "reason", "passages"}
    assert (len(answer["rejected"]), answer["usage"]["model_calls"]) == (1, 2)


def test_an_unreachable_server_gives_one_line(quco, serve):
    server = serve("")
    server.stop()
    error = f"quco: no answer from the model server at {server.url}: Connection refused\n"
    assert quco("ask", QUESTION, "--kb", WIKI, "--base-url", server.url) == (2, "", error)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--kb", "nowhere"], "nowhere: no such knowledge base"),
        (["--kb", "."], "is empty: it holds no Markdown"),
        (["--kb", WIKI, "--corpus", "nowhere"], "nowhere"),
        (["--kb", WIKI, "--base-url", "localhost"], "must be a URL"),
        (["--kb", WIKI, "--window", "wide"], "'window'"),
        (["--kb", WIKI], r"quco-rag\[local\]"),
        (["--kb", WIKI, "--backend", "vllm"], r"quco-rag\[vllm\]"),
        ([], "no evidence"),
    ],
)
def test_a_mistake_gives_one_line(quco, monkeypatch, options, cause):
    monkeypatch.delitem(sys.modules, "quco.generate.models.transformers", raising=False)
    for missing in ("torch", "vllm"):
        monkeypatch.setitem(sys.modules, missing, None)
    status, out, error = quco("ask", QUESTION, *options)
    assert (status, out) == (2, "")
    assert re.fullmatch(f"quco: .*{cause}.*\n", error)
