"""How well confidences fit what turned out right."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

Outcomes = Sequence[tuple[float, bool]]  # a confidence, and whether the answer was right

_BINS = 11  # one for each of the ratings 0 to 10


class Bin(NamedTuple):
    size: int
    confidence: float
    accuracy: float


def summary_of(outcomes: Outcomes) -> dict[str, float]:
    """AUROC is left out unless some answers are right and some wrong."""
    confidences, right = np.array(outcomes, float).T
    gaps = (size * abs(confidence - accuracy) for size, confidence, accuracy in bins_of(outcomes))
    found = {"ece": sum(gaps) / len(outcomes), "brier": ((confidences - right) ** 2).mean()}
    of_right, of_wrong = confidences[right == 1], np.sort(confidences[right == 0])
    if len(of_right) and len(of_wrong):
        below, up_to = (of_wrong.searchsorted(of_right, side) for side in ("left", "right"))
        found["auroc"] = (below + up_to).mean() / 2 / len(of_wrong)
    return {name: round(float(value), 3) for name, value in found.items()}


def bins_of(outcomes: Outcomes) -> list[Bin]:
    """Those of equal width that are not empty."""
    table = np.array(outcomes, float)
    places = np.minimum(table[:, 0] * _BINS, _BINS - 1).astype(int)
    groups = (table[places == place] for place in np.unique(places))
    return [Bin(len(group), *group.mean(axis=0).tolist()) for group in groups]


def accuracy_by_coverage(outcomes: Outcomes) -> list[tuple[float, float]]:
    """The share answered and the share of those right, at each threshold from the highest down."""
    confidences, right = np.array(sorted(outcomes, reverse=True), float).T
    ends = np.flatnonzero(np.diff(confidences, append=-1))
    accuracies = right.cumsum()[ends] / (ends + 1)
    return list(zip(((ends + 1) / len(outcomes)).tolist(), accuracies.tolist(), strict=True))
