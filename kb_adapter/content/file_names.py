"""What a file's name says of its page."""

import re
from pathlib import Path
from urllib.parse import unquote

from kb_adapter.base.files import plain_name
from kb_adapter.base.words import encodable, words

_GENERIC = re.compile(
    r"(?:_?index|readme|home|default|main|page|contents?|doc|document|notes?|untitled|unbenannt)"
    r"(?:[ ._-]\(?(?:\d+|[a-z]{2}(?:[_-][a-z]{2})?)\)?)?",
    re.IGNORECASE,
)
_ESCAPE = re.compile("%[2-7][0-9A-F]")
_NUMBERING = re.compile(r"\A\d{1,3}[-_.] ?(?=[^\W\d])|\A0\d{1,2} | [0-9a-f]{32}\Z")


def stem_of(path: str | Path) -> str:
    """Logseq saves `A/B?` as `A___B%3F`."""
    stem = plain_name(Path(path)).stem.replace("___", "/")
    return _ESCAPE.sub(lambda escape: unquote(escape[0]), stem)


def name_in(path: str | Path) -> str:
    """Without a place in a menu or Notion's id. Empty where any page could be so called."""
    name = _NUMBERING.sub("", stem_of(path))
    return "" if is_generic_name(name) or name.isdigit() else name


def further_name(path: Path, *names: str) -> str:
    """The file's name, where that says more than the page's other names."""
    name = encodable(name_in(path))
    return "" if {*words(name)} <= {*words(" ".join(names))} else name


def is_generic_name(name: str) -> bool:
    return bool(_GENERIC.fullmatch(name))
