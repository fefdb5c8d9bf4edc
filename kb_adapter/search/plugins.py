"""Makes a `Retriever` of a function or of another library's retriever, and asks any warily."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from itertools import islice
from typing import Any

from kb_adapter.base.errors import Outage, QuCoError
from kb_adapter.content.passages import Passage, Retriever
from kb_adapter.content.ratings import EVIDENCE_FIELDS, Evidence, band_of


@dataclass(frozen=True)
class _Plugged:
    find: Callable[[str, int], Iterable[Any] | str | None]

    def search(self, query: str, k: int) -> list[Passage]:
        found = self.find(query, k) or ()
        items = [found] if isinstance(found, str | Mapping | Passage) else found
        return list(islice(map(_passage, items), k))


def usable_passages(retriever: Retriever, query: str, k: int) -> tuple[Passage, ...]:
    try:
        return tuple(p for p in retriever.search(query, k) if band_of(p.confidence))[:k]
    except Exception as error:  # any retriever may fail, and its message may quote the query
        cause = error if isinstance(error, QuCoError) else type(error).__name__
        raise Outage(f"the knowledge base is down: {cause}") from error


def as_retriever(thing: Any) -> Retriever:
    """A function takes the query, and `k` if it has a second parameter. It may return texts,
    dictionaries with `text`, `Passage`s, or either library's documents."""
    if hasattr(thing, "as_retriever"):  # a vector store or an index, whose `search` is another
        raise QuCoError(f"pass the result of {type(thing).__name__}.as_retriever() as kb")
    if isinstance(thing, Retriever):
        return _Plugged(thing.search)
    find: Any = getattr(thing, "retrieve", None) or getattr(thing, "invoke", None)
    if callable(find):  # LlamaIndex's, or LangChain's
        return _Plugged(lambda query, k: find(query))
    if not callable(thing):
        raise QuCoError("kb must be a path, a function, a retriever, or have search(query, k)")
    try:
        inspect.signature(thing).bind("query", 1)
    except (TypeError, ValueError):
        return _Plugged(lambda query, k: thing(query))
    return _Plugged(thing)


def _passage(item: Any) -> Passage:
    if isinstance(item, Passage):
        return item
    if isinstance(item, str):
        return Passage(text=item)
    if isinstance(item, tuple) and len(item) == 2 and hasattr(item[0], "page_content"):
        item = item[0]  # as from `similarity_search_with_score`, where low may be good
    fields: Mapping[str, Any]
    if isinstance(item, Mapping):
        fields = item
    elif hasattr(item, "page_content"):
        fields = {**item.metadata, "text": item.page_content}
    elif hasattr(item, "get_content"):
        fields = {**item.metadata, "text": item.get_content(), "score": getattr(item, "score", 0)}
    else:
        raise QuCoError(f"the retriever gave a {type(item).__name__}, which is no passage")

    def first(*names: str) -> str:
        return str(next(filter(None, map(fields.get, names)), ""))

    if "text" not in fields:
        raise QuCoError(
            f"the retriever gave a passage without 'text': {', '.join(map(str, fields))}"
        )
    rating = {name: fields[name] for name in EVIDENCE_FIELDS & fields.keys()}
    evidence = Evidence.of(rating)
    return Passage(
        title=first("title"),
        section=first("section"),
        source=first("source", "url", "file_path", "file_name"),
        text=first("text"),
        score=float(fields.get("score") or 0),
        confidence=evidence.confidence(date.today()) if evidence else None,
    )
