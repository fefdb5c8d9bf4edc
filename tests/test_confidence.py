import json
import math
import random
from pathlib import Path

import pytest

from conftest import WIKI
from fakes import Script, event, tokens_of
from proxies import text_in
from quco import QuCo, QuCoError
from quco.confidence.calibrator import Calibrator
from quco.confidence.metrics import accuracy_by_coverage, summary_of
from quco.confidence.rating import setup_of
from quco.confidence.stated import rating_in
from quco.generate import Chunk
from quco.grading.answers import is_right
from quco.settings import Settings

QUESTION = "Where is Team Kestrel based?"
TRUE, FALSE = "Team Kestrel is based in Tromsø.", "Team Kestrel is advised in Lisbon."
HEDGED = f"{FALSE} {Settings().hedge}"


def noisy(count, seed):
    chance = random.Random(seed)
    seen = [{"telling": chance.gauss(5, 2), "idle": chance.random()} for _ in range(count)]
    return seen, [chance.random() < 1 / (1 + math.exp(5 - one["telling"])) for one in seen]


def calibrator_file(likely=False, **settings):
    """Sure of a supported answer, or only fairly so, and of no other."""
    seen = [{"supported": float(number % 2)} for number in range(400)]
    right = [n % 2 == 1 and not (likely and n % 3 == 0) for n in range(400)]
    Calibrator.fit(seen, right, setup_of(Settings(kb=WIKI, **settings))).write(Path("fit.json"))
    return "fit.json"


def test_eight_in_ten_is_right_eight_times_in_ten():
    calibrator, (seen, right) = Calibrator.fit(*noisy(2000, 0), {}), noisy(20_000, 1)
    outcomes = list(zip(map(calibrator.chance, seen), right, strict=True))
    near = [was for confidence, was in outcomes if 0.75 < confidence < 0.85]
    assert sum(near) / len(near) == pytest.approx(0.8, abs=0.03)
    assert summary_of(outcomes)["ece"] < 0.03
    assert abs(calibrator.weights["idle"].weight) < 0.15

    for rate in (0.05, 0.2):
        threshold = calibrator.threshold_for(rate)
        answered = [was for chance, was in outcomes if chance >= threshold]
        assert rate / 2 < 1 - sum(answered) / len(answered) <= rate + 0.01


@pytest.mark.parametrize("right", [True, False])
def test_a_few_answers_that_all_agree_give_no_certainty(right):
    calibrator = Calibrator.fit([{"same": 1.0}] * 12, [right] * 12, {})
    assert 0.01 < abs(calibrator.chance({"same": 1e9}) - right) < 0.15
    assert calibrator.threshold_for(0.01) == math.inf


def test_the_metrics_on_cases_worked_out_by_hand():
    outcomes = [(0.9, True), (0.9, False), (0.2, False), (0.2, False)]
    assert summary_of(outcomes) == {"ece": 0.3, "brier": 0.225, "auroc": 0.833}
    assert accuracy_by_coverage(outcomes) == [(0.5, 0.5), (1, 0.25)]
    assert "auroc" not in summary_of([(0.5, True)])


def test_without_a_calibrator_the_value_is_labelled_and_changes_no_word():
    sure, unsure = (QuCo(Script(text), kb=WIKI).answer(QUESTION) for text in (TRUE, FALSE))
    assert 0 < unsure.confidence < sure.confidence < 1
    assert (sure.calibrated, sure.calibration) == (False, "not fitted for this set-up")
    assert unsure.text == HEDGED


def test_a_calibrator_words_the_answer_only_in_its_own_set_up():
    def ask(text, **settings):
        return QuCo(Script(text), kb=WIKI, calibrator="fit.json", **settings).answer(QUESTION)

    calibrator_file()
    assert (ask(TRUE).text, ask(TRUE).calibrated) == (TRUE, True)
    assert ask(FALSE).text == f"{HEDGED}\n\n(I am unsure of this answer.)"
    assert ask(FALSE, unsure="").text == HEDGED
    other = ask(FALSE, top_k=2)
    assert (other.text, other.calibration) == (HEDGED, "fitted with another top_k")
    calibrator_file(likely=True)
    assert ask(TRUE).text.endswith("(This is probably right, but I am not certain.)")


@pytest.mark.parametrize("limit", [{"abstain_below": 0.5}, {"max_error_rate": 0.1}])
def test_no_word_of_a_withheld_answer_is_streamed(limit):
    def rag(*replies):
        return QuCo(Script(*replies), kb=WIKI, calibrator=calibrator_file(), **limit)

    assert list(rag(FALSE).stream(QUESTION)) == ["I don't know."]
    assert list(rag(TRUE).stream(QUESTION)) == [TRUE]
    answer = rag(FALSE).answer(QUESTION)
    assert (answer.abstained, answer.withheld, answer.text) == (True, HEDGED, "I don't know.")


def test_an_error_rate_cannot_be_promised_without_a_calibrator():
    with pytest.raises(QuCoError, match="needs a calibrator"):
        QuCo(Script(TRUE), kb=WIKI, max_error_rate=0.1)


def test_the_models_own_signals_are_gathered_when_wanted():
    class Model:
        def stream(self, request):
            text = " 8" if request.is_rating else TRUE
            for token in tokens_of(text):
                logprob = -2.0 if "Troms" in token else -0.1
                yield Chunk(token, logprob=logprob if request.logprobs else None)

    plain = QuCo(Model(), kb=WIKI).answer(QUESTION)
    both = QuCo(Model(), kb=WIKI, model_signals=["logprobs", "stated"]).answer(QUESTION)
    assert plain.signals.keys().isdisjoint({"stated", "logprob_least"})
    assert (both.signals["stated"], both.signals["logprob_least"]) == (0.8, -2)
    assert (plain.usage.model_calls, both.usage.model_calls, both.text) == (1, 2, TRUE)


@pytest.mark.parametrize(
    ("text", "rating"),
    [(" 7", 7), ("10.", 10), ("Confidence: 0", 0), ("8/10", 8)]
    + [(text, None) for text in ("11", "100", "85%", "0.9", "-1", "high", "")],
)
def test_a_rating_is_a_whole_number_to_ten(text, rating):
    assert rating_in(text) == rating


@pytest.mark.parametrize(
    ("reply", "answer", "right"),
    [
        ("It is run by TEAM KESTREL.", "the Team Kestrel", True),
        ("It is not Kestrel.", "Kestrel", False),
        ("Kestrel built it. So the answer is Marlin.", "Kestrel", False),
        ("It holds 1,500 files.", "1500", True),
        ("It takes 3.5 hours.", "3", False),
        ("No, Harbor is not.", "no", True),
        ("Beacon is older than Harbor.", "Harbor", False),
        ("", "Kestrel", False),
    ],
)
def test_a_reply_is_marked_by_its_gist(reply, answer, right):
    assert is_right(reply, "Which is it, Beacon or Harbor?", [answer]) == right


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "format version 2"),
        ({"kind": "x"}, "not a calibrator"),
        ({"intercept": "x"}, "damaged at intercept"),
    ],
)
def test_a_file_that_is_no_calibrator_is_refused_at_the_start(change, message):
    path = Path(calibrator_file())
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(QuCoError, match=message):
        QuCo(Script(TRUE), kb=WIKI, calibrator=path)


def test_the_command_fits_resumes_and_is_then_used(quco, serve):
    def reply(request):
        asked = request.body["messages"][-1 - (request.body["messages"][-1]["role"] != "user")]
        text = TRUE if asked["content"].endswith("today?") else FALSE
        request.stream([event(text), event(finish="stop")])

    rows = (f"{n}: {QUESTION[:-1]} {'today' if n % 2 else 'now'}?,Tromsø" for n in range(40))
    Path("known.csv").write_text("\n".join(("Question,Answer", *rows)))
    server = serve(reply, refuse=lambda body: len(server.bodies) == 30 and broken and (500, {}))
    flags, broken = ("--kb", WIKI, "--base-url", server.url, "--max-repairs", 0), True

    assert quco("calibrate", "known.csv", *flags)[0] == 2
    broken = False
    status, out, _ = quco("calibrate", "known.csv", *flags, "--json")
    assert (status, len(server.bodies)) == (0, 40)
    assert json.loads(out).items() >= {"questions": 40, "accuracy": 0.5, "auroc": 1}.items()

    flags += "--calibrator", "calibrator.json", "--abstain-below", 0.5
    _, out, story = quco("ask", QUESTION, *flags)
    assert out == "I don't know.\n"
    assert "for the withheld answer  (fitted for this set-up)" in story
    assert "not valid JSON" in quco("calibrate", "known.csv", *flags[:4], "--out", "known.csv")[2]


def test_the_proxy_shows_it_and_a_request_can_ask_to_abstain(proxy):
    running = proxy(FALSE, calibrator=calibrator_file(model="tiny"))
    messages = [{"role": "user", "content": QUESTION}]
    shown = running.post(messages=messages).json()["quco"]
    assert (shown["confidence"] < 0.1, shown["calibrated"], shown["abstained"]) == (
        True,
        True,
        False,
    )
    other = running.post(messages=messages, model="large").json()["quco"]
    assert other["calibration"] == "fitted with another model"

    chunks = running.chunks(messages=messages, quco={"abstain_below": 0.5})
    assert (text_in(chunks), chunks[-1]["quco"]["abstained"]) == ("I don't know.", True)
    assert "Lisbon" not in json.dumps(chunks)


@pytest.mark.parametrize(
    ("question", "gist", "odd"),
    [
        ("Which is older, Kestrel or Marlin?", "Marlin", None),
        ("Which is older, Kestrel or Marlin?", "Ada Moor", "choice_unasked"),
        ("Who runs Beacon?", "Beacon", "choice_unasked"),
        ("In which year was Marlin founded?", "2021", None),
        ("When was Marlin founded?", "2021", "bare_year"),
        ("Where was Marlin founded?", "3 May 2021", "date_unasked"),
    ],
)
def test_an_answer_of_another_kind_than_was_asked_for_is_a_signal(question, gist, odd):
    rag = QuCo(Script(f"So the answer is {gist}."), kb=WIKI, max_repairs=0)
    signals = rag.answer(question).signals
    kinds = "choice_unasked", "bare_year", "date_unasked"
    assert [kind for kind in kinds if signals[kind]] == ([odd] if odd else [])
