"""What every corpus answers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from kb_adapter.base.errors import Outage, QuCoError
from kb_adapter.base.words import words

#: A phrase, or several spellings of it, any of which counts.
Term = str | Sequence[str]
#: A term's spellings by their folded words.
Phrases = dict[tuple[str, ...], str]


class CorpusUnavailable(Outage):
    """The corpus cannot answer now. This says nothing about the count."""


@dataclass(frozen=True, slots=True)
class Count:
    value: int
    exact: bool = True


@dataclass(frozen=True, slots=True)
class Match:
    """A document behind a count."""

    title: str
    source: str
    snippet: str


@runtime_checkable
class Corpus(Protocol):
    def count(self, term: Term) -> Count:
        """How often the term occurs."""

    def cooccur(self, head: Term, tail: Term, window: int = 1000) -> Count:
        """How often the rarer term has the other within `window` tokens in the same document."""

    def size(self) -> int:
        """The number of tokens."""


class SearchableCorpus(Corpus, Protocol):
    """What `open_corpus` gives."""

    def matches(
        self, *terms: Term, window: int = 1000, limit: int = 3, context: int = 20
    ) -> list[Match]:
        """Up to `limit` documents that hold the terms, each with `context` tokens around them."""


class StopsEarly(ABC):
    """A corpus that saves time where it need not count to the end."""

    @abstractmethod
    def cooccur_up_to(self, head: Term, tail: Term, window: int, enough: int) -> Count:
        """As `cooccur`, but a value of `enough` or more only says that there are that many."""


def cooccur_up_to(corpus: Corpus, head: Term, tail: Term, window: int, enough: int) -> Count:
    """Any other corpus gives its whole count."""
    if isinstance(corpus, StopsEarly):
        return corpus.cooccur_up_to(head, tail, window, enough)
    return corpus.cooccur(head, tail, window)


def spellings_in(term: Term) -> Sequence[str]:
    return (term,) if isinstance(term, str) else term


def phrases_of(term: Term) -> Phrases:
    return {key: text for text in spellings_in(term) if (key := tuple(words(text)))}


def total(counts: Iterable[Count]) -> Count:
    value, exact = 0, True
    for count in counts:
        value, exact = value + count.value, exact and count.exact
    return Count(value, exact)


def checked_window(window: int) -> int:
    if window < 1:
        raise QuCoError(f"the window must be at least 1, not {window}")
    return min(window, 1 << 48)  # beyond any document, and safe to add to a position
