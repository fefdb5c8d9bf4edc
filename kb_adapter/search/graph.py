"""The edges that leave a page. They are found when a search gets there, so none is ever stale."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from kb_adapter.base.errors import QuCoError
from kb_adapter.content.pages import Link
from kb_adapter.content.passages import Edge, Provenance
from kb_adapter.index.keys import link_term
from kb_adapter.index.snapshot import Snapshot
from kb_adapter.search.bm25 import Scores
from kb_adapter.search.mentions import Mentions

#: The weight of an edge by its provenance. A back-link is made by rule, and is virtual too.
AUTHORITY = {"explicit": 1.0, "inferred": 0.9, "rule": 0.7, "virtual": 0.5}

_MAX_CHUNKS_EXPANDED = 300  # of one page, those that fit the query best
_MAX_BACK_LINKS = 10


class Step(NamedTuple):
    """An edge, by the numbers of one snapshot."""

    page: int
    chunk: int | None
    targets: tuple[int, ...]  # several where pages share the name that is mentioned
    section: str
    provenance: Provenance
    certainty: float = 1.0
    virtual: bool = False


def authority_with(changes: Mapping[str, float]) -> dict[str, float]:
    for name, weight in changes.items():
        if name not in AUTHORITY or not 0 <= weight <= 1:
            raise QuCoError(f"authority takes a weight from 0 to 1 for {', '.join(AUTHORITY)}")
    return AUTHORITY | dict(changes)


class Graph:
    def __init__(
        self, snapshot: Snapshot, mentions: Mentions, authority: Mapping[str, float]
    ) -> None:
        self._snapshot, self._mentions, self._authority = snapshot, mentions, authority
        self._of_chunk = lru_cache(1 << 15)(self._find_in_chunk)
        self._of_note = lru_cache(1 << 12)(self._find_in_note)

    def steps_from(self, page: int, relevance: Scores) -> Iterator[Step]:
        """The page's own edges, those of its chunks, and the mirrors of links to it."""
        chunks = self._snapshot.chunks_of(page)
        for chunk in self._snapshot.best_first(chunks, relevance[chunks], _MAX_CHUNKS_EXPANDED):
            yield from self._of_chunk(chunk)
        yield from self._of_note(page)
        yield from self._back_links(page, relevance)

    def weight(self, step: Step) -> float:
        virtual = self._authority["virtual"] if step.virtual else 1
        return self._confidence(step) * self._authority[step.provenance] * virtual

    def edge(self, step: Step, target: int) -> Edge:
        page, to = (self._snapshot.entries[number].path for number in (step.page, target))
        chunk = None if step.chunk is None else self._snapshot.chunk_id(step.chunk)
        identity = json.dumps([page, chunk, to, step.section, step.provenance])
        return Edge(
            id=hashlib.sha256(identity.encode()).hexdigest()[:16],
            page=page,
            chunk=chunk,
            target=to,
            section=step.section,
            provenance=step.provenance,
            virtual=step.virtual,
            confidence=round(self._confidence(step), 4),
        )

    def _confidence(self, step: Step) -> float:
        return step.certainty * self._snapshot.confidence.get(step.page, 1.0)

    def _find_in_chunk(self, number: int) -> list[Step]:
        page, chunk = int(self._snapshot.page_of[number]), self._snapshot.chunk(number)
        steps = self._explicit(page, number, chunk.links)
        reached = {page, *(step.targets[0] for step in steps)}
        for key, certainty in self._mentions.found_in(chunk.text).items():
            if reached.isdisjoint(targets := tuple(self._snapshot.named[key])):
                reached.update(targets)
                steps.append(Step(page, number, targets, "", "inferred", certainty))
        return steps

    def _find_in_note(self, page: int) -> list[Step]:
        return self._explicit(page, None, self._snapshot.head(page).links)

    def _explicit(self, page: int, chunk: int | None, links: tuple[Link, ...]) -> list[Step]:
        ends = dict.fromkeys((self._target(link, page), link.section) for link in links)
        return [
            Step(page, chunk, (target,), section, "explicit")
            for target, section in ends
            if target is not None and (section or target != page)
        ]

    def _target(self, link: Link, page: int) -> int | None:
        return self._snapshot.targets.find(link.target, page)

    def _back_links(self, page: int, relevance: Scores) -> Iterator[Step]:
        snapshot, entry = self._snapshot, self._snapshot.entries[page]
        linking, _ = snapshot.holders({link_term(name) for name in (entry.path, *entry.names)})
        chunks = np.concatenate([linking, *map(self._mentions.candidates, entry.keys)])
        chunks = np.unique(chunks[snapshot.is_used[chunks] & (snapshot.page_of[chunks] != page)])
        mirrored = set()
        for chunk in snapshot.best_first(chunks, relevance[chunks], _MAX_BACK_LINKS):
            if (other := int(snapshot.page_of[chunk])) not in mirrored:
                steps = *self._of_note(other), *self._of_chunk(chunk)
                if certainties := [step.certainty for step in steps if page in step.targets]:
                    mirrored.add(other)
                    yield Step(page, None, (other,), "", "rule", max(certainties), virtual=True)
