"""Finds the evidence on each statement of one answer."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from kb_adapter import Passage
from kb_adapter.base.errors import Outage
from kb_adapter.base.words import contains
from quco.base.lazy import lazy
from quco.evidence.evidence import Evidence
from quco.evidence.excerpts import ParsedPassage
from quco.evidence.sources import Documents, Source
from quco.extract.language.pairs import sides_of
from quco.extract.language.remarks import plain
from quco.extract.statements import Statement

_RELATED = 0.45  # of a text's words, by their rarity
_QUESTION_CHARS = 2000  # from its end; what stands before is mostly pasted text


@dataclass(frozen=True)
class Gatherer:
    documents: Documents | None
    kbs: Sequence[Source]
    question: str
    topics: Sequence[str]
    top_k: int
    is_counted: bool  # whether there is a corpus to count in
    on_outage: Callable[[Outage], object]

    @lazy
    def sources(self) -> list[Source]:
        return [source for source in (self.documents, *self.kbs) if source]

    @lazy
    def asked(self) -> Statement:
        """The question, with what a follow-up takes from the turns before it."""
        question = self.question[-_QUESTION_CHARS:]
        carried = (topic for topic in self.topics if not contains(question, topic))
        return Statement(plain(" ".join((question, *carried))))

    def on_question(self, earlier: str = "") -> Evidence:
        asked = Statement(f"{plain(earlier)} {self.asked.said}") if earlier else self.asked
        return Evidence(asked, self._on_question, self.sources)

    def on_statement(
        self,
        statement: Statement,
        heads: Iterable[str],
        recent: Sequence[ParsedPassage],
        said: Sequence[frozenset[str]],
    ) -> Evidence:
        """`recent` came closest to the latest statements, and `said` are their stems."""
        unnamed = dict.fromkeys(head for head in heads if not contains(statement.text, head))
        query = " ".join((*unnamed, statement.text))
        found = self._found(lambda source: source.on_statement(query))
        parsed_passages = tuple(dict.fromkeys((*found, *self._on_question, *recent)))
        is_counted = self.is_counted and not self.documents
        is_whole = bool(self.documents and self.documents.are_few)
        if is_whole and self.kbs:  # pages on other things would only blur what the documents lack
            is_whole = not self._bear_on(Evidence(statement, ()), parsed_passages)
            parsed_passages = tuple(
                parsed for parsed in parsed_passages if parsed.is_given or not is_whole
            )

        def shown() -> list[Passage]:
            return [parsed.passage for parsed in (self._linked if is_counted else parsed_passages)]

        def further(query: str, near: Sequence[ParsedPassage]) -> list[ParsedPassage]:
            pages = [*near, *recent, *self._on_question[:1]]
            return [] if is_whole else self._found(lambda source: source.further(query, pages))

        return Evidence(
            statement,
            parsed_passages,
            self.sources,
            setting=self.asked.wording.stems.union(*said),
            is_whole=is_whole,
            is_counted=is_counted,
            shown=shown,
            further=further,
        )

    def _bear_on(self, said: Evidence, parsed_passages: Sequence[ParsedPassage]) -> bool:
        """Whether any page of the knowledge base has much of the statement or of the question."""
        texts = [text for text in (said, Evidence(self.asked, ())) if text.weights]
        pages = (parsed for parsed in parsed_passages if not parsed.is_given)
        return any(text.share_in(page.known) >= _RELATED for page in pages for text in texts)

    @lazy
    def _on_question(self) -> list[ParsedPassage]:
        question = self.asked.said
        return self._found(lambda source: source.on_statement(question)) if question else []

    @lazy
    def _linked(self) -> list[ParsedPassage]:
        """Also the pages that the question's own lead to."""
        sides = [side.question for side in sides_of(self.question, self.topics)]
        queries = sides or list(filter(None, [self.asked.said]))
        return self._found(lambda one: [s for q in queries for s in one.on_question(q, self.top_k)])

    def _found(self, search: Callable[[Source], Sequence[ParsedPassage]]) -> list[ParsedPassage]:
        parsed_passages: list[ParsedPassage] = []
        for source in self.sources:
            try:
                parsed_passages += search(source)
            except Outage as outage:
                self.on_outage(outage)
        return list(dict.fromkeys(parsed_passages))
