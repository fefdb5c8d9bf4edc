"""An adapter: what training changed in a public model, and which model that was."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.storage import check_version, write_atomically

BUILT_IN = Path(__file__).with_name("adapter.safetensors")
LABELS = "supported", "not_stated", "contradicted", "no_claim", "unrelated"

_KIND, _FORMAT = "quco detector adapter", 1


class Base(NamedTuple):
    """A DeBERTa-v3 entailment model of the Hugging Face hub, at one revision."""

    name: str
    revision: str

    def file(self, name: str) -> Path:
        """The hub's client shows a download's progress, and needs no network for a cached file."""
        from huggingface_hub import hf_hub_download

        return Path(hf_hub_download(self.name, name, revision=self.revision))


@dataclass(frozen=True)
class Adapter:
    """`X.up @ X.down` is added to the base's `X.weight`. Any other tensor replaces the base's."""

    base: Base
    tensors: Mapping[str, NDArray[Any]]

    @classmethod
    def read(cls, path: Path) -> "Adapter":
        try:
            with safe_open(path, "numpy") as file:
                about = file.metadata() or {}
                if about.get("kind") != _KIND or not about.keys() >= {"base", "revision"}:
                    raise QuCoError(f"{path}: not a detector adapter of QuCo")
                check_version(path, about.get("format"), str(_FORMAT))
                return cls(Base(about["base"], about["revision"]), file.get_tensors())
        except (OSError, SafetensorError) as error:
            raise QuCoError(f"{path}: cannot be read as a detector adapter: {error}") from None

    def write(self, path: Path) -> None:
        about = {"kind": _KIND, "format": str(_FORMAT)}
        about |= {"base": self.base.name, "revision": self.base.revision}
        halves = {name: tensor.astype(np.float16) for name, tensor in self.tensors.items()}
        write_atomically(path, save(halves, about))
