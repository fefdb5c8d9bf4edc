"""Reads front matter. Every scalar stays text, so `title: 1984` and `[No]` survive."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from kb_adapter.base.problems import warn
from kb_adapter.wiki.properties import PAGE_PROPERTIES, PROPERTY, property_value
from kb_adapter.wiki.wikilinks import masked, unmasked

MAX_CHARS = 100_000  # as written, and again with its aliases expanded
MAX_DEPTH = 20

_COMMENTS = r"(?:\s*+(?><!--.*?-->|%%.*?%%|\{/\*.*?\*/\}))"
_LINE_END = r"[ \t]*(?:\r\n?|\n)"
# After a comment, only a field tells front matter from a horizontal rule.
_A_FIELD = rf"(?=(?:---|\+\+\+){_LINE_END}(?:\s|#[^\r\n]*+)*+[\w\"' .-]++[:=])"
FRONT_MATTER = re.compile(
    rf"\A(?:{_COMMENTS}++\s*+{_A_FIELD}|\s*+)(?<![^\r\n])(?:---|(?P<toml>\+\+\+)){_LINE_END}"
    r"(?P<fields>.*?)(?<![^\r\n])(?(toml)\+\+\+|(?:---|\.\.\.))[ \t]*(?![^\r\n])",
    re.DOTALL,
)
_UNCLOSED = re.compile(r"\A\s*+(?:---|\+\+\+)[ \t]*\n\w+ ?[:=]")
_FIELD_START = re.compile(r"^(?=[^\s#-])", re.MULTILINE)
_MARK = re.compile(r"""^(draft|private|published) *[:=] *["']?(\w+)""", re.MULTILINE | re.I)
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class _Refused(Exception):
    pass


def _marks_in(unreadable: str) -> dict[str, Any]:
    """A typing error must not publish a private page."""
    return {name.lower(): value for name, value in _MARK.findall(unreadable)}


class FrontMatter:
    def __init__(self, page: str, path: Path) -> None:
        self.fields: dict[str, Any] = {}
        self.end = 0  # where the page's body starts
        self._lines: dict[tuple[str, str], int] = {}
        self._size = 0
        if found := FRONT_MATTER.match(page):
            try:
                if len(text := found["fields"]) > MAX_CHARS:
                    raise _Refused(f"it is over {MAX_CHARS:,} characters")
                read = self._read_toml if found["toml"] else self._read_yaml
                is_front_matter = read(text, page.count("\n", 0, found.start("fields")) + 1, path)
                self.end = found.end() if is_front_matter else 0
            except _Refused as refusal:
                self.fields, self.end = _marks_in(found["fields"]), found.end()
                warn(path, 1, f"front matter refused: {refusal}")
        elif _UNCLOSED.match(page):
            warn(path, 1, "front matter is not closed, so it is read as text")
            self.fields = _marks_in(page.lstrip().partition("\n\n")[0])
        elif found := PAGE_PROPERTIES.match(page, 0, MAX_CHARS):
            self.end = found.end()
            for line, text in enumerate(found[0].split("\n"), 1):
                if field := PROPERTY.search(text):
                    name = field["name"].lower()
                    self.fields[name] = property_value(name, field["value"])
                    self._lines[name, ""] = line

    def line_of(self, field: str, value: str = "") -> int:
        return self._lines.get((field, value)) or self._lines.get((field, ""), 1)

    def _read_toml(self, text: str, line: int, path: Path) -> bool:
        import tomlkit

        try:
            fields = _as_text(tomlkit.parse(text).unwrap())
        except (RecursionError, tomlkit.exceptions.TOMLKitError) as error:
            raise _Refused(f"not valid TOML: {error}") from None
        self.fields = {name.strip().lower(): value for name, value in fields.items()}
        for number, written in enumerate(text.split("\n"), line):
            self._lines.setdefault((written.partition("=")[0].strip(' []"').lower(), ""), number)
        return True

    def _read_yaml(self, text: str, line: int, path: Path) -> bool:
        """False for prose between two horizontal rules."""
        text = masked(text)
        try:
            return self._load(text, line)
        except yaml.YAMLError:
            self._size = 0
        # One bad field should not cost the others, such as a low confidence.
        for piece in _FIELD_START.split(text):
            problem = "not a field"
            try:
                problem = "" if self._load(piece, line) else problem
            except yaml.YAMLError as error:
                problem = getattr(error, "problem", None) or "not valid YAML"
            if problem:
                warn(path, line, f"front matter: this field is ignored: {problem}")
            line += piece.count("\n")
        return True

    def _load(self, text: str, first_line: int) -> bool:
        # The parser's events come one at a time, so a bomb is refused before it is built.
        events: Iterator[Any] = yaml.parse(text, _LOADER)
        anchors: dict[str, tuple[Any, int]] = {}

        def build(event: Any, field: str | None, depth: int) -> Any:
            if depth > MAX_DEPTH:
                raise _Refused(f"it is nested over {MAX_DEPTH} deep")
            value: Any
            line = first_line + event.start_mark.line
            size_before, self._size = self._size, self._size + 1
            if isinstance(event, yaml.AliasEvent):
                if event.anchor not in anchors:
                    raise yaml.YAMLError
                value, size = anchors[event.anchor]
                self._size += size + depth
            elif isinstance(event, yaml.ScalarEvent):
                is_null = not event.style and event.value in ("~", "null")
                value = "" if is_null else unmasked(event.value)
                self._size += len(value)
                key = (value.lower(), "") if field is None else (field, value.strip())
                self._lines.setdefault(key, line)
            elif isinstance(event, yaml.SequenceStartEvent):
                value = [build(item, field, depth + 1) for item in children()]
            else:
                value = {}
                for key_event in children():
                    name = str(build(key_event, field, depth + 1))
                    value[name] = build(next(events), field or name.lower(), depth + 1)
            if self._size > 2 * MAX_CHARS:
                raise _Refused(f"its aliases expand to over {MAX_CHARS:,} characters")
            if event.anchor and not isinstance(event, yaml.AliasEvent):
                if _depth(value) + depth > MAX_DEPTH:
                    raise _Refused(f"it is nested over {MAX_DEPTH} deep")
                anchors[event.anchor] = value, self._size - size_before
            return value

        def children() -> Iterator[Any]:
            while not isinstance(event := next(events), yaml.CollectionEndEvent):
                yield event

        roots = [build(event, None, 0) for event in events if isinstance(event, yaml.NodeEvent)]
        for root in roots:
            if not isinstance(root, dict):
                return False
            self.fields |= {name.strip().lower(): value for name, value in root.items()}
        return True


def _as_text(value: Any, depth: int = 0) -> Any:
    if depth > MAX_DEPTH:
        raise _Refused(f"it is nested over {MAX_DEPTH} deep")
    if isinstance(value, dict):
        return {name: _as_text(item, depth + 1) for name, item in value.items()}
    if isinstance(value, list):
        return [_as_text(item, depth + 1) for item in value]
    return str(value).lower() if isinstance(value, bool) else str(value)


def _depth(value: object) -> int:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + max(map(_depth, items), default=0)
