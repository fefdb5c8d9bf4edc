"""The documents that come with a call, as passages."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from kb_adapter import Passage
from kb_adapter.base.errors import QuCoError
from kb_adapter.base.problems import collecting
from kb_adapter.base.words import encodable
from kb_adapter.content.chunks import chunked, with_table_header
from kb_adapter.content.pages import HEADING_SEPARATOR, Page, Section
from kb_adapter.wiki.page import parse_page

Document = str | Mapping[str, Any] | Passage

MAX_DOCUMENTS = 10_000
MAX_DOCUMENT_CHARS = 5_000_000  # of all together
_UNTITLED = "\0"
_MAX_NAME_CHARS = 80
_LABELLED_LINE = re.compile(r"(?<=\S)\n(?=[A-Z][\w ]{0,30}: )")


def documents_of(given: object) -> list[Passage]:
    if given is None:
        return []
    if isinstance(given, str | bytes) or not isinstance(given, Sequence):
        raise QuCoError("'documents' must be a list of texts, or of objects with 'text'")
    if len(given) > MAX_DOCUMENTS:
        raise QuCoError(f"'documents' is over the limit of {MAX_DOCUMENTS:,}")
    documents = [_document(item, number) for number, item in enumerate(given, 1)]
    if sum(len(document.text) for document in documents) > MAX_DOCUMENT_CHARS:
        raise QuCoError(f"'documents' is over the limit of {MAX_DOCUMENT_CHARS:,} characters")
    return documents


def passages_in(document: Passage) -> tuple[list[Passage], bool]:
    """Its chunks in plain text, and whether it is a JSON record."""
    page, is_record = _page(document.text)
    title = document.title or page.title.replace(_UNTITLED, "")
    chunks = chunked(page).sections
    return [
        replace(
            document,
            title=title,
            section=HEADING_SEPARATOR.join(filter(None, (document.section, chunk.heading))),
            text=with_table_header(chunk, map(chunks.__getitem__, range(n - 1, -1, -1))).strip(),
        )
        for n, chunk in enumerate(chunks)
    ], is_record


def _document(item: object, number: int) -> Passage:
    if isinstance(item, Passage):
        return item
    fields = {"text": item} if isinstance(item, str) else item
    if not isinstance(fields, Mapping):
        raise QuCoError(f"document {number} must be a text, or an object with 'text'")
    named = {str(name).lower(): value for name, value in fields.items() if value is not None}
    text, title, url = named.get("text"), named.get("title", ""), named.get("url", "")
    if not (isinstance(text, str) and isinstance(title, str) and isinstance(url, str)):
        raise QuCoError(f"document {number}: 'text', and any 'title' and 'url', must be text")
    source = url or title or f"document {number}"
    return Passage(title=encodable(title), source=encodable(source), text=encodable(text))


def _page(text: str) -> tuple[Page, bool]:
    text = text.lstrip("\ufeff").replace("\r\n", "\n")
    if text.lstrip().startswith(("{", "[")):
        try:
            record = json.loads(text, parse_float=str, parse_int=str)
            return Page(_name_of(record), "", tuple(_fields(record, ()))), True
        except (RecursionError, ValueError):
            pass  # it only began like JSON
    with collecting():
        page = parse_page(_LABELLED_LINE.sub("\n\n", text), Path(_UNTITLED))
    return page, False


def _fields(value: Any, path: tuple[str, ...]) -> Iterator[Section]:
    """A line for each field, under the keys that lead to it and the name of its record."""
    if isinstance(value, list) and not all(map(_is_plain, value)):
        for number, item in enumerate(value, 1):
            yield from _fields(item, (*path, _name_of(item) or f"({number})"))
        return
    fields = value if isinstance(value, dict) else {"": value}
    for key, item in fields.items():
        items = item if isinstance(item, list) else [item]
        if all(map(_is_plain, items)):
            told = ", ".join(one if isinstance(one, str) else json.dumps(one) for one in items)
            line = ": ".join(filter(None, (key.replace("_", " "), told or "null")))
            yield Section(encodable(HEADING_SEPARATOR.join(path)), encodable(line) + "\n")
        else:
            yield from _fields(item, (*path, key.replace("_", " ")[:_MAX_NAME_CHARS]))


def _name_of(record: Any) -> str:
    fields = record.items() if isinstance(record, dict) else ()
    names = (value for key, value in fields if key.lower().endswith(("name", "title", "id")))
    return encodable(next((name for name in names if isinstance(name, str)), "")[:_MAX_NAME_CHARS])


def _is_plain(value: Any) -> bool:
    return not isinstance(value, dict | list)
