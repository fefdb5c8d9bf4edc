import pytest

from conftest import WIKI
from fakes import Script, Statistics
from kb_adapter import Passage
from quco import QuCo, QuCoError
from quco.extract import RuleExtractor

KESTREL = "Where is Team Kestrel based?"
CURIE = "Where was Marie Curie born?"


def ask(question, *replies, **options):
    return QuCo(Script(*replies), **{"kb": WIKI} | options).answer(question)


def statuses(answer):
    return [sentence.status for sentence in answer.sentences]


@pytest.mark.parametrize(("preset", "counts"), [("paper", (1990, 10)), ("default", (5000, 1000))])
@pytest.mark.parametrize(("less", "retrieves"), [(0, False), (2, True)])
def test_stage_one_goes_by_the_mean_or_the_least_frequency(preset, counts, less, retrieves):
    corpus = Statistics({"Marie Curie": counts[0], "Paul Langevin": counts[1] - less})
    answer = ask("Did Marie Curie know Paul Langevin?", "Yes.", corpus=corpus, preset=preset)
    assert bool(answer.retrievals) == retrieves
    assert [entity.name for entity in answer.entities] == ["Marie Curie", "Paul Langevin"]


def test_only_default_retrieves_for_a_question_without_entities():
    assert not ask("Why is that?", "Well.", preset="paper").retrievals
    assert ask("Why is that?", "Well.").retrievals


@pytest.mark.parametrize("preset", ["paper", "default"])
@pytest.mark.parametrize(("threshold", "status"), [(5, "supported"), (6, "unsupported")])
def test_stage_two_goes_by_the_threshold(preset, threshold, status):
    corpus = Statistics({"Marie Curie": 9}, {("Marie Curie", "Warsaw"): 5})
    options = {"corpus": corpus, "preset": preset, "cooccurrence_threshold": threshold}
    assert statuses(ask(CURIE, "Marie Curie was born in Warsaw.", **options)) == [status]


def test_only_default_takes_a_private_fact_from_the_wiki():
    corpus = Statistics({"Team Kestrel": 5000}, size=10**12)
    reply = "Team Kestrel is based in Tromsø."
    answer = ask(KESTREL, reply, corpus=corpus)
    assert (statuses(answer), answer.retrievals) == (["supported"], ())
    assert ask(KESTREL, reply, corpus=corpus, preset="paper").rejected


def test_only_default_repairs_a_repair():
    replies = [f"Team Kestrel is based in {city}." for city in ("Lisbon", "Oslo", "Tromsø")]
    assert ask(KESTREL, *replies).text == replies[2]
    published = ask(KESTREL, *replies, preset="paper")
    assert (published.text, statuses(published)) == (replies[1], ["unsupported"])


@pytest.mark.parametrize("form", ["So the answer is {}.", "{}", "Answer: **{}**"])
def test_only_default_checks_the_final_answer(form):
    replies = form.format("Henry VIII"), form.format("Tromsø")
    answer = ask(KESTREL, *replies)
    assert (answer.text, statuses(answer)) == (replies[1], ["supported"])
    assert ask(KESTREL, *replies, preset="paper").text == replies[0]


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({}, "unknown"),
        ({"corpus": Statistics()}, "unknown"),
        ({"corpus": Statistics({"Marie Curie": 1})}, "unsupported"),
        ({"corpus": Statistics(size=10**12)}, "unsupported"),
        ({"preset": "paper"}, "unsupported"),
    ],
)
def test_a_subject_that_the_evidence_never_heard_of(options, status):
    answer = ask(CURIE, "Marie Curie was born in Porto.", **options)
    assert statuses(answer) == [status]
    assert (answer.usage.model_calls > 1) == (status == "unsupported")


def test_an_invented_head_does_not_hide_behind_being_unheard_of():
    replies = "Team Heron runs the build cache.", "Team Kestrel runs the build cache."
    answer = ask("who runs the build cache?", *replies)
    assert answer.text == replies[1]
    assert answer.retrievals[-1].query == "runs the build cache; who runs the build cache?"


def test_a_repair_asks_about_the_one_whom_a_description_stands_for():
    replies = [
        f"The team that runs the build cache was founded in {year}." for year in (2010, 2019)
    ]
    answer = ask("When was the team that runs the build cache founded?", *replies)
    assert "2019" in answer.text
    assert answer.retrievals[-1].query.startswith("Team Kestrel The team that runs")
    assert "2010" not in answer.retrievals[-1].query


def test_passages_serve_one_call_under_paper_and_add_up_under_default():
    def second_prompt(preset):
        model = Script("Driftwood is hosted in Paris.", "Fine.")
        QuCo(model, kb=WIKI, preset=preset, top_k=1).answer(KESTREL)
        return model.prompt(1)

    assert "Helsinki" in second_prompt("paper")
    assert "Tromsø" not in second_prompt("paper")
    assert "Tromsø" in second_prompt("default")


@pytest.mark.parametrize("preset", ["paper", "default"])
def test_a_check_that_cannot_run_is_no_pass(preset):
    class Broken(RuleExtractor):
        def claims(self, sentence, context):
            raise RuntimeError

    reply = "Marie Curie was born in Warsaw."
    assert statuses(ask(CURIE, reply, corpus=Statistics(down=True), preset=preset)) == ["unknown"]
    assert statuses(ask(CURIE, reply, extractor=Broken(), preset=preset)) == ["unknown"]


def test_the_passages_of_ones_own_retriever_are_evidence():
    class Retriever:
        def search(self, query, k):
            return [Passage(title="Marie Curie", source="db:1", text="Born 7 November 1867.")]

    replies = [f"Marie Curie was born on November {day}, 1867." for day in (8, 7)]
    answer = ask(CURIE, *replies, kb=Retriever())
    assert answer.text == replies[1]
    assert [source.source for source in answer.sources] == ["db:1"]


def test_without_a_knowledge_base_sentences_are_flagged_but_not_repaired():
    answer = ask(CURIE, "Marie Curie was born in Porto.", kb=None, corpus=Statistics(size=10**12))
    assert (statuses(answer), answer.usage.model_calls) == (["unsupported"], 1)


def test_some_evidence_is_required():
    with pytest.raises(QuCoError, match="no evidence"):
        QuCo(Script("")).answer(KESTREL)


@pytest.mark.parametrize(
    ("sentence", "status"),
    [
        ("The database of the metrics service is backed up in Tallinn.", "supported"),
        ("So the answer is Tallinn.", "supported"),
        ("The database of the metrics service is backed up in Tromsø.", "unsupported"),
        ("The metrics service is backed up in Tallinn.", "unsupported"),
    ],
)
def test_a_description_may_stand_for_a_linked_page_in_the_prompt(sentence, status):
    rag = QuCo(Script(sentence), kb=WIKI, max_repairs=0)
    answer = rag.answer("Where is the database of the metrics service backed up?")
    assert answer.sentences[0].status == status


ADVISED = "Team Kestrel is advised by Odile Marsh."


@pytest.mark.parametrize(
    ("role", "said", "reply", "status"),
    [
        ("user", ADVISED, ADVISED, "unknown"),
        ("system", ADVISED, ADVISED, "supported"),
        ("assistant", ADVISED, ADVISED, "unsupported"),
        ("user", "Is Team Kestrel advised by Odile Marsh?", ADVISED, "unsupported"),
        ("user", "Odile Marsh is my aunt.", ADVISED, "unsupported"),
        ("user", *["Team Kestrel is based in Porto."] * 2, "unsupported"),
    ],
)
def test_what_the_user_stated_is_not_taken_for_an_invention(role, said, reply, status):
    chat = [{"role": role, "content": said}, {"role": "user", "content": "Who helps Team Kestrel?"}]
    answer = ask(chat, reply)
    assert (statuses(answer), answer.usage.model_calls > 1) == ([status], status == "unsupported")


def test_a_question_without_its_mark_states_nothing():
    assert statuses(ask("is Team Kestrel advised by Odile Marsh", ADVISED, max_repairs=0)) == [
        "unsupported"
    ]
    assert statuses(ask(f"{ADVISED} Who advises it", ADVISED)) == ["unknown"]
