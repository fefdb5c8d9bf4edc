"""Places in a shard, and the arithmetic on them that both index formats share."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Positions = NDArray[np.int64]

NOWHERE: Positions = np.empty(0, np.int64)


class Spans(NamedTuple):
    """Occurrences in order, none inside another, so that their ends are in order too."""

    starts: Positions
    lengths: Positions | int = 1
    unlisted: int = 0  # further occurrences, where there were too many to list

    @property
    def ends(self) -> Positions:
        return self.starts + self.lengths

    def where(self, kept: NDArray[np.bool_] | slice) -> "Spans":
        lengths = self.lengths if isinstance(self.lengths, int) else self.lengths[kept]
        return Spans(self.starts[kept], lengths, self.unlisted)


def merged(alternatives: Sequence[Spans]) -> Spans:
    """One span for each mention: "Curie" inside "Marie Curie" is not a second one."""
    present = [spans for spans in alternatives if len(spans.starts)]
    if len(present) <= 1:
        return present[0] if present else Spans(NOWHERE)
    starts = np.concatenate([spans.starts for spans in present])
    ends = np.concatenate([spans.ends for spans in present])
    order = np.lexsort((-ends, starts))
    starts, ends = starts[order], ends[order]
    outermost = np.diff(np.maximum.accumulate(ends), prepend=-1) > 0
    return Spans(starts, ends - starts).where(outermost)


def outside(spans: Spans, others: Spans) -> Spans:
    """Leaves out each span that overlaps one of the others that is at least as long."""
    ends, covered = spans.ends, np.zeros(len(spans.starts), bool)
    other_lengths = np.broadcast_to(others.lengths, others.starts.shape)
    for length in np.unique(other_lengths):
        starts = others.starts[other_lengths == length]
        overlapped = starts.searchsorted(ends) > starts.searchsorted(spans.starts - length, "right")
        covered |= overlapped & (spans.lengths <= length)
    return spans.where(~covered)


def has_neighbour(
    anchors: NDArray[Any], others: NDArray[Any], documents: NDArray[Any], window: int
) -> NDArray[np.bool_]:
    """For each anchor, whether one of the others starts within the window and its document.

    `documents` holds where each one starts, and then the end of the last.
    """
    if not len(others):
        return np.zeros(len(anchors), bool)
    ends, reach = documents[1:], np.array(window, anchors.dtype)
    document = ends.searchsorted(anchors, "right")
    first = np.maximum(anchors - reach, documents.take(document))
    earliest = others.take(others.searchsorted(first), mode="clip")
    near: NDArray[np.bool_] = (earliest >= first) & (earliest - anchors <= reach)
    near &= earliest < ends.take(document)
    return near
