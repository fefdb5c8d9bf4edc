"""What every extractor answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

#: The relation of a bare or concluding answer, whose head is what the question is about.
ANSWER = "answer"


@dataclass(frozen=True)
class Triple:
    head: str
    relation: str
    tail: str
    other_heads: tuple[str, ...] = ()  # what else a pronoun or description may stand for


@dataclass(frozen=True)
class Context:
    """What a sentence may refer back to."""

    question: str = ""
    topics: tuple[str, ...] = ()  # the question's entities
    earlier: tuple[Triple, ...] = ()  # the latest claims, oldest first


class Extractor(Protocol):
    def entities(self, question: str, history: Sequence[str] = ()) -> list[str]:
        """What the question is about. A follow-up takes entities from the messages before it."""

    def claims(self, sentence: str, context: Context) -> list[Triple]:
        """The checkable facts that the sentence states."""
