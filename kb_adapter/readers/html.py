"""Reads what a web page shows as its content: no navigation, scripts or hidden parts."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from bs4 import BeautifulSoup, Tag
from bs4.element import NavigableString

from kb_adapter.base.files import read_text
from kb_adapter.content.ticks import CHECKED, DONE, NOT_DONE, UNCHECKED
from kb_adapter.readers.blocks import Block, joined, links_to, raised, tidy
from kb_adapter.readers.styles import HIDING, hidden_in
from kb_adapter.readers.symbols import as_drawn
from kb_adapter.readers.tables import Cell, Row, field, grid, in_a_cell, in_lines

MAX_HTML_CHARS = 30_000_000

_NO_CONTENT = set(
    """script style template noscript iframe object svg canvas audio video nav menu search button
    select textarea dialog del s strike title""".split()
)
_NAVIGATION_ROLES = {"navigation", "banner", "contentinfo", "search", "menu", "menubar", "dialog"}
_NAVIGATION_NAMES = {
    "nav",
    "navbar",
    "navigation",
    "breadcrumb",
    "breadcrumbs",
    "headerlink",
    "toc",
}
_FRAME = {"header", "footer", "aside"}
_BLOCKS = _FRAME | set(
    """address article blockquote body caption center dd details div dl dt fieldset figcaption
    figure form hr legend li main ol p section summary td th tr ul""".split()
)
_LEVELS = {f"h{level}": level for level in range(1, 7)}
_COMMENTS = """.pageSection:has(#comments), #comments-section, #comments:has(div.comment),
    :is(div, section, ol, ul, aside):is(.comments, .comment, .comment-list, .comment-thread,
    .comments-area, .page-comments), #disqus_thread, [itemprop=comment], [role=comment]"""
# What Confluence, Notion and GitHub draw in place of a tick, a box or a task's state.
_SIGNS = {
    "✓": "img.emoticon-tick, img[alt='(tick)'], img[alt='(/)'], img[alt*='check mark' i]",
    "✗": "img.emoticon-cross, img[alt='(error)'], img[alt='(x)'], img[alt*='cross mark' i]",
    DONE: """.inline-task-list > li.checked, .to-do-list .checkbox-on,
        .task-list-item input[checked]""",
    NOT_DONE: ".inline-task-list > li, .to-do-list .checkbox-off, .task-list-item input",
    CHECKED: ".checkbox-on, input:is([type=checkbox i], [type=radio i])[checked]",
    UNCHECKED: ".checkbox-off, input:is([type=checkbox i], [type=radio i])",
}
_TAGS = ".selected-value, .aui-lozenge, .aui-label, .status-macro, .badge, .tag, .chip"
_BREAK = Block("", level=-1)  # between the pieces of two paragraphs


def read(path: Path) -> Iterator[Block]:
    page = BeautifulSoup(read_text(path, MAX_HTML_CHARS), "lxml")
    title = Block(tidy(page.title.get_text() if page.title else ""), level=1)
    for tag in [
        *hidden_in(page, path),
        *page.select(_COMMENTS),
        *filter(_is_no_content, page.find_all()),
    ]:
        if tag.name not in ("html", "body"):  # hidden only until its scripts have run
            tag.extract()
    _write_out_signs(page)
    blocks = list(in_lines(_content(page.select_one("main, [role=main]") or page)))
    yield from [title] if blocks and blocks[0].level != 1 else []
    yield from blocks


def _write_out_signs(page: BeautifulSoup) -> None:
    done = set()
    for sign, selector in _SIGNS.items():
        for tag in page.select(selector):
            if tag.name != "li":
                tag.replace_with(f" {sign} ")
            elif id(tag) not in done:
                done.add(id(tag))
                (tag.find(string=re.compile(r"\S")) or tag).insert_before(sign)
    for tag in page.select(f"span:is({_TAGS}) + span:is({_TAGS})"):
        if not tag.find_parent(("pre", "code")):
            tag.insert_before(", ")


def _is_no_content(tag: Tag) -> bool:
    if tag.name in _FRAME:
        is_own = tag.find_parent(("article", "main", "section")) or tag.find("h1")
        if not (is_own or "footnotes" in tag.get_attribute_list("class")):
            return True
    return (
        tag.name in _NO_CONTENT
        or tag.has_attr("hidden")
        or tag.get("aria-hidden") == "true"
        or tag.get("role") in _NAVIGATION_ROLES
        or not _NAVIGATION_NAMES.isdisjoint(tag.get_attribute_list("class"))
        or bool(HIDING.search(str(tag.get("style", ""))))
    )


def _content(tag: Tag) -> Iterator[Block | list[Row]]:
    paragraph: list[Block] = []
    for piece in (*_pieces(tag), _BREAK):
        if isinstance(piece, Block) and not piece.level:
            paragraph.append(piece)
            continue
        whole, paragraph = joined(paragraph, ""), []
        yield replace(whole, text=tidy(whole.text))
        if piece is not _BREAK:
            yield piece


def _pieces(parent: Tag) -> Iterator[Any]:
    """Stretches of text, breaks between them, headings and tables."""
    for node in parent.children:
        if type(node) is NavigableString:  # a comment is of a subclass
            yield Block(str(node))
        elif not isinstance(node, Tag):
            continue
        elif node.name in _LEVELS:
            yield replace(_flat(node), level=_LEVELS[node.name])
        elif node.name == "table" and not _is_layout(node):
            yield from (
                _BREAK,
                *map(_flat, node.find_all("caption", recursive=False)),
                *_table(node),
                _BREAK,
            )
        elif node.name == "pre":
            for line in node.get_text().splitlines():
                yield from (_BREAK, Block(line), _BREAK)
        elif node.name == "br":
            yield Block(" ")
        elif node.name == "img":  # an emoji's picture has the sign itself for its text
            yield Block(
                alt if len(alt := str(node.get("alt", ""))) <= 2 and not alt.isascii() else ""
            )
        elif node.name == "font" and node.string:
            yield Block(as_drawn(node.string, str(node.get("face"))))
        elif node.name == "sup":
            yield Block(raised(node.get_text(), is_note=bool(node.a or node.find_parent("a"))))
        elif node.name in _BLOCKS:
            yield from (_BREAK, *_pieces(node), _BREAK)
        else:
            if node.name == "a":
                yield Block("", links_to(str(node.get("href", "")), node.get_text()))
            yield from _pieces(node)


def _flat(tag: Tag) -> Block:
    return in_a_cell(_content(tag))


def _rows(table: Tag) -> list[list[Tag]]:
    rows = (row for row in table.find_all("tr") if row.find_parent("table") is table)
    return [row.find_all(("td", "th"), recursive=False) for row in rows]


def _is_layout(table: Tag) -> bool:
    """Older pages arrange their parts in one, with the real tables inside."""
    if table.find(tuple(_LEVELS)) or table.get("role") == "presentation":
        return True
    return bool(table.find("table")) and sum(len(row) > 1 for row in _rows(table)) < 2


def _table(table: Tag) -> Iterator[Block | list[Row]]:
    rows = _rows(table)
    if all([cell.name for cell in row] == ["th", "td"] for row in rows if len(row) > 1):
        for row in rows:
            yield _BREAK
            yield field(*map(_flat, row)) if len(row) > 1 else joined(map(_flat, row))
    else:
        yield list(grid(map(_cell, row) for row in rows))


def _cell(cell: Tag) -> Cell:
    return Cell(_flat(cell), _span(cell, "colspan"), _span(cell, "rowspan"))


def _span(cell: Tag, name: str) -> int:
    return int(value) if (value := str(cell.get(name))).isdecimal() else 1
