"""Under which keys a page is found, and which terms an index holds beside words."""

import re
import unicodedata

from kb_adapter.base.words import phrase_key, words
from kb_adapter.content.file_names import is_generic_name, stem_of
from kb_adapter.content.pages import HEADING_SEPARATOR, Page, Section

_SEPARATORS = re.compile(r"[-_\s]+")
_QUALIFIER = re.compile(r" [(<\[]|, (?=[^,]*\Z)(?![a-z])")
_SUFFIX = re.compile(r"\.(?:md|markdown|mdx|txt)(?:\.gz|\.zstd?)?\Z")


def link_key(target: str) -> str:
    """Equal for a path or a name in any case or normal form, with or without its suffix."""
    folded = unicodedata.normalize("NFC", target.casefold()).replace("\\", "/")
    return _SEPARATORS.sub(" ", _SUFFIX.sub("", folded)).strip()


def mention_keys(page: Page) -> tuple[str, ...]:
    """Prose leaves out the qualifier of a title such as "Move (1970 film)" or "add <name>"."""
    is_generic = is_generic_name(page.title) and page.title == stem_of(page.path)
    title = "" if is_generic else page.title
    names = title, _QUALIFIER.split(title)[0], *page.aliases, page.file_name
    return tuple(filter(None, dict.fromkeys(map(phrase_key, names))))


def word_term(language: str, stem: str) -> str:
    return f"{language} {stem}"


def link_term(target: str) -> str:
    """Marks the chunks whose links may lead to a page of this name."""
    return f"> {link_key(target).rpartition('/')[2]}"


def section_term(section: str) -> str:
    """For a heading, its slug, the last part of `A#B` or `A > B`, or `^` and a block's id."""
    last = section.rstrip("#").rpartition("#")[2].rpartition(HEADING_SEPARATOR)[2]
    return f"{'^' if last.startswith('^') else '#'} {''.join(words(last))}"


def section_terms(chunk: Section) -> list[str]:
    headings = chunk.heading.replace("#", " ").split(HEADING_SEPARATOR) if chunk.heading else []
    return [*map(section_term, headings), *(section_term(f"^{name}") for name in chunk.block_ids)]
