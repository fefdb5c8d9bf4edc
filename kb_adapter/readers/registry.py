"""Which reader takes which kind of file."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.files import Meter, kind_of
from kb_adapter.base.records import TABLE_KINDS
from kb_adapter.base.words import encodable
from kb_adapter.content.pages import Page
from kb_adapter.readers.csv import csv_pages
from kb_adapter.readers.passages import passage_pages
from kb_adapter.readers.text import MARKDOWN_KINDS, MAX_PAGE_CHARS, markdown_pages, text_pages

ADVICE = {
    kind: f"nothing reads {kind} files; save it as {readable}"
    for readable, kinds in {
        ".docx": ".doc .docm .odt .pages .rtf",
        ".pptx": ".odp .ppt .pptm",
        ".xlsx": ".numbers .ods .xls .xlsb",
    }.items()
    for kind in kinds.split()
}


@dataclass(frozen=True)
class Reader:
    pages: Callable[[Path, Meter | None], Iterator[Page]]
    version: str = ""  # when it changes, the files are read again
    is_registered: bool = False  # by the user


def _document(module: str, *libraries: str) -> Reader:
    def pages(path: Path, meter: Meter | None) -> Iterator[Page]:
        from kb_adapter.readers.worker import document_pages  # which loads Pydantic

        return document_pages(module, path, meter)

    is_installed = all(map(find_spec, libraries))
    return Reader(pages, "" if is_installed else "missing")


READERS = {
    **dict.fromkeys(MARKDOWN_KINDS, Reader(markdown_pages)),
    ".txt": Reader(text_pages),
    **dict.fromkeys(TABLE_KINDS, Reader(csv_pages)),
    **dict.fromkeys((".html", ".htm", ".xhtml"), _document("html", "bs4", "lxml", "tinycss2")),
    **dict.fromkeys((".xlsx", ".xlsm"), _document("xlsx", "openpyxl", "rustypyxl")),
    ".docx": _document("docx", "docx", "openpyxl", "rustypyxl"),
    ".pdf": _document("pdf", "pypdfium2", "spellchecker"),
    ".pptx": _document("pptx", "pptx", "openpyxl", "rustypyxl"),
    ".rst": _document("rst", "docutils"),
}


def register_reader(suffix: str, to_markdown: Callable[[Path], str], *, version: str = "") -> None:
    """From now on, read files that end in `suffix` as the Markdown that the function makes of them.
    What it gave is cached until the file, the function's name or `version` changes."""
    if not re.fullmatch(r"\.\w+", suffix):
        raise QuCoError(f"a reader's suffix must look like '.org', not {suffix!r}")
    name = getattr(to_markdown, "__qualname__", type(to_markdown).__qualname__)
    READERS[suffix.lower()] = Reader(partial(_converted, to_markdown), f"{name} {version}", True)


def read_pages(path: Path, meter: Meter | None = None) -> Iterator[Page]:
    """The pages in one file: itself if it is a document, or else one for each record."""
    kind = kind_of(path)
    if kind not in READERS and kind in ADVICE:
        raise QuCoError(f"{path}: {ADVICE[kind]}")
    yield from (READERS[kind].pages if kind in READERS else passage_pages)(path, meter)


def _converted(
    to_markdown: Callable[[Path], str], path: Path, meter: Meter | None
) -> Iterator[Page]:
    from kb_adapter.wiki.page import parse_page

    try:
        text = encodable(to_markdown(path))
    except Exception as error:  # any reader may fail
        raise QuCoError(f"{path}: its reader failed: {error!r}") from error
    if len(text) > MAX_PAGE_CHARS:
        raise QuCoError(f"{path}: longer than the limit of {MAX_PAGE_CHARS:,} characters")
    page = parse_page(text, path)
    # The lines of the Markdown are not those of the file.
    yield replace(page, sections=tuple(replace(one, line=0, end_line=0) for one in page.sections))
