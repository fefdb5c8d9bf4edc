"""The judge that has the detector read a statement, and joins its doubt with the rules'."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from kb_adapter.base.languages import ENGLISH
from quco.codes import Code
from quco.evidence.excerpts import Excerpt
from quco.extract.wording import all_stems_in
from quco.verify.detector.inputs import Unit
from quco.verify.detector.looking import Reader, reading_of
from quco.verify.detector.readings import Chances, Reading
from quco.verify.detector.respelling import respelled, spellings_in
from quco.verify.features import Features
from quco.verify.judge import Case, Verdict
from quco.verify.weights import Weights, risk_at

_SURE = 0.8  # the chance from which the detector's word counts on its own
_WORTH_A_SECOND_LOOK = 0.15  # a risk
_SUPPORTING = (0.75, 0.02), (0.85, 0.15)  # the surer it is, the more risk it may outweigh
_ONLY_ENGLISH = "the detector reads only English"


@dataclass(frozen=True)
class DetectorJudge:
    detector: Reader
    weights: Weights

    def judge(self, case: Case, verdict: Verdict) -> Verdict:
        unit = Unit.of(case.statement, case.before, case.question, case.history)
        if _may_be_a_title(case, verdict):
            reading = reading_of(unit, case.evidence, self.detector, lambda reading: False)
            return Verdict(Code.NO_CLAIM) if reading.chances.no_claim >= _SURE else verdict
        if not _is_open(case, unit, verdict):
            return verdict
        if not _is_english(case):
            if verdict.code in (Code.UNCONFIRMED, Code.NEAR):
                return Verdict(Code.OTHER_LANGUAGE, verdict.risk, detail=_ONLY_ENGLISH)
            return verdict
        unit = replace(unit, text=respelled(unit.text, spellings_in(case.comparison)))
        if case.statement.is_remark or not case.is_on_topic or verdict.code == Code.CO_OCCUR:
            return self._alone(case, unit, verdict)
        return self._joined(case, unit, verdict)

    def risk(self, case: Case, reading: Reading) -> float:
        return self.weights.joined_risk(signals_of(case, reading))

    def _reading(self, case: Case, unit: Unit, is_doubted: Callable[[Reading], bool]) -> Reading:
        reading = reading_of(unit, case.evidence, self.detector, is_doubted)
        if not _answers_a_bare_question(case):
            return reading
        rest = reading.chances._replace(no_claim=0)
        return replace(reading, chances=Chances(*(one / (sum(rest) or 1) for one in rest)))

    def _joined(self, case: Case, unit: Unit, verdict: Verdict) -> Verdict:
        def is_doubted(reading: Reading) -> bool:
            return self.risk(case, reading) >= _WORTH_A_SECOND_LOOK

        reading = self._reading(case, unit, is_doubted)
        if verdict.code == Code.UNRELATED and not _opens_with_an_invention(case, reading):
            return verdict  # on a second look
        if reading.chances.no_claim >= _SURE and verdict.status != "supported":
            return Verdict(Code.NO_CLAIM)
        if (risk := self.risk(case, reading)) >= case.threshold:
            is_overruled = (
                _is_found_by_its_triples(verdict) and reading.chances.contradicted < _SURE
            )
            return verdict if is_overruled else _objection(case, reading, risk)
        if verdict.status == "supported":
            return verdict
        if _supports(case, reading, risk):
            return _support(case, verdict, reading, risk)
        return Verdict(Code.UNCONFIRMED, risk)

    def _alone(self, case: Case, unit: Unit, verdict: Verdict) -> Verdict:
        """Without a claim on the sources' subject, new words say nothing, and nor does silence."""

        def is_doubted(reading: Reading) -> bool:
            return reading.chances.contradicted >= max(_SURE, case.threshold)

        reading = self._reading(case, unit, is_doubted)
        risk = risk_at(reading.chances.log_odds)
        if is_doubted(reading):
            return _objection(case, reading, risk)
        if verdict.code == Code.UNRELATED and _opens_with_an_invention(case, reading):
            return self._joined(case, unit, verdict)
        if _supports(case, reading, self.risk(case, reading)) and risk < case.threshold:
            return _support(case, verdict, reading, risk)
        if reading.chances.no_claim >= _SURE and verdict.status == "unknown":
            return Verdict(Code.NO_CLAIM)
        return verdict


def signals_of(case: Case, reading: Reading) -> Features:
    """What the fitted formula joins, beside the risk by words."""
    chances = reading.chances
    # The power leaves only a sure contradiction, which a gap in the window seldom causes.
    doubts = {"detector": chances.log_odds, "contradiction": chances.contradicted**4}
    return case.features | doubts


def _is_open(case: Case, unit: Unit, verdict: Verdict) -> bool:
    if verdict.risk == 1 or verdict.code in (Code.RIGHT_ORDER, Code.OUTAGE, Code.OTHER_LANGUAGE):
        return False
    # The values in code are mostly the reader's own.
    if case.statement.kind == "code" or not any(
        parsed.excerpts for parsed in case.evidence.parsed_passages
    ):
        return False
    # A copy may still be the answer to another question.
    is_alone = not (unit.question or unit.about or unit.before)
    return not (
        verdict.risk == 0 and is_alone and verdict.excerpt and _stands_alone(verdict.excerpt)
    )


def _may_be_a_title(case: Case, verdict: Verdict) -> bool:
    """The rules take any bare name for the answer to the question."""
    is_refuted = verdict.risk == 1 and not verdict.has_source and case.statement.is_answer
    is_open = is_refuted and not _answers_a_bare_question(case)
    return is_open and bool(case.evidence.excerpts) and _is_english(case)


def _answers_a_bare_question(case: Case) -> bool:
    """A name is then a claim, however much it looks like a chat's title."""
    question = case.question.strip()
    return case.statement.is_answer and question.endswith("?") and "\n" not in question


def _is_found_by_its_triples(verdict: Verdict) -> bool:
    """They follow a description from page to page, where the detector often loses its way."""
    return verdict.code == Code.NEAR and {claim.status for claim in verdict.claims} == {"supported"}


def _opens_with_an_invention(case: Case, reading: Reading) -> bool:
    """That has few of the sources' words, like an answer on another subject. Only the first claim
    may show it, or one slip of the detector would spoil any long answer on another subject."""
    is_first = bool(case.question) and not case.comparison.novelties
    return is_first and reading.chances.not_stated + reading.chances.contradicted >= _SURE


def _stands_alone(excerpt: Excerpt) -> bool:
    return excerpt.opening is excerpt


def _is_english(case: Case) -> bool:
    """Both the statement and the passage that comes closest."""
    said = case.statement.wording
    tongues = {(one.parsed.script, one.parsed.language) for one in case.evidence.excerpts[:1]}
    return tongues | {(said.script, said.language)} == {("LATIN", ENGLISH)}


def _supports(case: Case, reading: Reading, risk: float) -> bool:
    is_sure = any(reading.chances.supported > least and risk < most for least, most in _SUPPORTING)
    return is_sure and not _rests_on_a_heading(case, reading)


def _rests_on_a_heading(case: Case, reading: Reading) -> bool:
    """A tool's result is headed by the model's own call, which proves nothing."""
    if case.statement.is_remark or not reading.excerpt or case.statement.wording.quantities:
        return False
    parsed, stems = reading.excerpt.parsed, case.statement.wording.stems
    is_headed = parsed.is_given and bool(parsed.passage.title or parsed.passage.section)
    return is_headed and stems.isdisjoint(all_stems_in(parsed.passage.text))


def _support(case: Case, verdict: Verdict, reading: Reading, risk: float) -> Verdict:
    code = Code.ENTAILED if case.comparison.lacking else Code.STATED
    return Verdict(code, risk, reading.excerpt, claims=verdict.claims)


def _objection(case: Case, reading: Reading, risk: float) -> Verdict:
    as_written = {theirs: own for own, theirs in spellings_in(case.comparison).items() if theirs}
    doubted = tuple(respelled(words, as_written) for words in reading.doubted)
    detail, chances = " … ".join(doubted), reading.chances
    if chances.contradicted == max(chances):
        return Verdict(Code.CONTRADICTED, risk, reading.excerpt, detail, doubted=doubted)
    return Verdict(Code.NOT_STATED, risk, detail=detail, doubted=doubted)
