"""Fills a prompt from pages of many sections, whose best three often miss the answer."""

from collections.abc import Sequence
from dataclasses import replace
from textwrap import shorten

from kb_adapter import Passage
from kb_adapter.content.pages import HEADING_SEPARATOR
from quco.evidence.excerpts import Excerpt, ParsedPassage
from quco.extract.language.vocabulary import rarity_of
from quco.extract.wording import Wording

SECTIONS_A_PAGE = 4  # that a search asks for
_CHARS_A_PAGE = 880  # about one whole chunk, so short sections take no more room than long ones
_FRAME_CHARS = 26
_WHOLE = 0.75  # of the room
_FEW_PAGES, _GIST_CHARS = 4, 220


def are_of_a_manual(passages: Sequence[Passage]) -> bool:
    """Another retriever's passages are taken as they come."""
    return any(passage.why and passage.section for passage in passages)


def pages_of(question: str, ranking: Sequence[Passage], max_pages: int) -> list[Passage]:
    """The best sections that there is room for; those of one page become one passage. The last
    passage has one sentence of each of the next sections."""
    room = max_pages * _CHARS_A_PAGE
    if len(whole := _packed(ranking, max_pages, room)) == len(ranking) or max_pages < _FEW_PAGES:
        return _by_page(whole)
    whole = _packed(ranking, max_pages - 1, room * _WHOLE)
    room -= sum(len(page.titled_text) + _FRAME_CHARS for page in _by_page(whole)) + _FRAME_CHARS
    lines = []
    for line in (_gist(question, passage) for passage in ranking if passage not in whole):
        if (room := room - len(line) - 1) < 0:
            break
        lines.append(line)
    return [*_by_page(whole), *[Passage(text="\n".join(lines))][: len(lines)]]


def _packed(ranking: Sequence[Passage], max_pages: int, room: float) -> list[Passage]:
    packed, pages = [], set[tuple[str, str]]()
    for passage in ranking:
        is_new = (page := (passage.source, passage.title)) not in pages
        size = len(_headed(passage)) + 2 + is_new * (len(passage.title) + _FRAME_CHARS)
        if not pages or (size <= room and len(pages) + is_new <= max_pages):
            packed.append(passage)
            pages.add(page)
            room -= size
    return packed


def _by_page(passages: Sequence[Passage]) -> list[Passage]:
    pages: dict[tuple[str, str], list[Passage]] = {}
    for passage in passages:
        pages.setdefault((passage.source, passage.title), []).append(passage)
    return list(map(_joined, pages.values()))


def _gist(question: str, passage: Passage) -> str:
    asked = Wording(question).stems
    best = max(
        ParsedPassage(passage).excerpts,
        key=lambda excerpt: sum(map(rarity_of, sorted(asked & excerpt.own))),
        default=Excerpt(""),
    )
    return shorten(str(best), _GIST_CHARS, placeholder=" …")


def _joined(sections: list[Passage]) -> Passage:
    if len(sections) == 1:
        return replace(sections[0], via=None)
    in_order = sorted(sections, key=lambda passage: passage.line or 0)
    return replace(sections[0], section="", text="\n\n".join(map(_headed, in_order)), via=None)


def _headed(passage: Passage) -> str:
    heading = HEADING_SEPARATOR.join(passage.section.split(HEADING_SEPARATOR)[-2:])
    return f"## {heading}\n{passage.text}" if heading else passage.text
