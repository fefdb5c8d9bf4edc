"""What the detector is shown, and what becomes of its answers, with a scripted one in its place."""

import pytest

from quco import QuCo
from quco.verify.detector.readings import Chances, Reading

pytestmark = pytest.mark.usefixtures("no_crash")

PAGE = (
    "# Heron\n\nHeron deletes old snapshots automatically to free up space. "
    "Guests may invite other people if an owner agrees."
)
COPY = "Heron deletes old snapshots automatically to free up space."
PARAPHRASE = "Heron gets rid of old snapshots by itself to free up space."


def sure(label):
    return Chances(**{name: 0.996 if name == label else 0.001 for name in Chances._fields})


UNSURE = Chances(0.4, 0.1, 0, 0.5, 0)


class Scripted:
    """Doubts the word "rid", and goes by an excerpt on the night, or else by the first."""

    def __init__(self):
        self.answer, self.units, self.windows = None, [], []

    def size(self, text):
        return len(text.split())

    def read(self, window, unit):
        self.units.append(unit)
        self.windows.append(shown := " ".join(excerpt.text for excerpt in window))
        chances = self.answer(shown, unit) if callable(self.answer) else self.answer
        start = unit.text.find("rid")
        deciding = max(window, key=lambda excerpt: "night" in excerpt.text)
        return Reading(chances, unit.text, [((start, start + 3), 1)], deciding)


@pytest.fixture
def detector(monkeypatch):
    monkeypatch.setattr("quco.engine.assembly.detector_for", lambda settings: scripted)
    return (scripted := Scripted())


def last(text, question="", documents=(PAGE,), **settings):
    return QuCo(**settings).check(text, question, documents=list(documents)).sentences[-1]


@pytest.mark.parametrize(
    ("chances", "code"),
    [
        (sure("supported"), "entailed"),
        (sure("not_stated"), "not_stated"),
        (sure("contradicted"), "contradicted"),
        (sure("unrelated"), "not_stated"),
        (UNSURE, "unconfirmed"),
    ],
)
def test_each_answer_has_its_code(detector, chances, code):
    detector.answer = chances
    assert last(PARAPHRASE).claims[0].code == code


def test_a_sentence_without_a_claim_is_unchecked(detector):
    detector.answer = sure("no_claim")
    assert last("Housekeeping for old snapshots, in brief").status == "unchecked"


def test_a_contradiction_has_its_words_and_its_excerpt(detector):
    detector.answer = sure("contradicted")
    (claim,) = last(PARAPHRASE).claims
    assert (claim.doubted, claim.snippet, claim.title) == (("rid",), COPY, "Heron")
    assert claim.reason == "a source contradicts this: rid"


def test_a_bare_yes_is_read_with_its_question_and_the_text_before(detector):
    detector.answer = sure("no_claim")
    assert last("Good question. Yes, you can.", "Can Heron's guests invite?").status == "unchecked"
    unit = detector.units[-1]
    assert (unit.text, unit.before) == ("Yes, you can.", "Good question.")
    assert unit.question == "Can Heron's guests invite?"
    detector.answer = sure("contradicted")
    assert last("Yes, you can.", "Can Heron's guests invite?").status == "unsupported"


def test_a_remark_after_the_answer_needs_no_model(detector):
    detector.answer = sure("supported")
    assert last(f"{PARAPHRASE} Hope this helps!", "Does Heron tidy up?").status == "unchecked"
    assert [unit.text for unit in detector.units] == [PARAPHRASE]


@pytest.mark.parametrize(
    ("source", "said", "read"),
    [
        ("14 days", "two weeks", "14 days"),
        ("1.5 GB", "1500 MB", "1.5 GB"),
        ("3 March 2021", "2021-03-03", "3 March 2021"),
        ("3 March 2021", "March 2021", "March 2021"),
        ("21 days", "about 20 days", "about 20 days"),
        ("$1,200", "$1200 a month", "$1200 a month"),
        ("24 hours", "a day", "a day"),
    ],
)
def test_a_quantity_is_read_in_the_sources_spelling_only_if_it_says_the_same(
    detector, source, said, read
):
    detector.answer = sure("supported")
    last(f"Heron has a limit of {said}.", documents=[f"The limit of Heron is {source}."])
    assert [unit.text for unit in detector.units] == [f"Heron has a limit of {read}."]


def test_a_courtesy_is_not_flagged_on_a_mere_doubt(detector):
    detector.answer = sure("not_stated")
    assert last("Hope this helps!", "Can Heron's guests invite?").status == "unchecked"


def test_a_copy_needs_no_model_unless_it_may_answer_another_question(detector):
    detector.answer = sure("contradicted")
    assert (last(COPY).status, detector.units) == ("supported", [])
    assert last(COPY, "Does Egret delete snapshots as Heron does?").status == "unsupported"


def test_only_a_doubt_brings_a_second_look_and_that_reads_the_rest_of_the_page(detector, wiki_of):
    sections = {"Space": COPY, "Schedule": "It happens each night.", "Mascot": "It is a bird."}
    page = "# Heron\n\n" + "".join(f"## {name}\n\n{text}\n\n" for name, text in sections.items())
    page = page.replace("# Heron", "# Housekeeping")
    rag = QuCo(kb=wiki_of({"Housekeeping": page}))
    detector.answer = sure("supported")
    rag.check(PARAPHRASE)
    assert detector.windows == [COPY]
    detector.answer = lambda shown, unit: sure("supported" if "night" in shown else "not_stated")
    assert rag.check("Heron deletes old snapshots after dark.").sentences[0].status == "supported"


def test_a_second_reading_of_the_same_excerpt_makes_no_doubted_sentence_supported(detector):
    answers = iter([sure("not_stated"), sure("supported")])
    detector.answer = lambda shown, unit: next(answers)
    assert (last(PARAPHRASE).status, len(detector.windows)) == ("unknown", 2)


@pytest.mark.parametrize(
    ("label", "status"), [("not_stated", "unknown"), ("contradicted", "unsupported")]
)
def test_only_a_contradiction_overturns_what_the_triples_found(detector, wiki_of, label, status):
    pages = {"Jaws": "Jaws was directed by Ann Lee.", "Ann Lee": "Ann Lee was born in Riga."}
    detector.answer = sure(label)
    report = QuCo(kb=wiki_of(pages)).check("The director of Jaws was born in Riga.")
    assert report.sentences[0].status == status


def test_a_fair_chance_is_no_support_for_a_sentence_whose_words_no_page_has(detector, wiki_of):
    detector.answer = Chances(0.86, 0.05, 0.04, 0, 0.05)
    text = "Grill the bratwurst slowly over charcoal, then add mustard to free up its flavour."
    report = QuCo(kb=wiki_of({"Heron": PAGE})).check(text, "How do I cook sausages?")
    assert (report.sentences[0].status, len(detector.units)) == ("unknown", 1)


def test_a_weaker_page_does_not_overturn_a_better_one(detector, wiki_of):
    rumour = "---\nconfidence: 0.35\n---\n# Rumours\n\nHeron keeps old snapshots for ever."
    rag = QuCo(kb=wiki_of({"Heron": PAGE, "Rumours": rumour}))
    detector.answer = lambda shown, unit: sure("supported" if "ever" in shown else "contradicted")
    assert rag.check("Heron never drops its old snapshots.").sentences[0].status == "unsupported"


@pytest.mark.parametrize("filler", ["and it frees up space, ", "space "])
def test_the_end_of_a_very_long_sentence_is_read_too(detector, filler):
    detector.answer = lambda shown, unit: sure("not_stated" if "moon" in unit.text else "supported")
    text = f"Heron deletes old snapshots {filler * (200 // len(filler.split()))}on the moon."
    assert last(text).status == "unsupported"
    assert max(detector.size(unit.text) for unit in detector.units) <= 160


def test_another_language_is_left_to_the_rules_and_the_verdict_says_so(detector):
    page = "Der Dienst speichert alle Protokolle für 30 Tage. Danach werden sie gelöscht."
    texts = (f"Die Protokolle speichert der Dienst für {days} Tage." for days in (30, 40))
    right, wrong = (last(text, documents=[page]) for text in texts)
    assert (right.status, right.claims[0].reason) == ("unknown", "the detector reads only English")
    assert (wrong.status, detector.units) == ("unsupported", [])


def test_a_detector_that_fails_passes_nothing(detector, monkeypatch):
    monkeypatch.undo()
    monkeypatch.setattr("quco.engine.assembly.detector_for", lambda settings: detector)
    detector.answer = lambda shown, unit: 1 / 0
    (claim,) = last(PARAPHRASE).claims
    assert (claim.status, claim.code) == ("unknown", "failed")


def test_without_the_detector_only_a_copy_is_supported():
    reordered = "To free up space, Heron automatically deletes old snapshots."
    found = [last(text, judge="none").status for text in (COPY, reordered)]
    assert found == ["supported", "unknown"]


@pytest.mark.parametrize(
    ("label", "statuses"),
    [("not_stated", ["unsupported", "unknown"]), ("unrelated", ["unknown", "unknown"])],
)
def test_the_detector_may_find_a_first_claim_on_topic_that_has_none_of_the_sources_words(
    detector, label, statuses
):
    detector.answer = sure(label)
    text = "A paid seat costs twelve dollars monthly. Invoices arrive quarterly by courier."
    report = QuCo().check(text, "How pricey is a seat?", documents=[PAGE])
    assert [sentence.status for sentence in report.sentences] == statuses
