"""`quco eval`, on a team's own answers and questions."""

import json
from pathlib import Path

import pytest

from fakes import event
from kb_adapter import Passage
from logs import SOUND, WRONG, entry, logged
from manual import FALSE, KEEPS, PORT, TRUE
from quco import QuCoError
from quco.evaluation import checking
from quco.evaluation.scores import Share
from quco.log.listing import Address, sentences_of
from quco.log.marks import set_mark
from quco.log.selection import Filter, Selection, Viewer

MARKUP = "<script>alert(1)</script>"
ELSEWHERE = "Zorblat is painted by Quill Harrow in Ledger."
LINES = [
    {"id": "pair", "right": TRUE, "wrong": FALSE, "error": "5 times", "pages": ["Relay.md"]},
    {"id": "spans", "text": f"{PORT} {FALSE}", "spans": [{"start": 0, "end": 6}]},
    {"id": MARKUP, "text": ELSEWHERE, "label": 0, "pages": ["Copier.md"]},
    {"id": "label", "text": KEEPS, "label": "right"},
]


@pytest.fixture
def evaluate(quco, manual):
    def run(lines, *flags):
        if lines:
            Path("set.jsonl").write_text("\n".join(map(json.dumps, lines)))
        return quco("eval", *["set.jsonl"][: bool(lines)], "--kb", manual, "--judge=none", *flags)

    return run


def test_the_three_forms_are_scored_and_each_mistake_is_laid_to_search_or_judge(evaluate):
    status, out, _ = evaluate(LINES, "--json")
    found = json.loads(out)
    shares = [found[name] for name in ("caught", "called_supported", "false_alarms")]
    assert (status, shares) == (0, [1 / 2, 1 / 2, 1 / 3])
    assert [(m["id"], m["kind"], m["failed"]) for m in found["mistakes"]] == [
        ("spans", "missed", "judge"),
        (MARKUP, "false alarm", "search"),
    ]
    assert found["mistakes"][0]["evidence"][0]["text"] == PORT
    now = next(step for step in found["trade_off"] if step["threshold"] == 0.27)
    assert (now["caught"], now["false_alarms"]) == (1 / 2, 1 / 3)


def test_an_interval_is_wilsons():
    assert [Share(8, 10).interval, Share(0, 20).interval] == [(0.49, 0.943), (0, 0.161)]


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        ("--min-caught 0.5 --max-false-alarms 40%", 0),
        ("--min-caught 0.6", 1),
        ("--max-false-alarms 0", 1),
    ],
)
def test_limits_set_the_exit_status(evaluate, flags, status):
    assert evaluate(LINES, *flags.split())[0] == status


def test_what_was_not_measured_never_passes(evaluate, monkeypatch):
    assert evaluate(LINES[-1:], "--min-caught", "0")[0] == 2
    monkeypatch.setattr("quco.verify.exact.ExactJudge.judge", lambda *_: 1 / 0)
    status, _, errors = evaluate(LINES, "--max-false-alarms", "1")
    assert (status, "checks did not run" in errors) == (2, True)


def test_the_page_stands_alone_and_keeps_text_as_text(evaluate):
    evaluate(LINES, "--html", "page.html")
    page = Path("page.html").read_text()
    assert [part in page for part in ("<polyline", PORT, MARKUP, " src=")] == [1, 1, 0, 0]


def test_a_run_that_breaks_off_resumes_and_one_that_ends_leaves_nothing(evaluate, monkeypatch):
    report_on, texts = checking.report_on, []

    def stopped_at_the_third(answer, *others):
        texts.append(answer.text)
        if len(texts) == 3:
            raise QuCoError("stopped")
        return report_on(answer, *others)

    monkeypatch.setattr(checking, "report_on", stopped_at_the_third)
    assert [(evaluate(LINES)[0], len(texts)) for _ in range(3)] == [(2, 3), (0, 6), (0, 11)]


def test_a_verdict_log_is_scored_by_its_marks(quco):
    documents = {"documents": (Passage(text=f"The build cache listens on port 1. {SOUND}"),)}
    logged(entry(f"{SOUND} {WRONG}", **documents), entry(**documents))
    selection = Selection(Path("log.db"), Viewer(), Filter(show="all"))
    for sentence in sentences_of(selection, 9)[1:]:
        set_mark(selection, Address.of(sentence["id"]), "right")
    found = json.loads(quco("eval", "log.db", "--judge=none", "--json")[1])
    assert [found[name] for name in ("answers", "caught", "false_alarms")] == [2, 1, 0]


def test_plain_questions_compare_three_ways_of_answering(evaluate, serve):
    def reads_only_when_asked_twice(request):
        told = str(request.body["messages"])
        knows = "Your draft said" in told or ("Ledger listens" in told and "Which port" in told)
        text = (PORT if knows else "Ledger listens on port 80.") if "port" in told[-60:] else ""
        request.stream([event(text or (TRUE if knows else FALSE), "stop")])

    questions = [
        {"question": "Ledger: Which port?", "answer": "7001"},
        {"question": "How often does Relay retry a failed upload?", "answer": "3 times"},
    ]
    url = serve(reads_only_when_asked_twice).url
    found = json.loads(evaluate(questions, "--base-url", url, "--json")[1])
    assert {way: one["right"] for way, one in found.items()} == {
        "no retrieval": 0,
        "one retrieval": 0.5,
        "QuCo": 1,
    }


def test_a_model_writes_a_set_that_can_be_scored(evaluate, serve, quco, manual):
    case = {"question": "How often?", "right": TRUE, "wrong": FALSE}
    url = serve("No.", f"```json\n{json.dumps(case)}\n```").url
    (line,) = map(json.loads, evaluate([], "--make", 1, "--base-url", url)[1].splitlines())
    assert (line["error"], line["labels"]) == ("5", "model-labelled, by tiny")
    assert (manual / line["pages"][0]).is_file()
    assert json.loads(evaluate([line], "--json")[1])["caught"] == 1
    assert quco("eval", "set.jsonl", "--make", 1, "--kb", manual)[0] == 2
