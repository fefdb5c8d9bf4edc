"""The judge of the fitted risk."""

from dataclasses import dataclass, replace

from quco.codes import Code
from quco.verify.judge import Case, Verdict, not_stated
from quco.verify.weights import Weights

_MANY_NEW = 0.3
_WHERE_ALL_MEETS = 0.15


@dataclass(frozen=True)
class RiskJudge:
    weights: Weights

    def judge(self, case: Case, verdict: Verdict) -> Verdict:
        if not is_open(case, verdict):
            return verdict
        if _is_in_another_language(case):
            detail = "the sources are in another language"
            return (
                verdict
                if verdict.status == "supported"
                else Verdict(Code.OTHER_LANGUAGE, detail=detail)
            )
        risk = self.weights.risk(case.features)
        if verdict.status == "supported" or verdict.code == Code.NEAR:
            risk = min(risk, _WHERE_ALL_MEETS)  # in a page that the search may have missed
        if risk >= case.threshold and verdict.status != "supported":
            return not_stated(case, risk)
        return replace(verdict, risk=risk)


def is_open(case: Case, verdict: Verdict) -> bool:
    return case.is_on_topic and case.statement.kind != "code" and verdict.risk not in (0, 1)


def _is_in_another_language(case: Case) -> bool:
    """Then nearly every word is new, and that says nothing."""
    wording, parsed_passages = case.statement.wording, case.evidence.parsed_passages
    if not parsed_passages or len(wording.terms) < 2 or case.comparison.novelty < _MANY_NEW:
        return False
    script = wording.script
    return all(
        parsed.script != script or (script == "LATIN" and parsed.language != wording.language)
        for parsed in parsed_passages
    )
