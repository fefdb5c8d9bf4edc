"""Finds the files in a folder, and reads the pages in a file."""

import os
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from kb_adapter.confidence import EVIDENCE_FIELDS, Evidence, field_name
from kb_adapter.files import Meter, kind_of, open_text, plain_name, read_text
from kb_adapter.pages import Page, Section
from kb_adapter.problems import warn
from kb_adapter.records import Record, read_records
from kb_adapter.words import encodable

MARKDOWN_KINDS = {".md", ".markdown", ".mdx"}
PAGE_KINDS = MARKDOWN_KINDS | {".txt"}
MAX_PAGE_CHARS = 10_000_000
_TEXT_PAGE_CHARS = 9_000_000


def files_under(
    folder: Path, kinds: Collection[str], before_listing: Callable[[str], object] = str
) -> Iterator[os.DirEntry[str]]:
    """The files of these kinds, without hidden ones and links that lead out of the folder."""
    root, waiting, suffixes = folder.resolve(), [str(folder)], tuple(kinds)
    while waiting:
        before_listing(parent := waiting.pop())
        try:
            with os.scandir(parent) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            warn(parent, 0, f"cannot be read: {error.strerror}")
            continue
        folders = []
        for entry in entries:
            if entry.name.startswith("."):
                continue
            if entry.is_dir(follow_symlinks=False):
                folders.append(entry.path)
            elif entry.name.endswith(suffixes) or kind_of(Path(entry.name)) in kinds:
                if entry.is_symlink() and not _is_shown_in(root, entry.path):
                    warn(entry.path, 0, "skipped: it links to a file that is outside or hidden")
                elif os.path.isfile(entry) if entry.is_symlink() else entry.is_file():  # noqa: PTH113
                    yield entry
        waiting += reversed(folders)


def read_pages(path: Path, meter: Meter | None = None) -> Iterator[Page]:
    """The pages in one file: itself if it is Markdown or text, or else one for each record."""
    if kind_of(path) in MARKDOWN_KINDS:
        from kb_adapter.wiki.page import parse_page

        yield parse_page(read_text(path, MAX_PAGE_CHARS), path)
    elif kind_of(path) in PAGE_KINDS:
        with open_text(path, meter) as file:
            line = 1
            # A dump of many texts in one file becomes several pages, cut at line ends.
            while text := file.read(_TEXT_PAGE_CHARS) + file.readline(_TEXT_PAGE_CHARS // 10):
                section = Section("", text, line, line + text.count("\n", 0, -1))
                yield Page(plain_name(path).stem, str(path), (section,))
                line = section.end_line + 1
    else:
        yield from map(page_of, read_records(path, meter))


def page_of(record: Record) -> Page:
    title = record.text("title", default="").strip()
    text = record.text("text", "contents", "content", "page_content")
    if not title and "contents" in record.fields and "\n" in text:  # FlashRAG's layout
        title, text = text.split("\n", 1)
        title = title.strip('" ')
    if len(title) + len(text) > MAX_PAGE_CHARS:
        raise record.error(f"the text is over the limit of {MAX_PAGE_CHARS:,} characters")
    source = record.text("url", default="") or f"{record.path}:{record.line}"
    names = {name: field_name(name) for name in record.fields}
    fields = {
        new: _as_text(record.fields[old]) for old, new in names.items() if new in EVIDENCE_FIELDS
    }
    Evidence.of(fields, lambda name, problem: warn(record.path, record.line, problem))
    return Page(title, source, (Section("", text),), fields=fields)


def _as_text(value: object) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return [encodable(str(item)) for item in values if item is not None]


def _is_shown_in(root: Path, link: str) -> bool:
    target = Path(os.path.realpath(link))
    return target.is_relative_to(root) and "/." not in f"/{target.relative_to(root).as_posix()}"
