"""The embedding model and the reranker, through sentence-transformers."""

import logging
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from sentence_transformers import CrossEncoder, SentenceTransformer
from transformers.utils import logging as transformers_logging

from kb_adapter.errors import QuCoError

log = logging.getLogger(__name__)

Vectors = NDArray[np.float32]

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"

_NO_PICKLE = {"use_safetensors": True}
# These were trained with prefixes that their files do not state.
_E5 = re.compile(r"(?:^|[/-])e5-(?:small|base|large)(?!-instruct)", re.IGNORECASE)
# What a model makes of these tells how alike it finds texts that have nothing in common.
_UNRELATED = {
    "How long do you boil an egg?": "Eggs take about seven minutes in boiling water.",
    "Who won the chess final?": "The Norwegian took the title after twelve games.",
    "What does the mortgage cost?": "Interest on home loans rose to four percent.",
    "Where do swallows spend the winter?": "The birds fly south across the Sahara in autumn.",
    "Why does the compiler crash?": "A null pointer in the parser ends the build.",
    "When was the cathedral finished?": "Masons set the last stone of the spire in 1880.",
}
_ABOVE_UNRELATED = 0.22  # of the way from that likeness to identity


class Embedder:
    def __init__(self, name: str) -> None:
        self.name = full_name(name)
        with _loading(name):
            self._model = SentenceTransformer(self.name, model_kwargs=_NO_PICKLE)
        self._prompts = ("query: ", "passage: ") if _E5.search(name) else (None, None)
        self._lock = threading.Lock()  # its tokenizer serves one thread at a time

    def queries(self, texts: Sequence[str]) -> Vectors:
        with self._lock:
            found = self._model.encode_query(
                list(texts), prompt=self._prompts[0], show_progress_bar=False
            )
        return np.asarray(found, np.float32)

    def documents(self, texts: Sequence[str]) -> Vectors:
        with self._lock:
            found = self._model.encode_document(
                list(texts), prompt=self._prompts[1], show_progress_bar=False
            )
        return np.asarray(found, np.float32)

    @cached_property
    def fingerprint(self) -> Vectors:
        """Tells this model from any other, also from a later one of the same name."""
        return unit(self.documents(list(_UNRELATED.values())))

    @cached_property
    def floor(self) -> float:
        """The cosine under which a text has nothing to do with a query."""
        cosines = unit(self.queries(list(_UNRELATED))) @ self.fingerprint.T
        unrelated = float(cosines[~np.eye(len(cosines), dtype=bool)].mean())
        return unrelated + _ABOVE_UNRELATED * (1 - unrelated)


class Reranker:
    def __init__(self, name: str) -> None:
        with _loading(name):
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


def full_name(model: str) -> str:
    if (folder := Path(model).expanduser()).is_dir():
        return str(folder.resolve())
    return model if "/" in model else f"sentence-transformers/{model}"


def unit(vectors: Vectors) -> Vectors:
    lengths: Vectors = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), np.float32)


@contextmanager
def _loading(name: str) -> Iterator[None]:
    log.info("Loading %s", name)
    had_bars = transformers_logging.is_progress_bar_enabled()
    transformers_logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise QuCoError(f"the model '{name}' cannot be loaded: {cause}") from error
    finally:
        if had_bars:
            transformers_logging.enable_progress_bar()
