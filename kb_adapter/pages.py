"""Pages: the documents in a folder of Markdown, or in a file of records."""

import logging
import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from kb_adapter.errors import QuCoError
from kb_adapter.files import Meter, kind_of, open_text, plain_name, read_text
from kb_adapter.records import Record, read_records

log = logging.getLogger(__name__)

MARKDOWN_KINDS = {".md", ".markdown", ".mdx"}
PAGE_KINDS = MARKDOWN_KINDS | {".txt"}
MAX_PAGE_CHARS = 10_000_000
_TEXT_PAGE_CHARS = 9_000_000


@dataclass(frozen=True)
class Section:
    heading: str
    text: str


@dataclass(frozen=True)
class Page:
    title: str
    source: str
    sections: tuple[Section, ...]
    aliases: tuple[str, ...] = ()


def files_under(folder: Path, kinds: Collection[str]) -> list[Path]:
    """The files of these kinds, without hidden ones and links that lead out of the folder."""
    root = folder.resolve()
    found = []
    for parent, folders, names in os.walk(folder, onerror=lambda error: log.warning("%s", error)):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            if kind_of(path) not in kinds or not path.is_file():
                continue
            if path.is_symlink() and not path.resolve().is_relative_to(root):
                log.warning("%s: skipped, because it links to a file outside %s", path, folder)
            else:
                found.append(path)
    return found


def read_pages(path: Path, meter: Meter | None = None) -> Iterator[Page]:
    """The pages in one file: itself if it is Markdown or text, or else one for each record."""
    if kind_of(path) in MARKDOWN_KINDS:
        from kb_adapter.markdown import parse_page

        yield parse_page(read_text(path, MAX_PAGE_CHARS), path)
    elif kind_of(path) in PAGE_KINDS:
        with open_text(path, meter) as file:
            # A dump of many texts in one file becomes several pages, cut at line ends.
            while text := file.read(_TEXT_PAGE_CHARS) + file.readline(_TEXT_PAGE_CHARS // 10):
                yield Page(plain_name(path).stem, str(path), (Section("", text),))
    else:
        yield from map(_page_of, read_records(path, meter))


def read_wiki(files: list[Path]) -> Iterator[Page]:
    """The pages of a wiki. A file that cannot be read costs a warning, not the wiki."""
    for path in files:
        try:
            yield from read_pages(path)
        except QuCoError as error:
            log.warning("%s; page skipped", error)


def _page_of(record: Record) -> Page:
    title = record.text("title", default="").strip()
    text = record.text("text", "contents", "content")
    if not title and "contents" in record.fields and "\n" in text:  # FlashRAG's layout
        title, text = text.split("\n", 1)
        title = title.strip('" ')
    if len(title) + len(text) > MAX_PAGE_CHARS:
        raise record.error(f"the text is over the limit of {MAX_PAGE_CHARS:,} characters")
    source = record.text("url", default="") or f"{record.path}:{record.line}"
    return Page(title, source, (Section("", text),))
