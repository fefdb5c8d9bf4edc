import csv
import io
import json
import shutil
import time
from pathlib import Path

import pytest

from conftest import ROOT, WIKI
from fakes import Script
from kb_adapter import Passage
from logs import DAY, HANDBOOK, INVENTED, SOUND, WRONG, entry, logged
from quco import QuCo, Report
from quco.evidence.documents import documents_of
from quco.log import listing, rows
from quco.log.listing import Address
from quco.log.marks import NoSuchSentence, set_mark
from quco.log.selection import Filter, Selection, Viewer
from test_loop import QUESTION, TRUE_END, repairing

MAY_1 = 1_777_593_600  # 2026


@pytest.fixture
def report(quco):
    def run(*flags):
        status, output, errors = quco("report", "log.db", "--json", *flags)
        assert (status, errors) == (0, "")
        return json.loads(output)

    return run


def mark(sentence, value):
    set_mark(Selection(Path("log.db"), Viewer(), Filter()), Address.of(sentence["id"]), value)


def saying(text, **claim):
    claims = [{"head": "", "relation": "", "tail": text, "status": "unsupported"} | claim]
    place = {"start": 0, "end": len(text), "status": claims[0]["status"]}
    return Report(text=text, sentences=[{"text": text, "claims": claims, **place}])


def test_a_flagged_sentence_comes_with_its_question_and_evidence(report, quco):
    logged(entry(f"{SOUND} {WRONG}", "Which port?"), entry(INVENTED), entry(SOUND))
    found = report()
    counts = [found[name] for name in ("answers", "sentences", "flagged_answers", "repairs")]
    assert (counts, found["codes"]) == ([3, 4, 2, 0], {"not_stated": 1, "other_value": 1})
    invented, wrong = found["flagged"]
    assert (wrong["question"], wrong["text"], wrong["code"]) == (
        "Which port?",
        WRONG,
        "other_value",
    )
    assert "7443" in wrong["claims"][0]["evidence"][0]["text"]
    assert "build cache" in invented["claims"][0]["closest"][0]["text"]
    assert [(p["page"], p["count"]) for p in found["pages"]] == [
        ("https://docs.example.com/handbook", 1)
    ]
    screen = quco("report", "log.db")[1]
    assert all(part in screen for part in (WRONG, "port 7443", "2 (50.0%)", "Which port?"))


def test_a_repair_shows_its_draft_beside_what_replaced_it(report):
    logged(entry(report=QuCo(repairing(), kb=WIKI).answer(QUESTION), mode="repair"))
    found = report()
    assert (found["sentences"], found["flagged_sentences"], found["repairs"]) == (2, 0, 1)
    assert [(s["outcome"], s["text"], s["replacement"]) for s in found["flagged"]] == [
        ("repaired", "Team Kestrel is based in Lisbon.", TRUE_END.strip())
    ]


@pytest.mark.parametrize(("setting", "outcome"), [("flag", "flagged"), ("drop", "dropped")])
def test_a_repair_that_failed_is_not_counted_as_one(report, setting, outcome):
    model = Script("Team Kestrel is based in Lisbon. Team Kestrel was founded in 2019.")
    answer = QuCo(model, kb=WIKI, preset="paper", on_unsupported=setting).answer(QUESTION)
    assert answer.rejected
    logged(entry(report=answer))
    assert [sentence["outcome"] for sentence in report()["flagged"]] == [outcome]


def test_a_draft_that_gave_way_to_another_error_is_no_repair(report):
    model = Script("Team Kestrel is based in Lisbon.", "Team Kestrel is based in Madrid.")
    answer = QuCo(model, kb=WIKI, preset="paper").answer("Where is Team Kestrel based?")
    assert ("Lisbon" in answer.rejected[0].text, "Madrid" in answer.text) == (True, True)
    logged(entry(report=answer))
    assert [sentence["outcome"] for sentence in report()["flagged"]] == ["flagged"]


def test_a_check_that_failed_is_not_counted_as_passed(report, quco):
    def down(query, k):
        raise OSError("no route")

    logged(entry(report=QuCo(kb=down).check(WRONG)), entry(SOUND))
    found = report("--show", "failed")
    assert (found["sentences"], found["failed"], found["gaps"]) == (2, 1, [])
    assert [(s["outcome"], s["code"]) for s in found["flagged"]] == [("failed", "outage")]
    assert [s["text"] for s in report("--show", "passed")["flagged"]] == [SOUND]
    assert "1 (50.0%) could not be checked" in quco("report", "log.db")[1]
    with pytest.raises(NoSuchSentence):
        mark(found["flagged"][0], "right")


@pytest.mark.parametrize(
    ("flags", "answers", "listed"),
    [
        ("", 4, "dba"),
        ("--day 2026-05-01", 2, "ba"),
        ("--since 2026-05-02", 2, "d"),
        ("--until 2026-05-02 --key web", 2, "b"),
        ("--key nobody", 0, ""),
        ("--code not_stated", 4, "b"),
        ("--page Handbook --code other_value", 4, "da"),
        ("--page https://docs.example.com/handbook --limit 1", 4, "d"),
        ("--page Hand%", 4, ""),
        ("--show passed", 4, "c"),
        ("--show all --answer c", 1, "c"),
    ],
)
def test_filters(report, flags, answers, listed):
    logged(
        entry(id="a", time=MAY_1, key="bot"),
        entry(INVENTED, id="b", time=MAY_1 + DAY - 1, key="web"),
        entry(SOUND, id="c", time=MAY_1 + DAY, key="web"),
        entry(id="d", time=MAY_1 + 3 * DAY, key="web"),
    )
    found = report(*flags.split())
    assert (found["answers"], "".join(s["answer"] for s in found["flagged"])) == (answers, listed)


def test_shares_are_by_day_or_for_a_short_time_by_hour(report):
    logged(*(entry(time=MAY_1 + hours * 3600) for hours in (1, 1.5, 3, 50)))
    days, hours = (report(*flags)["periods"] for flags in ((), ("--day", "2026-05-01")))
    assert [period["flagged_sentences"] for period in days] == [3, 0, 1]
    assert [(period["start"][11:16], period["answers"]) for period in hours] == [
        ("01:00", 2),
        ("02:00", 0),
        ("03:00", 1),
    ]


def test_a_long_list_has_each_sentence_once(report, monkeypatch):
    monkeypatch.setattr(listing, "_AT_ONCE", 2)
    logged(*(entry(f"{WRONG} {INVENTED} {WRONG}", id=str(n), time=MAY_1 + n) for n in range(3)))
    listed = [(sentence["answer"], sentence["id"][-1]) for sentence in report()["flagged"]]
    assert listed == [(answer, place) for answer in "210" for place in "012"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("none.db", "none.db: no such verdict log"),
        ("log.db --day 31.5.2026", "'31.5.2026' is not a day"),
        ("log.db --since 2026-05-02 --until 2026-05-01", "is after the last"),
        ("log.db --code wrong", "'other_value'"),
        ("log.db --csv log.db", "a file of its own"),
        ("log.db --labels none/labels.jsonl", "cannot be written"),
        ("log.db --serve --port 99999", "cannot listen"),
    ],
)
def test_bad_input_is_named(quco, flags, message):
    logged(entry())
    status, output, errors = quco("report", *flags.split())
    assert (status, output, message in errors, Path("none.db").exists()) == (2, "", True, False)


def test_only_questions_that_found_no_evidence_are_gaps(report):
    rag, no_answer = QuCo(kb=WIKI), "Dazu steht im Wiki nichts."
    turns = {
        "Who owns the payroll system?": "The payroll system is owned by Finance Operations.",
        "Who advises Team Kestrel?": "Team Kestrel is advised by Odile Marsh.",
        "Is there a bicycle allowance?": "The documentation does not mention that.",
        "Wie lang ist die Elternzeit?": no_answer,
    }
    others = {
        "Hi, how are you today?": "I don't have feelings. The weather in Paris is sunny.",
        "Thanks a lot, bye!": "You're welcome.",
        "Where is Team Kestrel based?": "Team Kestrel is based in Tromsø. It has nine kayaks.",
        "When was Team Kestrel founded?": "Team Kestrel was founded in 2014.",
        "What is the build cache for?": "The build cache saves compiled artifacts for reuse.",
        "": "The payroll system is owned by Finance Operations.",
    }
    logged(
        *(
            entry(question=question, report=rag.check(text, question), no_answer=no_answer)
            for question, text in (turns | others).items()
        ),
        entry(question="Who runs Kafka?", report=saying("I can't say.", code="outage")),
    )
    assert {gap["question"] for gap in report()["gaps"]} == set(turns)


def test_gaps_are_grouped_across_rewordings_and_ranked(report):
    groups = [
        [
            "What is the parental leave policy?",
            "what's our policy on parental leave",
            "How long is parental leave?",
            "Hi! Can I take parental leave?",
        ],
        ["How do I reset my VPN password?", "VPN password reset", "Resetting the VPN's password"],
        ["Who leads Team Osprey?", "Who is the lead of Osprey?"],
        ["How do I reset my Jira password?"],
        ["Who leads Team Heron?"],
        ["What is the sick leave policy?"],
    ]
    declined = saying("I could not find that.", status="unchecked")
    logged(*(entry(question=q, report=declined) for group in groups for q in group))
    gaps = report()["gaps"]
    assert [gap["count"] for gap in gaps] == [4, 3, 2, 1, 1, 1]
    for gap in gaps:
        assert any({w["question"] for w in gap["wordings"]} <= set(group) for group in groups)


def test_the_marks_foretell_what_a_check_at_each_threshold_flags(report):
    truth = {
        WRONG: True,
        INVENTED: True,
        "The build cache listens to music.": True,
        "Old entries are thrown away after 21 days.": False,
        "The build cache accepts connections on port 7443.": False,
        "After 21 days, whatever nobody has fetched lately goes stale.": False,
        SOUND: False,
    }
    logged(*map(entry, truth))
    for sentence in report("--show", "all")["flagged"]:
        is_right = truth[sentence["text"]] == (sentence["outcome"] == "flagged")
        mark(sentence, "right" if is_right else "wrong")
    marks = report()["thresholds"]
    assert (marks["errors"], marks["sound"], marks["current"]) == (3, 4, 0.27)
    assert len({(step["catches"], step["alarms"]) for step in marks["steps"]}) >= 3
    for step in marks["steps"]:
        rag = QuCo(risk_threshold=step["threshold"])
        reports = (rag.check(text, entry().question, documents=[HANDBOOK]) for text in truth)
        flagged = [truth[r.text] for r in reports if r.sentences[0].status == "unsupported"]
        assert (step["catches"], step["alarms"]) == (flagged.count(True), flagged.count(False))


def test_labels_refit_the_risk_and_tell_only_of_the_marked_sentences(report, quco):
    things = "gate pump lift boiler mast crane winch valve hatch ramp beacon siren".split()
    rag, entries = QuCo(), []
    for thing in things:
        documents = documents_of([f"The {thing} is checked weekly. The {thing} is painted grey."])
        text = (
            f"The {thing} gets checked weekly. It hums pleasant melodies. The {thing} looks grey."
        )
        entries.append(entry(report=rag.check(text, documents=documents), documents=documents))
    logged(*entries)
    for sentence in report("--show", "all")["flagged"]:
        if "grey" not in sentence["text"]:
            is_right = ("hums" in sentence["text"]) == (sentence["outcome"] == "flagged")
            mark(sentence, "right" if is_right else "wrong")
    assert quco("report", "log.db", "--labels", "labels.jsonl")[2] == "Labels written: 24\n"
    assert "Fitted on 12 right and 12 wrong" in quco("fit", "labels.jsonl")[1]
    before, after = (
        one.check(text, documents=documents).sentences[1].risk
        for one in (rag, QuCo(risk_weights="risk-weights.json"))
    )
    assert after > before


def test_labels_from_a_knowledge_base_need_it_again(report, quco):
    rag = QuCo(kb=WIKI, verdict_log="log.db")
    rag.check(INVENTED, "Is the build cache encrypted?")
    logged()
    mark(report()["flagged"][0], "right")
    quco("report", "log.db", "--labels", "labels.jsonl")
    assert "name a kb (--kb)" in quco("fit", "labels.jsonl")[2]
    assert "the labels have 0 and 1" in quco("fit", "labels.jsonl", "--kb", WIKI)[2]


def test_a_drafts_label_has_it_back_in_its_answer(report, quco, monkeypatch):
    monkeypatch.setattr(rows, "MAX_DOCUMENT_CHARS", 5)
    answer = QuCo(repairing(), kb=WIKI).answer(QUESTION)
    logged(entry(report=answer), entry(documents=[Passage(text="Too long to keep.")]))
    for sentence in report()["flagged"]:
        mark(sentence, "right")
    label = json.loads(quco("report", "log.db", "--labels", "-")[1])
    assert label["text"] == answer.text.replace("Tromsø", "Lisbon")
    assert label["spans"] == label["only"] == [{"start": 40, "end": len(label["text"])}]


def test_a_spreadsheet_gets_text_as_text(quco):
    cells = {
        '=HYPERLINK("x")': '\'=HYPERLINK("x")',
        " @SUM(A1)": "' @SUM(A1)",
        "- an item\n+1;=2": "'- an item\n'+1;'=2",
        "007": "'007",
        "1-2": "'1-2",
        "12e345": "'12e345",
        'Tromsø, "北京" and a-b = c': 'Tromsø, "北京" and a-b = c',
        "x" * 40_000: "x" * 32_000,
    }
    logged(*(entry(question=t, report=saying(t), time=MAY_1 - n) for n, t in enumerate(cells)))
    quco("report", "log.db", "--csv", "out.csv")
    content = Path("out.csv").read_bytes()
    table = list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))
    assert [row["text"] for row in table] == list(cells.values())
    assert table[0]["question"] == table[0]["text"]
    assert (content[:3], Path("out.csv").stat().st_mode & 0o777) == (b"\xef\xbb\xbf", 0o600)


def test_a_terminal_gets_text_as_text(quco):
    text = "[red]Zeppelin[/red] \x1b]0;owned\x07"
    said = saying(text, code="denied", snippet=text, source=text, reason=text)
    logged(entry(question=text, report=said, no_answer=text))
    screen = quco("report", "log.db")[1]
    assert ("\x1b" in screen, screen.count("[red]Zeppelin[/red]")) == (False, 7)


def test_a_log_of_format_1_is_reported_and_continued(report):
    shutil.copy(ROOT / "tests" / "formats" / "verdicts-1.db", "log.db")
    logged(entry(time=time.time()))
    found = report("--key", "support")
    assert (found["answers"], found["lost"], report()["answers"]) == (3, 2, 4)
    assert [(s["outcome"], s["code"], s["mark"]) for s in found["flagged"]] == [
        ("flagged", "not_stated", None),
        ("repaired", "other_value", "right"),
    ]
    assert found["flagged"][0]["claims"][0]["closest"]
    assert "Is there a bicycle allowance?" in [gap["question"] for gap in found["gaps"]]
    assert found["thresholds"]["errors"] == 1


def test_gaps_count_beside_true_sentences_and_keep_their_subjects(report):
    def after(subject):
        asked = {"role": "user", "content": f"What is {subject}?"}
        return [asked, {"role": "assistant", "content": "A service."}]

    rag, declined = QuCo(kb=WIKI, verdict_log="log.db"), "I could not find that."
    rag.check(f"Team Marlin is based in Porto. {declined}", "How big is Team Marlin?")
    for subject in ("Lighthouse", "Driftwood"):
        rag.check(declined, "Who runs it?", history=after(subject))
    rag.check("Lighthouse listens on port 9090.", "Which port has Lighthouse?")
    logged(days=None)
    assert report()["pages"] == []
    assert {gap["question"] for gap in report()["gaps"]} == {
        "How big is Team Marlin?",
        "Who runs it? (Lighthouse)",
        "Who runs it? (Driftwood)",
        "Which port has Lighthouse?",
    }
