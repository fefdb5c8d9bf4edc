"""A page, its sections and its links. A built store holds these as they are."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

HEADING_SEPARATOR = " > "

_YES, _NO = ("true", "yes", "on", "1"), ("false", "no", "off", "0")
_MARKS = {"draft": _YES, "private": _YES, "published": _NO}
_PLACE = re.compile(rf"\A(?:(?:Page|Slide) \d+|Sheet ?\d+)(?:{HEADING_SEPARATOR}|\Z)")


def without_place(section: str) -> str:
    """The number of a page, slide or sheet is for citations: "Page 3" is no evidence of a 3."""
    return _PLACE.sub("", section)


@dataclass(frozen=True, slots=True)
class Link:
    target: str  # a name or a path; empty for the page itself
    section: str = ""  # a heading, or `^` and a block's id
    line: int = 0
    label: str = ""  # the words that a reader sees
    field: str = ""  # of the front matter, if it stands there
    required: bool = True  # False for an id under `sources`, which need not be a page


@dataclass(frozen=True, slots=True)
class Section:
    """A stretch of text under one heading path: a block as it was read, or a chunk of blocks."""

    heading: str
    text: str  # with the white space after it, so that neighbours join up again
    line: int = 0
    end_line: int = 0
    links: tuple[Link, ...] = ()
    block_ids: tuple[str, ...] = ()
    header: str = ""  # the first row of the table that it starts in


@dataclass(frozen=True, slots=True)
class Page:
    title: str
    source: str
    sections: tuple[Section, ...]
    aliases: tuple[str, ...] = ()
    path: str = ""  # within its knowledge base
    links: tuple[Link, ...] = ()  # of the page as a whole
    fields: dict[str, Any] = field(default_factory=dict)
    file_name: str = ""  # where that says more than its other names; it is no synonym of them

    def parts(self) -> list[str]:
        """Its names, headings and texts. No phrase runs from one into the next."""
        parts = [self.title, *self.aliases, self.file_name]
        if len(self.sections) == 1:  # as in every record of a large corpus
            parts += without_place(self.sections[0].heading), self.sections[0].text
        else:
            for heading, sections in groupby(self.sections, lambda section: section.heading):
                parts += without_place(heading), "".join(section.text for section in sections)
        return [part for part in parts if part] or [""]


#: Stands for a page that is marked as not for readers, and has nothing of it.
UNPUBLISHED = Page("", "", ())


def is_unpublished(fields: Mapping[str, Any]) -> bool:
    return any(str(fields.get(name)).strip().lower() in marks for name, marks in _MARKS.items())
