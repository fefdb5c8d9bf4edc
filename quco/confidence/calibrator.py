"""A logistic model from signals to the chance of a right answer, and its file."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from kb_adapter.base.errors import QuCoError
from quco.base.stored import Stored, migrated_setup
from quco.results import Signals

Setup = dict[str, str]
Floats = NDArray[np.float64]

MIN_QUESTIONS = 10

_PENALTIES = 1.0, 3.0, 10.0, 30.0, 100.0, 1000.0
_FOLDS = 5
_FARTHEST = 4.0  # standard deviations; a signal far outside those seen must not decide alone
_Z = 1.2816  # one-sided, for nine times in ten


class Weight(NamedTuple):
    mean: float
    spread: float
    weight: float


class Calibrator(Stored):
    setup: Setup
    intercept: float
    weights: dict[str, Weight]
    #: For each labelled question, the confidence of a fit without it, and whether it was right.
    held_out: tuple[tuple[float, bool], ...] = Field((), repr=False)

    @classmethod
    def fit(cls, seen: Sequence[Signals], right: Sequence[bool], setup: Setup) -> Self:
        """Maximises the logarithmic score, under the penalty that does best on held-out folds."""
        if len(seen) < MIN_QUESTIONS:
            raise QuCoError(f"a calibrator needs {MIN_QUESTIONS} answers or more, not {len(seen)}")
        names = sorted({name for signals in seen for name in signals})
        raw = np.array([[signals.get(name, np.nan) for name in names] for signals in seen], float)
        means, spreads = np.nanmean(raw, axis=0), np.nanstd(raw, axis=0)
        spreads[spreads < 1e-9] = 1
        scaled = np.nan_to_num((raw - means) / spreads).clip(-_FARTHEST, _FARTHEST)
        inputs, labels = np.column_stack([np.ones(len(seen)), scaled]), np.array(right, float)
        tried = {penalty: _held_out(inputs, labels, penalty) for penalty in _PENALTIES}
        penalty = max(tried, key=lambda p: np.log(np.abs(1 - labels - tried[p])).sum())
        intercept, *weights = _weights(inputs, labels, penalty).tolist()
        rows = np.column_stack([means, spreads, weights]).tolist()
        return cls(
            setup=setup,
            intercept=intercept,
            weights={name: Weight(*row) for name, row in zip(names, rows, strict=True)},
            held_out=tuple(zip(tried[penalty].round(4).tolist(), map(bool, right), strict=True)),
        )

    def chance(self, signals: Signals) -> float:
        """A signal that is missing counts as average."""
        score = self.intercept + sum(
            weight * max(-_FARTHEST, min((signals[name] - mean) / (spread or 1), _FARTHEST))
            for name, (mean, spread, weight) in self.weights.items()
            if name in signals
        )
        return round((1 + math.tanh(score / 2)) / 2, 4)

    def mismatch(self, setup: Mapping[str, str], signals: Signals) -> str | None:
        """Why its values may not hold here."""
        own = migrated_setup(self.setup)
        if changed := [name for name in own if own[name] != setup.get(name)]:
            return f"fitted with another {', '.join(changed)}"
        if missing := [name for name in self.weights if name not in signals]:
            return f"fitted with {missing[0]}, which this answer lacks"
        return None

    def threshold_for(self, error_rate: float) -> float:
        """The least confidence from which errors stay under the rate, by Wilson's upper bound."""
        ranked, errors, threshold = sorted(self.held_out, reverse=True), 0, math.inf
        for count, (confidence, right) in enumerate(ranked, 1):
            errors += not right
            margin = _Z * math.sqrt(errors * (1 - errors / count) + _Z**2 / 4)
            is_last_of_equals = count == len(ranked) or ranked[count][0] < confidence
            if is_last_of_equals and (errors + _Z**2 / 2 + margin) / (count + _Z**2) <= error_rate:
                threshold = confidence
        return threshold


def built_in_chance(signals: Signals) -> float:
    """A conclusion may be wrong although each step is supported, so verdicts say less of it."""
    return _built_in("concluding" if signals.get("concludes") else "plain").chance(signals)


@cache
def _built_in(name: str) -> Calibrator:
    return Calibrator.read(Path(__file__).with_name("built-in") / f"{name}.json")


def _weights(inputs: Floats, labels: Floats, penalty: float) -> Floats:
    """Newton's method. The intercept's slight penalty keeps it finite where all labels agree."""
    penalties = np.array([0.2, *[penalty] * (inputs.shape[1] - 1)])
    weights = np.zeros(inputs.shape[1])
    for _ in range(50):
        chances = _chances(inputs, weights)
        slope = inputs.T @ (labels - chances) - penalties * weights
        curvature = (inputs.T * (chances * (1 - chances))) @ inputs + np.diag(penalties)
        step = np.linalg.solve(curvature, slope)
        weights += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-8:
            break
    return weights


def _held_out(inputs: Floats, labels: Floats, penalty: float) -> Floats:
    # Dealt out by label, so that each fold has the same share of right answers.
    folds = np.argsort(np.argsort(labels, kind="stable")) % _FOLDS
    chances = np.empty(len(labels))
    for fold in range(_FOLDS):
        own = folds == fold
        chances[own] = _chances(inputs[own], _weights(inputs[~own], labels[~own], penalty))
    return chances


def _chances(inputs: Floats, weights: Floats) -> Floats:
    chances: Floats = (1 + np.tanh(inputs @ weights / 2)) / 2
    return chances.clip(1e-9, 1 - 1e-9)
