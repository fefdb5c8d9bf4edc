"""Turns the verdicts on a sentence's statements into what its readers get."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from kb_adapter import Passage
from quco.codes import Status
from quco.evidence.excerpts import Excerpt
from quco.extract import Triple
from quco.extract.statements import Statement
from quco.results import Claim, Closest, Sentence, weakest_support, worst
from quco.verify.judge import Case, Verdict
from quco.verify.verifier import MAX_SNIPPET_CHARS, claim_of

_WORDS_OF_A_TRIPLE = 8
_QUOTES = 2


class Judged(NamedTuple):
    case: Case
    verdict: Verdict


@dataclass(frozen=True)
class Finding:
    claims: tuple[Claim, ...] = ()
    risk: float | None = None
    correction: "tuple[str, Finding] | None" = None
    judged: tuple[Judged, ...] = ()  # its statements, for a repair

    @property
    def status(self) -> Status:
        return worst(claim.status for claim in self.claims)

    def sentence(self, text: str, start: int) -> Sentence:
        return Sentence(
            text=text,
            start=start,
            end=start + len(text),
            status=self.status,
            risk=self.risk,
            claims=self.claims,
            source_confidence=weakest_support(self.claims),
        )

    def without_unknown(self) -> "Finding":
        """What nothing can tell counts as unsupported. The claims keep their codes."""
        strict = {"status": "unsupported"}
        claims = (c.model_copy(update=strict) if c.status == "unknown" else c for c in self.claims)
        return replace(self, claims=tuple(claims))

    @classmethod
    def joined(cls, parts: Sequence["Finding"]) -> "Finding":
        if len(parts) == 1:
            return parts[0]
        risk = max((part.risk for part in parts if part.risk is not None), default=None)
        claims = tuple(claim for part in parts for claim in part.claims)
        return cls(claims, risk, judged=tuple(one for part in parts for one in part.judged))

    @classmethod
    def of_failure(cls, statement: Statement, verdict: Verdict) -> "Finding":
        return cls(_claims(statement, (), verdict))


def finding_of(case: Case, verdict: Verdict) -> Finding:
    if verdict.status == "unchecked":
        return Finding()
    claims = verdict.claims
    if worst(claim.status for claim in claims) != verdict.status:
        # In a sentence without names, the extractor's guess at a head only confuses.
        is_named = all(not t.head.islower() or t.head in case.context.topics for t in case.triples)
        claims = _claims(case.statement, case.triples if is_named else (), verdict)
    correction = verdict.correction and (
        verdict.correction[0],
        finding_of(case, verdict.correction[1]),
    )
    about = {"statement": case.statement.text, "closest": _closest(case, verdict)}
    doubted = about | {"doubted": verdict.doubted}
    told = tuple(
        c.model_copy(update=doubted if c.status == "unsupported" else about) for c in claims
    )
    return Finding(told, verdict.risk, correction, (Judged(case, verdict),))


def _closest(case: Case, verdict: Verdict) -> Closest:
    read = () if verdict.has_source or verdict.risk is None else case.excerpts[:_QUOTES]
    quotes = (
        Passage(text=e.text[:MAX_SNIPPET_CHARS], source=e.source, title=e.title, section=e.section)
        for e in read
    )
    return Closest(tuple(quotes))


def _claims(statement: Statement, triples: Sequence[Triple], verdict: Verdict) -> tuple[Claim, ...]:
    """Its triples, if the verdict is on each of them; or else its words, as the tail of one."""
    is_on_each = len(triples) == 1 or verdict.status == "supported"
    if not (triples and is_on_each and len(statement.wording.terms) <= _WORDS_OF_A_TRIPLE):
        head = statement.subject or "".join(statement.about[-1:])
        triples = [Triple(head.strip("`"), "", statement.said)]
    excerpt = verdict.excerpt or Excerpt("")
    cited = {
        "snippet": excerpt.text[:MAX_SNIPPET_CHARS] or None,
        "source": excerpt.source or None,
        "title": excerpt.title,
        "section": excerpt.section,
        "source_confidence": excerpt.confidence,
    }
    return tuple(
        claim_of(t, verdict.code, verdict.detail, statement=statement.text, **cited)
        for t in triples
    )
