"""Wikilinks, and how they pass through parsers that do not know them.

Their punctuation is swapped for Unicode's noncharacters, one for one. So a pipe ends no table cell,
YAML sees no nested list, and every offset stays true.
"""

import re
import string
from collections.abc import Iterator
from urllib.parse import unquote

from kb_adapter.content.pages import Link

_MASKS = "".join(map(chr, range(0xFDD0, 0xFDF0)))
_MASK, _UNMASK = (
    str.maketrans(string.punctuation, _MASKS),
    str.maketrans(_MASKS, string.punctuation),
)

WIKILINK = re.compile(
    r"!?(?<!\\)\[\[([^\[\]\n|`]{1,500}+)(?:\|([^\[\]\n]{0,500}+))?\]\](?!\((?:https?:|#))"
)
_OPENING, _CLOSING, _BANG = (mark.translate(_MASK) for mark in ("[[", "]]", "!"))
_MASKED = re.compile(f"{_BANG}?{_OPENING}[^{_OPENING[0]}]*?{_CLOSING}")
_URL = re.compile(r"[a-z][a-z0-9+.-]*://|//|(?:mailto|tel|data|javascript|doi|urn):", re.IGNORECASE)
_ATTACHMENT = re.compile(
    r"\.(?:png|jpe?g|gif|svg|webp|bmp|avif|heic|tiff?|pdf|mp[34]|m4[av]|wav|og[gv]|opus|flac|aac|3gp"
    r"|mov|webm|mkv|avi|canvas|base|excalidraw|drawio|docx?|xlsx?|pptx?|od[tsp]|epub|csv|zip)\Z",
    re.IGNORECASE,
)
_ANY_FILE = re.compile(r"\.(?!(?:md|markdown|mdx|txt)\Z)\d?[a-z][a-z0-9]{0,9}\Z", re.IGNORECASE)
_PAGE_PATH = re.compile(r"(?:.*/)?[^./]*|.*\.(?:md|markdown|mdx|txt)", re.IGNORECASE | re.DOTALL)


def masked(text: str) -> str:
    return WIKILINK.sub(lambda link: link[0].translate(_MASK), text) if "[[" in text else text


def unmasked(text: str) -> str:
    return text.translate(_UNMASK) if _OPENING in text else text


def shown(text: str, line: int, links: list[Link]) -> str:
    """Masked text as a reader sees it. Its links are added to the list."""

    def label(found: re.Match[str]) -> str:
        written = found[0].translate(_UNMASK)
        if not (link := WIKILINK.fullmatch(written)):
            return written
        page, _, section = link[1].rstrip("\\").partition("#")
        page, is_embed = page.strip(), written.startswith("!")
        words = (link[2] or "").replace("`", "")
        # A file may be a page too, but is not missed if it is none.
        if is_file := bool((_ANY_FILE if is_embed else _ATTACHMENT).search(page)):
            words = "" if is_embed else words
        else:
            words = words or page.rpartition("/")[2] or section
        links.append(Link(page, section.strip(), line, words, required=not is_file))
        return words

    return _MASKED.sub(label, text) if _OPENING in text else text


def links_in(value: str, line: int, field: str, *, bare: bool) -> Iterator[Link]:
    """In a value of the front matter. With `bare`, a name without brackets is a link too."""
    written = [link[1] for link in WIKILINK.finditer(value)]
    for name in written or [value][: bare and not _URL.match(value)]:
        page, _, section = name.partition("#")
        if not _ATTACHMENT.search(page):
            required = bool(written) or not field.startswith("source")
            yield Link(page.strip(), section.strip(), line, field=field, required=required)


def link_to(destination: str, line: int) -> Link | None:
    """Of a Markdown link, unless it leads to the web or a folder. Another file may be no page."""
    path, _, section = destination.partition("#")
    path = unquote(path.partition("?")[0])
    if _URL.match(path) or path.endswith("/") or not (path or section):
        return None
    return Link(path, unquote(section), line, required=bool(_PAGE_PATH.fullmatch(path)))
