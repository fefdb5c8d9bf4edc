"""Runs the detector on ONNX Runtime."""

import ctypes
import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from quco.evidence.excerpts import Excerpt
from quco.verify.detector.inputs import Encoder, Unit
from quco.verify.detector.line import the_line
from quco.verify.detector.positions import rows_for
from quco.verify.detector.prepared import EMBEDDINGS, GRAPH, TOKENIZER, prepared
from quco.verify.detector.readings import Chances, Reading

_GPUS = "CUDAExecutionProvider", "MIGraphXExecutionProvider", "DmlExecutionProvider"
_CPU = "CPUExecutionProvider"
_INPUTS_REMEMBERED = 2048


@dataclass(frozen=True)
class Files:
    """Where the detector is, and what can run it here."""

    folder: Path
    providers: tuple[str, ...]

    @classmethod
    def fetched(cls, adapter: Path, home: Path) -> "Files":
        gpus = [name for name in _GPUS if name in onnxruntime.get_available_providers()]
        return cls(prepared(adapter, home, in_int8=not gpus), (*gpus, _CPU))


class Detector:
    def __init__(self, files: Files, patience: float = threading.TIMEOUT_MAX) -> None:
        """`patience` is the seconds for which a reading waits for its turn."""
        self._files, self._patience = files, patience
        self._embeddings = np.load(files.folder / EMBEDDINGS, mmap_mode="r")
        self._encoder = Encoder(files.folder / TOKENIZER)
        self._outputs = lru_cache(_INPUTS_REMEMBERED)(self._run)
        _session(files, os.getpid())

    def size(self, text: str) -> int:
        return self._encoder.size(text)

    def read(self, window: Sequence[Excerpt], unit: Unit) -> Reading:
        encoded = self._encoder.encode(window, unit)
        chances, marks = self._outputs(encoded.ids)
        weights = {
            excerpt: marks[at].mean() for excerpt, at in encoded.excerpts.items() if marks[at].size
        }
        doubts = zip(
            self._encoder.offsets(unit.text), marks[encoded.start :].tolist(), strict=False
        )
        return Reading(
            chances, unit.text, tuple(doubts), max(weights, key=weights.__getitem__, default=None)
        )

    def _run(self, ids: tuple[int, ...]) -> tuple[Chances, NDArray[np.float32]]:
        inputs = {
            "embedded": self._embeddings[list(ids)].astype(np.float32),
            "rows": rows_for(len(ids)),
        }
        with the_line().turn(self._patience):
            chances, marks = _session(self._files, os.getpid()).run(None, inputs)
        return Chances(*chances[0].tolist()), marks[:, 0].copy()


@cache
def _session(files: Files, process: int) -> Any:
    """A forked process lacks the threads of its parent's session, and so gets its own."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = the_line().threads
    options.enable_mem_pattern = False  # it would plan anew for each length
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(files.folder / GRAPH, options, files.providers)
    # Never freed: a fork would wait at its exit for those threads to end.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(session))
    return session
