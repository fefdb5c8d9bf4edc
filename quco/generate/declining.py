"""Tells, for `sources_only`, whether a sentence shows that the sources bear on the question."""

from quco.codes import Code
from quco.extract.sentences import Piece
from quco.generate.faults import withdraws
from quco.verify.findings import Finding


def is_unrelated(piece: Piece, finding: Finding) -> bool:
    """Also a line of code that has nothing of the sources'."""
    says_something = bool(finding.claims) or piece.kind == "code"
    return says_something and all(claim.code == Code.UNRELATED for claim in finding.claims)


def has_footing(piece: Piece, finding: Finding) -> bool:
    """A source that contradicts it has an answer, and an open verdict leaves room for one."""
    if not finding.judged:  # a check that failed says nothing of the sources
        return bool(finding.claims) or withdraws(piece, finding)
    return any(
        verdict.has_source
        or not (verdict.status == "unsupported" or verdict.code == Code.UNRELATED)
        for _, verdict in finding.judged
    )
