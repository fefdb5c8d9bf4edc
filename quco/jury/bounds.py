"""What a jury of independent jurors guarantees. The proof is in docs/answer-confidence.md."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from quco.jury.beliefs import binomial, mass_above


class Bounds(NamedTuple):
    right_at_least: float
    wrong_at_most: float


def chance_of_admission(
    competence: float,
    questions: int,
    critical: float = 0.5,
    gate: float = 0.5,
    prior: tuple[int, int] = (1, 1),
) -> float:
    """That a juror passes the gate after so many calibration questions."""
    return math.fsum(
        binomial(right, questions, competence)
        for right in range(questions + 1)
        if mass_above(critical, prior[0] + right, prior[1] + questions - right) > gate
    )


def bounds_for(competences: Sequence[float], admissions: Sequence[float]) -> Bounds:
    """By the Azuma-Hoeffding inequality, for the right votes less the wrong ones."""
    lead = sum(q * (2 * p - 1) for p, q in zip(competences, admissions, strict=True))

    def tail(distance: float) -> float:
        return math.exp(-(distance**2) / (2 * len(competences))) if distance > 0 else 1

    return Bounds(1 - tail(lead), tail(lead + 1) if competences else 0)
