"""Passages: what a search gives, and a model is shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable

from kb_adapter.content.pages import without_place

Method = Literal["bm25", "graph", "dense", "hybrid"]
Provenance = Literal["explicit", "inferred", "rule"]


@dataclass(frozen=True, kw_only=True)
class Edge:
    """A link between two pages, which are named by their paths."""

    id: str
    page: str
    chunk: str | None  # the id of the chunk in which it stands; None for the page as a whole
    target: str
    section: str
    provenance: Provenance
    virtual: bool  # the mirror of a link in the other direction
    confidence: float


@dataclass(frozen=True, kw_only=True)
class Via:
    """The chunk whose link led to a passage."""

    edge: Edge
    chunk: str
    title: str
    text: str


@dataclass(frozen=True, kw_only=True)
class Why:
    """A score is the sum of the first six, times `confidence` and `repetition`."""

    words: float = 0.0
    meaning: float = 0.0
    named: float = 0.0
    links: float = 0.0
    reranker: float = 0.0
    chain: float = 0.0
    confidence: float = 1.0
    repetition: float = 1.0
    in_degree: int = 0  # the chunks and pages that `links` comes from

    @property
    def score(self) -> float:
        parts = self.words + self.meaning + self.named + self.links + self.reranker + self.chain
        return parts * self.confidence * self.repetition


@dataclass(frozen=True, kw_only=True)
class Passage:
    title: str = ""
    section: str = ""
    source: str = ""
    text: str
    score: float = 0.0
    confidence: float | None = None  # None for an unrated page
    id: str = ""
    line: int | None = None
    end_line: int | None = None
    via: Via | None = None
    why: Why | None = None

    @property
    def titled_text(self) -> str:
        return "\n".join(filter(None, (self.title, without_place(self.section), self.text)))


@runtime_checkable
class Retriever(Protocol):
    def search(self, query: str, k: int) -> Sequence[Passage]:
        """At most `k` passages, best first."""
