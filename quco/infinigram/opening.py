"""Turns what a user names into a corpus."""

import os
from pathlib import Path

from kb_adapter import KnowledgeBase
from kb_adapter.errors import QuCoError
from quco.infinigram.corpus import CombinedCorpus, Corpus
from quco.infinigram.index import Index, build_index


def open_corpus(*locations: str | os.PathLike[str]) -> Corpus:
    """Open one or more index folders as one corpus."""
    if not locations:
        raise QuCoError("name at least one corpus")
    parts = [Index(Path(location).expanduser()) for location in locations]
    return parts[0] if len(parts) == 1 else CombinedCorpus(parts)


def corpus_of(kb: KnowledgeBase) -> Corpus:
    """The knowledge base's own pages as a corpus."""
    return kb.cached("corpus", lambda folder: build_index(kb.pages(), folder), Index)
