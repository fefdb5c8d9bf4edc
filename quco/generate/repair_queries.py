"""What to search for when a claim has failed."""

from collections.abc import Sequence

from kb_adapter import Passage
from kb_adapter.base.words import contains, unqualified
from quco.codes import Code
from quco.extract.extractor import ANSWER
from quco.extract.language.pairs import Side, sides_of
from quco.generate.faults import doubted_end
from quco.generate.policy import Turn
from quco.results import Claim, Entity
from quco.verify.counted import passages_with
from quco.verify.spellings import kind_of_value

EARLIER_CHARS = 300  # of a question that stands beside a query


def sides_in(question: str, entities: Sequence[Entity]) -> tuple[Side, ...]:
    return sides_of(question, [entity.name for entity in entities])


def _pair(turn: Turn) -> list[str]:
    return [side.name for side in sides_in(turn.question, turn.entities)]


def is_bridged(claim: Claim, sentence: str, passages: Sequence[Passage]) -> bool:
    """Whether the sentence names a page that meets the head in one passage and the tail in another.

    Such a sentence joins two facts that the model has read, and mostly gets worse when rewritten.
    """
    if claim.code != Code.NEVER_TOGETHER or kind_of_value(claim.tail) != "name":
        return False
    names = {unqualified(passage.title) for passage in passages if passage.title}
    return any(
        all(passages_with(passages, [name], [end]) for end in (claim.head, claim.tail))
        for name in names
        if contains(sentence, name) and not contains(f"{claim.head} {claim.tail}", name)
    )


def query_for(claim: Claim, turn: Turn) -> str:
    if claim.relation == ANSWER or claim.code == Code.OFF_TOPIC:
        return turn.question
    # The invented part would find the wrong page, and a fragment one on another subject.
    doubted = doubted_end(claim, turn.question) if claim.relation else ""
    said = claim.statement.replace(doubted, " ") if doubted else claim.statement
    subject = "" if contains(said, anchor := anchor_of(claim, turn)) else anchor
    return " ".join(f"{subject} {said.rstrip(' .')}; {turn.question[-EARLIER_CHARS:]}".split())


def anchor_of(claim: Claim, turn: Turn) -> str:
    """The part of the claim that is not in doubt. Asked who runs X, a model may invent the head,
    or choose the wrong one of two."""
    asked = contains(turn.question, claim.tail) and kind_of_value(claim.tail) == "name"
    pair = _pair(turn)
    is_chosen = contains(claim.head, *pair) and not contains(claim.tail, *pair)
    is_in_doubt = is_chosen or not contains(turn.question, claim.head)
    return claim.tail if asked and is_in_doubt else claim.head
