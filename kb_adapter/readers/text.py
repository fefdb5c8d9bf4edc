"""Reads Markdown and plain text."""

from collections.abc import Iterator
from pathlib import Path

from kb_adapter.base.files import Meter, open_text, plain_name, read_text
from kb_adapter.content.pages import Page, Section

MARKDOWN_KINDS = {".md", ".markdown", ".mdx"}
PAGE_KINDS = MARKDOWN_KINDS | {".txt"}
MAX_PAGE_CHARS = 10_000_000
_TEXT_PAGE_CHARS = 9_000_000


def markdown_pages(path: Path, meter: Meter | None) -> Iterator[Page]:
    from kb_adapter.wiki.page import parse_page

    yield parse_page(read_text(path, MAX_PAGE_CHARS), path)


def text_pages(path: Path, meter: Meter | None) -> Iterator[Page]:
    with open_text(path, meter) as file:
        line = 1
        # A dump of many texts in one file becomes several pages, cut at line ends.
        while text := file.read(_TEXT_PAGE_CHARS) + file.readline(_TEXT_PAGE_CHARS // 10):
            section = Section("", text, line, line + text.count("\n", 0, -1))
            yield Page(plain_name(path).stem, str(path), (section,))
            line = section.end_line + 1
