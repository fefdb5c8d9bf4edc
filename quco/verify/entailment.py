"""The judge that asks an entailment model about what the rules and the statistics leave open."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from quco.verify.judge import Case, Verdict

_PREMISE_CHARS = 400


class Entailment(Protocol):
    def chances(self, pairs: Sequence[tuple[str, str]]) -> Sequence[tuple[float, float]]:
        """For each premise and hypothesis, the chances of entailment and of contradiction."""


@dataclass(frozen=True)
class EntailmentJudge:
    model: Entailment

    def judge(self, case: Case, verdict: Verdict) -> Verdict:
        return verdict
