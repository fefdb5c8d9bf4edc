"""A comparison is turned round only by values of the very attribute that it compares."""

import pytest

from fakes import Script
from quco import QuCo

pytestmark = pytest.mark.usefixtures("no_crash")

PAGES = {
    "Harbor": "Harbor is a billing service. Harbor was founded in 2019. It costs $40 a month. "
    "Its upload limit is 2 GB. Harbor requires Python 3.10. Harbor has priority 1. "
    "Its timeout is 30 seconds. A late fee of $5 applies. Harbor was launched in 2020.",
    "Lantern": "Lantern is a search service. Lantern was founded in 2012. It costs $15 a month. "
    "Its upload limit is 500 MB. Lantern requires Python 3.9. Lantern has priority 2. "
    "Its timeout is 2 minutes on reads. Its timeout is 10 seconds on writes. "
    "Lantern was launched in 2022.",
    "Beacon": "Beacon is a pager. Beacon was founded in 2001. It costs €20 a month. "
    "Beacon was launched in 2024.",
    "Boot": "At boot, Harbor is started before Lantern.",
    "Plans": "| Plan | Price | Seats |\n|---|---|---|\n| Basic | $10 | 5 |\n| Pro | $30 | 50 |",
    "Quotas": "| Feature | Silver | Gold |\n|---|---|---|\n"
    "| Storage | 5 GB | 1 TB |\n| Users | 9 | 3 |",
}


@pytest.fixture
def ask(tmp_path):
    for title, text in PAGES.items():
        (tmp_path / f"{title}.md").write_text(f"# {title}\n\n{text}\n")
    return lambda said: QuCo(Script(said), kb=tmp_path).answer(
        "Compare Harbor, Lantern and Beacon."
    )


@pytest.mark.parametrize(
    ("form", "wrong", "right"),
    [
        ("{} is cheaper than {}.", "Harbor", "Lantern"),
        ("{} costs more than {}.", "Lantern", "Harbor"),
        ("{} has a higher upload limit than {}.", "Lantern", "Harbor"),
        ("{}'s upload limit is lower than {}'s.", "Harbor", "Lantern"),
        ("{} requires a newer version of Python than {}.", "Lantern", "Harbor"),
        ("{} was launched before {}.", "Beacon", "Harbor"),
        ("The {} plan is more expensive than the {} plan.", "Basic", "Pro"),
        ("{} has fewer seats than {}.", "Pro", "Basic"),
        ("{} offers more storage than {}.", "Silver", "Gold"),
        ("2. {} is older than {}.", "Harbor", "Lantern"),
    ],
)
def test_values_refute_one_order_and_bear_out_the_other(ask, form, wrong, right):
    true = form.format(right, wrong)
    turned, kept = ask(form.format(wrong, right)), ask(true)
    assert (turned.text, turned.rejected[0].claims[0].code) == (true, "wrong_order")
    assert (kept.text, kept.sentences[0].claims[0].code) == (true, "right_order")


@pytest.mark.parametrize(
    "said",
    [
        "Harbor is started before Lantern.",
        "Lantern was launched before Harbor.",  # which may mean at boot
        "Harbor was started before Beacon.",  # which no year of founding tells
        "Harbor is created before Beacon.",
        "Harbor is cheaper than Beacon.",  # in another currency
        "Harbor has a higher priority than Lantern.",
        "Harbor has a longer timeout than Lantern.",  # which has two
        "Lantern is larger than Harbor.",
        "Lantern has a higher download limit than Harbor.",
        "Harbor is cheaper than Lantern for schools.",
        "Harbor is not cheaper than Lantern.",
    ],
)
def test_any_other_comparison_is_left_as_it_is(ask, said):
    answer = ask(said)
    (draft,) = answer.sentences
    assert draft.text == said
    assert not {claim.code for claim in draft.claims} & {"right_order", "wrong_order"}


def test_a_source_that_states_an_order_outweighs_the_years(ask):
    answer = ask(PAGES["Boot"])
    assert (answer.text, answer.sentences[0].status) == (PAGES["Boot"], "supported")
