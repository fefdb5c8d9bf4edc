"""Reads reStructuredText, with the roles and directives of Sphinx. It includes no other file."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from docutils import nodes
from docutils.core import publish_doctree
from docutils.parsers.rst import Directive, directives, roles

from kb_adapter.base.files import read_text
from kb_adapter.readers.blocks import Block, joined, links_to, raised, tidy
from kb_adapter.readers.tables import Cell, Row, grid, in_a_cell, in_lines
from kb_adapter.readers.text import MAX_PAGE_CHARS

_SETTINGS = {
    "_disable_config": True,
    "file_insertion_enabled": False,
    "raw_enabled": False,
    "doctitle_xform": False,
    "docinfo_xform": False,
    "syntax_highlight": "none",
    "report_level": 5,
    "halt_level": 5,
    "line_length_limit": MAX_PAGE_CHARS,
}
_UNSEEN = (
    nodes.Invisible,
    nodes.system_message,
    nodes.raw,
    nodes.image,
    nodes.label,
    nodes.footnote_reference,
)
_SPHINX_DIRECTIVES = """seealso versionadded versionchanged versionremoved deprecated glossary hlist
    tab tabs tab-set tab-item dropdown code-block sourcecode function class method attribute data
    exception py:function py:class py:method py:attribute py:data py:exception option envvar
    confval describe""".split()
_ROLE = re.compile(r":([\w:.+-]{1,50}):`")
_LABELLED = re.compile(r"(.+?)\s*<([^<>]+)>", re.DOTALL)


class _Body(Directive):
    """Its name and first line, then its content."""

    has_content = True

    def run(self) -> list[nodes.Node]:
        body, is_code = nodes.container(), "code" in self.name
        if self.content and self.content_offset < self.lineno:  # on the directive's own line
            lead = "" if is_code else f"{self.name.rpartition(':')[2]} {self.content[0]}:"
            body += nodes.paragraph(text=lead)
            self.content.trim_start()
        if is_code:
            body += nodes.literal_block(text="\n".join(self.content))
        else:
            self.state.nested_parse(self.content, self.content_offset, body)
        return [body]


def _role(name: str, raw: str, text: str, *_: Any, **__: Any) -> tuple[list[Any], list[Any]]:
    label, target = found.groups() if (found := _LABELLED.fullmatch(text)) else (text, text)
    if name == "doc":
        return [nodes.reference(raw, label, refuri=f"{target}.rst")], []
    if name in ("sup", "superscript"):
        label = raised(label)
    return [nodes.Text("" if name in ("del", "strike") else label.lstrip("~!"))], []


def read(path: Path) -> Iterator[Block]:
    text = read_text(path, MAX_PAGE_CHARS)
    for name in _SPHINX_DIRECTIVES:
        directives.register_directive(name, _Body)
    for name in set(_ROLE.findall(text)):
        roles.register_local_role(name, _role)
    return in_lines(_content(publish_doctree(text, settings_overrides=_SETTINGS), 0))


def _content(parent: nodes.Node, depth: int) -> Iterator[Block | list[Row]]:
    for node in parent.children:
        if isinstance(node, _UNSEEN) or "contents" in getattr(node, "attributes", {}).get(
            "classes", ()
        ):
            continue
        if isinstance(node, nodes.title) and isinstance(parent, nodes.section):
            yield replace(_inline(node), level=depth)
        elif isinstance(node, nodes.FixedTextElement):
            yield from (Block(tidy(line)) for line in node.astext().splitlines())
        elif isinstance(node, nodes.TextElement):
            yield replace(_inline(node), line=node.line or 0)
        elif isinstance(node, nodes.tgroup):
            yield list(grid(map(_cells, node.findall(nodes.row))))
        elif isinstance(node, nodes.field | nodes.option_list_item | nodes.definition_list_item):
            name, *body = [*in_lines(_content(node, depth))] or [Block("")]
            yield joined((name, *body[:1]), ": ")
            yield from body[1:]
        elif isinstance(node, nodes.option_group):
            yield Block(node.astext())
        else:
            yield from _content(node, depth + isinstance(node, nodes.section))


def _cells(row: nodes.row) -> Iterator[Cell]:
    for entry in row.children:
        assert isinstance(entry, nodes.entry)
        spans = entry.get("morecols", 0) + 1, entry.get("morerows", 0) + 1
        yield Cell(in_a_cell(_content(entry, 0)), *spans)


def _inline(node: nodes.Element) -> Block:
    references = node.findall(nodes.reference)
    links = (link for one in references for link in links_to(one.get("refuri"), one.astext()))
    return Block(tidy(_shown(node)), tuple(links))


def _shown(node: nodes.Node) -> str:
    if isinstance(node, nodes.Text):
        return node.astext()
    is_seen = isinstance(node, nodes.target) or not isinstance(node, _UNSEEN)
    return "".join(map(_shown, node.children)) if is_seen else ""
