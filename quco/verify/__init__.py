"""Verdicts on sentences, and what a judge or a policy of your own needs to give or read them."""

from quco.codes import Code
from quco.evidence.excerpts import Excerpt
from quco.extract.statements import Statement
from quco.results import Claim, Entity, Sentence
from quco.verify.judge import Case, Judge, Verdict

__all__ = [
    "Case",
    "Claim",
    "Code",
    "Entity",
    "Excerpt",
    "Judge",
    "Sentence",
    "Statement",
    "Verdict",
]
