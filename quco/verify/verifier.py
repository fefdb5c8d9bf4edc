"""What every verifier answers."""

from collections.abc import Sequence
from typing import Any, Protocol

from kb_adapter import Passage
from quco.extract import Context, Triple
from quco.results import Claim, Status


class Verifier(Protocol):
    def verdict(
        self, triple: Triple, context: Context, passages: Sequence[Passage]
    ) -> Claim | None:
        """None for a claim that it does not judge. May raise `CorpusUnavailable`."""


def claim_of(triple: Triple, status: Status, reason: str, **evidence: Any) -> Claim:
    relation = f"not {triple.relation}" if triple.negated else triple.relation
    return Claim(
        head=triple.head,
        relation=relation,
        tail=triple.tail,
        status=status,
        reason=reason,
        **evidence,
    )
