"""Finds the chunks whose vectors are nearest to a query's."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from weakref import WeakKeyDictionary

import faiss
import numpy as np

from kb_adapter.dense.models import DEFAULT_MODEL, Embedder, Vectors, full_name, unit
from kb_adapter.dense.stores import Store
from kb_adapter.dense.vectors import Index, identity_of, index_of, read_index, serialised
from kb_adapter.edition import Edition
from kb_adapter.errors import QuCoError
from kb_adapter.index.postings import Numbers
from kb_adapter.index.segment import Segment

_PROBES = 8  # passages that show whether an index was made with a model
_SAME_MODEL = (
    0.45  # of the way from the floor to identity; an index may be compressed, or lack titles
)
_MIN_CELLS_SEARCHED = 16


class Rows:
    """A FAISS index of any kind, whose rows are chunks from a first one on."""

    def __init__(self, index: Index) -> None:
        self._owner = self._index = index  # frees an inner index when it goes
        self._renumbered: Numbers | None = None
        if isinstance(index, faiss.IndexIDMap):
            ids = faiss.vector_to_array(index.id_map)
            # Ids that are no row numbers are a database's; then the order of adding counts.
            self._renumbered = ids if np.array_equal(np.sort(ids), np.arange(len(ids))) else None
            self._index = faiss.downcast_index(index.index)
        if (cells := faiss.try_extract_index_ivf(self._index)) is not None:
            cells.nprobe = max(cells.nprobe, _MIN_CELLS_SEARCHED)
        if isinstance(self._index, faiss.IndexHNSW):
            self._index.hnsw.efSearch = max(self._index.hnsw.efSearch, 128)
        self.size: int = index.ntotal
        self.dimensions: int = index.d

    def nearest(self, vector: Vectors, count: int) -> dict[int, float]:
        """Rows with their cosines, whatever the index's own metric."""
        if not self.size:
            return {}
        _, (rows,), (found,) = self._index.search_and_reconstruct(
            vector[None], min(count, self.size)
        )
        valid = (rows >= 0) & (rows < self.size)
        rows = rows[valid] if self._renumbered is None else self._renumbered[rows[valid]]
        return dict(zip(rows.tolist(), (unit(found[valid]) @ unit(vector)).tolist(), strict=True))


def meaning_for(
    store: Store | None, model: str | None
) -> Callable[[Edition], Callable[[str, int], Mapping[int, float]]]:
    if store and store.model and model and full_name(model) != store.model:
        raise QuCoError(
            f"{store.index_file.parent} was built with {store.model} and cannot be searched "
            f"with {model}"
        )
    embedder = Embedder(model or (store and store.model) or DEFAULT_MODEL)
    opened: WeakKeyDictionary[Segment, Rows] = WeakKeyDictionary()
    stored: list[Rows] = []

    def in_edition(edition: Edition) -> Callable[[str, int], Mapping[int, float]]:
        if store:
            # Read once: its pages never change, and a new day makes a new edition.
            stored[:] = stored or [_of_store(store, edition, embedder)]
            return partial(_alike, embedder, edition, stored)
        for segment in edition.segments:
            if segment not in opened:
                opened[segment] = _of_segment(segment, edition, embedder)
        return partial(_alike, embedder, edition, [opened[part] for part in edition.segments])

    return in_edition


def _alike(
    embedder: Embedder, edition: Edition, parts: Sequence[Rows], query: str, count: int
) -> dict[int, float]:
    """The best chunk gets 1, and one at the model's floor would get 0."""
    if not any(map(str.isalnum, query)):
        return {}
    (vector,), found, first = embedder.queries([query]), {}, 0
    for part in parts:
        unused = part.size - int(edition.is_used[first : first + part.size].sum())
        for row, cosine in part.nearest(vector, count + min(unused, 10 * count)).items():
            if cosine > embedder.floor and edition.is_searched[first + row]:
                found[first + row] = cosine - embedder.floor
        first += part.size
    best = sorted(found, key=found.__getitem__, reverse=True)[:count]
    return {chunk: found[chunk] / found[best[0]] for chunk in best}


def _of_segment(segment: Segment, edition: Edition, embedder: Embedder) -> Rows:
    def build(folder: Path) -> None:
        index = index_of(segment.pages(), len(segment.chunks), embedder)
        (folder / "vectors.faiss").write_bytes(serialised(index))

    def load(folder: Path) -> Rows:
        return Rows(read_index(folder / "vectors.faiss"))

    return edition.shelf.derived(segment, f"vectors-{identity_of(embedder)}", build, load)


def _of_store(store: Store, edition: Edition, embedder: Embedder) -> Rows:
    """Another model would give nonsense in silence, so some passages must find themselves."""
    rows, chunks = Rows(read_index(store.index_file)), len(edition.page_of)
    if rows.size != chunks:
        raise QuCoError(
            f"{store.index_file} has {rows.size:,} vectors, "
            f"but {store.pages_file.name} has {chunks:,} passages"
        )
    if rows.dimensions == embedder.fingerprint.shape[1]:
        probes = np.unique(np.linspace(0, chunks - 1, _PROBES).astype(int)).tolist()
        vectors = embedder.documents([edition.passage(chunk).titled_text for chunk in probes])
        cosines = [
            rows.nearest(v, 10).get(chunk, 0) for chunk, v in zip(probes, vectors, strict=True)
        ]
        if np.median(cosines) > embedder.floor + _SAME_MODEL * (1 - embedder.floor):
            return rows
    raise QuCoError(
        f"{store.index_file} was not made of {store.pages_file.name} with {embedder.name}; "
        "name its model with --embedding-model"
    )
