"""A knowledge base as it stands at one moment. It never changes, so threads share it freely."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import cached_property
from itertools import accumulate, chain

import numpy as np
from numpy.typing import NDArray

from kb_adapter.base.problems import BAD_RECORD, Problem
from kb_adapter.base.words import phrase_key
from kb_adapter.content.pages import Link, Page, Section
from kb_adapter.content.passages import Passage
from kb_adapter.content.ratings import band_of
from kb_adapter.index.postings import Numbers, hashes_of
from kb_adapter.index.segment import Segment
from kb_adapter.index.segments import SegmentCache, Stamps
from kb_adapter.index.targets import Targets

_LONGEST_SUCCESSION = 100


class Snapshot:
    """Pages and chunks are numbered through all segments, outdated ones included."""

    def __init__(
        self, cache: SegmentCache, segments: Sequence[Segment], stamps: Stamps, day: date
    ) -> None:
        self.cache, self.segments, self.day = cache, segments, day
        self.entries = list(chain.from_iterable(segment.entries for segment in segments))
        current = [
            item for item in enumerate(self.entries) if stamps.get(item[1].file) == item[1].stamp
        ]
        self.problems = [problem for _, entry in current for problem in entry.problems]
        self.live = {page: entry for page, entry in current if entry.source}
        self.unpublished = sum(bool(entry.path) for _, entry in current) - len(self.live)
        self.has_text = any(entry.chunks for entry in self.live.values())
        self.first_pages = [0, *accumulate(len(segment.entries) for segment in segments)]
        self.first_chunks = [0, *accumulate(len(segment.chunks) for segment in segments)]
        sizes = [entry.chunks for entry in self.entries]
        self._starts = [0, *accumulate(sizes)]
        self.page_of: Numbers = np.repeat(np.arange(len(sizes)), sizes)
        #: Of the rated pages.
        self.confidence = {
            page: entry.evidence.confidence(day) for page, entry in current if entry.evidence
        }
        #: Each page's `band_of`, but 0 for any that is not used.
        self.bands = np.zeros(len(sizes))
        self.bands[list(self.live)] = [band_of(self.confidence.get(page)) for page in self.live]
        self.successors = self._successors()
        self.bands[list(self.successors)] = 0
        self.is_used = self.bands[self.page_of] > 0  # of each chunk
        # What matches a superseded page counts for its successor.
        self.is_searched = self.is_used | np.isin(self.page_of, list(self.successors))

    @property
    def bad_records(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.message.startswith(BAD_RECORD)]

    @cached_property
    def targets(self) -> Targets:
        return Targets(self.live)

    @cached_property
    def named(self) -> dict[str, list[int]]:
        """The pages that go by each `phrase_key` of a title or an alias."""
        found = defaultdict(list)
        for page, entry in self.live.items():
            for key in entry.keys:
                found[key].append(page)
        return dict(found)

    def other_names(self, name: str) -> Sequence[str]:
        """The title and aliases of the page that has this name, if it has aliases."""
        pages = (page for page in self.named.get(phrase_key(name), ()) if self.bands[page])
        return next((names for page in pages if len(names := self.entries[page].names) > 1), ())

    def confidence_of(self, source: str) -> float | None:
        return self._confidence_by_source.get(source)

    def chunks_of(self, page: int) -> Numbers:
        return np.arange(self._starts[page], self._starts[page + 1])

    def chunk(self, number: int) -> Section:
        place = bisect_right(self.first_chunks, number) - 1
        return self.segments[place].chunks[number - self.first_chunks[place]]

    def head(self, page: int) -> Page:
        """The page without its chunks."""
        place = bisect_right(self.first_pages, page) - 1
        return self.segments[place].heads[page - self.first_pages[place]]

    def page(self, page: int) -> Page:
        place = bisect_right(self.first_pages, page) - 1
        return self.segments[place].page(page - self.first_pages[place])

    def links_of(self, page: int) -> Iterator[Link]:
        whole = self.page(page)
        return chain(whole.links, *(chunk.links for chunk in whole.sections))

    def chunk_id(self, number: int) -> str:
        page = int(self.page_of[number])
        return f"{self.entries[page].path}#{number - self._starts[page] + 1}"

    def chunk_numbered(self, chunk_id: str) -> int:
        path, _, place = chunk_id.rpartition("#")
        return self._starts[self._pages_by_path[path]] + int(place) - 1

    def passage(self, number: int) -> Passage:
        page, chunk = int(self.page_of[number]), self.chunk(number)
        return Passage(
            title=self.entries[page].names[0],
            section=chunk.heading,
            source=self.entries[page].source,
            text=chunk.text.strip(),
            confidence=self.confidence.get(page),
            id=self.chunk_id(number),
            line=chunk.line or None,
            end_line=chunk.end_line or None,
        )

    def holders(self, terms: Iterable[str]) -> tuple[Numbers, NDArray[np.uint8]]:
        """The chunks that hold any of the terms, outdated ones too, and how often each does."""
        chunks: list[NDArray[np.integer]] = [np.empty(0, np.int64)]
        counts = [np.empty(0, np.uint8)]
        for term_hash in hashes_of(terms):
            for segment, first in zip(self.segments, self.first_chunks, strict=False):
                if found := segment.postings.of(term_hash):
                    chunks.append(found[0] + first)
                    counts.append(found[1])
        return np.concatenate(chunks), np.concatenate(counts)

    def best_first(self, chunks: Numbers, scores: NDArray[np.float64], count: int) -> list[int]:
        """Paths break a tie, because the numbers depend on the order of past edits."""
        if len(chunks) > count:
            contending = scores >= np.partition(scores, -count)[-count]
            chunks, scores = chunks[contending], scores[contending]
        order = np.lexsort((chunks, self._ranks[self.page_of[chunks]], -scores))
        return list(chunks[order[:count]].tolist())

    @cached_property
    def _ranks(self) -> Numbers:
        paths = [entry.path for entry in self.entries]
        return np.argsort(sorted(range(len(paths)), key=paths.__getitem__))

    @cached_property
    def _pages_by_path(self) -> dict[str, int]:
        return {entry.path: page for page, entry in self.live.items()}

    @cached_property
    def _confidence_by_source(self) -> dict[str, float]:
        used = (page for page in self.confidence if self.bands[page])
        return {self.entries[page].source: self.confidence[page] for page in used}

    def _successors(self) -> dict[int, int]:
        """The last page of each chain that can be used. Pages in a circle all stay."""
        following: dict[int, int] = {}
        for page, entry in self.live.items():
            for link in entry.succession:
                if (other := self.targets.find(link.target, page)) is not None:
                    old, new = (other, page) if link.field == "supersedes" else (page, other)
                    following[old] = new
        heirs = {}
        for page in following:
            later = [following[page]]
            while later[-1] in following and len(later) < _LONGEST_SUCCESSION:
                later.append(following[later[-1]])
            usable = [heir for heir in later if self.bands[heir] and self.entries[heir].chunks]
            if usable and page not in later:
                heirs[page] = usable[-1]
        return heirs
