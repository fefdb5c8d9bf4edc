"""Tells the fields that say something of a page's subject from a tool's bookkeeping."""

import re
from collections.abc import Iterator, Mapping

from kb_adapter.base.words import HUMP
from kb_adapter.content.ratings import EVIDENCE_FIELDS, field_name

SUMMARIES = ("summary", "abstract", "description")
NAMING_PAGES = {"related", "source", "sources", "supersedes", "superseded_by"}

_ABOUT_THE_FILE = """title alias aliases tag tags keywords categories category type claim_type
    concept_type provenance newest_source source_date_range id uid uuid guid slug url permalink
    canonical canonical_url layout template theme lang language locale date created modified updated
    lastmod published publish_date expiry_date date_created date_modified created_at updated_at
    compiled_at last_update last_updated last_modified last_compiled last_modified_at link_title
    image images icon cover banner thumbnail logo cssclass cssclasses css menu menus hide search
    robots sitemap outputs resources cascade build head parent grand_parent prev next outline
    custom_edit_url edit_url displayed_sidebar filters heading background_color query_properties
    entity_id token_estimate""".split()
_BOOKKEEPING = {*_ABOUT_THE_FILE, *SUMMARIES, *NAMING_PAGES, *EVIDENCE_FIELDS}
_OF_A_TOOL = re.compile(
    r"(?:sidebar|nav|toc|pagination|redirect|seo|og|twitter|meta|ms|logseq|excalidraw)(?:[_.:]|\Z)|_"
)
_PLACES = {"weight", "order", "position", "sort", "index", "section"}  # unless they have a unit
_SWITCHES = {"true", "false"}
_CONTAINERS = {"params", "extra"}  # where Hugo and Zola want a site's own fields


def is_fact(name: str, value: str = "") -> bool:
    key = field_name(HUMP.sub("_", name))
    is_place = key in _PLACES and value.lstrip("-").isdigit()
    return not (
        key in _BOOKKEEPING or _OF_A_TOOL.match(key) or is_place or value.lower() in _SWITCHES
    )


def facts_in(name: str, value: object, above: str = "") -> Iterator[str]:
    """Lines such as "owner: Dana Whitlock". A nested field has the names that lead to it."""
    is_own = not above  # `title` is the page's, but `contact: {title: …}` is a person's
    if is_own and not is_fact(name, value if isinstance(value, str) else ""):
        return
    label = "" if is_own and name in _CONTAINERS else f"{above} {name.replace('_', ' ')}".strip()
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from facts_in(key, item, label)
        return
    items = value if isinstance(value, list) else [value]
    plain = (item for item in items if isinstance(item, str) and item.lower() not in _SWITCHES)
    if told := ", ".join(filter(None, (" ".join(item.split()) for item in plain))):
        yield f"{label}: {told}"
    for record in (item for item in items if isinstance(item, Mapping)):
        if told := "; ".join(fact for pair in record.items() for fact in facts_in(*pair, label)):
            yield told
