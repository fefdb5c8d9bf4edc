"""Turns a Markdown file into a page of plain-text sections."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from kb_adapter.files import plain_name
from kb_adapter.pages import Page, Section

log = logging.getLogger(__name__)

MAX_FRONT_MATTER_CHARS = 100_000

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_WIKILINK = re.compile(r"!?\[\[([^\[\]\n|]{1,500})(?:\|([^\[\]\n]{0,500}))?\]\]")
_HTML_MARKUP = re.compile(r"<!--.*?(?:-->|\Z)|<[^<>]*>", re.DOTALL)


def _wikilink(state: StateInline, silent: bool) -> bool:
    """An inline rule that leaves the words a reader would see."""
    link = _WIKILINK.match(state.src, state.pos, state.posMax)
    if link is None:
        return False
    if not silent:
        page, _, section = link[1].partition("#")
        state.pending += link[2] or page.rpartition("/")[2] or section
    state.pos = link.end()
    return True


_parser = MarkdownIt("commonmark").enable("table")
_parser.inline.ruler.before("link", "wikilink", _wikilink)


def parse_page(text: str, path: Path) -> Page:
    fields: dict[str, Any] = {}
    if front_matter := _FRONT_MATTER.match(text):
        fields = _fields(front_matter[1], path)
        text = text[front_matter.end() :]
    title = _joined(fields.get("title"))
    headings: dict[int, str] = {}
    sections: list[tuple[str, list[str]]] = [("", [_joined(fields.get("summary"))])]
    for number, (level, block) in enumerate(_blocks(_parser.parse(text))):
        if not level:
            sections[-1][1].append(block)
        elif level == 1 and number == 0 and title in ("", block):
            title = block
        else:
            headings = {above: name for above, name in headings.items() if above < level}
            headings[level] = block
            sections.append((" > ".join(headings.values()), []))
    return Page(
        title=title or plain_name(path).stem,
        source=str(path),
        sections=tuple(Section(name, "\n".join(filter(None, body))) for name, body in sections),
        aliases=tuple(_strings(fields.get("aliases"))),
    )


def _fields(front_matter: str, path: Path) -> dict[str, Any]:
    line, problem = 1, f"over {MAX_FRONT_MATTER_CHARS:,} characters"
    if len(front_matter) <= MAX_FRONT_MATTER_CHARS:
        try:
            # The base loader keeps `title: 1984` and `aliases: [No]` as text.
            fields = yaml.load(front_matter, yaml.BaseLoader) or {}
            if isinstance(fields, dict):
                return {name.lower(): value for name, value in fields.items()}
            problem = "not a map of fields"
        except (yaml.YAMLError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)
            line = mark.line + 2 if mark else 1
            problem = getattr(error, "problem", None) or "not valid YAML"
    log.warning("%s:%d: front matter ignored: %s", path, line, problem)
    return {}


def _strings(value: object) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return list(dict.fromkeys(item for item in items if isinstance(item, str) and item))


def _joined(value: object) -> str:
    return " ".join(_strings(value)).strip()


def _blocks(tokens: list[Token]) -> Iterator[tuple[int, str]]:
    """Each block's plain text, with its level if it is a heading and 0 otherwise."""
    row: list[str] = []
    for index, token in enumerate(tokens):
        if token.type == "inline":
            opening = tokens[index - 1]
            if opening.tag in ("td", "th"):
                row.append(_plain(token))
            else:
                yield int(opening.tag[1]) if opening.type == "heading_open" else 0, _plain(token)
        elif token.type == "tr_close":
            yield 0, " | ".join(row)
            row = []
        elif token.type in ("fence", "code_block"):
            yield 0, token.content.rstrip()
        elif token.type == "html_block":
            yield 0, " ".join(_HTML_MARKUP.sub(" ", token.content).split())


def _plain(inline: Token) -> str:
    breaks = ("softbreak", "hardbreak", "html_inline")
    return "".join(
        " " if child.type in breaks else child.content for child in inline.children or ()
    ).strip()
