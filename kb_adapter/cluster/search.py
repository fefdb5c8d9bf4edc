"""Ranks as a local knowledge base does: by words, then the pages named, then those they name."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from kb_adapter.base.errors import Outage, QuCoError
from kb_adapter.base.words import WORD, contains, phrase_key, unqualified, words
from kb_adapter.cluster.connection import Connection, Json, Refused
from kb_adapter.cluster.fields import CONFIDENCE, PLACE, Fields, check_format, has_field, mapping_of
from kb_adapter.cluster.names import names_in
from kb_adapter.content.passages import Edge, Passage, Via, Why
from kb_adapter.index.report import Info

MAX_QUERY_WORDS = 100
MAX_NAMES = 40  # looked up for a query, and again for the passages that it finds

_SEEDS = 3
_CHUNKS_OF_A_NAME = 8
_COMMON_WORD = 0.2  # what is left of a name that is one word without its capital
_LINK, _CUED_LINK = 0.45, 0.75  # of the gap to the best score; cued by a word of the query
_CUE_WORDS, _CUE_LETTERS = 4, 5
_FURTHER_CHUNK = 0.7


class Cluster:
    """Made by `open_kb` of a URL."""

    def __init__(self, connection: Connection, fields: Fields, follows_names: bool) -> None:
        self.connection, self.fields, self._follows_names = connection, fields, follows_names
        #: Gives the source under which a hit is cited.
        self.cited: Callable[[str], str] = str
        try:
            has_text, self.is_rated, names = self._fields_in_mapping()
        except Refused as refusal:
            if refusal.status != 403:
                raise
            has_text, self.is_rated, names = self._fields_in_documents()
        if not has_text:
            raise QuCoError(
                f"{connection.url}: no field '{fields.text}' "
                f"(it has: {', '.join(names[:20]) or 'none'}); "
                "name the right one with --kb-fields text=NAME"
            )

    def search(self, query: str, k: int = 3, *, target_section: str | None = None) -> list[Passage]:
        """At most `k` passages, best first; with `target_section`, only from under that heading."""
        ends = [word.end() for word in WORD.finditer(query[:10_000])][:MAX_QUERY_WORDS]
        if k < 1 or not ends:
            return []
        query, only = query[: ends[-1] + 1], []
        if target_section:
            only = [{"match_phrase": {self.fields.section: target_section}}]
        names = names_in(query)[:MAX_NAMES] * self._follows_names
        by_words = {"bool": {"must": self._fit(query), "filter": only}}
        best, *by_name = self.passages([(by_words, 3 * k + 10), *self._lookups(names, query, only)])
        top = best[0].score if best else 1
        found = {p.id: replace(p, why=Why(words=p.score / (top or 1))) for p in best}
        if self._follows_names:
            self._favour_named(found, [*best, *(p for own in by_name for p in own)], query)
            self._follow(found, query, only)
        return _in_order(found)[:k]

    def info(self) -> Info:
        """An index holds no links. In one of someone else, each record counts as a page."""
        kinds: list[Json] = [
            {"match_all": {}},
            {"range": {PLACE: {"gt": 0}}},
            {"bool": {"filter": [{"exists": {"field": CONFIDENCE}}, {"term": {PLACE: 0}}]}},
        ]
        chunks, further, rated = self.counts(kinds)
        return Info(
            pages=chunks - further,
            chunks=chunks,
            rated=rated,
            links=0,
            broken_links=0,
            weak=[],
            stale=[],
            superseded={},
            problems=[],
        )

    def counts(self, queries: Sequence[Json]) -> list[int]:
        bodies = ({"query": query, "size": 0, "track_total_hits": True} for query in queries)
        try:
            return [int(hits["total"]["value"]) for hits in self.connection.searches(bodies)]
        except (LookupError, TypeError, ValueError):
            raise Outage(f"{self.connection.url}: its reply holds no count") from None

    def passages(self, searches: Sequence[tuple[Json, int]]) -> list[list[Passage]]:
        """For each query and its size."""
        common = {"_source": self.fields.stored, "track_total_hits": False}
        replies = self.connection.searches(
            {"query": query, "size": min(size, 1000), **common} for query, size in searches
        )
        try:
            return [list(map(self._passage, reply["hits"])) for reply in replies]
        except (AttributeError, LookupError, TypeError, ValueError):
            raise Outage(f"{self.connection.url}: its hits hold no documents") from None

    def _passage(self, hit: Json) -> Passage:
        found = self.fields.passage(hit, self.connection.url)
        return replace(found, source=self.cited(found.source), score=float(hit["_score"] or 0))

    def _fields_in_mapping(self) -> tuple[bool, bool, list[str]]:
        """Whether there is the field of the text, and that of a confidence; and which there are."""
        if (mapping := mapping_of(self.connection)) is None:
            raise QuCoError(f"{self.connection.url}: no such index (fill one with: quco kb load)")
        check_format(mapping, self.connection)
        names = list(mapping.get("properties", ()))
        return has_field(mapping, self.fields.text), has_field(mapping, CONFIDENCE), names

    def _fields_in_documents(self) -> tuple[bool, bool, list[str]]:
        """The same for an account that may only search, as OpenSearch's `read` has it."""
        having = ({"exists": {"field": name}} for name in (self.fields.text, CONFIDENCE))
        replies = self.connection.searches(
            {"query": query, "size": 1, "track_total_hits": False}
            for query in (*having, {"match_all": {}})
        )
        try:
            with_text, rated, any_kind = (reply["hits"] for reply in replies)
            names = [name for hit in any_kind for name in hit["_source"]]
        except (LookupError, TypeError):
            raise Outage(f"{self.connection.url}: its hits hold no documents") from None
        return bool(with_text or not any_kind), bool(rated), names

    def _fit(self, query: str) -> Json:
        title, text = self.fields.title, self.fields.text
        searched = [title, text, f"{text}.stems", self.fields.section]
        return {"multi_match": {"query": query, "fields": searched, "type": "most_fields"}}

    def _lookups(
        self, names: Sequence[str], query: str, only: list[Json]
    ) -> list[tuple[Json, int]]:
        """The shortest titles that hold each name, and of their chunks the first and fittest."""
        better = [
            {"match": {self.fields.text: {"query": query, "boost": 0.2}}},
            {"match": {self.fields.title: {"query": query, "boost": 0.5}}},
            {"constant_score": {"filter": {"term": {PLACE: 0}}, "boost": 3}},
        ]
        titled = ({"match_phrase": {self.fields.title: {"query": n, "boost": 10}}} for n in names)
        return [
            ({"bool": {"must": must, "should": better, "filter": only}}, _CHUNKS_OF_A_NAME)
            for must in titled
        ]

    def _favour_named(
        self, found: dict[str, Passage], candidates: list[Passage], query: str
    ) -> None:
        named = [
            passage for passage in candidates if _name(passage) and contains(query, _name(passage))
        ]
        keys = {phrase_key(_name(passage)) for passage in named}
        for passage in named:
            key = phrase_key(_name(passage))
            if not any(other != key and contains(other, key) for other in keys):
                share = 1 if " " in key or _name(passage) in query else _COMMON_WORD
                share *= 1 if contains(query, passage.title) else _FURTHER_CHUNK
                _add(found, passage, named=share)

    def _follow(self, found: dict[str, Passage], query: str, only: list[Json]) -> None:
        seeds = _in_order(found)[:_SEEDS]
        mentions = [
            (seed, name) for seed in seeds for name in names_in(seed.text)[: MAX_NAMES // 2]
        ]
        mentions = [(seed, name) for seed, name in mentions if not contains(query, name)][
            :MAX_NAMES
        ]
        pages = self.passages(self._lookups([name for _, name in mentions], query, only))
        for (seed, name), chunks in zip(mentions, pages, strict=True):
            strength = (seed.score / seeds[0].score) ** 1.5
            strength *= _CUED_LINK if _is_cued(name, seed, query) else _LINK
            for chunk in list(_titled(name, chunks, seed))[:1]:
                why = found.get(chunk.id, chunk).why or Why()
                links = strength * max(seeds[0].score - why.words - why.named, 0)
                if links > why.links:
                    _add(found, chunk, _via(seed, chunk), links=links)


def _name(passage: Passage) -> str:
    return unqualified(passage.title)


def _titled(name: str, chunks: Sequence[Passage], seed: Passage) -> Iterator[Passage]:
    return (c for c in chunks if phrase_key(_name(c)) == phrase_key(name) and c.title != seed.title)


def _is_cued(name: str, seed: Passage, query: str) -> bool:
    """As "directed by" is, before a name, for a query about the director."""
    before = words(seed.text.partition(name)[0])[-_CUE_WORDS:]
    asked = {word[:_CUE_LETTERS] for word in {*words(query)} - {*words(seed.title)}}
    return any(len(word) >= _CUE_LETTERS and word[:_CUE_LETTERS] in asked for word in before)


def _via(seed: Passage, target: Passage) -> Via:
    edge = Edge(
        id=f"{seed.id}>{target.id}",
        page=seed.source,
        chunk=seed.id,
        target=target.source,
        section="",
        provenance="inferred",
        virtual=False,
        confidence=1,
    )
    return Via(edge=edge, chunk=seed.id, title=seed.title, text=seed.text)


def _add(
    found: dict[str, Passage], passage: Passage, via: Via | None = None, **parts: float
) -> None:
    known = found.get(passage.id, passage)
    found[passage.id] = replace(known, via=via, why=replace(known.why or Why(), **parts))  # type: ignore[arg-type]


def _in_order(found: Mapping[str, Passage]) -> list[Passage]:
    """Each further chunk of a page counts less, so that one page does not take all places."""
    ranked, seen = [], dict[str, int]()
    for passage in sorted(found.values(), key=lambda p: -(p.why or Why()).score):
        page = passage.title or passage.id
        better = seen[page] = seen.get(page, -1) + 1
        why = replace(passage.why or Why(), repetition=_FURTHER_CHUNK**better)
        ranked.append(replace(passage, why=why, score=round(why.score, 4)))
    return sorted(ranked, key=lambda passage: -passage.score)
