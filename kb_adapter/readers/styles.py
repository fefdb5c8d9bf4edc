"""Finds what a web page's styles hide from its reader."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import tinycss2
from bs4 import BeautifulSoup, Tag
from soupsieve import SelectorSyntaxError

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.files import read_text

HIDING = re.compile(
    r"display\s*:\s*none|visibility\s*:\s*(?:hidden|collapse)|text-decoration[^;]*line-through"
    r"|(?<![\w-])(?:opacity|font-size)\s*:\s*0(?![.\d]*[1-9])|(?:left|text-indent)\s*:\s*-\d{4}",
    re.IGNORECASE,
)
_SHOWING = re.compile(r"display\s*:|visibility\s*:\s*visible", re.IGNORECASE)
_ON_ANY_SCREEN = {"", "all", "screen", "only screen"}
_CLASS = re.compile(r"\([^)]*\)|\[[^]]*\]|\.([\w-]+)")
# One click shows these, and Notion strikes out what is done.
_STILL_READ = re.compile(r"\btab|collapse|accordion|expand|toggle|dropdown|to-do", re.IGNORECASE)
_MAX_CHARS = 3_000_000


class _Rule(NamedTuple):
    selector: str
    classes: frozenset[str]  # without which a page has no match
    hides: bool


def hidden_in(page: BeautifulSoup, path: Path) -> list[Tag]:
    """A later rule overrides an earlier one."""
    classes = {
        name for tag in page.find_all(class_=True) for name in tag.get_attribute_list("class")
    }
    hidden: dict[int, Tag] = {}
    for rule in (rule for sheet in _sheets(page, path) for rule in _rules(sheet)):
        with suppress(SelectorSyntaxError, NotImplementedError):  # as `::before` is
            if rule.classes <= classes and rule.hides:
                hidden |= {id(tag): tag for tag in page.select(rule.selector)}
            elif rule.classes <= classes and rule.classes:
                hidden = {
                    key: tag for key, tag in hidden.items() if not tag.css.match(rule.selector)
                }
    return [
        tag
        for tag in hidden.values()
        if not _STILL_READ.search(f"{tag.get('class')} {tag.get('role')}")
    ]


def _sheets(page: BeautifulSoup, path: Path) -> Iterator[str]:
    """Its own, and the files that came with it. Their text can hide words, but add none."""
    for tag in page.select("style, link[rel~=stylesheet i][href]"):
        if str(tag.get("media", "")).lower() not in _ON_ANY_SCREEN:
            continue
        address = urlsplit(str(tag.get("href", "")))
        file = path.parent / unquote(address.path)
        is_beside = not (address.scheme or address.netloc or address.path.startswith("/"))
        if tag.name == "style":
            yield tag.string or ""
        elif is_beside and file.suffix == ".css" and file.is_file():
            with suppress(QuCoError):
                yield read_text(file, _MAX_CHARS)


@lru_cache(maxsize=16)
def _rules(sheet: str) -> list[_Rule]:
    return list(_rules_among(tinycss2.parse_stylesheet(sheet)))


def _rules_among(parsed: list[Any]) -> Iterator[_Rule]:
    for rule in parsed:
        if rule.type == "at-rule" and rule.lower_at_keyword == "media" and rule.content:
            if tinycss2.serialize(rule.prelude).strip().lower() in _ON_ANY_SCREEN:
                yield from _rules_among(tinycss2.parse_rule_list(rule.content))
        elif rule.type == "qualified-rule":
            hides = bool(HIDING.search(style := tinycss2.serialize(rule.content)))
            for is_comma, tokens in groupby(rule.prelude, lambda token: token == ","):
                if not is_comma and (hides or _SHOWING.search(style)):
                    selector = tinycss2.serialize(tokens)
                    yield _Rule(selector, frozenset(filter(None, _CLASS.findall(selector))), hides)
