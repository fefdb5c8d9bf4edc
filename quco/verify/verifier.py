"""What every verifier answers."""

from collections.abc import Sequence
from typing import Any, Protocol

from kb_adapter import Passage
from quco.codes import Code
from quco.extract import Context, Triple
from quco.results import Claim

MAX_SNIPPET_CHARS = 400


class Verifier(Protocol):
    def verdict(
        self, triple: Triple, context: Context, passages: Sequence[Passage]
    ) -> Claim | None:
        """None for a claim that it does not judge. May raise `CorpusUnavailable`."""


def claim_of(triple: Triple, code: Code, detail: str = "", **evidence: Any) -> Claim:
    relation = f"not {triple.relation}" if triple.negated else triple.relation
    return Claim(
        head=triple.head,
        relation=relation,
        tail=triple.tail,
        status=code.status,
        code=code,
        reason=code.reason(detail),
        **evidence,
    )
