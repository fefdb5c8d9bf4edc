"""A knowledge base's own pages as a corpus, with an index for each of its segments."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kb_adapter.index.segment import Segment
from kb_adapter.index.snapshot import Snapshot
from quco.infinigram.corpus import Count, Phrases
from quco.infinigram.local import LocalCorpus
from quco.infinigram.native.folder import open_index
from quco.infinigram.native.index import NativeIndex
from quco.infinigram.native.shard import NativeShard
from quco.infinigram.spans import Positions, Spans


def corpus_of(snapshot: Snapshot, band: float) -> LocalCorpus[Any]:
    """Of the pages in use whose confidence is in this band or a better one."""
    shards: list[Any] = []
    first = 0
    for segment in snapshot.segments:
        index = snapshot.cache.derived(segment, "corpus", partial(_build, segment), open_index)
        for shard in index.shards:
            shown = snapshot.bands[first : (first := first + len(shard.documents) - 1)] >= band
            shards.append(shard if shown.all() else _PartlyHidden(shard, shown))
    is_whole = all(isinstance(shard, NativeShard) for shard in shards)
    return NativeIndex(shards) if is_whole else LocalCorpus(shards)


def _build(segment: Segment, folder: Path) -> None:
    from quco.infinigram.native.build import build_index

    build_index(segment.pages(), folder)


class _PartlyHidden:
    def __init__(self, shard: NativeShard, shown: NDArray[np.bool_]) -> None:
        self._shard, self._shown = shard, shown
        self.documents = shard.documents
        self.size = min(int(np.diff(shard.documents)[shown].sum()), shard.size)
        self.text, self.title_and_source = shard.text, shard.title_and_source

    def count(self, phrases: Phrases) -> Count:
        return Count(len(self.find(phrases).starts))

    def find(self, phrases: Phrases, around: Positions | None = None, window: int = 0) -> Spans:
        spans = self._shard.find(phrases)
        return spans.where(self._shown[self.documents.searchsorted(spans.starts, "right") - 1])
