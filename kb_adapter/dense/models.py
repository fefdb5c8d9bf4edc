"""The embedding model, whichever library runs it."""

import re
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from kb_adapter.base.errors import needs_extra
from kb_adapter.dense.encoding import DEFAULT_MODEL, Encoder, Vectors, loading, unit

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
        with loading(name):
            self._encoder = _encoder_for(self.name)
        self._prefixes = ("query: ", "passage: ") if _E5.search(name) else ("", "")
        self.reads_only_english = self.name == DEFAULT_MODEL

    def can_read(self, query: str) -> bool:
        """The default model takes all words in other scripts for one."""
        letters = [letter for letter in query if letter.isalnum()]
        read = filter(str.isascii, letters) if self.reads_only_english else letters
        return 2 * len(list(read)) > len(letters)

    def queries(self, texts: Sequence[str]) -> Vectors:
        return self._encoder.encode(texts, True, self._prefixes[0])

    def documents(self, texts: Sequence[str]) -> Vectors:
        return self._encoder.encode(texts, False, self._prefixes[1])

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


def embedder_named(name: str) -> Embedder:
    """All knowledge bases share the default one. Another's files may have changed."""
    return _default() if full_name(name) == DEFAULT_MODEL else Embedder(name)


@cache
def _default() -> Embedder:
    return Embedder(DEFAULT_MODEL)


def full_name(model: str) -> str:
    if (folder := Path(model).expanduser()).is_dir():
        return str(folder.resolve())
    return model if "/" in model else f"sentence-transformers/{model}"


def _encoder_for(name: str) -> Encoder:
    from kb_adapter.dense.onnx import open_onnx

    if encoder := open_onnx(name):
        return encoder
    with needs_extra("dense", f"The model '{name}', of which no ONNX file was found,"):
        from kb_adapter.dense.pytorch import TorchEncoder
    return TorchEncoder(name)
