import json
import re
from datetime import date

import pytest

from fakes import Script
from kb_adapter import open_kb
from kb_adapter.base.days import parse_day
from quco import QuCo

DAY = "2026-07-26"
FACT = "Team Nord is based in Kiel."


def page(fields, text=FACT):
    return f"---\n{fields}\n---\n{text}"


@pytest.mark.parametrize(
    ("fields", "value"),
    [
        (
            "sources: [a, b]\nsource_dates: [2026-07-01, 2026-07-15]\n"
            "quality_flags: [official, reputable]\nlast_confirmed: 2026-07-20",
            0.998,
        ),
        ("source: a", 0.7),
        ("sources: [a, A]\nquality_flags: reputable", 0.75),
        ("sources: [a]\nsource_dates: 2026-05-27\nlast_confirmed: 2026-07-26", 0.8),
        ("sources: [a]\nsource_dates: 2026-06-27\nlast_confirmed: 2026-07-26", 0.9),
        ("sources: [a, b]\ncorroborated: true", 1),
        ("sources: [a]\nlast_confirmed: 26.07.2025", 0.6194),
        ("sources: [a]\nlast_confirmed: 1990-01-01", 0.2),
        ("sources: [a]\nlast_confirmed: 2030-01-01", 0.7),
        ("confidence: 0.3\nconfidence_base: 0.9\nmodified: 2026-06-26", 0.891),
        ("confidence: 0.9\nmodified: 1990-01-01\nsources: [a]", 0.9),
        ("Confidence: High", 0.9),
        ("confidence: 0,45", 0.45),
        ("provenance:\n  confidence: 45%", 0.45),
        ("confidence_base: 0.1\nlast_confirmed: 1990-01-01", 0.1),
        ("tags: [a]\nmodified: 1990-01-01", None),
        ("type: opinion\nconfidence: 0.1", None),
    ],
)
def test_the_formula(wiki_of, fields, value):
    snapshot = open_kb(wiki_of({"a": page(fields)}), as_of=DAY).current()
    assert snapshot.confidence.get(0) == pytest.approx(value)


@pytest.mark.parametrize(
    "written",
    [
        "2026-07-26",
        "2026-07-26T10:00:00Z",
        "26.7.2026",
        "7/26/2026",
        "July 26, 2026",
        "26. Juli 2026",
    ],
)
def test_a_day_in_any_spelling(written):
    assert parse_day(written) == date(2026, 7, 26)


def test_a_value_that_makes_no_sense_is_named(wiki_of, caplog, quco):
    wiki = wiki_of({"a": page("title: A\nlast_confirmed: 03/04/2026\nconfidence: 7")})
    assert open_kb(wiki).search("Kiel")[0].confidence is None
    assert "a.md:3: last_confirmed: '03/04/2026' could be day/month" in caplog.text
    assert "a.md:4: confidence: '7' is neither" in caplog.text
    assert "'as_of': 'soon' is no date" in quco("search", "x", "--kb", wiki, "--as-of", "soon")[2]


def test_confidence_ranks_and_the_lowest_band_is_left_out(wiki_of):
    values = {"a": 0.19, "b": 0.2, "c": 0.95, "d": 0.5}
    wiki = wiki_of({name * 2: page(f"confidence: {value}") for name, value in values.items()})
    assert [passage.confidence for passage in open_kb(wiki).search("Kiel", 9)] == [0.95, 0.5, 0.2]


@pytest.mark.parametrize(
    ("fields", "note", "value"),
    [
        ("tags: [unrated]", "", None),
        ("confidence: 0.6", "", 0.6),
        ("confidence: 0.59", " (Possibly: the evidence for this is weak.)", 0.59),
        ("confidence: 0.4", " (Possibly: the evidence for this is weak.)", 0.4),
        ("confidence: 0.39", " (This is unconfirmed.)", 0.39),
    ],
)
@pytest.mark.parametrize("preset", ["default", "paper"])
def test_the_band_words_the_answer(wiki_of, fields, note, value, preset):
    rag = QuCo(Script(FACT), kb=wiki_of({"Team Nord": page(fields)}), preset=preset)
    answer = rag.answer("Where is Team Nord based?")
    assert (answer.text, answer.sentences[0].status) == (FACT + note, "supported")
    assert answer.sources[0].confidence == answer.sentences[0].claims[0].source_confidence == value


def test_a_sentence_without_a_claim_is_marked_if_it_repeats_a_weak_page(wiki_of):
    echo = "Old entries are deleted whenever the disk fills up."
    rag = QuCo(Script(f"{echo} Ask again later."), kb=wiki_of({"a": page("confidence: 0.3", echo)}))
    assert (
        rag.answer("When are entries deleted?").text
        == f"{echo} (This is unconfirmed.) Ask again later."
    )


def test_the_lowest_band_is_neither_shown_nor_evidence(wiki_of):
    pages = {"Rumour": page("confidence: 0.1"), "Team Nord": "Team Nord builds ships."}
    model = Script(FACT)
    answer = QuCo(model, kb=wiki_of(pages), max_repairs=0).answer("Where is Team Nord based?")
    assert answer.sentences[0].status == "unsupported"
    assert "Kiel" not in model.prompt(0)


def test_better_pages_are_asked_first(wiki_of):
    weak = page("confidence: 0.3", f"{FACT} Team Nord was founded in 1990.")
    strong = page("confidence: 0.9", f"{FACT} Team Nord was founded in 2004.")
    rag = QuCo(kb=wiki_of({"A rumour": weak, "Team Nord": strong}))
    based, founded = rag.check(f"{FACT} Team Nord was founded in 1990.").sentences
    assert (based.status, based.source_confidence) == ("supported", 0.9)
    assert (founded.status, founded.claims[0].reason) == ("unsupported", "a source says: 2004")


def test_a_retriever_of_your_own_has_the_bands_too():
    passages = [
        {"text": "Team Nord is in Bonn.", "confidence": 0.1},
        {"text": FACT, "confidence": 0.3},
    ]
    model = Script(FACT)
    answer = QuCo(model, kb=lambda query: passages).answer("Where is Team Nord based?")
    assert answer.text == f"{FACT} (This is unconfirmed.)"
    assert "Bonn" not in model.prompt(0)


def test_the_commands_show_the_value_of_that_day(wiki_of, quco, serve):
    wiki = wiki_of({"Team Nord": page("confidence_base: 0.7\nlast_confirmed: 2024-01-01")})
    then, now = ("--as-of", "2024-01-01"), ("--as-of", DAY)
    assert "rating 0.70" in quco("search", "Kiel", "--kb", wiki, *then)[1]
    assert re.search(r"rating\s+0.51", quco("check", FACT, "--kb", wiki, *now)[1])
    _, out, story = quco(
        "ask", "Where is Team Nord?", "--kb", wiki, "--base-url", serve(FACT).url, *now
    )
    assert "Possibly" in out
    assert re.search(r"rating\s+0.51", story)
    for day, listed in ((then, 0), (now, 1)):
        info = json.loads(quco("kb", "info", wiki, "--json", *day)[1])
        assert len(info["weak"]) == len(info["stale"]) == listed


@pytest.mark.parametrize(
    ("old", "new"), [("superseded_by: '[[New]]'", "tags: a"), ("tags: a", "supersedes: [Old]")]
)
def test_a_superseded_page_yields_to_its_successor(wiki_of, old, new):
    wiki = wiki_of(
        {
            "Old": page(old),
            "New": page(new, "Team Nord is based in Bonn."),
            "Index": "Zeppelin [[Old]]",
        }
    )
    kb = open_kb(wiki)
    assert [passage.title for passage in kb.search("Kiel")] == ["New"]
    assert [passage.title for passage in kb.search("zeppelin")] == ["Index", "New"]
    assert kb.info().superseded == {str(wiki / "Old.md"): str(wiki / "New.md")}
    assert QuCo(kb=kb).check(FACT).sentences[0].status == "unsupported"


@pytest.mark.parametrize(
    ("second", "third", "found"),
    [
        ("superseded_by: cc", "tags: a", {"cc"}),
        ("superseded_by: cc", "confidence: 0.1", {"bb"}),
        ("superseded_by: aa", "tags: a", {"aa", "bb", "cc"}),
        ("superseded_by: nowhere", "tags: a", {"bb", "cc"}),
    ],
    ids=["chain", "unusable heir", "circle", "dangling"],
)
def test_successions(wiki_of, second, third, found):
    wiki = wiki_of({"aa": page("superseded_by: bb"), "bb": page(second), "cc": page(third)})
    assert {passage.title for passage in open_kb(wiki).search("Kiel")} == found
