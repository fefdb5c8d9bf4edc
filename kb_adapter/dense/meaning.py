"""Finds the chunks whose vectors are nearest to a query's."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from kb_adapter.base.errors import QuCoError
from kb_adapter.dense.encoding import DEFAULT_MODEL
from kb_adapter.dense.models import Embedder, embedder_named, full_name
from kb_adapter.dense.rows import Rows
from kb_adapter.dense.stores import Store
from kb_adapter.dense.vectors import Check, identity_of, index_of, read_index, serialised
from kb_adapter.index.erasing import VECTORS
from kb_adapter.index.segment import Segment
from kb_adapter.index.snapshot import Snapshot
from kb_adapter.search.ranking import Meaning

_PROBES = 8  # passages that show whether an index was made with a model
_SAME_MODEL = (
    0.45  # of the way from the floor to identity; an index may be compressed, or lack titles
)


def meaning_for(store: Store | None, model: str | None) -> Callable[[Snapshot], Meaning]:
    if store and store.model and model and full_name(model) != store.model:
        raise QuCoError(
            f"{store.index_file.parent} was built with {store.model} and cannot be searched "
            f"with {model}"
        )
    embedder = embedder_named(model or (store and store.model) or DEFAULT_MODEL)
    stored: list[Rows] = []

    def in_snapshot(snapshot: Snapshot) -> Meaning:
        if store:
            # Read once: its pages never change, and a new day makes a new snapshot.
            stored[:] = stored or [_of_store(store, snapshot, embedder)]
            return Meaning(partial(alike, embedder, snapshot, stored))
        parts = [rows_of(segment, snapshot, embedder) for segment in snapshot.segments]
        return Meaning(partial(alike, embedder, snapshot, parts))

    return in_snapshot


def alike(
    embedder: Embedder, snapshot: Snapshot, parts: Sequence[Rows], query: str, count: int
) -> dict[int, float]:
    """The best chunk gets 1, and one at the model's floor would get 0."""
    if not embedder.can_read(query):
        return {}
    (vector,), found, first = embedder.queries([query]), {}, 0
    for part in parts:
        unused = part.size - int(snapshot.is_used[first : first + part.size].sum())
        for row, cosine in part.nearest(vector, count + min(unused, 10 * count)).items():
            if cosine > embedder.floor and snapshot.is_searched[first + row]:
                found[first + row] = cosine - embedder.floor
        first += part.size
    best = sorted(found, key=found.__getitem__, reverse=True)[:count]
    return {chunk: found[chunk] / found[best[0]] for chunk in best}


def vectors_name(embedder: Embedder) -> str:
    return VECTORS + identity_of(embedder)


def rows_of(
    segment: Segment, snapshot: Snapshot, embedder: Embedder, check: Check = lambda: None
) -> Rows:
    cache, name = snapshot.cache, vectors_name(embedder)
    index = lru_cache(partial(index_of, segment.pages(), len(segment.chunks), embedder, check))
    if not cache.has_derived(segment, name):
        index()  # before the cache is locked, or an edit would wait for it

    def build(folder: Path) -> None:
        (folder / "vectors.faiss").write_bytes(serialised(index()))

    def load(folder: Path) -> Rows:
        return Rows(read_index(folder / "vectors.faiss"))

    return cache.derived(segment, name, build, load)


def _of_store(store: Store, snapshot: Snapshot, embedder: Embedder) -> Rows:
    """Another model would give nonsense in silence, so some passages must find themselves."""
    rows, chunks = Rows(read_index(store.index_file)), len(snapshot.page_of)
    if rows.size != chunks:
        raise QuCoError(
            f"{store.index_file} has {rows.size:,} vectors, "
            f"but {store.pages_file.name} has {chunks:,} passages"
        )
    if rows.dimensions == embedder.fingerprint.shape[1]:
        probes = np.unique(np.linspace(0, chunks - 1, _PROBES).astype(int)).tolist()
        vectors = embedder.documents([snapshot.passage(chunk).titled_text for chunk in probes])
        try:
            nearest = [rows.nearest(vector, 10) for vector in vectors]
        except RuntimeError as error:
            raise QuCoError(
                f"{store.index_file}: this kind of FAISS index cannot give its vectors back"
            ) from error
        cosines = [found.get(chunk, 0) for chunk, found in zip(probes, nearest, strict=True)]
        if np.median(cosines) > embedder.floor + _SAME_MODEL * (1 - embedder.floor):
            return rows
    raise QuCoError(
        f"{store.index_file} was not made of {store.pages_file.name} with {embedder.name}; "
        "name its model with --embedding-model, and keep the passages in the order of its rows"
    )
