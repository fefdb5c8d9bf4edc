"""Verdicts on finished text, against a small wiki of well-known facts."""

import io
import json
import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fakes import Script, Statistics
from quco import QuCo

PAGES = {
    "Marie Curie": "---\naliases: [Maria Skłodowska]\n---\n"
    "Marie Curie (7 November 1867 – 4 July 1934) was a Polish physicist. She was born in Warsaw "
    "and died in Passy. She was married to Pierre Curie. She died of anaemia.",
    "Irène Joliot": "Irène Joliot was the daughter of Pierre Curie and Marie Curie.",
    "Jaws": "Jaws is a 1975 American film directed by Steven Spielberg and starring Roy Scheider "
    "and Robert Shaw. It earned 7,000,000 dollars in three days. It was not shot in Florida.",
    "Steven Spielberg": "Steven Spielberg (born December 18, 1946 in Cincinnati) is a director.",
    "Psycho": "Psycho is a film directed by Hitchcock.",
    "Gone with the Wind (novel)": "Margaret Mitchell wrote it. Tender in the Night is a sequel.",
    "Rolf Olsen": "Rolf Olsen was an Austrian actor.",
    "Hotel": "Hotel is a film directed by Rolf Olsen. It was a success in Germany.",
    "Cities": "\n\n".join(f"Town{number} is in Germany." for number in range(30)),
    "BuildKit": "BuildKit v2.1 listens on port 1234. "
    "It is hosted in Helsinki and mirrored to Oslo.",
    "Bach": "Johann Sebastian Bach wurde am 31. März 1685 in Eisenach geboren. Er starb 1750 in "
    "Leipzig. Der Vater von Bach war Johann Ambrosius.",
}


@pytest.fixture(scope="module")
def wiki(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wiki")
    for title, text in PAGES.items():
        (folder / f"{title}.md").write_text(text)
    return folder


def last(wiki, text, question=None, extractor="rules", **options):
    return QuCo(kb=wiki, extractor=extractor, **options).check(text, question).sentences[-1]


# Each sentence is true with the first value and false with the second.
PLAIN = [
    ("Marie Curie was born in {}.", "Warsaw", "Cincinnati"),
    ("Marie Curie was born on {}.", "November 7, 1867", "4 July 1934"),
    ("Marie Curie died in {}.", "Passy", "Warsaw"),
    ("Marie Curie was a physicist. She was born in {}.", "Warsaw", "Passy"),
    ("The film Jaws was directed by {}.", "Steven Spielberg", "Roy Scheider"),
    ("{} directed Jaws.", "Steven Spielberg", "Robert Shaw"),
    ("The director of Jaws is {}.", "Steven Spielberg", "Ada Invented"),
    ("Marie Curie's husband was {}.", "Pierre Curie", "Roy Scheider"),
    ("The director of Jaws was born in {}.", "Cincinnati", "Warsaw"),
    ("Marie Curie was not born in {}.", "Oslo", "Warsaw"),
]
ENGLISH = [
    *PLAIN,
    ("Marie Curie was born on {}.", "1867-11-07", "1867-07-11"),
    ("Maria Skłodowska died in {}.", "1934", "1867"),
    ("Marie Curie died of {}.", "anaemia", "cholera"),
    ("Jaws earned {} dollars.", "7000000", "9,000,000"),
    ("Jaws earned it in {} days.", "3", "4"),
    ("Jaws stars Roy Scheider and {}.", "Robert Shaw", "Steven Spielberg"),
    ("Jaws was directed by Steven Spielberg. He was born in {}.", "1946", "1975"),
    ("Steven Spielberg, the director of {}, was born in 1946.", "Jaws", "Psycho"),
    ("Irène Joliot is the {} of Marie Curie.", "daughter", "mother"),
    ("Steven Spielberg is the {} of Jaws.", "director", "father of the director"),
    ("The man who directed Jaws was born in {}.", "1946", "1975"),
    (
        "Based on the information in the documents, the one who directed Jaws is {}.",
        "Spielberg",
        "Shaw",
    ),
    ("Rolf Olsen is {}.", "Austrian", "German"),
    ("Curie is from {}.", "Poland", "Austria"),
    ("Jaws was {} in Florida.", "not shot", "shot"),
    ("**`BuildKit`** listens on port {}.", "1234", "1235"),
    ("BuildKit is hosted in {}.", "Helsinki", "Oslo"),
    ("Jaws stars:\n- Roy Scheider\n- {}", "Robert Shaw", "Pierre Curie"),
    ("| Film | Director |\n|---|---|\n| Jaws | {} |", "Steven Spielberg", "Roy Scheider"),
    ("## Jaws\n- Director: {}", "Steven Spielberg", "Roy Scheider"),
]
# The detector may be unsure of these true ones.
HARD = [
    ("BuildKit is at {}.", "v2.1", "v2.2"),
    ("Psycho was directed by {}.", "Alfred Hitchcock", "Alfred Newman"),  # no source has "Alfred"
    ("The director of Hotel is from {}.", "Austria", "Poland"),
    ("{0} is the father of Irène Joliot.", "Pierre Curie", "Robert Shaw"),
]
GERMAN = [
    ("Johann Sebastian Bach wurde in {} geboren.", "Eisenach", "Leipzig"),
    ("Bach war ein Komponist. Er starb in {}.", "Leipzig", "Eisenach"),
    ("Marie Curie wurde am {} geboren.", "7. November 1867", "4. Juli 1934"),
    ("Der Regisseur von Jaws ist {}.", "Steven Spielberg", "Roy Scheider"),
]
MORE_GERMAN = [
    ("Im Jahr {} wurde Bach in Eisenach geboren.", "1685", "1750"),
    ("Bachs Vater war {}.", "Johann Ambrosius", "Pierre Curie"),
    ("Bach wurde nicht in {} geboren.", "Oslo", "Eisenach"),
]


@pytest.mark.parametrize(("wording", "right", "wrong"), ENGLISH)
def test_true_and_false_are_told_apart(wiki, wording, right, wrong):
    verdicts = [last(wiki, wording.format(value)) for value in (right, wrong)]
    assert [verdict.status for verdict in verdicts] == ["supported", "unsupported"], verdicts


@pytest.mark.parametrize(("wording", "right", "wrong"), HARD)
def test_where_the_detector_is_unsure_only_the_false_is_flagged(wiki, wording, right, wrong):
    found = [last(wiki, wording.format(value)).status for value in (right, wrong)]
    assert found in (["supported", "unsupported"], ["unknown", "unsupported"])


@pytest.mark.parametrize(("wording", "right", "wrong"), [*GERMAN, *MORE_GERMAN])
def test_in_german_the_rules_catch_the_false_and_vouch_for_nothing(wiki, wording, right, wrong):
    verdicts = [last(wiki, wording.format(value)) for value in (right, wrong)]
    assert [verdict.status for verdict in verdicts] == ["unknown", "unsupported"], verdicts


@pytest.mark.parametrize(
    ("wording", "near", "wrong"),
    [
        ("Rolf Olsen was born in {}.", "Austria", "Germany"),
        ("Jaws is a film by {}.", "Robert Shaw", "Pierre Curie"),
    ],
)
def test_names_that_only_stand_near_each_other_are_no_support(wiki, wording, near, wrong):
    found = [last(wiki, wording.format(value)).status for value in (near, wrong)]
    assert found in (["unknown", "unsupported"], ["unsupported", "unsupported"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "cases", "of_true"),
    [("en_core_web_sm", PLAIN, "supported"), ("de_core_news_sm", GERMAN, "unknown")],
)
def test_with_a_real_spacy_model(wiki, model, cases, of_true, spacy_models):
    rag = QuCo(kb=wiki, extractor=f"spacy:{spacy_models(model)}")
    found = {
        wording.format(value): (rag.check(wording.format(value)).sentences[-1].status, status)
        for wording, *values in cases
        for value, status in zip(values, (of_true, "unsupported"), strict=True)
    }
    assert {text: pair for text, pair in found.items() if pair[0] != pair[1]} == {}


@pytest.fixture
def spacy_models(request):
    def path_of(name):
        folder = request.config.rootpath / ".spacy-models"
        if found := sorted(folder.glob(f"**/{name}-*/config.cfg")):
            return found[-1].parent
        if os.environ.get("CI"):
            pytest.fail(f"{name} is not in {folder}")
        return pytest.skip(f"{name} is not in {folder}: see `make spacy-models`")

    return path_of


@pytest.mark.parametrize(
    "text",
    [
        "Was Marie Curie born in Oslo?",
        "Hello, happy to help with Jaws!",
        "```\nJaws was directed by Bob.\n```",
        "| Film | Director |",
    ],
)
def test_what_states_no_fact_is_unchecked(wiki, text):
    assert {s.status for s in QuCo(kb=wiki, extractor="rules").check(text).sentences} == {
        "unchecked"
    }


@pytest.mark.parametrize(
    "text",
    [
        "Jaws is the best film of 1980.",
        "I think Jaws is set in Oslo.",
        "So Marie Curie lived longer than Roy Scheider.",
        "Also ist Bach älter als Marie Curie.",
    ],
)
def test_a_sentence_without_a_triple_is_judged_too(wiki, text):
    assert last(wiki, text).status in ("unsupported", "unknown")


def test_the_index_tells_where_a_name_ends(wiki):
    assert (
        last(wiki, "Tender in the Night is by Margaret Mitchell.").claims[0].head
        == "Tender in the Night"
    )
    assert last(wiki, "Jaws is by American Steven Spielberg.").claims[-1].tail == "Steven Spielberg"


@pytest.mark.parametrize(
    ("question", "right", "wrong"),
    [
        (
            "Who directed Jaws?",
            "So the answer is Steven Spielberg.",
            "So the answer is Henry VIII.",
        ),
        ("who directed jaws?", "Steven Spielberg", "Roy Scheider"),
        ("When was Marie Curie born?", "1867", "1934"),
        ("Where was Marie Curie born?", "In Warsaw.", "Steven Spielberg was born in Cincinnati."),
        ("Who stars in Jaws?", "It is a film. Robert Shaw.", "It stars 1975. Bach. Bach."),
    ],
)
def test_an_answer_must_fit_its_question(wiki, question, right, wrong):
    assert [last(wiki, text, question).status for text in (right, wrong)] == [
        "supported",
        "unsupported",
    ]


def test_an_answer_from_a_page_that_the_subject_names_is_supported(wiki):
    asked = "Where was the director of Jaws born?"
    assert [last(wiki, text, asked).status for text in ("Cincinnati", "Warsaw")] == [
        "supported",
        "unsupported",
    ]


def test_with_a_corpus_alone_an_invented_head_is_caught_and_a_quotation_stands(wiki_of, quco):
    said = "The busiest and oldest office is Porto, located in the far north of the country."
    pages = {"Harbor": f"Harbor is hosted in Lisbon. Team Kestrel runs Harbor. {said}"}
    quco("index", "build", wiki_of(pages), "--out", "index")
    invented = last(None, "Heron Systems bought Harbor.", "Who bought Harbor?", corpus="index")
    assert invented.status == "unsupported"
    assert {claim.code for claim in last(None, said, corpus="index").claims} == {"stated"}


@pytest.mark.parametrize(
    ("text", "reason", "count"),
    [
        ("Jaws was directed by Steven Spielberg.", "a source states it", 2),
        ("Jaws was directed by Roy Scheider.", "the source gives that role as: actor", 1),
        ("Jaws was directed by Pierre Curie.", "a source says: Steven Spielberg", 0),
    ],
)
def test_a_verdict_explains_itself(wiki, text, reason, count):
    (claim,) = last(wiki, text).claims
    assert (claim.reason, claim.count, Path(claim.source).name) == (reason, count, "Jaws.md")
    assert claim.snippet.startswith("Jaws is a 1975 American film directed by Steven Spielberg")


def test_the_published_checks(wiki):
    text = "Johann Sebastian Bach was born in Leipzig."
    assert last(wiki, text, preset="paper").status == "supported"
    assert last(wiki, text, preset="paper", relation_check=True).status == "unsupported"
    assert (
        last(wiki, "Town3 is in Germany.", preset="paper", relation_check=True).status
        == "supported"
    )


@pytest.mark.parametrize(("text", "status"), [("Gladly.", "unchecked"), ("Oslo.", "unsupported")])
def test_a_remark_is_no_bare_answer(wiki, text, status):
    assert QuCo(kb=wiki).check(text, "Where was Marie Curie born?").sentences[0].status == status


@pytest.mark.parametrize(("together", "status"), [(3, "unknown"), (300, "supported")])
def test_by_counts_alone_a_chance_pair_proves_nothing(together, status):
    corpus = Statistics(
        {"Ada": 1000, "Germany": 10**6}, {("Ada", "Germany"): together}, size=10**10
    )
    assert last(None, "Ada was born in Germany.", corpus=corpus).status == status


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        ('[["Jaws", "directed by", "Roy Scheider"]]', "unsupported"),
        ("entities: [['Jaws', 'starring', 'Roy Scheider']]", "supported"),
        ('["Jaws", "starring", "Roy Scheider"]', "supported"),
        ("[]", "supported"),
        ("I cannot help.", "unknown"),
        ('[["Jaws", "starring", "Roy Sch', "unknown"),
        ('[["Jaws", "starring"]]', "supported"),
        ('[["Jaws", "starring"], ["Jaws", "starring", "Roy Scheider"]]', "supported"),
        ('[["Jaws", "starring"], ["Jaws", "directed by", "Roy Scheider"]]', "unsupported"),
        ('[["Jaws"], ["Jaws", "starring", "Roy Scheider"]]', "unknown"),
        ('[["Jaws", "starring", null]]', "unknown"),
        ('[["Jaws", "starring", "Robert Shaw"]]', "unknown"),
    ],
)
def test_a_model_as_the_extractor(wiki, reply, status):
    model = Script(reply)
    assert last(wiki, "Jaws has Roy Scheider.", extractor="model", model=model).status == status
    (message,) = model.requests[0].messages
    assert message["role"] == "user"
    assert "---\n**Example 1:**\nSentence:\nCarmen" in message["content"]
    assert message["content"].endswith("Your Task:\nSentence:Jaws has Roy Scheider.\nentities:\n")


def test_a_models_flat_list_of_entities_is_not_read_as_letters(wiki):
    rag = QuCo(Script('["Jaws", "Psycho", "Bach"]', "Hi!", "[]"), kb=wiki, extractor="model")
    assert [entity.name for entity in rag.answer("Which?").entities] == ["Jaws", "Psycho", "Bach"]


FRAGMENTS = [
    *"Jaws Bachs director father the of 's is was born directed by not that who He and".split(),
    *", ( ) – . : 1975 Polish ` * wurde ist Der von ² |".split(),
    *("Marie Curie", "4 July 1934", "answer is", "\n", "\n- ", "\n## ", "\n|"),
]


@pytest.fixture
def rag(wiki, guessing_detector):
    return QuCo(kb=wiki, extractor="rules")


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=2), max_size=16).map(" ".join))
def test_any_text_gets_a_verdict(rag, text):
    report = rag.check(text, text[::2])
    assert all(text[s.start : s.end] == s.text for s in report.sentences)
    assert "failed" not in {claim.code for s in report.sentences for claim in s.claims}


TRUE, FALSE = "Marie Curie was born in Warsaw.", "Marie Curie was born in Passy."


def test_the_command(quco, wiki):
    assert quco("check", TRUE, "--kb", wiki)[0] == 0
    status, out, _ = quco("check", f"{TRUE} {FALSE}", "--kb", wiki)
    assert status == 1
    assert "1 supported, 1 unsupported" in out
    assert "died in Passy" in " ".join(out.split())


def test_the_command_reads_standard_input_with_true_offsets(quco, wiki, monkeypatch):
    text = f"{TRUE}\r\n\r\n{TRUE}"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode("utf-16"))))
    report = json.loads(quco("check", "-", "--kb", wiki, "--json")[1])
    assert report["text"] == text
    assert [text[s["start"] : s["end"]] for s in report["sentences"]] == [TRUE, TRUE]


def test_a_batch_gives_one_line_each_in_order(quco, wiki):
    lines = [{"text": FALSE}, {"text": ""}, {"text": "Warsaw", "question": "Where was Curie born?"}]
    Path("batch.jsonl").write_text("\n".join(map(json.dumps, lines)))
    status, out, _ = quco("check", "--jsonl", "batch.jsonl", "--kb", wiki)
    found = [[s["status"] for s in json.loads(line)["sentences"]] for line in out.splitlines()]
    assert (status, found) == (1, [["unsupported"], [], ["supported"]])
