"""Turns Markdown into blocks of plain text, each with its lines and links."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate
from typing import Any

from kb_adapter.content.chunks import CELL_SEPARATOR, MAX_CHUNK_CHARS
from kb_adapter.content.pages import Link, Section
from kb_adapter.content.ticks import DONE, NOT_DONE, in_words
from kb_adapter.wiki.tables import with_rows_standing_alone
from kb_adapter.wiki.tags import Tags, with_indices_apart
from kb_adapter.wiki.wikilinks import link_to, masked, shown, unmasked
from kb_adapter.wiki.windows import Event, Window, windows_of

_NO_HEADING = "\ufffe"
#: Opens a line that joins neither of its neighbours, as only a heading's can.
OWN_BLOCK = f"# {_NO_HEADING}"

_INLINE = {"Emphasis", "Strong", "Link", "Image"}
_CALLOUT = re.compile(r"\A\[![\w-]+\][+-]?\s*")
_BLOCK_ID = re.compile(r"(?<!\S)\^([A-Za-z0-9-]+)\Z")
_CODE_TITLE = re.compile(r"""\b(?:title|tab|filename)=(["'])([^"']+)\1""")  # shown above the block
_HEADING_ID = re.compile(r" \{#[\w-]+\}\Z")


def blocks_of(text: str, first_line: int = 1) -> list[tuple[int, Section]]:
    """Paragraphs, items, table rows and code at level 0, and headings at their own level."""
    return list(each_block(text, first_line))


def each_block(text: str, first_line: int) -> Iterator[tuple[int, Section]]:
    return with_rows_standing_alone(_blocks(text, first_line))


def _blocks(text: str, first_line: int) -> Iterator[tuple[int, Section]]:
    reader, latest = _Reader(), None
    for window in windows_of(masked(text), first_line):
        for level, block in reader.blocks(window):
            if block.text.strip() or block.links:
                yield from [latest] if latest else ()
                latest = level, block
            elif block.block_ids and latest:  # the id of a table or list stands below it
                latest = latest[0], replace(latest[1], block_ids=block.block_ids)
    yield from [latest] if latest else ()


def _info_in(code_block: Any) -> str:
    """What follows its opening fence."""
    return code_block["Fenced"] if isinstance(code_block, dict) else ""


class _Reader:
    def __init__(self) -> None:
        self._parts: list[str] = []
        self._links: list[Link] = []
        self._start = self._end = 0
        self._opened = "", 0  # the destination of the latest link, and the first part of its label
        self._header = ""  # of the latest table

    def blocks(self, window: Window) -> Iterator[tuple[int, Section]]:
        self._first_line = window.first_line
        self._line_ends = list(accumulate(len(line) + 1 for line in window.content.split(b"\n")))
        self._tags = Tags(event.content for event in window.events if event.kind.endswith("Html"))
        verbatim, struck, cells = False, 0, 0
        for event in window.events:
            kind, content, details, start, _ = event
            if kind in ("Start", "End"):
                if content in _INLINE:
                    if content == "Link" and not struck:
                        self._link(details, start)
                elif content == "Strikethrough":  # what is struck out is no longer claimed
                    struck += 1 if kind == "Start" else -1
                elif content == "TableCell":
                    if kind == "Start" and (cells := cells + 1) > 1:
                        self._add(CELL_SEPARATOR, event)
                else:
                    if self._parts or self._links:
                        yield self._finish(content if kind == "End" else "", details)
                    verbatim, cells = kind == "Start" and content == "CodeBlock", 0
                    if verbatim and (title := _CODE_TITLE.search(_info_in(details))):
                        self._add(f"{unmasked(title[2])}:\n", event)
            elif struck:
                continue
            elif kind == "Code" or (verbatim and kind == "Text"):
                self._add(unmasked(content), event)
            elif kind == "Text":
                self._add(shown(content, self._line(start), self._links), event)
            elif kind in ("Html", "SoftBreak", "HardBreak"):
                self._add(content, event)
            elif kind == "TaskListMarker":
                self._add(DONE if content else NOT_DONE, event)
            elif kind == "InlineHtml":
                self._add(self._tags.inline(unmasked(content)), event)
        if self._parts or self._links:
            yield self._finish("", None)

    def _line(self, offset: int) -> int:
        return self._first_line + bisect_right(self._line_ends, offset)

    def _link(self, details: dict[str, str] | None, start: int) -> None:
        """Called with the details where a link starts, and without where its label ends."""
        if details:
            is_mail = details["link_type"] == "Email"
            self._opened = "" if is_mail else unmasked(details["dest_url"]), len(self._parts)
        elif link := link_to(self._opened[0], self._line(start)):
            self._links.append(replace(link, label="".join(self._parts[self._opened[1] :])))

    def _add(self, text: str, event: Event) -> None:
        if not self._parts:
            self._start = event.start
        self._end = event.end
        self._parts.append(text)

    def _finish(self, tag: str, details: Any) -> tuple[int, Section]:
        text = "".join(self._parts).rstrip()
        block_ids: tuple[str, ...] = ()
        line = self._line(self._start) if self._parts else self._links[0].line
        if tag == "HtmlBlock":
            text = shown(self._tags.block(text), line, self._links)
        elif text.startswith(_NO_HEADING):
            text, tag = text[1:].strip(), ""
        elif tag == "Heading":
            text = _HEADING_ID.sub("", text).strip()
        elif tag != "CodeBlock":
            text = _CALLOUT.sub("", text).strip()
            if "^" in text and (found := _BLOCK_ID.search(text)):
                text, block_ids = text[: found.start()].rstrip(), (found[1],)
            text = text if tag.startswith("Table") else in_words(text)
        text = with_indices_apart(text)
        end_line = max(self._line(self._end - 1), line)
        if tag == "TableHead":
            self._header = text if len(text) < MAX_CHUNK_CHARS else ""
        header = self._header if tag in ("TableHead", "TableRow") else ""
        block = Section("", text + "\n", line, end_line, tuple(self._links), block_ids, header)
        self._parts, self._links = [], []
        return int(details[1]) if tag == "Heading" else 0, block
