"""What is masked in the log and the spans, and how a person's records are deleted."""

import json
from pathlib import Path

import pytest

from conftest import WIKI
from logs import entry, logged
from proxies import wait_until
from quco import QuCo
from quco.log.writer import VerdictLog
from quco.tracing.masking import MASK, masked
from quco.tracing.spans import Span

PRIVATE = [
    "ana.ruiz+hr@example.co.uk",
    "+44 20 7946 0958",
    "+49 (0)30 901820",
    "07700 900123",
    "(415) 555-0132",
    "4111 1111 1111 1111",
    "4111111111111111",
    "GB29 NWBK 6016 1331 9268 19",
    "de89370400440532013000",
    "sk-proj-" + "a1B2" * 6,
    "AKIA" + "ABCD2345" * 2,
]


@pytest.mark.parametrize("private", PRIVATE)
def test_personal_data_is_masked_in_its_place(private):
    assert masked(f"Use {private}, thanks.") == f"Use {MASK * len(private)}, thanks."


@pytest.mark.parametrize(
    "text",
    ["My password is {}", '"api_key": "{}"', "account number {}", "https://ana:{}@db.example/x"],
)
def test_a_value_is_masked_after_its_label(text):
    assert masked(text.format("31926819")) == text.format(MASK * 8)


@pytest.mark.parametrize(
    "text",
    [
        "It opened on 2024-03-09 at 09:30, or 09/03/2024.",
        "Version 10.16.0 costs 1,240,500.50 and listens on 192.168.100.200:7443.",
        "The token is required, as in pnpm@11.6.0 and order 1234567890123456.",
    ],
)
def test_other_numbers_stay(text):
    assert masked(text) == text


def on_disk():
    assert VerdictLog("log.db").flush(60)
    return b"".join(path.read_bytes() for path in Path().glob("log.db*"))


@pytest.mark.parametrize("keeps", [False, True])
def test_the_log_has_none_of_it_unless_it_is_set_to(keeps):
    said = "Team Kestrel is paid on card 4111 1111 1111 1111. Write to odile@example.org."
    rag = QuCo(lambda prompt: said, kb=WIKI, verdict_log="log.db", keep_personal_data=keeps)
    rag.answer("I am odile@example.org. How is Team Kestrel paid?", documents=["Or 07700 900123."])
    assert [piece in on_disk() for piece in (b"odile", b"4111", b"900123")] == [keeps] * 3


def test_a_span_has_none_of_it():
    class Own(dict):
        set_attributes = dict.update

    Span(own := Own(started=True), with_text=True).repaired("Call 07700 900123.", None)
    assert own["quco.draft"] == f"Call {MASK * 12}."


def test_one_command_deletes_a_users_records(proxy, quco):
    def questions():
        found = json.loads(quco("report", "log.db", "--show", "all", "--json")[1])
        return sorted(sentence["question"] for sentence in found["flagged"])

    running = proxy("Fine.", verdict_log="log.db", judge="none")
    for user in ("ana@example.org", "ben"):
        running.post(user=user, messages=[{"role": "user", "content": f"Zebra of {user[:3]}"}])
    logged(entry(question="Is Odile Marsh ill?"), days=None)
    wait_until(lambda: len(questions()) == 3, pause=0.2)
    assert quco("forget", "log.db", "--user", "ana@example.org")[1] == "Answers deleted: 1\n"
    quco("forget", "log.db", "--containing", "odile marsh")
    assert (questions(), b"Zebra of ana" in on_disk()) == (["Zebra of ben"], False)
    assert quco("forget", "log.db", "--containing", "")[0] == 2
