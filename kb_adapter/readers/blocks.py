"""What the reader of a document gives, and how that becomes a page."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote

from kb_adapter.base.records import clean
from kb_adapter.content.file_names import further_name, stem_of
from kb_adapter.content.pages import HEADING_SEPARATOR, Link, Page, Section

_MAX_HEADING_CHARS = 300  # each chunk repeats its title and headings
_ELSEWHERE = re.compile(r"[A-Za-z][\w+.-]*:|//")
_DOCUMENT = re.compile(r"\.(?:md|txt|rst|html?|pdf|docx|pptx|xlsx|csv)\Z", re.IGNORECASE)
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\xad\u200b\ufeff\ufffe]")
_SUPERSCRIPTS = str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")
_BETWEEN_THOUSANDS = re.compile(r"(?<=\d)[\xa0\u2009\u202f](?=\d{3}\b)")
# A power follows 10, a digit, a letter or a short unit. After anything else it is a note's mark.
_NOTE_MARK = re.compile(
    r"([^\W\d⁰¹²³⁴-⁹]{3}|[$€£]\d+|\d[.,]\d+|\d{3}|(?!10)\d\d|[.,;:%€$£])[⁰¹²³⁴-⁹]++(?:,[⁰¹²³⁴-⁹]+)*"
)
_SENTENCE_ENDS = tuple(".!。")


@dataclass(frozen=True, slots=True)
class Block:
    """A paragraph, a cell, a row, or with a `level` a heading."""

    text: str
    links: tuple[Link, ...] = ()
    level: int = 0
    place: str = ""  # as in "Page 3"
    line: int = 0
    header: str = ""  # of its table


def tidy(text: str) -> str:
    text = _INVISIBLE.sub("", clean(text).replace("\0", " "))
    if text.isascii():
        return " ".join(text.split())
    kept = _BETWEEN_THOUSANDS.sub("\0", _NOTE_MARK.sub(r"\1", text))
    return " ".join(kept.split()).replace("\0", "\u202f")


def raised(text: str, *, is_note: bool = False) -> str:
    """A superscript: ten to the sixth is not 106, and a footnote's mark is no part of a year."""
    if is_note:
        return ""
    return text.translate(_SUPERSCRIPTS) if re.fullmatch(r"[-−+]?[0-9]+", text.strip()) else text


def joined(blocks: Iterable[Block], separator: str = " ") -> Block:
    parts = list(blocks)
    text = separator.join(part.text for part in parts)
    return Block(text, tuple(link for part in parts for link in part.links))


def links_to(address: str | None, label: str) -> tuple[Link, ...]:
    """None if it leads to the web, to an attachment or within the document."""
    path, _, section = (address or "").partition("#")
    path = unquote(path.partition("?")[0]).rstrip("/")
    is_document = bool(_DOCUMENT.search(path))
    if not path or _ELSEWHERE.match(path) or (Path(path).suffix and not is_document):
        return ()
    # A web page's `/about` need not be a file.
    return (Link(path, unquote(section), label=tidy(label), required=is_document),)


def page_from(blocks: Iterable[Block], path: Path) -> Page:
    """Its title is the only heading of the first level, if that opens it, or the file's name."""
    filled = [part for block in blocks if block.level or block.text for part in _parted(block)]
    title, headings, sections = stem_of(path), dict[int, str](), []
    has_title = [number for number, block in enumerate(filled) if block.level == 1] == [0]
    for block, following in pairwise([*filled, Block("", level=1)]):
        if block.level == 1 and has_title:
            title = block.text or title
        elif block.level:
            headings = {level: name for level, name in headings.items() if level < block.level}
            headings[block.level] = block.text
        # A heading with nothing under it is all that its slide says.
        if block.text and (not block.level or block.links or 0 < following.level <= block.level):
            heading = HEADING_SEPARATOR.join(filter(None, (block.place, *headings.values())))
            line = block.line
            sections.append(
                Section(heading, f"{block.text}\n", line, line, block.links, (), block.header)
            )
    return Page(title, str(path), tuple(sections), file_name=further_name(path, title))


def placed(blocks: Iterable[Block], place: str) -> Iterator[Block]:
    return (replace(block, place=place) for block in blocks)


def _parted(block: Block) -> tuple[Block, ...]:
    """A sentence as a heading ends the section before it, but is text."""
    is_statement = len(block.text) > _MAX_HEADING_CHARS or block.text.endswith(_SENTENCE_ENDS)
    if block.level and is_statement:
        return Block("", level=block.level), replace(block, level=0)
    return (block,)
