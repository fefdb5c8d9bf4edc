"""The last judge (a user's own, or a language model), and refitting the risk."""

import json
import threading
from pathlib import Path

import pytest

from fakes import Script
from quco import QuCo, QuCoError
from quco.generate import Opening
from quco.verify import Code, Verdict

PAGE = (
    "# Heron\n\nHeron deletes old snapshots automatically to free up space. "
    "Guests are prevented from inviting other people to a workspace. Support replies in 2 days."
)
PARAPHRASE = "Heron gets rid of old snapshots by itself to free up space."


def claim_on(text, **options):
    (sentence,) = QuCo(**options).check(text, documents=[PAGE]).sentences
    return sentence.claims[0]


def test_a_judge_of_ones_own_sees_the_case_and_the_verdict_so_far():
    class Trusting:
        def judge(self, case, verdict):
            seen.append((case.statement.text, case.excerpts[0].title, verdict.status))
            return Verdict(Code.ENTAILED, 0.1, case.excerpts[0])

    seen = []
    claim = claim_on(f"**{PARAPHRASE}**[1]", judge=Trusting())
    assert seen == [(PARAPHRASE, "Heron", "supported")]
    assert (claim.status, claim.snippet[:13]) == ("supported", "Heron deletes")


def test_a_judge_that_is_down_or_late_gives_unknown():
    released = threading.Event()

    class Late:
        def judge(self, case, verdict):
            released.wait()

    class Down:
        def judge(self, case, verdict):
            raise RuntimeError(case.statement.text)

    class Confused:
        def judge(self, case, verdict):
            return True

    stated = "Heron deletes old snapshots automatically."
    assert claim_on(stated).status == "supported"
    claims = [
        claim_on(stated, judge=one, judge_timeout=0.5) for one in (Late(), Down(), Confused())
    ]
    released.set()
    assert [(claim.status, claim.reason) for claim in claims] == [
        ("unknown", "the judge is late: no verdict in 0.5 seconds"),
        ("unknown", "the judge is down: RuntimeError"),
        ("unknown", "the judge gave a bool, which is no Verdict"),
    ]
    with pytest.raises(QuCoError, match="is down"):
        claim_on(stated, judge=Down(), on_outage="refuse")


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        ("STATED", "entailed"),
        ("<think>It is contradicted? No.</think>\n**Missing**", "not_stated"),
        ("Contradicted.", "contradicted"),
        ("I like snapshots", "outage"),
    ],
)
def test_the_language_model_as_the_judge(reply, code):
    model = Script(reply)
    assert claim_on(PARAPHRASE, model=model, judge="model").code == code
    assert "Heron deletes old snapshots" in model.prompt(0)
    assert model.prompt(0).endswith(PARAPHRASE)


def test_no_model_overrules_an_exact_rule():
    model = Script("STATED")
    assert claim_on("Support replies in 2 hours.", model=model, judge="model").code == "other_value"
    assert model.requests == []


def test_a_policy_of_ones_own_gets_the_same_verdicts():
    class OnlyChecks:
        def start(self, turn):
            return Opening(turn.count())

        def review(self, sentence, turn):
            return turn.check(sentence)

    text = "Support replies in 2 days. Support replies in 2 hours."
    answer = QuCo(Script(text), policy=OnlyChecks()).answer("Is Heron slow?", documents=[PAGE])
    assert answer.sentences == QuCo().check(text, "Is Heron slow?", documents=[PAGE]).sentences
    assert [s.status for s in answer.sentences] == ["supported", "unsupported"]


def test_a_fit_on_ones_own_labels_moves_the_risk(quco):
    things = "lamps chairs desks doors clocks pumps valves cables drills fans belts hoses".split()
    lines = [
        {"text": text.format(thing), "documents": [f"The depot repairs {thing}."], "label": label}
        for thing in things * 3
        for text, label in (("The depot repairs {} too.", 0), ("The depot repairs big {}.", 1))
    ]
    Path("labels.jsonl").write_text("\n".join(map(json.dumps, lines)))
    status, out, _ = quco("fit", "labels.jsonl", "--out", "own.json")
    assert (status, out.splitlines()[0]) == (0, "Fitted on 36 right and 36 wrong statements.")

    def found(text, **options):
        return QuCo(**options).check(text, documents=["The depot repairs kilns."]).sentences[0]

    wrong, right = "The depot repairs big kilns.", "The depot repairs kilns too."
    fitted = found(wrong, risk_weights="own.json")
    assert fitted.status == "unsupported"
    assert fitted.risk > found(wrong).risk + 0.2
    assert found(right, risk_weights="own.json").status == "supported"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ({"text": "A b.", "documents": ["c"], "label": "maybe"}, "labels.jsonl:1: 'label' must be"),
        ({"text": "A b.", "documents": ["c"], "spans": [3]}, "'spans' must be"),
        ({"right": "A.", "wrong": "B.", "error": "C"}, "'error' must be a part of 'wrong'"),
        ({"text": "A b.", "label": 1}, "no evidence"),
        ({"text": "A b.", "documents": ["c"], "label": 1}, "a fit needs 10 right and 10 wrong"),
    ],
)
def test_bad_labels_are_refused(quco, line, cause):
    Path("labels.jsonl").write_text(json.dumps(line))
    status, _, errors = quco("fit", "labels.jsonl")
    assert (status, cause in " ".join(errors.split())) == (2, True), errors


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"format": 3}, "upgrade"),
        ({"features": ["luck"]}, "no feature 'luck'"),
        ({"trees": [[3, 0.5, 1, 2]]}, "not listed"),
        ({"kind": "calibrator"}, "not a weights file"),
    ],
)
def test_bad_weights_are_refused_at_the_start(fields, cause):
    sound = {"kind": "weights", "format": 1, "features": ["new_words"], "trees": [0.5]}
    Path("own.json").write_text(json.dumps(sound | fields))
    with pytest.raises(QuCoError, match=cause):
        QuCo(risk_weights="own.json")
