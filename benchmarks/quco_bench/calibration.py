"""Fits the calibrator on one run and scores it on another, beside the simpler confidences."""

import math
from collections.abc import Callable, Sequence
from statistics import fmean

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.records import Record
from quco.confidence.calibrator import MIN_QUESTIONS, Calibrator, built_in_chance
from quco.confidence.metrics import Outcomes, accuracy_by_coverage, bins_of
from quco.evaluation.chart import Chart
from quco.results import Signals
from quco_bench.recorded import Recorded

_OF_THE_MODEL = "logprob", "stated"
# What speaks for or against an answer of any length, on any kind of source.
_FOR = "supported", "words_in_passages", "order_checked"
_AGAINST = "highest_risk mean_risk any_unsupported unsupported unknown repairs".split()


def outcomes_by_source(fit: Sequence[Recorded], test: Sequence[Recorded]) -> dict[str, Outcomes]:
    """A failed question has no signals. It is wrong, at a confidence of 0."""
    if not {one.question.id for one in fit}.isdisjoint(one.question.id for one in test):
        raise QuCoError("the runs to fit on and to test on share questions")
    seen = [one.line["signals"] for one in fit if "signals" in one.line]
    right = [one.is_right for one in fit if "signals" in one.line]
    own = [
        {n: v for n, v in signals.items() if not n.startswith(_OF_THE_MODEL)} for signals in seen
    ]
    sources: dict[str, Callable[[Signals], float]] = {
        "calibrator": Calibrator.fit(seen, right, {}).chance
    }
    if own != seen:
        sources["calibrator, loop alone"] = Calibrator.fit(own, right, {}).chance
    told = {name for one in test for name in one.line.get("signals", ())}
    if "stated" in told:
        sources["stated by the model"] = lambda signals: signals.get("stated", 0.5)
    if "logprob_mean" in told:
        sources["token probabilities"] = lambda signals: math.exp(signals.get("logprob_mean", 0))
    sources["built in"] = built_in_chance
    base_rate = fmean(right)
    sources["base rate"] = lambda signals: base_rate
    found: dict[str, Outcomes] = {
        name: [(chance(t.line["signals"]) if "signals" in t.line else 0, t.is_right) for t in test]
        for name, chance in sources.items()
    }
    return found | _by_folds(test)


def built_in_calibrators(
    runs: Sequence[Recorded], drafts: Sequence[Record]
) -> dict[str, Calibrator]:
    """By name: one from the answers of runs, and one from the lines of `repairs`."""
    concluding = [(one.line["signals"], one.is_right) for one in runs if "signals" in one.line]
    plain: list[tuple[Signals, bool]] = []
    for record in drafts:
        pair = record.fields.get("signals")
        if not isinstance(pair, list) or len(pair) != 2:
            raise record.error("needs the 'signals' of a right and a wrong draft")
        plain += zip(pair, (True, False), strict=True)
    return {"concluding": _with_sound_signs(concluding), "plain": _with_sound_signs(plain)}


def _with_sound_signs(marked: Sequence[tuple[Signals, bool]]) -> Calibrator:
    signs = dict.fromkeys(_FOR, 1) | dict.fromkeys(_AGAINST, -1)
    while True:
        seen = [{name: own[name] for name in signs if name in own} for own, _ in marked]
        fitted = Calibrator.fit(seen, [is_right for _, is_right in marked], {})
        leaning = {name: one.weight * signs[name] for name, one in fitted.weights.items()}
        if min(leaning.values(), default=0) >= 0:
            return fitted.model_copy(update={"held_out": ()})
        del signs[min(leaning, key=leaning.__getitem__)]


def _by_folds(test: Sequence[Recorded]) -> dict[str, Outcomes]:
    """Tells a weak calibrator from one that was fitted on easier or harder questions."""
    answered = [one for one in test if "signals" in one.line]
    if len(answered) < MIN_QUESTIONS:
        return {}
    seen, right = [one.line["signals"] for one in answered], [one.is_right for one in answered]
    failed = [(0.0, False)] * (len(test) - len(answered))
    return {"folds of the test set": [*Calibrator.fit(seen, right, {}).held_out, *failed]}


def charts_of(by_source: dict[str, Outcomes]) -> dict[str, Chart]:
    reliability = Chart("confidence", "share right")
    coverage = Chart("share answered", "share right")
    for name, outcomes in by_source.items():
        reliability.line(name, [(one.confidence, one.accuracy) for one in bins_of(outcomes)])
        coverage.line(name, accuracy_by_coverage(outcomes))
    reliability.line("ideal", [(0, 0), (1, 1)], dashed=True)
    return {"reliability": reliability, "coverage": coverage}
