"""What the libraries that run an embedding model have in common."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from kb_adapter.base.errors import loading_model

log = logging.getLogger(__name__)

Vectors = NDArray[np.float32]

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


class Encoder(Protocol):
    def encode(self, texts: Sequence[str], is_query: bool, prefix: str) -> Vectors: ...


def unit(vectors: Vectors) -> Vectors:
    lengths: Vectors = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), np.float32)


@contextmanager
def loading(name: str) -> Iterator[None]:
    log.info("Loading %s", name)
    with loading_model(name):
        yield
