"""What the default policy shows the model, and the orders in time that it turns round."""

import pytest

from fakes import Script, Statistics
from quco import QuCo

pytestmark = pytest.mark.usefixtures("no_crash")

PAGES = {
    "Beacon": "Beacon is a paging service. Its logo is green. Beacon was founded by Ida Voss. "
    "The icon was drawn by Tom Reed. It has a mascot. Its colour is teal.",
    "Harbor": "Harbor is a billing service. Harbor was founded in 2019 by Omar Lind.",
    "Lantern": "Lantern is a search service. Lantern was founded in 2012.",
    "Ida Voss": "Ida Voss (born 4 May 1961) is an engineer. She likes rowing. She lives in Bergen.",
    "Omar Lind": "Omar Lind (born 9 June 1988) is an engineer.",
    "Tom Reed": "Tom Reed (1930 – 2001) was a painter.",
    "Restart": "To restart Harbor:\n\n- Drain it.\n- Wait.\n- Count to ten.\n- Start it.",
}


@pytest.fixture
def ask(tmp_path):
    for title, text in PAGES.items():
        (tmp_path / f"{title}.md").write_text(f"# {title}\n\n{text}\n")

    def ask(question, *replies, **settings):
        model = Script(*replies or ["I see."])
        return QuCo(model, kb=tmp_path, extractor="rules", **settings).answer(question), model

    return ask


def test_a_question_for_one_fact_gets_its_sentences_and_the_next_page_last(ask):
    answer, model = ask("Where does the founder of Beacon live?")
    prompt = model.prompt(0)
    assert prompt.index("founded by Ida Voss") < prompt.index("lives in Bergen")
    assert "# " not in prompt.partition("lives in Bergen")[2]
    assert "logo" not in prompt
    assert "rowing" not in prompt
    assert "logo" in answer.retrievals[0].passages[0].text


@pytest.mark.parametrize("question", ["Tell me about Beacon.", "What is Beacon?"])
def test_a_question_for_an_account_gets_whole_passages(ask, question):
    assert PAGES["Beacon"] in ask(question)[1].prompt(0)


def test_a_list_is_never_cut(ask):
    assert "Count to ten" in ask("Which commands restart Harbor?")[1].prompt(0)


def test_what_was_cut_from_the_prompt_is_still_evidence_and_comes_back_for_a_repair(ask):
    answer, model = ask(
        "Who founded Beacon?", "Beacon was founded by Eva Holm.", "Beacon was founded by Ida Voss."
    )
    assert "logo" not in model.prompt(0)
    assert PAGES["Beacon"] in model.prompt(1)
    assert [draft.text for draft in answer.rejected] == ["Beacon was founded by Eva Holm."]


def test_words_that_the_first_passages_leave_open_get_a_search_of_their_own(ask):
    answer, model = ask("Which painter of the Beacon icon died in 2001?", top_k=1)
    assert [found.query for found in answer.retrievals][1:] == ["Beacon painter died 2001"]
    assert "# Beacon" in model.prompt(0)
    assert len(ask("Who founded Beacon?", top_k=1)[0].retrievals) == 1


def test_two_subjects_get_a_search_each(ask):
    answer, model = ask("Are the founders of Beacon and Harbor both engineers?", top_k=2)
    assert len(answer.retrievals) == 2
    assert "# Ida Voss" in model.prompt(0)
    assert "# Omar Lind" in model.prompt(0)


def test_one_rare_name_is_reason_to_search(ask):
    corpus = Statistics({"Norway": 10**6, "Harbor": 3})
    assert ask("Is Harbor sold in Norway?", corpus=corpus)[0].retrievals
    assert not ask("Is Harbor sold in Norway?", corpus=corpus, preset="paper")[0].retrievals


@pytest.mark.parametrize(
    ("question", "said", "right"),
    [
        (
            "Is Harbor older than Lantern?",
            "Harbor is older than Lantern.",
            "Lantern is older than Harbor.",
        ),
        (
            "Which was founded first, Harbor or Lantern?",
            "Harbor was founded first.",
            "Lantern was founded first.",
        ),
        (
            "Which is newer, Harbor or Lantern?",
            "So the answer is Lantern.",
            "So the answer is Harbor.",
        ),
        ("Was Ida Voss or Omar Lind born earlier?", "Omar Lind", "Ida Voss."),
        (
            "Did Ida Voss or Tom Reed come first?",
            "Tom Reed was born after Ida Voss.",
            "Ida Voss was born after Tom Reed.",
        ),
        (
            "Whose founder is younger, Beacon or Harbor?",
            "The answer is Beacon.",
            "The answer is Harbor.",
        ),
    ],
)
def test_an_order_that_the_dates_refute_is_turned_round(ask, question, said, right):
    answer, model = ask(question, said)
    assert (answer.text, answer.sentences[0].status) == (right, "supported")
    assert [(draft.text, draft.status) for draft in answer.rejected] == [(said, "unsupported")]
    assert "the sources date" in answer.rejected[0].claims[0].reason
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("Which is older, Harbor or Lantern?", "Lantern is older than Harbor."),
        ("Which is older, Harbor or Lantern?", "Harbor is not older than Lantern."),
        ("Which is older, Harbor or Beacon?", "Harbor is older than Beacon."),  # no date
        ("Is Harbor older than Lantern?", "So the answer is no."),
        ("Which won first, Harbor or Lantern?", "So the answer is Harbor."),
        ("Which was rewritten later, Harbor or Lantern?", "Lantern was rewritten after Harbor."),
        ("Who is the founder of the older one, Beacon or Harbor?", "So the answer is Omar Lind."),
        ("Who founded the older one, Beacon or Harbor?", "So the answer is Harbor."),
    ],
)
def test_any_other_comparison_is_left_as_it_is(ask, question, said):
    assert ask(question, said, on_unsupported="flag")[0].text == said


def test_an_order_that_the_dates_bear_out_is_supported(ask):
    answer, _ = ask("Which is older, Harbor or Lantern?", "Lantern is older than Harbor.")
    assert (
        answer.sentences[0].claims[0].reason == "the sources date Lantern (2012) and Harbor (2019)"
    )
    assert (answer.sentences[0].status, answer.rejected) == ("supported", ())


def test_the_model_goes_on_from_the_corrected_sentence(ask):
    question, wrong = "Which is older, Harbor or Lantern?", "Harbor is older than Lantern."
    answer, model = ask(question, f"{wrong} So it is wiser.", " So it is.")
    assert model.requests[1].prefix == "Lantern is older than Harbor."
    assert model.prompt(1) == model.prompt(0)
    assert answer.text == "Lantern is older than Harbor. So it is."

    answer, _ = ask(question, wrong, max_repairs=0, on_unsupported="flag")
    assert (answer.text, answer.sentences[0].status) == (wrong, "unsupported")
