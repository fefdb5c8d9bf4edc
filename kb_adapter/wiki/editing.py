"""Changes fields of a page's front matter, and keeps every other byte."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import tomlkit
import yaml
from tomlkit.items import Array

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.files import encoding_of
from kb_adapter.base.problems import collecting
from kb_adapter.wiki.front_matter import FRONT_MATTER, FrontMatter
from kb_adapter.wiki.properties import PAGE_PROPERTIES, with_property
from kb_adapter.wiki.wikilinks import masked

_PLAIN = re.compile(r"(?!(?:null|true|false|yes|no|on|off)\Z)\w[\w ./-]*(?<! )", re.IGNORECASE)
_LINE_END = re.compile(r"\r\n?|\n")


@dataclass(frozen=True)
class Draft:
    path: Path
    text: str
    encoding: str

    @classmethod
    def of(cls, path: Path, content: bytes) -> "Draft":
        encoding = encoding_of(content, path)
        draft = cls(path, content.decode(encoding, "replace"), encoding)
        if draft.text.encode(encoding, "replace") != content:
            raise QuCoError(f"{path}: a change would harm its encoding; save it as UTF-8")
        return draft

    def content(self) -> bytes:
        return self.text.encode(self.encoding)

    def fields(self) -> dict[str, Any]:
        with collecting() as problems:
            fields = FrontMatter(_LINE_END.sub("\n", self.text), self.path).fields
        if problems:
            raise QuCoError(f"{problems[0]}; mend that first")
        return fields

    def with_value(self, name: str, value: str) -> "Draft":
        return self._changed(name, value, self._edit(name, value, in_list=False))

    def with_item(self, name: str, item: str) -> "Draft":
        """Adds to a list, or makes one of a single value."""
        old = self.fields().get(name) or []
        wanted = [*(old if isinstance(old, list) else [old]), item]
        return self._changed(name, wanted, self._edit(name, item, in_list=True))

    def _changed(self, name: str, wanted: object, text: str) -> "Draft":
        """Front matter has more forms than this module writes, so the result is read back."""
        draft = Draft(self.path, text, self.encoding)
        expected = self.fields() | {name: wanted}
        with suppress(QuCoError, UnicodeError):
            if (front := FRONT_MATTER.match(text)) and not front["toml"]:
                _composed(front["fields"], self.path)
            if draft.content() and draft.fields() == expected:
                return draft
        raise QuCoError(f"{self.path}: '{name}' is written in a form that cannot be changed safely")

    def _edit(self, name: str, value: str, *, in_list: bool) -> str:
        text, newline = self.text, (found[0] if (found := _LINE_END.search(self.text)) else "\n")
        if (front := FRONT_MATTER.match(text)) and front["toml"]:
            edited = _in_toml(_LINE_END.sub("\n", front["fields"]), name, value, in_list)
            start, end = front.span("fields")
            return text[:start] + edited.replace("\n", newline) + text[end:]
        if properties := PAGE_PROPERTIES.match(text):
            edited = with_property(properties[0], name, value, in_list, newline)
            return edited + text[properties.end() :]
        return self._in_yaml(name, self._quoted(value), in_list, newline)

    def _in_yaml(self, name: str, value: str, in_list: bool, newline: str) -> str:
        text, whole = self.text, f"[{value}]" if in_list else value
        front = FRONT_MATTER.match(text)
        root = _composed(front["fields"], self.path) if front else None
        if not front or not isinstance(root, yaml.MappingNode | None):
            return newline.join(("---", f"{name}: {whole}", "---", text))
        pairs = root.value if root else []
        node = next(
            (n for key, n in reversed(pairs) if str(key.value).strip().lower() == name), None
        )
        if node is None:
            indent = " " * (root.start_mark.column if root else 0)
            end = front.end("fields")
            return f"{text[:end]}{indent}{name}: {whole}{newline}{text[end:]}"
        offset = front.start("fields")
        start, end = offset + node.start_mark.index, offset + node.end_mark.index
        if not in_list or not node.value:
            return f"{text[:start]}{' ' * (text[start - 1] == ':')}{whole}{text[end:]}"
        if not isinstance(node, yaml.SequenceNode):
            old = text[start:end] if getattr(node, "style", "") else self._quoted(text[start:end])
            return f"{text[:start]}[{old}, {value}]{text[end:]}"
        end = offset + _end_of(node.value[-1])
        if node.flow_style:
            return f"{text[:end]}, {value}{text[end:]}"
        end = found.start() if (found := _LINE_END.search(text, end)) else end
        return f"{text[:end]}{newline}{' ' * node.start_mark.column}- {value}{text[end:]}"

    def _quoted(self, value: str) -> str:
        # A file in an older encoding gets escapes, which mean the same in any.
        is_unicode = self.encoding.startswith("utf")
        if _PLAIN.fullmatch(value) and (is_unicode or value.isascii()):
            return value
        if is_unicode:
            return json.dumps(value, ensure_ascii=False)
        return yaml.safe_dump(value, default_style='"', width=1 << 30).strip()


def _in_toml(front_matter: str, name: str, value: str, in_list: bool) -> str:
    fields = tomlkit.parse(front_matter)
    key = next((key for key in fields if key.strip().lower() == name), name)
    old = fields.get(key, "")
    if not in_list:
        is_bare = isinstance(old, int | float | date)  # a number or a date stays one
        fields[key] = tomlkit.value(value) if is_bare and value[0].isdigit() else value
    elif isinstance(old, Array):
        old.append(value)
    else:
        fields[key] = [old, value] if old else [value]
    return fields.as_string()


def _composed(front_matter: str, path: Path) -> Any:
    try:
        return yaml.compose(masked(front_matter), yaml.BaseLoader)
    except yaml.YAMLError:
        raise QuCoError(f"{path}: its front matter is not valid YAML; mend that first") from None


def _end_of(node: Any) -> int:
    """A block's own end lies past the comments and blank lines that follow it."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return int(node.end_mark.index)
