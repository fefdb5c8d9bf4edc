"""Turns Markdown into blocks of plain text, each with its lines and links."""

import html
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate
from typing import Any

import pyromark

from kb_adapter.pages import Link, Section
from kb_adapter.wiki.wikilinks import link_to, masked, shown, unmasked

_OPTIONS = (
    pyromark.Options.ENABLE_TABLES
    | pyromark.Options.ENABLE_FOOTNOTES
    | pyromark.Options.ENABLE_TASKLISTS
    | pyromark.Options.ENABLE_STRIKETHROUGH
)
_INLINE = {"Emphasis", "Strong", "Link", "Image"}
_HTML_MARKUP = re.compile(
    r"<!--.*?(?:-->|\Z)|<(script|style)\b.*?(?:</\1>|\Z)|<[^<>]*>", re.DOTALL | re.IGNORECASE
)
_CALLOUT = re.compile(r"\A\[![\w-]+\][+-]?\s*")
_COMMENT = re.compile(r"%%.*?%%")
_BLOCK_ID = re.compile(r"(?<!\S)\^([A-Za-z0-9-]+)\Z")
_HEADING_ID = re.compile(r" \{#[\w-]+\}\Z")


def blocks_of(text: str, first_line: int = 1) -> list[tuple[int, Section]]:
    """Paragraphs, items, table rows and code at level 0, and headings at their own level."""
    reader = _Reader(masked(text), first_line)
    blocks: list[tuple[int, Section]] = []
    for level, block in reader.blocks():
        if block.text.strip() or block.links:
            blocks.append((level, block))
        elif block.block_ids and blocks:  # the id of a table or list stands below it
            above_level, above = blocks.pop()
            blocks.append((above_level, replace(above, block_ids=block.block_ids)))
    return blocks


class _Reader:
    def __init__(self, text: str, first_line: int) -> None:
        self._text, self._first_line = text, first_line
        # The parser counts bytes.
        self._line_ends = list(accumulate(len(line) + 1 for line in text.encode().split(b"\n")))
        self._parts: list[str] = []
        self._links: list[Link] = []
        self._start = self._end = 0
        self._opened = "", 0  # the destination of the latest link, and the first part of its label

    def blocks(self) -> Iterator[tuple[int, Section]]:
        events: Any = pyromark.events_with_range(self._text, options=_OPTIONS)
        verbatim, struck, cells = False, 0, 0
        for event, span in events:
            kind, content = (event, " ") if isinstance(event, str) else event.popitem()
            if kind in ("Start", "End"):
                tag, details = (content, None) if isinstance(content, str) else content.popitem()
                if tag in _INLINE:
                    if tag == "Link" and not struck:
                        self._link(details, span)
                elif tag == "Strikethrough":  # what is struck out is no longer claimed
                    struck += 1 if kind == "Start" else -1
                elif tag == "TableCell":
                    if kind == "Start" and (cells := cells + 1) > 1:
                        self._add(" | ", span)
                else:
                    if self._parts or self._links:
                        yield self._finish(tag if kind == "End" else "", details)
                    verbatim, cells = kind == "Start" and tag == "CodeBlock", 0
            elif struck:
                continue
            elif kind == "Code" or (verbatim and kind == "Text"):
                self._add(unmasked(content), span)
            elif kind == "Text":
                self._add(shown(content, self._line(span["start"]), self._links), span)
            elif kind in ("Html", "SoftBreak", "HardBreak"):
                self._add(content, span)
            elif kind == "InlineHtml" and content.lower().startswith("<br"):
                self._add(" ", span)

    def _line(self, offset: int) -> int:
        return self._first_line + bisect_right(self._line_ends, offset)

    def _link(self, details: dict[str, str] | None, span: dict[str, int]) -> None:
        """Called with the details where a link starts, and without where its label ends."""
        if details:
            is_mail = details["link_type"] == "Email"
            self._opened = "" if is_mail else unmasked(details["dest_url"]), len(self._parts)
        elif link := link_to(self._opened[0], self._line(span["start"])):
            self._links.append(replace(link, label="".join(self._parts[self._opened[1] :])))

    def _add(self, text: str, span: dict[str, int]) -> None:
        if not self._parts:
            self._start = span["start"]
        self._end = span["end"]
        self._parts.append(text)

    def _finish(self, tag: str, details: Any) -> tuple[int, Section]:
        text = "".join(self._parts).rstrip()
        block_ids: tuple[str, ...] = ()
        line = self._line(self._start) if self._parts else self._links[0].line
        if tag == "HtmlBlock":
            text = shown(html.unescape(_HTML_MARKUP.sub(" ", text)), line, self._links)
            text = " ".join(text.split())
        elif tag == "Heading":
            text = _HEADING_ID.sub("", text).strip()
        elif tag != "CodeBlock":
            text = _CALLOUT.sub("", _COMMENT.sub("", text) if "%%" in text else text).strip()
            if "^" in text and (found := _BLOCK_ID.search(text)):
                text, block_ids = text[: found.start()].rstrip(), (found[1],)
        end_line = max(self._line(self._end - 1), line)
        block = Section("", text + "\n", line, end_line, tuple(self._links), block_ids)
        self._parts, self._links = [], []
        return int(details[1]) if tag == "Heading" else 0, block
