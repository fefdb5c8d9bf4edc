"""The judge of comparisons, which turns one round if the sources' own values refute it.

A small model that has just read both values still gets their order wrong half of the time, and
showing them again does not help.
"""

from kb_adapter import Passage
from kb_adapter.base.words import contains
from quco.codes import Code
from quco.extract.language.pairs import sides_of
from quco.results import Claim
from quco.verify.chronology import ruling_by_dates
from quco.verify.judge import Case, Verdict
from quco.verify.magnitudes import ruling_by_values

_IN_TURN = "before", "after", "first", "last", "earlier", "later", "then"


class OrderJudge:
    def judge(self, case: Case, verdict: Verdict) -> Verdict:
        if case.statement.kind in ("cell", "code"):
            return verdict
        pair = [side.name for side in sides_of(case.question, case.context.topics)]

        def passages() -> list[Passage]:
            return [
                *case.evidence.shown(),
                *(parsed.passage for parsed in case.evidence.parsed_passages),
            ]

        ruling = ruling_by_values(case.evidence) or ruling_by_dates(
            case.statement, case.question, pair, passages
        )
        if not ruling or any(_states_an_order(e.text, ruling.supported) for e in case.excerpts):
            return verdict
        right = Verdict(Code.RIGHT_ORDER, 0, claims=(ruling.supported,))
        if not ruling.refuted:
            return right
        correction = ruling.correction, right
        return Verdict(Code.WRONG_ORDER, 1, claims=(ruling.refuted,), correction=correction)


def _states_an_order(text: str, claim: Claim) -> bool:
    """Then that source decides, and it may mean another order, as when services start."""
    has_both = contains(text, claim.head) and contains(text, claim.tail)
    alike = _IN_TURN if claim.relation in _IN_TURN else ()
    return has_both and contains(text, claim.relation, "than", *alike)
