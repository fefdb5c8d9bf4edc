"""Turns the sources in what goes out into public links. Inside, a source identifies a page."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import TypeVar, cast
from urllib.parse import quote

from kb_adapter import KnowledgeBase, Passage
from kb_adapter.content.pages import HEADING_SEPARATOR
from kb_adapter.content.ratings import texts_in
from kb_adapter.index.snapshot import Snapshot
from kb_adapter.search.combined import Member
from kb_adapter.search.link_templates import WEB
from quco.base.lazy import lazy
from quco.codes import FAILURES
from quco.engine.discretion import Discretion
from quco.generate import Dropped, Finished, Rejected, Released, Retrieved
from quco.results import Answer, Claim, Closest, Retrieval, Sentence

T = TypeVar("T")

_PAGE = re.compile(r"Page (\d+)\b")


@dataclass(frozen=True)
class Place:
    """A knowledge base as it stands at one moment."""

    member: Member
    snapshot: Snapshot | None  # None for an index, whose passages come with their links
    _cited: dict[tuple[str, str], str] = field(default_factory=dict)

    def link_to(self, source: str, section: str) -> str:
        """Empty if the page is not its own, or has no link but its source."""
        if not self.snapshot:
            is_own = self.member.url and self.member.url.may_have_made(source)
            return _anchored(source, source, section) if is_own else ""
        if source in self._pages and (source, section) not in self._cited:
            self._cited[source, section] = self._link(self.snapshot, source, section)
        return self._cited.get((source, section), "")

    def path_of(self, source: str) -> str:
        """Within the knowledge base. Empty if the page is not its own, or is one of a file's."""
        is_own = self.snapshot and source in self._pages and not WEB.match(source)
        path = self.snapshot.entries[self._pages[source]].path if self.snapshot and is_own else ""
        return "" if path.isdigit() else path

    def _link(self, snapshot: Snapshot, source: str, section: str) -> str:
        page, template = self._pages[source], self.member.url
        link = "".join(texts_in(snapshot.head(page).fields.get("url"))).strip()
        if template and link.startswith("/"):
            link = template.on_its_host(link)
        elif not WEB.match(link):
            if not template or WEB.match(source):
                return ""
            path = snapshot.entries[page].path  # that of a single file's page is its number
            link = template.filled(self.member.file if path.isdigit() else path)
        headings = (snapshot.chunk(chunk).heading for chunk in snapshot.chunks_of(page).tolist())
        return _anchored(link, source, section, takewhile(section.__ne__, headings))

    @lazy
    def _pages(self) -> dict[str, int]:
        live = self.snapshot.live if self.snapshot else {}
        return {entry.source: page for page, entry in live.items()}


@dataclass(frozen=True)
class Links:
    places: Sequence[Place] = ()
    discretion: Discretion | None = None  # for a server's clients
    given: frozenset[str] = frozenset()  # the sources of the call's own documents

    @classmethod
    def of(cls, members: Sequence[Member]) -> "Links":
        snapshots = (m.kb.current() if isinstance(m.kb, KnowledgeBase) else None for m in members)
        return cls(list(map(Place, members, snapshots)))

    def in_event(self, event: T) -> T:
        changed: object = event
        match event:
            case Retrieved(retrieval):
                changed = Retrieved(self._in_retrieval(retrieval))
            case Rejected(sentence) | Dropped(sentence) | Released(_, sentence):
                changed = replace(event, sentence=self.in_sentence(sentence))
            case Finished(answer):
                changed = Finished(self._in_answer(answer))
        return cast(T, changed)

    def in_sentence(self, sentence: Sentence) -> Sentence:
        return sentence.model_copy(update={"claims": tuple(map(self._in_claim, sentence.claims))})

    def in_passage(self, passage: Passage) -> Passage:
        link = self._link(passage.source, passage.section)
        return passage if link == passage.source else replace(passage, source=link)

    def _in_claim(self, claim: Claim) -> Claim:
        changes: dict[str, object] = {
            "source": claim.source and self._link(claim.source, claim.section),
            "closest": Closest(tuple(map(self.in_passage, claim.closest.quotes))),
        }
        if self.discretion and claim.code in FAILURES:
            changes["reason"] = self.discretion.message(claim.reason)
        return claim.model_copy(update=changes)

    def _in_retrieval(self, retrieval: Retrieval) -> Retrieval:
        passages = tuple(map(self.in_passage, retrieval.passages))
        return retrieval.model_copy(update={"passages": passages})

    def _in_answer(self, answer: Answer) -> Answer:
        lists = {name: getattr(answer, name) for name in ("sentences", "rejected", "dropped")}
        changes: dict[str, object] = {n: tuple(map(self.in_sentence, lists[n])) for n in lists}
        changes["retrievals"] = tuple(map(self._in_retrieval, answer.retrievals))
        changes["sources"] = tuple(map(self.in_passage, answer.sources))
        return answer.model_copy(update=changes)

    def _link(self, source: str, section: str) -> str:
        if link := next(filter(None, (p.link_to(source, section) for p in self.places)), ""):
            return link
        if not self.discretion or source in self.given:
            return source
        paths = (place.path_of(source) for place in self.places)
        return next(filter(None, paths), "") or self.discretion.source(source)


def _anchored(link: str, source: str, section: str, earlier: Iterable[str] = ()) -> str:
    """In GitHub's spelling, which numbers a heading that the page has had before."""
    if "#" in link or not section:
        return link
    if (page := _PAGE.match(section)) and source.lower().endswith(".pdf"):
        return f"{link}#page={page[1]}"
    slug = _slug(section)
    twins = sum(_slug(heading) == slug for heading in set(earlier))
    return f"{link}#{quote(slug)}" + f"-{twins}" * bool(twins)


def _slug(section: str) -> str:
    heading = section.rpartition(HEADING_SEPARATOR)[2].lower().replace(" ", "-")
    return "".join(c for c in heading if c in "-_" or unicodedata.category(c)[0] in "LMN")
