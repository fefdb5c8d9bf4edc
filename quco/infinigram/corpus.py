"""What every corpus answers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from kb_adapter.errors import QuCoError

#: A phrase, or several spellings of it, any of which counts.
Term = str | Sequence[str]


class CorpusUnavailable(QuCoError):
    """The corpus cannot answer now. This says nothing about the count."""


@dataclass(frozen=True, slots=True)
class Count:
    value: int
    exact: bool = True


@runtime_checkable
class Corpus(Protocol):
    def count(self, term: Term) -> Count:
        """How often the term occurs."""

    def cooccur(self, head: Term, tail: Term, window: int = 1000) -> Count:
        """How often the rarer term has the other within `window` tokens in the same document."""

    def size(self) -> int:
        """The number of tokens."""


def spellings_in(term: Term) -> Sequence[str]:
    return (term,) if isinstance(term, str) else term


def total(counts: Iterable[Count]) -> Count:
    value, exact = 0, True
    for count in counts:
        value, exact = value + count.value, exact and count.exact
    return Count(value, exact)


class CombinedCorpus:
    def __init__(self, parts: Sequence[Corpus]) -> None:
        self._parts = parts

    def count(self, term: Term) -> Count:
        return total(part.count(term) for part in self._parts)

    def cooccur(self, head: Term, tail: Term, window: int = 1000) -> Count:
        return total(part.cooccur(head, tail, window) for part in self._parts)

    def size(self) -> int:
        return sum(part.size() for part in self._parts)
