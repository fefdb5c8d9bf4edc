"""Turns what a user names into a knowledge base."""

import logging
import os
from collections.abc import Callable, Mapping
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

from kb_adapter.base.days import day_of
from kb_adapter.base.errors import QuCoError, needs_extra
from kb_adapter.content.passages import Method
from kb_adapter.dense.stores import store_at
from kb_adapter.index.snapshot import Snapshot
from kb_adapter.index.sources import SingleFile, Source, Wiki
from kb_adapter.knowledge_base import KnowledgeBase
from kb_adapter.search.graph import authority_with
from kb_adapter.search.ranking import Meaning, Recipe

if TYPE_CHECKING:
    from kb_adapter.cluster.search import Cluster

log = logging.getLogger(__name__)

Location = str | os.PathLike[str]


def open_kb(
    path: Location,
    *,
    as_of: date | str | None = None,
    retriever: Method | Literal["auto"] = "auto",
    embedding_model: str | None = None,
    reranker: str | None = None,
    authority: Mapping[str, float] | None = None,
    auth: str | None = None,
    ca: str | None = None,
    fields: Mapping[str, str] | None = None,
) -> "KnowledgeBase | Cluster":
    """Open a folder of Markdown, a file of passages, a built store, a FAISS index, or the URL of
    an OpenSearch index. The last three options are for that."""
    if not is_url(path):
        return open_local(
            path,
            as_of=as_of,
            retriever=retriever,
            embedding_model=embedding_model,
            reranker=reranker,
            authority=authority,
        )
    from kb_adapter.cluster.connection import Connection
    from kb_adapter.cluster.fields import Fields
    from kb_adapter.cluster.search import Cluster

    if retriever not in ("auto", "graph", "bm25") or embedding_model or reranker or as_of:
        raise QuCoError("OpenSearch is searched as bm25 or graph: no embeddings, reranker or as_of")
    connection = Connection(str(path), auth, ca)
    return Cluster(connection, Fields.named(fields or {}), follows_names=retriever != "bm25")


def is_url(path: Location) -> bool:
    return isinstance(path, str) and "://" in path


def open_local(
    path: Location,
    *,
    as_of: date | str | None = None,
    retriever: Method | Literal["auto"] = "auto",
    embedding_model: str | None = None,
    reranker: str | None = None,
    authority: Mapping[str, float] | None = None,
    skips_bad_records: bool = False,
) -> KnowledgeBase:
    if is_url(path):
        raise QuCoError("this needs a knowledge base on disk, not a URL")
    if retriever not in ("auto", *get_args(Method)):
        raise QuCoError(f"the retriever must be auto or one of {', '.join(get_args(Method))}")
    place = Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises for an unknown user)
    day, weights = day_of(as_of), authority_with(authority or {})
    store = store_at(place)
    source: Source
    if store:
        source = SingleFile(store.pages_file, store.pages_in)
    else:
        source = Wiki(place) if place.is_dir() else SingleFile(place)
    source.skips_bad_records = skips_bad_records
    meaning = rerank = None
    if retriever == "auto" and not store:
        meaning = _in_background(embedding_model)
    elif retriever in ("auto", "dense", "hybrid"):
        from kb_adapter.dense.meaning import meaning_for

        meaning = meaning_for(store, embedding_model)
    if reranker:
        with needs_extra("dense", "A reranker"):
            from kb_adapter.dense.pytorch import Reranker

            rerank = Reranker(reranker)
    method = "hybrid" if retriever == "auto" else retriever
    return KnowledgeBase(source, Recipe(method, weights, meaning, rerank), day)


def _in_background(model: str | None) -> Callable[[Snapshot], Meaning] | None:
    from kb_adapter.dense.background import InBackground
    from kb_adapter.dense.encoding import DEFAULT_MODEL
    from kb_adapter.dense.models import embedder_named

    try:
        return InBackground(embedder_named(model or DEFAULT_MODEL))
    except QuCoError as error:
        if model:
            raise
        log.warning("Searching by words alone (--retriever graph does not try more): %s", error)
        return None


def build_store(
    path: Location, out: Location, *, embedding_model: str | None = None, force: bool = False
) -> int:
    """Write a knowledge base's pages and their vectors to a folder. Returns the chunks' number."""
    from kb_adapter.dense.building import write_store

    snapshot = open_local(path, retriever="bm25").current()
    return write_store(snapshot, Path(out).expanduser(), embedding_model, force)
