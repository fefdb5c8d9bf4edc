"""The state of a knowledge base: what it holds, and what its keeper should look at."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date

from kb_adapter.base.problems import Problem
from kb_adapter.content.pages import Link
from kb_adapter.content.ratings import FACT
from kb_adapter.index.snapshot import Snapshot
from kb_adapter.index.sources import Source

STALE_DAYS = 180


@dataclass(frozen=True)
class Rating:
    source: str
    confidence: float
    confirmed: date | None


@dataclass(frozen=True, kw_only=True)
class Info:
    pages: int
    chunks: int
    links: int
    broken_links: int  # each is among the problems too
    rated: int
    weak: list[Rating]
    stale: list[Rating]
    superseded: dict[str, str]  # each source with its successor's
    problems: list[Problem]
    skipped: list[Problem] = field(default_factory=list)  # files; each is among the problems too
    attachments: int = 0  # images, sound and the like, which are not listed
    unpublished: int = 0  # pages that are marked so, and left out


def info_of(snapshot: Snapshot, origin: Source) -> Info:
    links, broken = 0, []
    for page in snapshot.live:
        for link, found in _resolved(snapshot, page):
            links += 1
            broken += [] if found else [_broken(snapshot, page, link)]
    ratings = sorted(
        (
            Rating(entry.source, snapshot.confidence[page], entry.evidence.confirmed)
            for page, entry in snapshot.live.items()
            if entry.evidence
        ),
        key=lambda rating: (rating.confidence, rating.source),
    )
    sources = {page: entry.source for page, entry in snapshot.live.items()}
    unread, attachments = origin.unread()
    problems, read = (
        sorted([*origin.problems, *unread, *snapshot.problems, *broken]),
        {*sources.values()},
    )
    return Info(
        pages=len(snapshot.live),
        chunks=sum(entry.chunks for entry in snapshot.live.values()),
        links=links,
        broken_links=len(broken),
        rated=len(ratings),
        weak=[rating for rating in ratings if rating.confidence < FACT],
        stale=[
            r for r in ratings if r.confirmed and (snapshot.day - r.confirmed).days > STALE_DAYS
        ],
        superseded={sources[old]: sources[new] for old, new in snapshot.successors.items()},
        problems=problems,
        skipped=[one for one in problems if not one.line and one.source not in read],
        attachments=attachments,
        unpublished=snapshot.unpublished,
    )


def broken_links(snapshot: Snapshot, pages: Iterable[int]) -> Iterator[Problem]:
    for page in pages:
        yield from (
            _broken(snapshot, page, link) for link, found in _resolved(snapshot, page) if not found
        )


def _resolved(snapshot: Snapshot, page: int) -> Iterator[tuple[Link, bool]]:
    for link in snapshot.links_of(page):
        found = snapshot.targets.find(link.target, page) is not None
        if found or link.required:
            yield link, found


def _broken(snapshot: Snapshot, page: int, link: Link) -> Problem:
    return Problem(snapshot.entries[page].source, link.line, f"broken link: {link.target[:200]}")
