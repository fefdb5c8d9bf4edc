"""Runs a policy's searches for one answer, and keeps the passages that its prompt quotes."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from kb_adapter import Passage, Retriever
from kb_adapter.base.errors import Outage
from kb_adapter.search.plugins import usable_passages
from quco.extract.wording import Wording, all_stems_in, share_of
from quco.generate.events import Retrieved
from quco.generate.merging import distinct, fitted, merged
from quco.generate.page_packing import are_of_a_manual
from quco.generate.policy import Plan, Search, Turn
from quco.results import Retrieval
from quco.settings import Settings
from quco.verify.checker import AnswerCheck

log = logging.getLogger(__name__)

MAX_STEPS = 16  # of a plan, so that no policy can search for ever

_RELATED = 0.55  # of the question's words, by their rarity
_QUESTION_CHARS = 2000


class Searches:
    def __init__(
        self, kb: Retriever | None, check: AnswerCheck, turn: Turn, settings: Settings
    ) -> None:
        self._kb, self._documents, self._notes = kb, check.documents, check.notes
        self._closest, self._turn, self._settings = check.closest, turn, settings
        self._timeline, turn.outage = check.timeline, check.outage
        documents = check.documents
        self._given = documents.to_show(turn.told, settings.max_passages) if documents else []
        self._quoted: list[Passage] = []

    @property
    def are_possible(self) -> bool:
        return any(place is not None for place in (self._kb, self._documents, self._notes))

    @property
    def in_prompt(self) -> list[Passage]:
        return distinct(self._quoted + self._given)

    @property
    def found(self) -> list[Passage]:
        return [*chain(*(one.passages for one in self._turn.retrievals)), *self._given]

    def run(self, search: Search | Plan, is_opening: bool = False) -> Iterator[Retrieved]:
        """At the opening, the documents are in the prompt already."""
        places = (
            self._kb,
            None if is_opening else self._documents or (None if self._kb else self._notes),
        )
        if not (retrievers := [one for one in reversed(places) if one is not None]):
            return
        turn, budget, earlier = self._turn, self._settings.max_passages, len(self._turn.retrievals)
        plan, before = _plan_of(search, turn), turn.passages
        chosen: Sequence[Passage] | None = None

        def steps() -> Iterator[Search]:
            nonlocal chosen
            chosen = yield from plan

        new: list[Passage] = []
        for step in islice(steps(), MAX_STEPS):
            for query in step.queries[:budget]:
                turn.retrievals.append(found := self._retrieval(retrievers, query, step))
                yield Retrieved(found)
            new = merged(retrieval.passages for retrieval in turn.retrievals[earlier:])
            turn.passages = distinct(before + new)
        self._quoted = fitted(new if chosen is None else chosen, budget)
        if chosen is None:
            turn.passages = self._quoted

    def _retrieval(self, retrievers: Sequence[Retriever], query: str, search: Search) -> Retrieval:
        with self._timeline.stage("retrieval") as stage:
            passages = merged(self._search(one, query, search) for one in retrievers)
            is_insistent = search.sections is not None and query == self._turn.question
            if not passages and is_insistent and not self._documents:
                # A search gives up on a question in quite other words than the pages'.
                passages = list(self._closest())
            passages = self._related(passages, query)
            found = Retrieval(query=query, reason=search.reason, passages=tuple(passages))
            stage.found(found)
        return found

    def _related(self, found: list[Passage], query: str) -> list[Passage]:
        """Beside the request's own evidence, a page needs much of the question's words."""
        own = self._documents or self._notes
        if not own or self._settings.preset == "paper":
            return found
        asked = Wording(self._turn.question[-_QUESTION_CHARS:]).stems, Wording(query).stems

        def share_in(text: str) -> float:
            return max((share_of(stems, all_stems_in(text)) for stems in asked if stems), default=0)

        least = _RELATED
        if not self._documents:  # a note may be about anything
            least = min(share_in(" ".join(p.titled_text for p in own.search(query, 1))), least)
        ours = {parsed.passage for parsed in own.parsed_passages}
        near = [p for p in found if p not in ours and share_in(p.titled_text) >= least]
        return [p for p in found if p in ours or p in near or (near and p.via)]

    def _search(self, retriever: Retriever, query: str, search: Search) -> tuple[Passage, ...]:
        try:
            found = usable_passages(retriever, query, self._settings.top_k)
            depth = search.sections if search.sections and are_of_a_manual(found) else 0
            return usable_passages(retriever, query, depth) if depth > len(found) else found
        except Outage as outage:
            if self._settings.on_outage == "refuse":
                raise
            self._turn.outage = str(outage)
            log.warning("%s", outage)
            return ()


def _plan_of(search: Search | Plan, turn: Turn) -> Plan:
    if not isinstance(search, Search):
        return (yield from search)
    yield search
    if search.follow_up and (query := search.follow_up(turn)):
        yield replace(search, queries=(query,))
    return search.arrange(turn) if search.arrange else None
