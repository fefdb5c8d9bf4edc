"""Embeds pages into a FAISS index. A text that was embedded before is not embedded again."""

import base64
import hashlib
import logging
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import faiss
import numpy as np

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.json_cache import JsonCache
from kb_adapter.base.storage import cache_home
from kb_adapter.content.pages import Page
from kb_adapter.content.passages import Passage
from kb_adapter.dense.encoding import Vectors, unit
from kb_adapter.dense.models import Embedder
from kb_adapter.index.cache_items import max_bytes

log = logging.getLogger(__name__)

MAX_FLAT = 20_000  # vectors that are all compared with a query; more get an HNSW graph

_BATCH = 32
_SECONDS_BETWEEN_REPORTS = 5
_SHARE_OF_CACHE = 0.4
_NEIGHBOURS = 32

Index = Any  # FAISS makes its classes at run time
Check = Callable[[], None]  # raises to stop the work


def index_of(
    pages: Iterable[Page], chunks: int, embedder: Embedder, check: Check = lambda: None
) -> Index:
    dimensions = embedder.fingerprint.shape[1]
    index: Index
    if chunks <= MAX_FLAT:
        index = faiss.IndexFlatIP(dimensions)
    else:
        index = faiss.IndexHNSWFlat(dimensions, _NEIGHBOURS, faiss.METRIC_INNER_PRODUCT)
        index.hnsw.efConstruction = 100
    cache = JsonCache(cache_home() / "vectors", int(_SHARE_OF_CACHE * max_bytes()))
    texts, last_report = _texts(pages), time.monotonic()
    while batch := list(islice(texts, _BATCH)):
        check()
        index.add(_embedded(batch, embedder, cache))
        if time.monotonic() - last_report > _SECONDS_BETWEEN_REPORTS:
            log.info("%s of %s chunks embedded", f"{index.ntotal:,}", f"{chunks:,}")
            last_report = time.monotonic()
    return index


def identity_of(embedder: Embedder) -> str:
    signs = np.packbits(embedder.fingerprint[0] > 0).tobytes()
    return hashlib.sha256(embedder.name.encode(errors="replace") + signs).hexdigest()[:24]


def read_index(path: Path) -> Index:
    try:
        return faiss.read_index(str(path))
    except (MemoryError, RuntimeError) as error:
        cause = str(error).rpartition("failed: ")[2]
        raise QuCoError(f"{path}: not a FAISS index, or a damaged one: {cause}") from error


def serialised(index: Index) -> memoryview:
    return faiss.serialize_index(index).data


def _texts(pages: Iterable[Page]) -> Iterator[str]:
    for page in pages:
        for chunk in page.sections:
            yield Passage(
                title=page.title, section=chunk.heading, text=chunk.text.strip()
            ).titled_text


def _embedded(texts: list[str], embedder: Embedder, cache: JsonCache) -> Vectors:
    model, size = identity_of(embedder), embedder.fingerprint.shape[1]
    known = {text: _decoded(cache.get([model, text]), size) for text in texts}
    if new := [text for text, vector in known.items() if vector is None]:
        # Half precision loses nothing that a ranking sees, and halves the cache.
        for text, vector in zip(new, unit(embedder.documents(new)).astype("<f2"), strict=True):
            known[text] = vector
            cache.set([model, text], base64.b64encode(vector.tobytes()).decode())
    return np.array([known[text] for text in texts], np.float32)


def _decoded(stored: Any, size: int) -> Any:
    try:
        return np.frombuffer(base64.b64decode(stored), "<f2").reshape(size)
    except (TypeError, ValueError):
        return None
