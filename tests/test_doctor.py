"""`quco doctor` on set-ups with one fault each, `--version`, and the files for deploying."""

import configparser
import json
import re
import shlex
import socket
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from conftest import ROOT, WIKI
from fakes import event
from logs import entry, logged
from quco import cli

WHOLE = "The gate is red. The door is blue. The roof is green."
START = "The gate is red."
DEPLOY = ROOT / "examples" / "deploy"


def model(continues=lambda body: True):
    """It starts again from the top wherever it does not see that it should go on."""

    def reply(request):
        is_begun = json.dumps(request.body["messages"]).count("The gate is red.") > 1
        said = request.body["messages"][-1]["content"] if is_prefilled(request.body) else START
        text = WHOLE.removeprefix(said) if is_begun and continues(request.body) else WHOLE
        request.stream([event(text), event(finish="stop")])

    return reply


def is_prefilled(body):
    return body["messages"][-1]["role"] == "assistant"


@pytest.fixture
def doctor(quco):
    """Gives each part's state, and all that is said of it."""

    def run(*flags):
        status, output, _ = quco("doctor", "--json", *flags)
        found = json.loads(output)
        parts = {p["part"]: (p["state"], f"{p['detail']} {p['advice']}") for p in found["parts"]}
        has_failed = any(state == "failed" for state, _ in parts.values())
        assert (status, found["ok"]) == (2 * has_failed, not has_failed)
        return parts

    return run


@pytest.fixture
def closed():
    """The URL of a port of ours on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def assert_says(part, state, *words):
    assert part[0] == state and all(word in part[1] for word in words), part


def test_a_sound_set_up_passes_and_no_log_is_made(quco, serve):
    flags = "--upstream", serve(model()).url, "--kb", WIKI, "--verdict-log", "logs/new.db"
    status, output, _ = quco("doctor", *flags)
    parts = re.findall(r"^ok +(\w+)", output, re.M)
    assert (status, parts) == (0, "settings upstream continuation kb checker judge verdict".split())
    assert "by 'flags'" in output and "6 pages" in output and output.endswith("total    7 ok\n")
    assert not Path("logs").exists()


def test_one_fault_keeps_no_other_part_from_its_trial(doctor, closed):
    Path("empty").mkdir()
    kbs = "--kb", "missing", "--kb", "empty", "--kb", WIKI, "--kb", f"{closed}/pages"
    parts = doctor("--upstream", f"{closed}/v1", *kbs, "--corpus", "no.index")
    assert_says(parts["upstream"], "failed", "Start the server")
    assert_says(parts["continuation"], "skipped")
    states = [state for name, (state, _) in parts.items() if name.startswith("kb ")]
    assert states == ["failed", "failed", "ok", "failed"]
    assert_says(parts["corpus no.index"], "failed", "--corpus")
    assert_says(parts["checker"], "ok")


@pytest.mark.parametrize(
    ("status", "advice"), [(401, "into QUCO_API_KEY"), (404, "--model"), (500, "own log")]
)
def test_an_upstreams_refusal_gets_its_advice(doctor, serve, monkeypatch, status, advice):
    monkeypatch.setenv("QUCO_API_KEY", "sk-secret")
    upstream = serve("")
    upstream.handle = lambda request: request.reply(status, {"error": "No to sk-secret"})
    part = doctor("--upstream", upstream.url)["upstream"]
    assert_says(part, "failed", f"answered {status}: No to ***", advice)


def test_an_empty_answer_is_a_failure(doctor, serve):
    assert_says(doctor("--upstream", serve("").url)["upstream"], "failed", "empty answer")


def test_of_several_models_the_named_one_is_tried(doctor, serve):
    upstream = serve(model())
    answer, listed = upstream.handle, {"data": [{"id": "first"}, {"id": "second"}]}
    upstream.handle = lambda request: (
        answer(request) if request.body else request.reply(200, listed)
    )
    parts = doctor("--upstream", upstream.url)
    assert_says(parts["upstream"], "warning", "first, second", "--model")
    assert_says(parts["continuation"], "skipped")
    part = doctor("--upstream", upstream.url, "--model", "second")["upstream"]
    assert_says(part, "ok", "second answered")


def test_a_server_that_ignores_a_partial_answer_is_told_the_way_that_works(doctor, serve):
    url = serve(model(lambda body: not is_prefilled(body))).url
    advice = "Set --continuation instruct"
    assert_says(doctor("--upstream", url)["continuation"], "failed", "by 'flags'", advice)
    assert_says(doctor("--upstream", url, "--mode", "monitor")["continuation"], "warning", advice)
    assert_says(doctor("--upstream", url, "--continuation", "instruct")["continuation"], "ok")


def test_a_new_turn_that_guesses_the_next_sentence_is_no_continuation(doctor, serve):
    part = doctor("--upstream", serve(WHOLE, "The door is blue.").url)["continuation"]
    assert_says(part, "failed", "by 'flags'", "--continuation instruct")


def test_a_way_that_the_server_refuses_is_named(doctor, serve):
    refusal = 400, {"error": "This model does not support assistant message prefill."}
    url = serve(model(), refuse=lambda body: is_prefilled(body) and refusal).url
    part = doctor("--upstream", url, "--continuation", "prefill")["continuation"]
    assert_says(part, "warning", "refuses 'prefill'", "--continuation instruct")


def test_a_model_that_continues_by_no_way_is_a_warning(doctor, serve):
    part = doctor("--upstream", serve(WHOLE).url)["continuation"]
    assert_says(part, "warning", "nor by any other way")


def test_a_file_that_cannot_be_read_is_named(doctor, wiki_of):
    wiki = wiki_of({"good": "The ferry runs all year."})
    (wiki / "bad.pdf").write_bytes(b"%PDF-1.4 broken")
    assert_says(doctor("--kb", "wiki")["kb wiki"], "warning", "1 page can", "bad.pdf")


def test_the_judge_is_asked_and_must_tell_right_from_wrong(doctor, serve, closed):
    def judged(decide):
        def reply(request):
            request.stream([event(decide(str(request.body))), event(finish="stop")])

        return doctor("--upstream", serve(reply).url, "--judge", "model")["judge"]

    assert_says(judged(lambda asked: "CONTRADICTED" if "welcome" in asked else "STATED"), "ok")
    assert_says(judged(lambda asked: "STATED"), "warning", "a wrong one supported")
    assert_says(judged(lambda asked: "Let me see."), "failed", "no ruling")
    assert_says(doctor("--upstream", closed, "--judge", "model")["judge"], "failed", "--judge")


def test_bad_settings_and_files_are_named(doctor):
    assert_says(doctor("--risk-threshold", "7")["settings"], "failed", "risk")
    assert_says(doctor("--risk-weights", "none.json")["checker"], "failed", "none.json")
    assert_says(doctor("--otlp-endpoint", "ftp:x")["spans"], "failed", "--otlp-endpoint")
    Path("notes.txt").write_text("Mine. " * 200)
    assert_says(doctor("--verdict-log", "notes.txt")["verdict log"], "failed", "not a verdict log")
    assert_says(doctor("--verdict-log", "notes.txt/a")["verdict log"], "failed", "notes.txt")
    logged(entry())
    assert_says(doctor("--verdict-log", "log.db")["verdict log"], "ok", "opens")
    Path("quco.toml").write_text('[keys.support]\nenv = "UNSET_KEY"')
    assert_says(doctor()["settings"], "failed", "UNSET_KEY")


def test_the_version_is_the_packages():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    printed = subprocess.check_output([sys.executable, "-m", "quco", "--version"], text=True)
    assert printed == f"quco {version}\n"


def test_the_commands_of_the_image_and_the_unit_are_ours(monkeypatch):
    unit = configparser.ConfigParser()
    unit.read(DEPLOY / "quco.service")
    (of_the_image,) = re.findall(r"^CMD (.*)", (DEPLOY / "Dockerfile").read_text(), re.M)
    monkeypatch.setattr(cli, "run", lambda parser, argv: parser.parse_args(argv))
    for command in json.loads(of_the_image), shlex.split(unit["Service"]["ExecStart"])[1:]:
        assert cli.main(command).port == 8100
