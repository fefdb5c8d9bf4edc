"""The published method as a policy."""

from dataclasses import replace
from statistics import fmean

from kb_adapter.base.words import contains
from quco.generate.policy import Opening, Plan, Review, Search, Turn
from quco.results import Claim

REPAIR = "unsupported claim"


class PaperPolicy:
    """Retrieves if the question's entities are rare, and again if a claim lacks evidence."""

    def __init__(self, entity_threshold: int) -> None:
        self._entity_threshold = entity_threshold

    def start(self, turn: Turn) -> Opening:
        entities = turn.count()
        counts = [entity.count for entity in entities if entity.count is not None]
        reason = self._reason_to_start_with_passages(counts)
        if reason is None:
            return Opening(entities)
        # "Where does she work?" finds nothing without the names from earlier turns.
        carried = [entity.name for entity in entities if not contains(turn.question, entity.name)]
        queries = dict.fromkeys((" ".join((turn.question, *carried)), turn.question))
        return Opening(entities, Search(tuple(queries), reason))

    def review(self, sentence: str, turn: Turn) -> Review:
        review = turn.check(sentence)
        failed = [claim for claim in review.claims if claim.status == "unsupported"]
        search = self._repair(sentence, failed, turn) if failed else None
        return replace(review, search=search, rewrite=True)

    def _reason_to_start_with_passages(self, counts: list[int]) -> str | None:
        return "rare entities" if counts and fmean(counts) < self._entity_threshold else None

    def _repair(self, sentence: str, failed: list[Claim], turn: Turn) -> Search | Plan | None:
        if turn.attempts:  # the rewritten sentence stands, whatever its verdict
            return None
        queries = dict.fromkeys(f"{claim.head} {claim.relation}".strip() for claim in failed)
        return Search(tuple(queries), REPAIR)
