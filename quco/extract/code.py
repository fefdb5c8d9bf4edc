"""The names in code that come from a product, as against the writer's own."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from quco.extract.identifiers import Identifier, identifiers_in

_SHELLS = frozenset("sh bash zsh fish shell console powershell ps1 pwsh cmd bat dockerfile".split())
_SETTINGS = frozenset("yaml yml json json5 jsonc toml ini cfg conf env dotenv properties".split())

_COMMENT = re.compile(r"(?:\A|\s)(?:#|//)(?:\s.*|\Z)")
_COMMAND_END = re.compile(r"&&|\|\|?|;|\s--\s.*")
_COMMAND = re.compile(
    r"\s*(?:- )?(?:run: |[$%>] |RUN |sudo |export |set |ENV |[A-Z_]+=\S* )*"
    r"(?P<program>[a-z][\w.-]*)(?: +(?P<verb>[a-z][a-z-]*)(?!\S))?(?= |\Z)(?! *=)"
)
_KEY = re.compile(
    r"""(?:\A(?:- )?|[{,] *)["']?([A-Za-z][\w.-]*)["']? *(?::(?!\S)|(?<=["']):|=) *(\S*)"""
)
_TABLE = re.compile(r"\[{1,2}([\w.-]+)\]{1,2}")
_RELEASE = re.compile(r"""["']?(?:[\^~<>=]+\d|\d+\.\d|[a-z]+:)""")


class Used(NamedTuple):
    name: Identifier
    owner: str = ""  # the command that a flag is given to, or the object of a member


def names_used_in(line: str, language: str = "") -> Iterator[Used]:
    """Flags, keys, variables and files. Values and arguments are left out: they are examples."""
    line = _COMMENT.sub("", line)
    shaped = list(identifiers_in(line))
    is_command = language in _SHELLS or not language or "run: " in line
    yield from (
        Used(name) for name in shaped if name.sort == "variable" and _is_set(name, line, language)
    )
    if language in _SETTINGS or not language:
        yield from map(Used, _keys(line))
    if is_command:
        for part in _COMMAND_END.split(line):
            if command := _COMMAND.match(part):
                owner = " ".join(filter(None, command.groups()))
                if command["verb"]:
                    yield Used(Identifier(0, 0, owner, "command"), command["program"])
                named = identifiers_in(part[command.end() :])
                yield from (
                    Used(name, owner) for name in named if name.sort in ("flag", "file", "setting")
                )
    elif language not in _SETTINGS:
        members = (name for name in shaped if name.sort == "setting" and "." in name.text)
        yield from (Used(name, name.text.partition(".")[0]) for name in members)


def _keys(line: str) -> Iterator[Identifier]:
    if table := _TABLE.fullmatch(line):
        yield Identifier(*table.span(1), table[1], "section")
    for key in _KEY.finditer(line):
        if not _RELEASE.match(key[2]):  # before a version stands a package
            yield Identifier(
                *key.span(1),
                key[1],
                "setting" if not key[1].isalpha() or not key[1].islower() else "key",
            )


def _is_set(variable: Identifier, line: str, language: str) -> bool:
    """A variable that is only read, or a program's constant, may be the writer's own."""
    if language and language not in _SHELLS | _SETTINGS:
        return "env" in line
    return line[variable.end : variable.end + 1] in ("=", ":") or line == variable.text
