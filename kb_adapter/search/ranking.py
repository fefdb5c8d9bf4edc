"""Turns a query into passages, each with the parts of its score."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from kb_adapter.content.passages import Method, Passage, Via, Why
from kb_adapter.index.keys import section_term
from kb_adapter.index.snapshot import Snapshot
from kb_adapter.search.bm25 import BM25, Scores, Term, scores_of
from kb_adapter.search.chains import Chains
from kb_adapter.search.graph import Graph
from kb_adapter.search.lookup import Lookup
from kb_adapter.search.mentions import Mentions
from kb_adapter.search.query import Query

MAX_QUERY_CHARS = 10_000  # the rest of a pasted document is not searched for

_CANDIDATES = 50
_SEARCHES_REMEMBERED = 64
# Beside the best match by words, which is 1. Embeddings know little of a rare name.
_MEANING, _MEANING_BESIDE_A_NAME, _RERANKER = 1.4, 0.4, 0.5
_PAGE, _NEIGHBOUR = 0.3, 0.2  # what a chunk has of the words around it
_OPENING = 0.2  # more for a page's first chunk, which says what it is for
_RERANKED = 20
_REPETITION = 0.7  # for each better chunk of the same section
_REACHED_BY_LINK = 0.1  # of its score; below, the linking chunk would only distract a model
_SURELY_NAMED = 0.5
_UNRATED = 0.8  # ranks as a page of this confidence does

#: From a query and a count to chunks and their likeness from 0 to 1.
Alike = Callable[[str, int], Mapping[int, float]]


@dataclass
class Meaning:
    """Of one snapshot, whose vectors may come later."""

    alike: Alike | None = None


@dataclass(frozen=True)
class Recipe:
    """How to search, whatever the snapshot."""

    method: Method
    authority: Mapping[str, float]
    meaning_in: Callable[[Snapshot], Meaning] | None = None
    rerank: Callable[[str, Sequence[str]], Sequence[float]] | None = None


class Searcher:
    def __init__(self, snapshot: Snapshot, recipe: Recipe) -> None:
        self.snapshot, self._recipe = snapshot, recipe
        self._bm25 = BM25(snapshot)
        self.lookup = Lookup(snapshot, self._bm25)
        self._mentions = Mentions(snapshot, self._bm25)
        self._graph = Graph(snapshot, self._mentions, recipe.authority)
        self._chains = Chains(snapshot, self._mentions)
        self._meaning = recipe.meaning_in(snapshot) if recipe.meaning_in else Meaning()
        confidence = np.full(len(snapshot.entries), _UNRATED)
        confidence[list(snapshot.confidence)] = list(snapshot.confidence.values())
        self._trust = 1 + (confidence - _UNRATED) / 2
        self._found = lru_cache(_SEARCHES_REMEMBERED)(self._search)

    def search(self, query: str, k: int, target_section: str | None = None) -> list[Passage]:
        """An answer's prompt and its check ask for the same."""
        return list(self._found(query[:MAX_QUERY_CHARS], k, target_section, self._meaning.alike))

    def _search(self, text: str, k: int, section: str | None, alike: Alike | None) -> list[Passage]:
        method, count = self._recipe.method, _CANDIDATES + 3 * k
        uses_graph = method in ("graph", "hybrid")
        names = self._mentions.found_in(text) if uses_graph else {}
        meaning = alike(text, count) if alike else {}
        terms = self._bm25.terms(text) if method != "dense" else []
        fit, covered = self._by_words(terms, in_context=uses_graph)
        if not (covered or meaning or max(names.values(), default=0) >= _SURELY_NAMED):
            return []
        weight = _MEANING - (_MEANING - _MEANING_BESIDE_A_NAME) * max(names.values(), default=0)
        for chunk, likeness in meaning.items():
            fit[chunk] += weight * likeness
        query = Query(self.snapshot, fit, self._trust, self._allowed(section))
        self._hand_over(query)
        query.take_best(count)
        if uses_graph:
            query.follow(names, self._graph, terms)
        whys = {
            chunk: Why(
                words=float(fit[chunk]) - (by_meaning := weight * meaning.get(chunk, 0)),
                meaning=by_meaning,
                named=hit.named,
                links=query.links_to(chunk),
                confidence=float(self._trust[self.snapshot.page_of[chunk]]),
                in_degree=len(hit.supports),
            )
            for chunk, hit in query.hits.items()
        }
        if rerank := self._recipe.rerank:
            best = self._in_order(whys)[: max(_RERANKED, k)]
            texts = [self.snapshot.passage(chunk).titled_text for chunk in best]
            for chunk, chance in zip(best, rerank(text, texts), strict=True):
                whys[chunk] = replace(whys[chunk], reranker=_RERANKER * chance)
        self._discount_repeats(whys)
        if uses_graph and whys and k > 1:
            self._add_chains(text, terms, whys, query)
        return [self._passage(chunk, whys[chunk], query) for chunk in self._in_order(whys)[:k]]

    def _by_words(self, terms: Sequence[Term], in_context: bool) -> tuple[Scores, bool]:
        """The scores, with 1 for the best, and whether that one is about the query at all."""
        scores = scores_of(terms, len(self.snapshot.page_of))
        if not any(len(term.chunks) for term in terms):
            return scores, False
        best = int(scores.argmax())
        scores /= scores[best]
        if in_context:
            scores += (scores > 0) * self._context(terms, scores)
            scores /= scores.max()
        return scores, self._bm25.covers(terms, best)

    def _context(self, terms: Sequence[Term], scores: Scores) -> Scores:
        """A question's words are often spread over the page that answers it."""
        page_of = self.snapshot.page_of
        of_pages = np.zeros(len(self._trust))
        for term in terms:
            best = np.zeros_like(of_pages)
            np.maximum.at(best, page_of[term.chunks], term.scores)
            of_pages += best
        is_joined = page_of[1:] == page_of[:-1]
        beside = np.maximum(np.r_[0, scores[:-1] * is_joined], np.r_[scores[1:] * is_joined, 0])
        context: Scores = _PAGE * (of_pages / of_pages.max())[page_of] + _NEIGHBOUR * beside
        context += _OPENING * scores * np.r_[True, ~is_joined]
        return context

    def _add_chains(
        self, text: str, terms: Sequence[Term], whys: dict[int, Why], query: Query
    ) -> None:
        scores = {chunk: whys[chunk].score for chunk in self._in_order(whys)}
        weights = self._trust * query.leads_on(int(self.snapshot.page_of[next(iter(scores))]))
        for chunk, gain in self._chains.gains(text, terms, scores, weights, query.allowed).items():
            why = whys.get(chunk, Why(confidence=float(self._trust[self.snapshot.page_of[chunk]])))
            whys[chunk] = replace(why, chain=gain / why.confidence / why.repetition)

    def _allowed(self, section: str | None) -> NDArray[np.bool_]:
        if not section:
            return self.snapshot.is_used
        allowed = np.zeros_like(self.snapshot.is_used)
        allowed[self.snapshot.holders([section_term(section)])[0]] = True
        return allowed & self.snapshot.is_used

    def _hand_over(self, query: Query) -> None:
        """A successor fits the query at least as well as the page that it replaces."""
        if self.snapshot.successors:
            outdated = np.flatnonzero((query.fit > 0) & ~self.snapshot.is_used)
            for old in self.snapshot.best_first(outdated, query.fit[outdated], _CANDIDATES):
                heir = self.snapshot.successors.get(int(self.snapshot.page_of[old]))
                if heir is not None and (new := query.best_chunk(heir)) is not None:
                    query.fit[new] = max(query.fit[new], query.fit[old])

    def _discount_repeats(self, whys: dict[int, Why]) -> None:
        seen: Counter[tuple[str, str]] = Counter()
        for chunk in self._in_order(whys):
            # By title, because a passages file cuts an article into several records.
            entry = self.snapshot.entries[self.snapshot.page_of[chunk]]
            place = entry.names[0] or entry.path, self.snapshot.chunk(chunk).heading
            if better := seen[place]:
                whys[chunk] = replace(whys[chunk], repetition=_REPETITION ** min(better, 5))
            seen[place] += 1

    def _in_order(self, whys: Mapping[int, Why]) -> list[int]:
        scores = np.array([why.score for why in whys.values()]).round(9)
        return self.snapshot.best_first(np.array([*whys], np.int64), scores, len(whys))

    def _passage(self, chunk: int, why: Why, query: Query) -> Passage:
        via = None
        if why.links > _REACHED_BY_LINK * why.score:
            _, step = max(query.hits[chunk].supports.values(), key=lambda support: support[0])
            origin = (
                query.best_chunk(step.page, anywhere=True) if step.chunk is None else step.chunk
            )
            linking = self.snapshot.passage(origin or 0)
            edge = self._graph.edge(step, int(self.snapshot.page_of[chunk]))
            via = Via(edge=edge, chunk=linking.id, title=linking.title, text=linking.text)
        rounded = Why(**{part.name: round(getattr(why, part.name), 4) for part in fields(why)})
        return replace(self.lookup.passage(chunk), score=round(why.score, 4), via=via, why=rounded)
