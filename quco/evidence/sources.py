"""Where passages come from: a call's documents, our own knowledge base, or any retriever."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import Protocol
from weakref import WeakSet

from kb_adapter import Passage, Retriever
from kb_adapter.base.words import phrase_key, unqualified, words
from kb_adapter.content.pages import HEADING_SEPARATOR, without_place
from kb_adapter.search.plugins import usable_passages
from kb_adapter.search.ranking import Searcher
from quco.evidence.documents import passages_in
from quco.evidence.excerpts import ParsedPassage
from quco.extract.identifiers import stands_in
from quco.extract.wording import Wording

_READ_WHOLE = 16  # passages; of more, only the best are read for a statement
_FOR_A_STATEMENT, _OF_A_PAGE = 5, 3
_NAMES_LOOKED_UP, _LIKELIEST = 6, 8
_SHEETS_REMEMBERED = 2048
_SEARCHED_FOR_A_NAME = 20


class Source(Protocol):
    def on_question(self, question: str, k: int) -> Sequence[ParsedPassage]:
        """The passages that a model would be shown: with links followed, and so slower."""

    def on_statement(self, statement: str) -> Sequence[ParsedPassage]: ...

    def further(self, query: str, near: Sequence[ParsedPassage]) -> Sequence[ParsedPassage]:
        """For a second look: by the whole search, and in the pages of the `near` ones."""

    def holding(self, name: str) -> Iterable[str]:
        """Texts among which any that has the name is to be found."""

    def share_about(self, name: str) -> float:
        """The share of its passages that have the name's words."""

    def is_title(self, key: str) -> bool:
        """Whether a page goes by the name with this `phrase_key`."""


class Documents:
    """Also a `Retriever`, for the prompt."""

    def __init__(self, given: Iterable[Passage], in_messages: Iterable[Passage] = ()) -> None:
        """The model has read the `told` ones in its messages."""
        own = [parsed for document in given for parsed in parse_passage(document)]
        self.parsed_passages = own + [
            parsed for document in in_messages for parsed in parse_passage(document)
        ]
        self._own = set(own)
        self.are_few = len(self.parsed_passages) <= _READ_WHOLE
        self._titles = {
            phrase_key(unqualified(parsed.passage.title)) for parsed in self.parsed_passages
        }
        self._holders: dict[str, list[int]] = defaultdict(list)
        for number, parsed in enumerate(self.parsed_passages):
            parsed.is_given = True
            for stem in parsed.known:
                self._holders[stem].append(number)

    def search(self, query: str, k: int) -> list[Passage]:
        return [parsed.passage for parsed in self._best(query, k)]

    def to_show(self, messages: Sequence[str], budget: int) -> list[Passage]:
        """For the prompt: all of a few, or else the best; but none that a message holds already."""
        if not self._own:
            return []
        said = " ".join(words("\n".join(messages)))
        ranked = self._best(messages[-1], len(self.parsed_passages))
        own = [parsed.passage for parsed in ranked if parsed in self._own]
        best = own if len(own) <= _READ_WHOLE else own[:budget]
        return [passage for passage in best if " ".join(words(passage.text)) not in said]

    def on_question(self, question: str, k: int) -> Sequence[ParsedPassage]:
        return self.parsed_passages if self.are_few else self._best(question, k)

    def on_statement(self, statement: str) -> Sequence[ParsedPassage]:
        return self.parsed_passages if self.are_few else self._best(statement, 3 * _FOR_A_STATEMENT)

    def further(self, query: str, near: Sequence[ParsedPassage]) -> Sequence[ParsedPassage]:
        return self.on_statement(query)

    def holding(self, name: str) -> Iterable[str]:
        return (self.parsed_passages[number].text for number in self._holders_of_all(name))

    def share_about(self, name: str) -> float:
        return len(self._holders_of_all(name)) / max(len(self.parsed_passages), 1)

    def is_title(self, key: str) -> bool:
        return key in self._titles

    def _holders_of_all(self, name: str) -> set[int]:
        listed = [self._holders.get(stem, []) for stem in Wording(name).stems]
        return set(min(listed, key=len, default=())).intersection(*listed)

    def _best(self, query: str, k: int) -> list[ParsedPassage]:
        """The first ones fill up what the words leave open, as for "Summarise this"."""
        scores = defaultdict(float, dict.fromkeys(range(min(k, len(self.parsed_passages))), 0.0))
        for stem in sorted(Wording(query).stems):
            for number in (holders := self._holders.get(stem, ())):
                scores[number] += math.log(1 + len(self.parsed_passages) / len(holders))
        return [self.parsed_passages[n] for n in sorted(scores, key=lambda n: (-scores[n], n))[:k]]


class Wiki:
    """One snapshot of a knowledge base of our own."""

    def __init__(self, searcher: Searcher) -> None:
        self._searcher, self._lookup = searcher, searcher.lookup
        self._parsed = lru_cache(_SHEETS_REMEMBERED)(self._read)
        self._own = WeakSet[ParsedPassage]()
        self._headed = lru_cache(_SHEETS_REMEMBERED)(self._find_headed)

    def on_question(self, question: str, k: int) -> Sequence[ParsedPassage]:
        found = self._searcher.search(question, k, None)
        return [self._parsed(self._lookup.whole(passage)) for passage in found]

    def on_statement(self, statement: str) -> Sequence[ParsedPassage]:
        wording = Wording(statement)
        names = [name.text for name in wording.identifiers]
        names += (
            " ".join(code.text.split()[:2]) for code in wording.code if code.text[0].isalpha()
        )
        headed = (passage for name in names[:_NAMES_LOOKED_UP] for passage in self._headed(name))
        return list(map(self._parsed, (*self._lookup.best(statement, _FOR_A_STATEMENT), *headed)))

    def further(self, query: str, near: Sequence[ParsedPassage]) -> Sequence[ParsedPassage]:
        own = [parsed.passage for parsed in near if parsed in self._own]
        beside = map(self._parsed, self._lookup.beside(own, query, _OF_A_PAGE))
        return [*beside, *self.on_question(query, _FOR_A_STATEMENT)]

    def holding(self, name: str) -> Iterable[str]:
        return (passage.titled_text for passage in self._lookup.holding(name))

    def share_about(self, name: str) -> float:
        return self._lookup.count(name) / max(self._lookup.size, 1)

    def is_title(self, key: str) -> bool:
        return key in self._searcher.snapshot.named

    def _find_headed(self, name: str) -> list[Passage]:
        """The start of the section or page that goes by this name, however common its words."""
        likeliest = islice(self._lookup.holding(name), _LIKELIEST)
        headed = (
            p
            for p in likeliest
            if stands_in(name, without_place(p.section).rpartition(HEADING_SEPARATOR)[2] or p.title)
        )
        return list(islice(headed, 2))

    def _read(self, passage: Passage) -> ParsedPassage:
        self._own.add(parsed := ParsedPassage(passage, self._lookup.names_of(passage)))
        return parsed


class Retrieved:
    """Any other retriever. Each of its methods may raise `Outage`."""

    def __init__(self, retriever: Retriever) -> None:
        self._retriever = retriever
        self._parsed_passages = lru_cache(_SHEETS_REMEMBERED)(parse_passage)

    def on_question(self, question: str, k: int) -> Sequence[ParsedPassage]:
        found = usable_passages(self._retriever, question, k)
        # The same text has another score for each query.
        plain = (replace(passage, score=0, via=None, why=None) for passage in found)
        return [parsed for passage in plain for parsed in self._parsed_passages(passage)]

    def on_statement(self, statement: str) -> Sequence[ParsedPassage]:
        return self.on_question(statement, _FOR_A_STATEMENT)

    def further(self, query: str, near: Sequence[ParsedPassage]) -> Sequence[ParsedPassage]:
        return self.on_question(query, 2 * _FOR_A_STATEMENT)

    def holding(self, name: str) -> Iterable[str]:
        return (p.titled_text for p in usable_passages(self._retriever, name, _SEARCHED_FOR_A_NAME))

    def share_about(self, name: str) -> float:
        return 0  # a search cannot tell

    def is_title(self, key: str) -> bool:
        return False


def parse_passage(document: Passage) -> list[ParsedPassage]:
    passages, is_record = passages_in(document)
    return [ParsedPassage(passage, is_record=is_record) for passage in passages]
