"""Splits a sentence into tokens, with each name, date and number as a single one."""

import re
from collections.abc import Set
from dataclasses import dataclass
from typing import Literal

from kb_adapter.words import phrase_key
from quco.extract import lexicon
from quco.extract.dates import DATE

MAX_TITLE_TOKENS = 12

_LETTERS = r"[\w\u0300-\u036f]+"
_TOKEN = re.compile(
    r"`(?P<code>[^`]{1,100})`"
    rf"|(?P<value>{DATE}|[$€£]?\d+(?:[.,:]\d+)*%?(?!\w))"
    r"|(?P<mark>['’]s\b|[^\w\s&])"
    r"|(?P<word>https?://[^\s<>]*[^\s<>.,;:!?)]"
    r"|(?:[A-Z]\.)+(?!\w)"
    rf"|{_LETTERS}(?:(?:[-./@]|['’](?!s\b)){_LETTERS})*(?:\+\+|#)?|&)"
)
_LIST_MARKER = re.compile(r"^(?:>\s*)*(?:[-*+•]|\d{1,3}[.)])\s+")
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()\s]*\)")
_DECORATION = re.compile(r"\[\^?\d{1,3}\]|\*+|(?<!\w)_+|_+(?!\w)|\[\[|\]\]")


@dataclass(frozen=True)
class Token:
    text: str
    kind: Literal["word", "mark", "name", "value"]
    start: int
    end: int

    @property
    def word(self) -> str:
        """The lower-case form of a word or mark; empty for a name or value."""
        return "" if self.is_mention else self.text.lower().replace("’", "'")

    @property
    def is_mention(self) -> bool:
        return self.kind in ("name", "value")

    @property
    def is_content(self) -> bool:
        return self.kind == "word" and self.word not in lexicon.FUNCTION_WORDS


def tokenize(sentence: str, titles: Set[str]) -> list[Token]:
    """`titles` are phrase keys; they tell where a name ends, and find one in lower case."""
    text = " ".join(_DECORATION.sub("", _LINK.sub(r"\1", _LIST_MARKER.sub("", sentence))).split())
    raw = [_token(match) for match in _TOKEN.finditer(text)]
    uncased = not any(token.text[0].isupper() for token in raw[1:] if token.is_content)
    tokens, index = [], 0
    while index < len(raw):
        end = max(_name_end(raw, index), _title_end(raw, index, titles, uncased))
        if end > index:
            start, stop = raw[index].start, raw[end - 1].end
            name = text[start:stop].replace("`", "")
            if name.count("(") > name.count(")") and raw[end:][:1] and raw[end].text == ")":
                name, end = f"{name})", end + 1  # "Move (1970 film)"
            tokens.append(Token(name, "name", start, stop))
        else:
            tokens.append(raw[index])
        index = max(end, index + 1)
    return tokens


def _token(match: re.Match[str]) -> Token:
    if match["code"]:
        return Token(match["code"], "name", *match.span())
    kind: Literal["word", "mark", "value"] = (
        "value" if match["value"] else "mark" if match["mark"] else "word"
    )
    return Token(match[0], kind, *match.span())


def _looks_like_name(token: Token) -> bool:
    """Capitalised, or technical: iPhone, v2.1, cache.example.org."""
    technical = len(token.text) > 3 and re.search(r"[\d_]|\w\w[./@]\w\w", token.text)
    return token.kind == "word" and bool(token.text != token.text.lower() or technical)


def _starts_sentence(raw: list[Token], index: int) -> bool:
    return index == 0 or raw[index - 1].text in ".:!?|"


def _name_end(raw: list[Token], start: int) -> int:
    """The end of the run of capitalised words at `start`."""
    first = raw[start]
    if not _looks_like_name(first) or first.word in lexicon.SPEAKERS:
        return start
    following = raw[start + 1] if start + 1 < len(raw) else first
    if _starts_sentence(raw, start) and first.text.istitle():
        # The capital says nothing here.
        participle = first.word.endswith(("ed", "ing")) or first.word in lexicon.IRREGULAR_VERBS
        if (
            not first.is_content
            or first.word in lexicon.PLAIN_VERBS
            or (participle and following.word in lexicon.PREPOSITIONS)
            or (first.word.endswith("ly") and following.word == ",")
        ):
            return start
    end = index = start + 1
    while index < len(raw):
        token, previous = raw[index], raw[index - 1]
        if _looks_like_name(token):
            end = index + 1
        elif token.word == "." and previous.word in lexicon.NAME_TITLES:
            pass
        elif token.word not in lexicon.NAME_PARTICLES:
            break
        index += 1
    return end


def _title_end(raw: list[Token], start: int, titles: Set[str], uncased: bool) -> int:
    """The end of the longest known title at `start`."""
    if not titles or raw[start].kind == "mark":
        return start
    key, best, content_words = "", start, 0
    capitalised = _looks_like_name(raw[start]) and not _starts_sentence(raw, start)
    for end, token in enumerate(raw[start : start + MAX_TITLE_TOKENS], start + 1):
        if not (part := phrase_key(token.text)):
            continue
        key = f"{key} {part}".lstrip()
        content_words += token.is_content
        as_written = (capitalised or end > start + 1) and raw[start].text[0].isupper()
        closes_bracket = end < len(raw) and raw[end].text == ")"
        as_written = as_written and (closes_bracket or not token.text[0].islower())
        # Among many titles nearly any word is one, so lower case needs more to go on.
        plausible = raw[start].is_content and (content_words > 1 or uncased)
        if (as_written or plausible) and key in titles:
            best = end
    return best
