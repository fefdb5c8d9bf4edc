"""Embeddings and the reranker through sentence-transformers, which needs PyTorch."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from sentence_transformers import CrossEncoder, SentenceTransformer
from transformers.utils import logging as transformers_logging

from kb_adapter.dense.encoding import Vectors, loading

_NO_PICKLE = {"use_safetensors": True}


class TorchEncoder:
    def __init__(self, name: str) -> None:
        with _without_bars():
            self._model = SentenceTransformer(name, model_kwargs=_NO_PICKLE)
        self._lock = threading.Lock()  # its tokenizer serves one thread at a time

    def encode(self, texts: Sequence[str], is_query: bool, prefix: str) -> Vectors:
        encode = self._model.encode_query if is_query else self._model.encode_document
        with self._lock:
            found = encode(list(texts), prompt=prefix or None, show_progress_bar=False)
        return np.asarray(found, np.float32)


class Reranker:
    def __init__(self, name: str) -> None:
        with loading(name), _without_bars():
            self._model = CrossEncoder(name, model_kwargs=_NO_PICKLE)
        self._lock = threading.Lock()

    def __call__(self, query: str, texts: Sequence[str]) -> list[float]:
        """For each text, the chance that it answers the query."""
        with self._lock:
            chances = self._model.predict(
                [(query, text) for text in texts],
                activation_fn=torch.nn.Sigmoid(),
                show_progress_bar=False,
            )
        return list(map(float, chances))


@contextmanager
def _without_bars() -> Iterator[None]:
    had_bars = transformers_logging.is_progress_bar_enabled()
    transformers_logging.disable_progress_bar()
    try:
        yield
    finally:
        if had_bars:
            transformers_logging.enable_progress_bar()
