"""What every judge is asked, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from kb_adapter.base.words import contains
from quco.base.lazy import lazy
from quco.codes import Code, Status
from quco.evidence.evidence import Evidence
from quco.evidence.excerpts import Excerpt
from quco.extract import Context, Triple
from quco.extract.statements import Statement
from quco.results import Claim
from quco.verify.comparison import Comparison
from quco.verify.features import Features, features_of


@dataclass(frozen=True)
class Verdict:
    code: Code
    risk: float | None = None  # 0 or 1 only where a rule is sure
    excerpt: Excerpt | None = None  # the one that decided
    detail: str = ""  # completes the code's words, as "21 days" does "a source says:"
    claims: tuple[Claim, ...] = ()  # on its parts, if the judge has read any
    doubted: tuple[str, ...] = ()  # its words that the sources do not bear out
    correction: "tuple[str, Verdict] | None" = None  # a wording that the sources bear out

    @property
    def status(self) -> Status:
        return self.code.status

    @property
    def has_source(self) -> bool:
        """Whether a source speaks for or against it, and is not just silent."""
        is_quoted = any(claim.snippet for claim in self.claims if claim.status == self.status)
        return bool(self.excerpt or self.correction or is_quoted)

    @property
    def is_settled(self) -> bool:
        """Whether it rests on a rule, or there is nothing to read; a model adds nothing then."""
        return self.risk in (None, 0, 1)


@dataclass(frozen=True)
class Case:
    """A judge of your own may rely on `statement`, `question`, `excerpts` and `threshold`."""

    comparison: Comparison = field(repr=False)
    context: Context
    triples: Sequence[Triple]
    threshold: float = 1  # the risk from which a statement is unsupported
    is_on_topic: bool = True
    before: Sequence[str] = ()  # the answer's latest sentences
    history: Sequence[str] = ()  # the turns before the question

    @property
    def statement(self) -> Statement:
        return self.evidence.statement

    @property
    def question(self) -> str:
        return self.context.question

    @property
    def evidence(self) -> Evidence:
        return self.comparison.evidence

    @lazy
    def features(self) -> Features:
        return features_of(self.comparison)

    @property
    def excerpts(self) -> Sequence[Excerpt]:
        """The closest first. None where the sources have nothing to do with the question."""
        return self.evidence.excerpts if self.is_on_topic else ()


def not_stated(case: Case, risk: float) -> Verdict:
    """It doubts the words that the closest excerpts lack."""
    lacking = case.comparison.lacking
    return Verdict(Code.NOT_STATED, risk, detail=", ".join(lacking), doubted=lacking)


def unless_on_another_subject(case: Case, verdict: Verdict) -> Verdict:
    """A page that never names what a statement is about contradicts nothing: it is a gap."""
    if not (verdict.code in (Code.OTHER_VALUE, Code.CONTRADICTED) and verdict.excerpt):
        return verdict
    parsed, doubted = verdict.excerpt.parsed, " ".join(verdict.doubted)
    names = (name.text for name in case.statement.wording.names if not contains(doubted, name.text))
    subjects = [name for name in names if case.evidence.is_title(name)]
    if (
        not subjects
        or parsed.is_given
        or contains(" ".join((parsed.text, *parsed.aliases)), *subjects)
    ):
        return verdict
    code = Code.MISSING_VALUE if verdict.code == Code.OTHER_VALUE else Code.NOT_STATED
    return Verdict(code, verdict.risk, detail=" … ".join(verdict.doubted), doubted=verdict.doubted)


class Judge(Protocol):
    def judge(self, case: Case, verdict: Verdict) -> Verdict:
        """The verdict so far, or a better one. If this raises, the statement is `unknown`."""
