"""Merges an adapter into its base once, and keeps the result as files that load at once."""

import hashlib
import logging
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from kb_adapter.base.errors import loading_model
from kb_adapter.base.storage import cached_folder
from quco.verify.detector.adapter import Adapter

log = logging.getLogger(__name__)

GRAPH, EMBEDDINGS, TOKENIZER = "model.onnx", "embeddings.npy", "tokenizer.json"

_FORMAT = 1
_TABLE = "embeddings.word_embeddings.weight"


def prepared(adapter_file: Path, home: Path, in_int8: bool) -> Path:
    """The folder of those files. Once it is there, neither the network nor a write is needed."""
    adapter = Adapter.read(adapter_file)
    digest = hashlib.sha256(adapter_file.read_bytes() + bytes([in_int8])).hexdigest()[:16]

    def build(folder: Path) -> None:
        log.info("Fetching and preparing the detector, %s", adapter.base.name)
        with loading_model(adapter.base.name):  # or an OSError would be blamed on the folder
            tokenizer, weights = map(adapter.base.file, (TOKENIZER, "model.safetensors"))
        shutil.copyfile(tokenizer, folder / TOKENIZER)
        _write(adapter, weights, folder, in_int8)

    return cached_folder(home / digest, str(_FORMAT), build)


def _write(adapter: Adapter, weights: Path, folder: Path, in_int8: bool) -> None:
    from quco.verify.detector.graph import Floats, model_of

    with safe_open(weights, "numpy") as base:
        names = {name.removeprefix("deberta."): name for name in base.keys()}  # noqa: SIM118
    own = {name: tensor.astype(np.float32) for name, tensor in adapter.tensors.items()}

    def stored(name: str) -> NDArray[Any]:
        with safe_open(weights, "numpy") as base:  # left open, all of it would stay in memory
            return np.asarray(base.get_tensor(names[name]))

    def merged(name: str) -> Floats:
        tensor = own[name] if name in own else stored(name).astype(np.float32)
        up, down = (own.get(name.removesuffix("weight") + part) for part in ("up", "down"))
        return tensor if up is None or down is None else tensor + up @ down

    np.save(folder / EMBEDDINGS, stored(_TABLE).astype(np.float16, copy=False))
    depth = sum(name.endswith("intermediate.dense.weight") for name in names)
    (folder / GRAPH).write_bytes(model_of(merged, depth, in_int8).SerializeToString())
