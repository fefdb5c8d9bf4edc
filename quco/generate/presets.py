"""The two built-in policies: the published method, and ours."""

from dataclasses import replace
from statistics import fmean

from kb_adapter.words import contains
from quco.extract.extractor import ANSWER
from quco.generate.policy import Opening, Review, Search, Turn
from quco.results import Claim
from quco.settings import Settings
from quco.verify.checker import Checker
from quco.verify.weighing import OFF_TOPIC


class PaperPolicy:
    """Retrieves if the question's entities are rare, and again if a claim lacks evidence."""

    def __init__(self, checker: Checker, entity_threshold: int) -> None:
        self._checker, self._entity_threshold = checker, entity_threshold

    def start(self, turn: Turn) -> Opening:
        entities = self._checker.entities(turn.question, turn.history)
        counts = [entity.count for entity in entities if entity.count is not None]
        reason = self._reason_to_start_with_passages(counts)
        if reason is None:
            return Opening(entities)
        # "Where does she work?" finds nothing without the names from earlier turns.
        carried = [entity.name for entity in entities if not contains(turn.question, entity.name)]
        queries = dict.fromkeys((" ".join((turn.question, *carried)), turn.question))
        return Opening(entities, Search(tuple(queries), reason))

    def review(self, sentence: str, turn: Turn) -> Review:
        topics = [entity.name for entity in turn.entities]
        context = self._checker.context(turn.question, topics, turn.sentences)
        checker = replace(self._checker, outage=turn.outage) if turn.outage else self._checker
        status, claims = checker.judge(sentence, context, turn.passages)
        failed = [claim for claim in claims if claim.status == "unsupported"]
        search = self._repair(sentence, failed, turn) if failed else None
        return Review(status, claims, search, rewrite=True)

    def _reason_to_start_with_passages(self, counts: list[int]) -> str | None:
        return "rare entities" if counts and fmean(counts) < self._entity_threshold else None

    def _repair(self, sentence: str, failed: list[Claim], turn: Turn) -> Search | None:
        if turn.attempts:  # the rewritten sentence stands, whatever its verdict
            return None
        queries = dict.fromkeys(f"{claim.head} {claim.relation}".strip() for claim in failed)
        return Search(tuple(queries), "unsupported claim")


class DefaultPolicy(PaperPolicy):
    """Passages add up, and a rewritten sentence must pass the check too."""

    MAX_ATTEMPTS = 2

    def _reason_to_start_with_passages(self, counts: list[int]) -> str | None:
        # Without a count, nothing says that the model knows the subject.
        return super()._reason_to_start_with_passages(counts) if counts else "no entity counts"

    def _repair(self, sentence: str, failed: list[Claim], turn: Turn) -> Search | None:
        insists = any(attempt.text == sentence for attempt in turn.attempts)
        if insists or len(turn.attempts) >= self.MAX_ATTEMPTS:
            return None
        queries = dict.fromkeys(_query(claim, turn) for claim in failed)
        return Search(tuple(queries), "unsupported claim", keep_passages=True)


def preset_for(checker: Checker, settings: Settings) -> PaperPolicy:
    preset = DefaultPolicy if settings.preset == "default" else PaperPolicy
    return preset(checker, settings.entity_threshold)


def _query(claim: Claim, turn: Turn) -> str:
    """Asks about the part of the claim that is not in doubt."""
    if claim.relation == ANSWER or claim.reason == OFF_TOPIC:
        return turn.question
    invented_head = contains(turn.question, claim.tail) and not contains(turn.question, claim.head)
    return f"{claim.tail if invented_head else claim.head} {claim.relation}".strip()
