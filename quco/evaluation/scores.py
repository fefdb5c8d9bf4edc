"""How many errors the check catches, at what cost, and what another threshold would change."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from quco.codes import FAILURES, flagged_up_to
from quco.evaluation.checking import Checked
from quco.results import Sentence

_Z = 1.96
_THRESHOLDS = [step / 100 for step in range(1, 101)]


class Share(NamedTuple):
    part: int
    whole: int

    @classmethod
    def of(cls, flags: Iterable[bool]) -> "Share":
        flags = list(flags)
        return cls(sum(flags), len(flags))

    @property
    def value(self) -> float | None:
        return self.part / self.whole if self.whole else None

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's, at 95%."""
        part, whole = self
        margin = _Z * math.sqrt(part * (1 - part / max(whole, 1)) + _Z**2 / 4)
        low, high = ((part + _Z**2 / 2 + side) / (whole + _Z**2) for side in (-margin, margin))
        return round(max(low, 0), 3), round(min(high, 1), 3)

    def __str__(self) -> str:
        if self.value is None:
            return "no cases"
        low, high = self.interval
        return f"{self.value:.0%} ({self.part} of {self.whole}; {low:.0%} to {high:.0%})"


class Step(NamedTuple):
    threshold: float
    caught: float | None
    false_alarms: float | None


def shares_of(results: Sequence[Checked]) -> dict[str, Share]:
    errors = [result for result in results if result.answer.is_faulty]
    right = [result for result in results if not result.answer.is_faulty]
    true = (s.status for result in right for s in result.sentences if s.status != "unchecked")
    return {
        "caught": Share.of(map(is_caught, errors)),
        "called_supported": Share.of(map(_is_called_supported, errors)),
        "false_alarms": Share.of(result.is_flagged for result in right),
        "true_supported": Share.of(status == "supported" for status in true),
    }


def is_caught(result: Checked) -> bool:
    return any(sentence.status == "unsupported" for sentence in result.of_the_error)


def failures_in(results: Sequence[Checked]) -> list[str]:
    """The reasons of the checks that did not run."""
    claims = (claim for result in results for s in result.sentences for claim in s.claims)
    return [claim.reason for claim in claims if claim.code in FAILURES]


def milliseconds_of(results: Sequence[Checked]) -> float:
    """For a sentence, by the mean."""
    sentences = sum(len(result.sentences) for result in results)
    return round(1000 * sum(result.seconds for result in results) / max(sentences, 1), 1)


def trade_off(results: Sequence[Checked]) -> list[Step]:
    errors = [_highest(one.of_the_error) for one in results if one.answer.is_faulty]
    right = [_highest(one.sentences) for one in results if not one.answer.is_faulty]
    return [
        Step(step, *(Share.of(top >= step for top in tops).value for tops in (errors, right)))
        for step in _THRESHOLDS
    ]


def step_for(steps: Sequence[Step], false_alarms: float) -> Step | None:
    """Of the thresholds that catch most within that rate, the one with the fewest alarms."""
    within = (s for s in steps if s.false_alarms is not None and s.false_alarms <= false_alarms)
    return max(within, key=lambda s: (s.caught or 0, -(s.false_alarms or 0)), default=None)


def _is_called_supported(result: Checked) -> bool:
    statuses = {sentence.status for sentence in result.of_the_error} - {"unchecked"}
    if not result.answer.spans:
        return statuses == {"supported"}
    return "supported" in statuses and "unsupported" not in statuses


def _highest(sentences: Iterable[Sentence]) -> float:
    tops = (
        flagged_up_to(claim.status == "unsupported", claim.code, sentence.risk)
        for sentence in sentences
        for claim in sentence.claims
    )
    return max(tops, default=0)
