"""One search: how well each chunk fits by itself, and what names and links add to that."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from kb_adapter.index.keys import section_term
from kb_adapter.index.snapshot import Snapshot
from kb_adapter.search.bm25 import Scores, Term, scores_of
from kb_adapter.search.graph import Graph, Step

# Beside the best match by words, which is 1. Chosen on the train files of both benchmarks.
_NAMED = 1.0
_FURTHER_CHUNK = 0.8  # of a named page
_SEEDS = 6  # pages whose edges are followed
_SEED_POWER = 1.5  # how fast a weaker page's links lose weight
_OFF_TOPIC = 0.3  # what is left of a link in a chunk that has nothing of the query
_NOTHING_NEW = 0.75  # and of one to a chunk with no word of the query that the linking page lacks
_MAX_SUPPORT = 0.95  # short of 1, so that a further link always adds
_FEW_LINKS = 6  # a page with more says less about each
_MAX_NAMESAKES = 50
_SHORT_PAGE = 3  # chunks


@dataclass
class Hit:
    """What a chunk has beside its own fit."""

    named: float = 0.0
    #: By the chunk or page that links here: its support from 0 to 1, and the edge.
    supports: dict[tuple[int, int | None], tuple[float, Step]] = field(default_factory=dict)

    @property
    def support(self) -> float:
        return 1 - math.prod(1 - support for support, _ in self.supports.values())


class Query:
    def __init__(
        self, snapshot: Snapshot, fit: Scores, trust: Scores, allowed: NDArray[np.bool_]
    ) -> None:
        """`fit` and `allowed` are by chunk, `trust` by page."""
        self._snapshot, self.fit, self._trust, self.allowed = snapshot, fit, trust, allowed
        self.hits: defaultdict[int, Hit] = defaultdict(Hit)
        self._ceiling = 0.0
        self._named: dict[int, float] = {}  # pages, and how surely
        self._best_chunks: dict[tuple[int, str, bool], int | None] = {}

    def links_to(self, chunk: int) -> float:
        """Links close the gap to the best page, so that none puts a chunk above that one."""
        hit = self.hits[chunk]
        return hit.support * max(self._ceiling - float(self.fit[chunk]) - hit.named, 0)

    def take_best(self, count: int) -> None:
        for chunk in self._fittest(self.allowed, count):
            self.hits[chunk]

    def follow(self, names: Mapping[str, float], graph: Graph, terms: Sequence[Term]) -> None:
        """Favour the pages that the query names, and then those that the best pages link to."""
        sureness = dict.fromkeys(self._fittest(self._snapshot.is_used, 10 * _SEEDS), 0.0)
        for key, certainty in names.items():
            pages = tuple(self._snapshot.named[key])
            for chunk, share in self._shared(pages, "", anywhere=True):
                sureness[chunk] = max(sureness.get(chunk, 0), certainty * share)
                self._named[int(self._snapshot.page_of[chunk])] = sureness[chunk]
            for chunk, share in self._shared(pages, ""):
                self._favour(chunk, _NAMED * certainty * share)
        standing: dict[int, float] = {}
        for chunk, sure in sureness.items():
            page = int(self._snapshot.page_of[chunk])
            # Of two pages that a query names, neither matters less for having commoner words.
            fit = max(self.fit[chunk], sure)
            standing[page] = max(standing.get(page, 0), (fit + _NAMED * sure) * self._trust[page])
        entries = self._snapshot.entries
        seeds = sorted(standing, key=lambda page: (-standing[page], entries[page].path))[:_SEEDS]
        own = (float(self.fit[chunk]) + hit.named for chunk, hit in self.hits.items())
        self._ceiling = max(own, default=0) or 1.0
        for page in seeds:
            strength = (standing[page] / standing[seeds[0]]) ** _SEED_POWER
            self._expand(page, strength * self.leads_on(page), graph, terms)

    def leads_on(self, page: int) -> float:
        """From 0 to 1, how far an answer is to be sought beyond a page.

        It is beyond a short entry, or one that the query names. A long manual page has it itself.
        """
        brevity = min(_SHORT_PAGE / max(self._snapshot.entries[page].chunks, 1), 1) ** 2
        return max(brevity, self._named.get(page, 0) ** 4)

    def best_chunk(self, page: int, section: str = "", anywhere: bool = False) -> int | None:
        """The first of those that fit best. A section that the page lacks narrows nothing."""
        if (key := (page, section, anywhere)) not in self._best_chunks:
            self._best_chunks[key] = self._find_best_chunk(*key)
        return self._best_chunks[key]

    def _favour(self, best: int, bonus: float) -> None:
        """A page's opening says what its subject is, so it comes along with the best chunks."""
        chunks = self._snapshot.chunks_of(int(self._snapshot.page_of[best]))
        chunks = chunks[self.allowed[chunks]]
        for chunk in (int(chunks[0]), *self._snapshot.best_first(chunks, self.fit[chunks], 3)):
            share = 1 if chunk in (best, chunks[0]) else _FURTHER_CHUNK
            self.hits[chunk].named = max(self.hits[chunk].named, bonus * share)

    def _find_best_chunk(self, page: int, section: str, anywhere: bool) -> int | None:
        chunks = self._snapshot.chunks_of(page)
        if section:
            marked, _ = self._snapshot.holders([section_term(section)])
            inside = marked[self._snapshot.page_of[marked] == page]
            chunks = inside if len(inside) else chunks
        chunks = chunks[(self._snapshot.is_used if anywhere else self.allowed)[chunks]]
        return int(chunks[self.fit[chunks].argmax()]) if len(chunks) else None

    def _expand(self, page: int, strength: float, graph: Graph, terms: Sequence[Term]) -> None:
        """A link counts most if it stands near the query's words, and leads to those it lacks."""
        start = self.best_chunk(page, anywhere=True) or 0
        rest = scores_of([term for term in terms if not term.is_in(start)], len(self.fit))
        best_rest = rest.max() or 1
        steps = list(graph.steps_from(page, self.fit))
        strength *= _FEW_LINKS / max(sum(not step.virtual for step in steps), _FEW_LINKS)
        for step in steps:
            near = self.fit[start if step.chunk is None else step.chunk] / (self.fit[start] or 1)
            support = _MAX_SUPPORT * strength * graph.weight(step) * _between(_OFF_TOPIC, near)
            for chunk, share in self._shared(step.targets, step.section):
                offer = float(support * share * _between(_NOTHING_NEW, rest[chunk] / best_rest))
                if offer and chunk != step.chunk:
                    supports, origin = self.hits[chunk].supports, (page, step.chunk)
                    if origin not in supports or offer > supports[origin][0]:
                        supports[origin] = offer, step

    def _shared(
        self, pages: tuple[int, ...], section: str, anywhere: bool = False
    ) -> Iterator[tuple[int, float]]:
        """The best chunk of each page. Namesakes share, by how well they fit the query."""
        if len(pages) > _MAX_NAMESAKES:  # as where a long article is cut into many records
            all_chunks = np.flatnonzero(np.isin(self._snapshot.page_of, pages))
            best = self._snapshot.best_first(all_chunks, self.fit[all_chunks], _MAX_NAMESAKES)
            pages = tuple(dict.fromkeys(self._snapshot.page_of[best].tolist()))
        standing = (self._snapshot.successors.get(page, page) for page in pages)
        found = (self.best_chunk(page, section, anywhere) for page in standing)
        chunks = [chunk for chunk in found if chunk is not None]
        if len(chunks) == 1:
            yield chunks[0], 1.0
        elif chunks:
            fits = self.fit[chunks] + 0.1
            shares = (fits / fits.max()) ** 2
            yield from zip(chunks, (shares / shares.sum() ** 0.5).tolist(), strict=True)

    def _fittest(self, among: NDArray[np.bool_], count: int) -> list[int]:
        chunks = np.flatnonzero((self.fit > 0) & among)
        scores = self.fit[chunks] * self._trust[self._snapshot.page_of[chunks]]
        return self._snapshot.best_first(chunks, scores, count)


def _between(least: float, share: float) -> float:
    return least + (1 - least) * share
