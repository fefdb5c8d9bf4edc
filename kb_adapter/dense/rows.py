"""A FAISS index of any kind, whose rows are chunks from a first one on."""

import faiss
import numpy as np

from kb_adapter.dense.encoding import Vectors, unit
from kb_adapter.dense.vectors import Index
from kb_adapter.index.postings import Numbers

_MIN_CELLS_SEARCHED = 16


class Rows:
    def __init__(self, index: Index) -> None:
        self._owner = self._index = index  # frees an inner index when it goes
        self._renumbered: Numbers | None = None
        self._ids: Numbers | None = None
        self._is_fast_scan = False
        if isinstance(index, faiss.IndexIDMap):
            ids = faiss.vector_to_array(index.id_map)
            # Ids that are no row numbers are a database's; then the order of adding counts.
            self._renumbered = ids if np.array_equal(np.sort(ids), np.arange(len(ids))) else None
            self._index = faiss.downcast_index(index.index)
        if (found := faiss.try_extract_index_ivf(self._index)) is not None:
            cells: Index = faiss.downcast_index(found)
            cells.nprobe = max(cells.nprobe, _MIN_CELLS_SEARCHED)
            # Cells forget the order of adding, so that of the ids stands for it.
            self._ids = np.sort(_ids_in(cells.invlists))
            if isinstance(cells, faiss.IndexIVFFastScan):
                _make_reconstructible(cells)
                self._is_fast_scan = True
        if isinstance(self._index, faiss.IndexHNSW):
            self._index.hnsw.efSearch = max(self._index.hnsw.efSearch, 128)
        self.size: int = index.ntotal
        self.dimensions: int = index.d

    def nearest(self, vector: Vectors, count: int) -> dict[int, float]:
        """Rows with their cosines, whatever the index's own metric."""
        if not self.size:
            return {}
        ids, found = self._search(vector[None], min(count, self.size))
        rows = ids if self._ids is None else self._ids.searchsorted(ids)
        rows = rows if self._renumbered is None else self._renumbered[rows]
        return dict(zip(rows.tolist(), (unit(found) @ unit(vector)).tolist(), strict=True))

    def _search(self, query: Vectors, count: int) -> tuple[Numbers, Vectors]:
        if self._is_fast_scan:  # it cannot do both in one call
            _, (ids,) = self._index.search(query, count)
            return ids[ids != -1], self._index.reconstruct_batch(ids[ids != -1])
        _, (ids,), (found,) = self._index.search_and_reconstruct(query, count)
        return ids[ids != -1], found[ids != -1]


def _ids_in(lists: Index) -> Numbers:
    sizes = {cell: size for cell in range(lists.nlist) if (size := lists.list_size(cell))}
    ids = (faiss.rev_swig_ptr(lists.get_ids(cell), size) for cell, size in sizes.items())
    return np.concatenate([np.empty(0, np.int64), *ids])


def _make_reconstructible(cells: Index) -> None:
    cells.set_direct_map_type(faiss.DirectMap.Hashtable)  # type: ignore[attr-defined]
    # FAISS does not restore this pointer when it reads a file, and would crash on it.
    if quantizer := getattr(cells, "pq", None) or getattr(cells, "aq", None):
        cells.fine_quantizer = quantizer
