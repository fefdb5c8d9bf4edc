"""The seam between the loop and the decision of when and what to retrieve."""

from dataclasses import dataclass, field
from typing import Protocol

from kb_adapter import Passage
from quco.results import Claim, Entity, Sentence, Status


@dataclass
class Turn:
    """The answer so far. The loop keeps it, so a policy needs no state and serves many calls."""

    question: str
    history: tuple[str, ...] = ()  # the texts of earlier user and assistant messages
    entities: tuple[Entity, ...] = ()
    passages: list[Passage] = field(default_factory=list)  # in the prompt now
    sentences: list[Sentence] = field(default_factory=list)  # released or dropped
    attempts: list[Sentence] = field(default_factory=list)  # rejected drafts of the next sentence
    outage: str = ""  # why a retrieval failed, if one did


@dataclass(frozen=True)
class Search:
    queries: tuple[str, ...]
    reason: str
    keep_passages: bool = False  # whether those already in the prompt stay behind the new ones


@dataclass(frozen=True)
class Opening:
    entities: tuple[Entity, ...] = ()
    search: Search | None = None


@dataclass(frozen=True)
class Review:
    """With a search, the model starts again with new passages: before this sentence if
    `rewrite` is set, and otherwise after it."""

    status: Status = "unchecked"
    claims: tuple[Claim, ...] = ()
    search: Search | None = None
    rewrite: bool = False


class Policy(Protocol):
    def start(self, turn: Turn) -> Opening:
        """Decide what to retrieve before the model speaks."""

    def review(self, sentence: str, turn: Turn) -> Review:
        """Judge a sentence that the model has just finished."""
