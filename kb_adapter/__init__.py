"""Reads people's files and retrieves passages from them. Imports nothing from `quco`."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kb_adapter.content.passages import Passage, Retriever
    from kb_adapter.knowledge_base import KnowledgeBase
    from kb_adapter.opening import build_store, open_kb
    from kb_adapter.readers import register_reader
    from kb_adapter.revisions import confirm, contradict, reinforce
    from kb_adapter.search.plugins import as_retriever

# ONNX Runtime would report to its maker, from a thread that also makes a forked process hang.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# Loaded on first use, so that the command starts at once.
_HOMES = {
    "KnowledgeBase": "knowledge_base",
    "Passage": "content.passages",
    "Retriever": "content.passages",
    "as_retriever": "search.plugins",
    "build_store": "opening",
    "confirm": "revisions",
    "contradict": "revisions",
    "open_kb": "opening",
    "register_reader": "readers",
    "reinforce": "revisions",
}
__all__ = [
    "KnowledgeBase",
    "Passage",
    "Retriever",
    "as_retriever",
    "build_store",
    "confirm",
    "contradict",
    "open_kb",
    "register_reader",
    "reinforce",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'kb_adapter' has no attribute {name!r}")
    return getattr(import_module(f"kb_adapter.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
