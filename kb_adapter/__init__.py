"""Reads people's files and retrieves passages from them. Imports nothing from `quco`."""

from kb_adapter.knowledge_base import KnowledgeBase, open_kb
from kb_adapter.passages import Passage, Retriever

__all__ = ["KnowledgeBase", "Passage", "Retriever", "open_kb"]
