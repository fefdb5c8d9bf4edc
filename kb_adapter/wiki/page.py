"""Makes a page of a Markdown file's front matter and blocks."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

from kb_adapter.base.problems import warn
from kb_adapter.content.chunks import packed
from kb_adapter.content.file_names import further_name, stem_of
from kb_adapter.content.pages import (
    HEADING_SEPARATOR,
    UNPUBLISHED,
    Link,
    Page,
    Section,
    is_unpublished,
)
from kb_adapter.content.ratings import Evidence, field_name, texts_in
from kb_adapter.wiki.dialects import plain_markdown
from kb_adapter.wiki.facts import NAMING_PAGES, SUMMARIES, facts_in
from kb_adapter.wiki.front_matter import FrontMatter
from kb_adapter.wiki.markdown import each_block
from kb_adapter.wiki.wikilinks import links_in, masked, shown

MAX_NAMES = 32
MAX_NAME_CHARS = 300  # each chunk repeats its title and headings


def parse_page(text: str, path: Path) -> Page:
    front = FrontMatter(text, path)
    if is_unpublished(fields := front.fields):
        return UNPUBLISHED
    # Reading the evidence here names the line of a value that makes no sense.
    Evidence.of(fields, lambda name, problem: warn(path, front.line_of(name), problem))
    first_line = text.count("\n", 0, front.end) + 1
    body = plain_markdown(
        text[front.end :], lambda line, problem: warn(path, first_line + line, problem)
    )
    outline = _Outline(" ".join(texts_in(fields.get("title"))))
    told = sorted(_told_in(front), key=lambda section: section.line)
    sections = tuple(packed(chain(told, outline.sections(each_block(body, first_line)))))
    title = (outline.title or stem_of(path))[:MAX_NAME_CHARS]
    written = dict.fromkeys(texts_in([fields.get("aliases"), fields.get("alias")]))
    # Hugo's aliases are a page's former addresses.
    aliases = [alias[:MAX_NAME_CHARS] for alias in written if not alias.startswith("/")][:MAX_NAMES]
    name = further_name(path, title, *aliases)
    links = (*_links(front), *outline.links)
    return Page(title, str(path), sections, tuple(aliases), "", links, fields, name)


class _Outline:
    """Puts each block under its headings. A heading with nothing under it is its own text."""

    def __init__(self, title: str) -> None:
        self.title = title
        self.links: list[Link] = []  # of headings, until a block takes them
        self._headings: dict[int, str] = {}
        self._path = ""

    def sections(self, blocks: Iterable[tuple[int, Section]]) -> Iterator[Section]:
        bare: tuple[int, Section] | None = None
        for number, (level, block) in enumerate(blocks):
            if not level:
                bare = bare if block.text.isspace() else None
                yield self._placed(block)
                continue
            if bare and level <= bare[0]:
                yield self._placed(bare[1])
            bare = level, replace(block, links=())
            self.links += block.links
            heading = block.text.strip()[:MAX_NAME_CHARS]
            if level == 1 and number == 0 and self.title in ("", heading):
                self.title, bare = heading, (0, bare[1])
            else:
                self._headings = {n: name for n, name in self._headings.items() if n < level}
                self._headings[level] = heading
                self._path = HEADING_SEPARATOR.join(self._headings.values())
        if bare:
            yield self._placed(bare[1])

    def _placed(self, block: Section) -> Section:
        links, self.links = (*self.links, *block.links), []
        return Section(
            self._path, block.text, block.line, block.end_line, links, block.block_ids, block.header
        )


def _told_in(front: FrontMatter) -> Iterator[Section]:
    for name, value in front.fields.items():
        line = front.line_of(name)
        for text in [" ".join(texts_in(value))] if name in SUMMARIES else facts_in(name, value):
            if text:
                yield Section("", shown(masked(text), line, []) + "\n", line, line)


def _links(front: FrontMatter) -> Iterator[Link]:
    for name, values in front.fields.items():
        field = field_name(name)
        for value in texts_in(values):
            bare = field in NAMING_PAGES
            if bare or "[[" in value:
                yield from links_in(value, front.line_of(name, value), field, bare=bare)
