"""What keeps a sentence from being `supported` although a source has nearly all of its words."""

from pathlib import Path

import pytest

from fakes import missed
from quco import QuCo

pytestmark = pytest.mark.usefixtures("no_crash")

GUARD = "The guard {} uploads of large archives from guest accounts."
SYNC = "The agent copies {} changed files to the mirror at night."
ROWS = """| Plan | Storage | Support |
|---|---|---|
| Basic | shared | email |
| Team | private | phone |"""
TEAMS = "# Teams\n\n## Kestrel\nThe team is on call.\n\n## Marlin\nThe team is remote."


# A source, a sentence that it states, and one that it does not.
CASES = [
    (
        GUARD.format("scans"),
        GUARD.format("scans"),
        "The guard scans and blocks uploads of large archives from guest accounts.",
    ),
    (GUARD.format("does not allow"), GUARD.format("does not allow"), GUARD.format("does allow")),
    (
        GUARD.format("blocks"),
        GUARD.format("blocks"),
        "The guard takes uploads of large archives from guest accounts.",
    ),
    (GUARD.format("scans"), GUARD.format("scans"), GUARD.format("signs")),
    (
        GUARD.format("enables"),
        GUARD.format("enables"),
        "For guest accounts, uploads of large archives are disabled by the guard.",
    ),
    (SYNC.format("the"), SYNC.format("the"), SYNC.format("all")),
    missed(SYNC.format("only"), SYNC.format("only"), SYNC.format("the")),
    (
        SYNC.format("the"),
        "At night the agent copies the changed files to the mirror.",
        "The agent copies the changed files to the mirror at night, but not quickly.",
    ),
    (
        SYNC.format("the"),
        SYNC.format("the"),
        "The agent copies the changed files, compresses old logs and emails weekly invoices.",
    ),
    (SYNC.format("12"), SYNC.format("12"), SYNC.format("21")),
    (
        "The cache is shared between builds.",
        "The cache is shared.",
        "The cache is shared securely.",
    ),
    (
        "At start-up Harbor calls Lantern over the socket.",
        "Harbor calls Lantern over the socket.",
        "At start-up Lantern calls Harbor over the socket.",
    ),
    (
        "Harbor calls Lantern, and Lantern calls Harbor.",
        "Lantern calls Harbor.",
        "Lantern restarts Harbor.",
    ),
    (
        "Run `git apply` to apply a mailed patch to the branch.",
        "Run `git apply` to apply a mailed patch to the branch.",
        "Run `git am` to apply a mailed patch to the branch.",
    ),
    (
        ROWS,
        "The Team plan has private storage and phone support.",
        "The Basic plan has shared storage and phone support.",
    ),
    (TEAMS, "- **Kestrel:** The team is on call.", "- **Kestrel:** The team is remote."),
    (
        "Tide is a film directed by Ada Moor and starring Bo Lind.",
        "Tide stars Bo Lind.",
        "Tide stars Ada Moor.",
    ),
    (
        "Logs are kept for 30 days. Backups of the orders database are kept for 90 days.",
        "Backups of the orders database are kept for 90 days.",
        "Backups of the orders database are kept for 30 days.",
    ),
    missed(
        "# Relay\n\n## Uploads\nThe client retries failed uploads.\n\n"
        "## Themes\nDark colours are chosen by the administrator.",
        "The client retries failed uploads.",
        "The client retries failed uploads chosen by the administrator in dark colours.",
    ),
]


def status(source, text):
    return QuCo().check(text, documents=[source]).sentences[-1].status


@pytest.mark.parametrize(("source", "stated", "other"), CASES)
def test_a_small_difference_is_not_supported(source, stated, other):
    assert status(source, stated) == "supported"
    assert status(source, other) != "supported"


@pytest.mark.parametrize(
    "source",
    [
        ROWS,
        "- Basic: shared storage, email support\n- Team: private storage, phone support",
        "## Basic plan\nShared storage. Email support.\n\n"
        "## Team plan\nPrivate storage. Phone support.",
        "The Basic plan has shared storage and email support. "
        "The Team plan has private storage and phone support.",
        "The Basic plan comes with shared storage, and its support is by email. "
        "On the Team plan, storage is private and support is by phone.",
    ],
)
def test_a_word_is_not_borrowed_from_what_is_said_of_another_subject(source):
    said = "The Basic plan has shared storage and {} support."
    assert status(source, said.format("email")) == "supported"
    assert status(source, said.format("phone")) != "supported"


def test_a_source_that_forbids_a_thing_in_its_own_words_is_not_turned_round():
    source = "The guard blocks uploads of large archives from guest accounts, which are not safe."
    assert status(source, "The guard blocks uploads of large archives.") == "supported"


@pytest.mark.parametrize("origin", ["from Germany", "German"])
def test_what_a_source_says_of_a_work_is_not_said_of_its_maker(origin):
    page = "Hotel by the Hour is a 1970 West German crime film directed by Rolf Olsen."
    Path("kb").mkdir()
    Path("kb/Hotel by the Hour.md").write_text(page)
    said = f"The director of the film Hotel by the Hour is {origin}."
    assert QuCo(kb="kb").check(said).sentences[0].status in ("unknown", "unsupported")


def test_a_name_after_a_preposition_and_an_article_does_not_hold_the_role():
    source = "Harbor in the Netherlands is run by Ada Moor."
    said = "The operator of Harbor in the Netherlands is Ada Moor."
    assert QuCo().check(said, documents=[source]).sentences[0].status == "supported"
