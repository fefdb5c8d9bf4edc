"""Embeddings through ONNX Runtime, for models that come with an ONNX file."""

import json
import os
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from huggingface_hub import snapshot_download, try_to_load_from_cache
from tokenizers import Tokenizer

from kb_adapter.base.words import encodable
from kb_adapter.dense.encoding import DEFAULT_MODEL, Vectors, unit

_MODEL = "onnx/model.onnx"
# The default model's weights as ONNX, and the number of tokens that it was made for.
_COPY, _COPY_TOKENS = "Xenova/all-MiniLM-L6-v2", 256
_PLAIN_MODULES = "Transformer", "Pooling", "Normalize"
_THREADS = 4
_LONGEST_TOKEN = 32  # characters; bounds the work on a text that is cut anyway


class OnnxEncoder:
    """Calls change no state, so threads can share one."""

    def __init__(self, folder: Path, max_tokens: int, takes_first: bool) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(max_tokens)
        self._max_chars, self._takes_first = max_tokens * _LONGEST_TOKEN, takes_first
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # a forked process would lack any others
        self._session = onnxruntime.InferenceSession(
            folder / _MODEL, options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [given.name for given in self._session.get_inputs()]

    def encode(self, texts: Sequence[str], is_query: bool, prefix: str) -> Vectors:
        # One by one, texts need no padding, which costs a CPU more than batches save.
        # A thread in the background keeps to one core, and may outlive the program's pools.
        is_awaited = len(texts) > 1 and threading.current_thread() is threading.main_thread()
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _THREADS)) as pool:
            vectors = (pool.map if is_awaited else map)(self._vector, [prefix + t for t in texts])
            return unit(np.array([*vectors], np.float32))

    def _vector(self, text: str) -> Any:
        tokens = self._tokenizer.encode(encodable(text[: self._max_chars]))
        given = {
            "input_ids": tokens.ids,
            "attention_mask": tokens.attention_mask,
            "token_type_ids": tokens.type_ids,
        }
        feed = {name: np.array([given[name]], np.int64) for name in self._inputs}
        states = self._session.run(None, feed)[0][0]
        return states[0] if self._takes_first else states.mean(axis=0)


def open_onnx(name: str) -> OnnxEncoder | None:
    """None if the model has no ONNX file, or needs more than a pooling of its tokens."""
    if not (folder := _folder_of(_COPY if name == DEFAULT_MODEL else name)):
        return None
    if name in (DEFAULT_MODEL, _COPY):
        return OnnxEncoder(folder, _COPY_TOKENS, takes_first=False)
    pooling = _json_in(folder / "1_Pooling/config.json")
    modes = [mode for mode, is_on in pooling.items() if is_on and mode.startswith("pooling_mode_")]
    is_plain = all(m["type"].endswith(_PLAIN_MODULES) for m in _json_in(folder / "modules.json"))
    prompts = _json_in(folder / "config_sentence_transformers.json").get("prompts") or {}
    takes_first = modes == ["pooling_mode_cls_token"]
    is_pooled = takes_first or not pooling or modes == ["pooling_mode_mean_tokens"]
    if not (is_plain and is_pooled) or any(prompts.values()):
        return None
    max_tokens = _json_in(folder / "sentence_bert_config.json").get("max_seq_length") or 512
    return OnnxEncoder(folder, max_tokens, takes_first)


def _folder_of(name: str) -> Path | None:
    folder = Path(name)
    if not folder.is_dir():
        is_cached = isinstance(try_to_load_from_cache(name, _MODEL), str)  # so it needs no network
        files = ["*.json", _MODEL, f"{_MODEL}_data"]
        try:
            folder = Path(snapshot_download(name, allow_patterns=files, local_files_only=is_cached))
        except OSError:  # offline, the cache may still hold it for PyTorch
            return None
    return folder if (folder / _MODEL).is_file() else None


def _json_in(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else {}
