"""What the user has told the model is no evidence, but repeating it is no invention either."""

from collections.abc import Sequence

from kb_adapter.words import contains
from quco.extract.extractor import ANSWER
from quco.extract.sentences import split_sentences
from quco.results import Claim

ONLY_TOLD = "only the conversation says so"

_CHARS_READ = 100_000


def in_view_of(told: Sequence[str], claim: Claim) -> Claim:
    """`told` ends with the question's message. A source that speaks against the claim wins."""
    if claim.status != "unsupported" or claim.snippet:
        return claim
    pieces = split_sentences("\n\n".join(told)[-_CHARS_READ:])
    # The last sentence asks, with or without its question mark.
    *earlier, _ = [piece.text for piece in pieces if piece.text] or [""]
    statements = " ".join(text for text in earlier if not text.endswith(("?", "？")))
    ends = [claim.tail] if claim.relation == ANSWER else [claim.head, claim.tail]
    if all(contains(statements, end) for end in ends):
        return claim.model_copy(update={"status": "unknown", "reason": ONLY_TOLD})
    return claim
