"""Makes a page of a Markdown file's front matter and blocks."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from kb_adapter.confidence import Evidence, field_name, texts_in
from kb_adapter.files import plain_name
from kb_adapter.pages import HEADING_SEPARATOR, Link, Page, Section
from kb_adapter.problems import warn
from kb_adapter.wiki.front_matter import FrontMatter
from kb_adapter.wiki.markdown import blocks_of
from kb_adapter.wiki.wikilinks import links_in, masked, shown

MAX_NAMES = 32
MAX_NAME_CHARS = 300  # each chunk repeats its title and headings

_NAMING_PAGES = {"related", "source", "sources", "supersedes", "superseded_by"}
_SUMMARIES = ("summary", "abstract", "description")


def parse_page(text: str, path: Path) -> Page:
    front = FrontMatter(text, path)
    fields = front.fields
    # Reading the evidence here names the line of a value that makes no sense.
    Evidence.of(fields, lambda name, problem: warn(path, front.line_of(name), problem))
    title = " ".join(texts_in(fields.get("title")))
    sections = list(_summaries(front))
    headings: dict[int, str] = {}
    links = list(_links(front))
    in_headings: tuple[Link, ...] = ()
    for number, (level, block) in enumerate(
        blocks_of(text[front.end :], text.count("\n", 0, front.end) + 1)
    ):
        if not level:
            path_of_headings = HEADING_SEPARATOR.join(headings.values())
            sections.append(
                Section(
                    path_of_headings,
                    block.text,
                    block.line,
                    block.end_line,
                    in_headings + block.links,
                    block.block_ids,
                )
            )
            in_headings = ()
            continue
        in_headings += block.links
        heading = block.text.strip()[:MAX_NAME_CHARS]
        if level == 1 and number == 0 and title in ("", heading):
            title = heading
        else:
            headings = {above: name for above, name in headings.items() if above < level}
            headings[level] = heading
    aliases = dict.fromkeys(texts_in([fields.get("aliases"), fields.get("alias")]))
    page = Page((title or plain_name(path).stem)[:MAX_NAME_CHARS], str(path), tuple(sections))
    return replace(
        page,
        aliases=tuple(alias[:MAX_NAME_CHARS] for alias in aliases)[:MAX_NAMES],
        links=(*links, *in_headings),
        fields=fields,
    )


def _summaries(front: FrontMatter) -> Iterator[Section]:
    for name in _SUMMARIES:
        if summary := " ".join(texts_in(front.fields.get(name))):
            line = front.line_of(name)
            yield Section("", shown(masked(summary), line, []) + "\n", line, line)


def _links(front: FrontMatter) -> Iterator[Link]:
    for name, values in front.fields.items():
        field = field_name(name)
        for value in texts_in(values):
            bare = field in _NAMING_PAGES
            if bare or "[[" in value:
                yield from links_in(value, front.line_of(name, value), field, bare=bare)
