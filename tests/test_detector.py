"""The built-in detector, on what words alone cannot tell."""

import subprocess
import sys
import threading

import pytest

from conftest import WIKI
from fakes import event
from quco import QuCo
from quco.verify.detector.model import Detector

pytestmark = pytest.mark.usefixtures("no_crash")

HANDBOOK = (
    "# Handbook\n\n## Working abroad\n\nStaff may work from abroad for up to 20 days a year, "
    "provided that their manager agrees first.\n\n## Expenses\n\nThe finance team approves "
    "expense claims. Alcohol is not reimbursed.\n\n## Laptops\n\nContractors cannot borrow a "
    "company laptop."
)
TEAMS = "Team Wren is based in Bern and was founded in 2016.\n\nTeam Kite was founded in 2012."


def last(text, question="", page=HANDBOOK):
    return QuCo().check(text, question, documents=[page]).sentences[-1]


@pytest.mark.parametrize(
    ("question", "right", "wrong"),
    [
        (
            "Can I work from abroad?",
            "With your manager's prior approval, you can work from another country 20 days a year.",
            "Staff may work from abroad for up to 20 days a year, even if their manager objects.",
        ),
        (
            "Who approves expense claims?",
            "Finance signs off on expense claims.",
            "Your manager approves expense claims.",
        ),
        ("Is alcohol reimbursed?", "You can't claim for alcohol.", "Alcohol is reimbursed."),
        ("Can contractors borrow a company laptop?", "No, they can't.", "Yes, they can."),
    ],
)
def test_a_paraphrase_passes_and_an_error_in_the_sources_own_words_does_not(question, right, wrong):
    found = [last(text, question).status for text in (right, wrong)]
    assert found == ["supported", "unsupported"]


def test_a_true_fact_about_the_wrong_subject_is_no_answer():
    asked = "When was Team Kite founded?"
    found = [last(f"It was founded in {year}.", asked, TEAMS).status for year in (2012, 2016)]
    assert found == ["supported", "unsupported"]


def test_it_marks_the_wrong_words_and_the_excerpt_against_them():
    (claim,) = last("Expense claims are approved by your own manager.").claims
    assert claim.snippet == "The finance team approves expense claims."
    (words,) = claim.doubted
    assert words.endswith("manager") and "Expense" not in words


def test_an_error_is_not_held_against_the_next_sentence():
    text = "Team Kestrel is based in Porto. Entries expire after 21 days."
    found = [sentence.status for sentence in QuCo(kb=WIKI).check(text).sentences]
    assert found == ["unsupported", "supported"]


def test_saying_it_again_is_no_evidence():
    said = "The finance team keeps a parrot."
    assert last(f"{said} {said}", "Who approves expense claims?").status == "unsupported"


def test_a_forked_process_checks_and_ends():
    code = f"""
import os
from quco import QuCo
rag = QuCo()
rag.check("Alcohol is paid for.", documents=[{HANDBOOK!r}])
if os.fork(): os.wait()
else: print(rag.check("Alcohol is reimbursed.", documents=[{HANDBOOK!r}]).sentences[0].status)"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=300)
    assert done.stdout == "unsupported\n"


def test_the_server_writes_on_while_a_sentence_is_read(serve, monkeypatch):
    is_reading, has_written, read = threading.Event(), threading.Event(), Detector.read

    def frames():
        yield event("Finance signs off on expense claims. You can't claim")
        if is_reading.wait(60):
            yield event(" for alcohol.", finish="stop")
            has_written.set()

    def once_all_is_written(self, window, unit):
        is_reading.set()
        assert has_written.wait(60)
        return read(self, window, unit)

    rag = QuCo("any", base_url=serve("Hello!", lambda request: request.stream(frames())).url)
    rag.answer("Hi!", documents=[HANDBOOK])  # a model's first reply is held, as it may be a thought
    monkeypatch.setattr(Detector, "read", once_all_is_written)
    answer = rag.answer("How are expenses handled?", documents=[HANDBOOK])
    assert [sentence.status for sentence in answer.sentences] == ["supported", "supported"]
