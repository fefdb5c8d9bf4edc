"""Flags, settings, variables and file names, in prose and in code."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

_IDENTIFIER = re.compile(
    r"(?<![\w/.~@$%\\-])(?:"
    r"(?P<url>[a-z]{2,9}://[^\s<>`)\"']*[^\s<>`)\"'.,;:!?]|[\w.+-]{1,64}@[a-z][\w-]*\.[\w.-]*\w)"
    r"|(?P<flag>--(?:\[no-\])?[A-Za-z][\w.-]*\w|-[A-Za-z](?![\w-]))"
    r"|(?P<path>(?:~|\.{1,2}|[A-Z]:|\$\w+|%\w+%)?(?:[/\\][\w.@*{}<>-]*[\w*}>]){2,}"
    r"|(?:~|\.{1,2}|[A-Z]:|\$\w+|%\w+%)[/\\][\w.@*{}<>-]*[\w*}>]"
    r"|[\w.@-]{1,80}(?:/[\w.@*{}<>-]{1,80}){1,12}\.[a-z]{1,5}\b)"
    r"|\$?(?P<variable>[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b)"
    r"|(?P<dotted>\.?[A-Za-z_][\w-]{1,80}(?:\.[A-Za-z_][\w-]*\w)+|\.[a-z][\w-]+\w)"
    r"|(?P<setting>[a-z][a-z0-9]+[A-Z](?:[a-z]|[A-Z]{2})[A-Za-z0-9]*\b|[a-z][a-z0-9]*(?:_[A-Za-z0-9]+)+\b)"
    r")"
)
_HAS_IDENTIFIER = re.compile(r"[_/\\@]|[a-z][A-Z]|\.[A-Za-z]|(?<!\w)-[-A-Za-z]")
_FILE_ENDING = re.compile(
    r"\A\.[\w-]+\Z|\.(?:json[c5l]?|ya?ml|toml|ini|cfg|conf|xml|md|txt|lock|[cm]?[jt]sx?|py|sh|env"
    r"|log|csv|pdf|html?|css|zip|gz|tgz|whl|exe|db|ipynb|png|pem|properties)\Z"
)
_MADE_UP = re.compile(
    r"(?i:(?<![a-z])(?:my|your|some|example|sample|foo|bar|baz|acme|xxx+|path/to)(?![a-z]))"
    r"|\bmy(?!sql)|\b(?:your|foo|some)[A-Z]|[<{*]|\A\.\.?/"
)


@dataclass(frozen=True, slots=True)
class Identifier:
    start: int
    end: int
    text: str
    sort: str  # "flag", "setting", "variable", "file", "path" or "url"

    @property
    def is_example(self) -> bool:
        """Whether its very words say that the reader is to put in their own."""
        return bool(_MADE_UP.search(self.text))


def identifiers_in(text: str) -> Iterator[Identifier]:
    """Those that are known by their shape."""
    for found in _IDENTIFIER.finditer(text) if _HAS_IDENTIFIER.search(text) else ():
        sort = found.lastgroup or ""
        name = found[sort]
        if sort == "dotted":
            sort = "file" if _FILE_ENDING.search(name) else "setting"
        yield Identifier(*found.span(), name, sort)


def stands_in(name: str, text: str) -> bool:
    """Whether the text has the identifier whole."""
    core = name.lstrip("-").removeprefix("no-").lower()
    return core in text.lower() and bool(_pattern(name).search(text))


@lru_cache(maxsize=1024)
def _pattern(name: str) -> re.Pattern[str]:
    spelled = re.escape(name)
    if not name.startswith("-"):
        return re.compile(rf"(?<!\w)(?<!\w-){spelled}(?!-?\w)", re.I)
    if not name.startswith("--"):
        return re.compile(rf"(?<![\w-]){spelled}(?![\w-])")
    # Manuals list an option with or without its dashes and its "no-".
    bare = re.escape(name[2:].removeprefix("no-"))
    alone = rf"(?<![\w-]){bare}" if "-" in bare else rf"(?:^|> ){bare}(?=$|[=:]| >)"
    return re.compile(rf"(?:--(?:no-|\[no-\])?{bare}|{alone})(?!-?\w)", re.I | re.M)
