"""Finds the sentences and numbers in the values of a reply in JSON, and where each stands."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, chain, islice
from typing import Any

from kb_adapter.base.words import encodable, words
from quco.extract.sentences import Piece, SentenceCutter, split_sentences

Path = tuple[str | int, ...]

MAX_DEPTH = 64
NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,99})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")

_OPENS = re.compile(r"""\s*(?:\{\s*(?:["}]|\Z)|\[\s*(?:["{\[\]]|\Z))""")
_FENCED = re.compile(r"^ *```(?:json)? *\r?\n(.*?)\n *```", re.I | re.M | re.S)
_AFTER_A_LEAD_IN = re.compile(r"""(?:^|: )(?=[{\[]\s{0,99}["{])""", re.M)
_ASKS_FOR_JSON = re.compile(
    r"\b(?:respond|reply|answer|return|output|format\w*|give|provide)\b[^.?!\n]{0,60}?"
    r"(?<![\w./-])json\b(?!\s+(?:file|output|flag|schema of))"
    r"|(?<![\w./-])json (?:only|object|array)\b|\b(?:as|only|valid) json\b",
    re.I,
)
_ASKS_ABOUT = re.compile(
    r"(?:how|why|is there|does|(?:can|could|do|will)(?! you)|which (?:flag|option))\b", re.I
)
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[\[\]{},:]|[^\s"\[\]{},:]+')
_CHARACTER = re.compile(r"\\ud[89ab]..\\ud[c-f]..|\\u....|\\.|.", re.I | re.S)
_NAMING = re.compile(r"(?:name|title|subject|entity)\Z", re.I)
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|[_.-]+")
# Keys that say nothing of their value.
_PLAIN_KEYS = frozenset(
    words(
        """answer answers response reply result results output text content message value values
        summary description details explanation fact facts statement statements claim claims item
        items data note notes final short long reason reasoning name title subject entity"""
    )
)
# Their values are the model's own labels.
_LABELLING_KEYS = frozenset(
    words(
        "type kind action role language lang category label sentiment intent tone mood confidence"
    )
)
_OWN_NUMBERS = _LABELLING_KEYS | frozenset(
    words("id index rank step order position priority score probability relevance certainty")
)
_MAX_NAME_CHARS, _FIELDS_READ = 80, 20


@dataclass(frozen=True)
class Field:
    """One string or number."""

    path: Path
    start: int  # in the reply, with any quotation mark
    end: int
    pieces: tuple[Piece, ...]
    is_number: bool = False


@dataclass(frozen=True)
class JsonText:
    text: str  # the whole reply
    start: int  # of the JSON in it
    end: int
    value: Any

    @classmethod
    def within(cls, text: str, is_asked_for: bool) -> "JsonText | None":
        """Amid prose, a block of JSON is an example, unless the answer was to be JSON."""
        spans = [(0, len(text))] if opens_like_json(text) else []
        if (block := _FENCED.search(text)) and (is_asked_for or block[0].strip() == text.strip()):
            spans.append(block.span(1))
        if is_asked_for and (bare := _AFTER_A_LEAD_IN.search(text)):
            spans.append((bare.end(), len(text)))
        for start, end in spans:
            try:
                value, length = _DECODER.raw_decode(text[start:end].lstrip())
            except (RecursionError, ValueError):
                continue
            start = end - len(text[start:end].lstrip())
            found = cls(text, start, start + length, value)
            if isinstance(value, dict | list) and found._is_shallow():
                return found
        return None

    def tokens(self) -> Iterator[re.Match[str]]:
        return _TOKEN.finditer(self.text, self.start, self.end)

    def fields(self) -> Iterator[Field]:
        path: list[str | int] = []
        is_key = False
        for token in self.tokens():
            mark = token[0][0]
            if mark in "{[":
                path.append("" if mark == "{" else 0)
            elif mark in "}]":
                path.pop()
            elif mark == "," and isinstance(path[-1], int):
                path[-1] += 1
            elif mark == '"' and is_key:
                path[-1] = _DECODER.decode(token[0])
            elif mark == '"' or NUMBER.fullmatch(token[0]):
                yield from self._field(tuple(path), token)
            is_key = mark in "{," and isinstance(path[-1], str)

    def placed(self) -> Iterator[tuple[Piece, int, int]]:
        """Every sentence, of the values and of any prose around them, with its start and end."""
        before, after = self.around(self.text[: self.start]), self.around(self.text[self.end :])
        yield from places_of(before, before, 0)
        for field in self.fields():
            start, end = field.start + (not field.is_number), field.end - (not field.is_number)
            yield from places_of(
                field.pieces, as_spelled(self.text[start:end], field.pieces), start
            )
        yield from places_of(after, after, self.end)

    def around(self, prose: str) -> list[Piece]:
        """Without the start of its block, the closing fence would seem to open one."""
        opened = [Piece("", "```json")] if prose.lstrip().startswith("```") and self.start else []
        cutter = SentenceCutter(opened * (not self.text.startswith(prose)))
        return cutter.feed(prose) + cutter.finish()

    def _field(self, path: Path, token: re.Match[str]) -> Iterator[Field]:
        is_number = token[0][0] != '"'
        said = token[0] if is_number else encodable(_DECODER.decode(token[0]))
        label = words_of_key(next((step for step in reversed(path) if isinstance(step, str)), ""))
        if label in _LABELLING_KEYS and " " not in said:
            return
        if is_number and not _OWN_NUMBERS.isdisjoint(label.split()[-1:]):
            return
        about = self._name_above(path, said), "" if _PLAIN_KEYS.issuperset(words(label)) else label
        pieces = tuple(replace(piece, about=about) for piece in split_sentences(said))
        yield Field(path, token.start(), token.end(), pieces, is_number)

    def _name_above(self, path: Path, own: str) -> str:
        """Of the nearest record that has one: in a field, or as the key that it stands under."""
        name, value = "", self.value
        for step in path[:-1]:
            name = step if isinstance(step, str) and _is_a_name(step) else _name_of(value) or name
            value = value.get(step) if isinstance(value, dict) else _item(value, step)
        return encodable(name if (nearest := _name_of(value)) in ("", own) else nearest)

    def _is_shallow(self) -> bool:
        steps = ((token[0] in "{[") - (token[0] in "}]") for token in self.tokens())
        return max(accumulate(steps)) <= MAX_DEPTH


# Models write line breaks into strings.
_DECODER = json.JSONDecoder(strict=False)


def opens_like_json(text: str) -> bool:
    return bool(_OPENS.match(text))


def words_of_key(key: str) -> str:
    return _WORD_START.sub(" ", encodable(key[:_MAX_NAME_CHARS])).lower()


def asks_for_json(instruction: str) -> bool:
    """To ask how a program gives JSON is not to ask for any."""
    if "json" not in instruction.lower():
        return False
    sentences = (piece.text for piece in split_sentences(instruction) if piece.prose)
    return any(_ASKS_FOR_JSON.search(one) and not _ASKS_ABOUT.match(one) for one in sentences)


def _name_of(record: Any) -> str:
    """Its `name` or the like; or else its first field, if that holds a name."""
    fields = list(islice(record.items(), _FIELDS_READ)) if isinstance(record, dict) else []
    texts = [(key[-_MAX_NAME_CHARS:], one) for key, one in fields if isinstance(one, str)]
    named = (one for key, one in texts if _NAMING.search(key) and len(one) <= _MAX_NAME_CHARS)
    first = (one for key, one in texts[:1] if _is_a_name(one) and key not in _LABELLING_KEYS)
    return next(chain(named, first), "")


def _is_a_name(text: str) -> bool:
    return (
        len(text) <= _MAX_NAME_CHARS
        and text[:1].isupper()
        and text.count(" ") < 4
        and text[-1].isalnum()
    )


def _item(value: Any, step: str | int) -> Any:
    """A key that stands twice may lead to a value of another shape."""
    is_there = isinstance(value, list) and isinstance(step, int) and step < len(value)
    return value[step] if is_there else None


def as_spelled(raw: str, pieces: Iterable[Piece]) -> Iterator[Piece]:
    """A string's sentences with the escapes that they were written with."""
    characters = iter(_CHARACTER.findall(raw))
    for piece in pieces:
        parts = piece.before, piece.text, piece.after
        before, text, after = ("".join(islice(characters, len(part))) for part in parts)
        yield Piece(before, text, after)


def places_of(
    pieces: Iterable[Piece], spelled: Iterable[Piece], offset: int
) -> Iterator[tuple[Piece, int, int]]:
    for piece, written in zip(pieces, spelled, strict=True):
        start, offset = offset + len(written.before), offset + len(str(written))
        if piece.text:
            yield piece, start, start + len(written.text)
