"""What every extractor answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from kb_adapter.base.errors import QuCoError

#: The relation of a bare or concluding answer, whose head is what the question is about.
MAX_TRIPLES = 64
ANSWER = "answer"


class ExtractionError(QuCoError):
    """The text could not be read, so its status is `unknown`."""


@dataclass(frozen=True)
class Triple:
    head: str
    relation: str
    tail: str
    other_heads: tuple[str, ...] = ()  # what else a pronoun or description may stand for
    via: str = ""  # "director", where the claim is about the head's director and not the head
    negated: bool = False


@dataclass(frozen=True)
class Context:
    """What a sentence may refer back to."""

    question: str = ""
    topics: tuple[str, ...] = ()  # the question's entities
    earlier: tuple[Triple, ...] = ()  # the latest claims, oldest first; a bare subject has no tail
    doubted: tuple[str, ...] = ()  # the tails of those that were unsupported
    sentence: str = ""  # the one that is being judged
    lead: str = ""  # the header of the table, or the line that introduces the list


class Extractor(Protocol):
    def entities(self, question: str, history: Sequence[str] = ()) -> list[str]:
        """What the question is about. A follow-up takes entities from the messages before it."""

    def claims(self, sentence: str, context: Context) -> list[Triple]:
        """The checkable facts that the sentence states."""


class TooManyClaims(ExtractionError):
    """Lists of subjects and of objects multiply."""


def require_few(triples: Sequence[Triple]) -> None:
    if len(triples) > MAX_TRIPLES:
        raise TooManyClaims(f"the sentence makes over {MAX_TRIPLES} claims")
