"""Splits a sentence into tokens, with each name, date and number as a single one."""

import re

from kb_adapter.base.words import phrase_key
from quco.extract.language import german, lexicon
from quco.extract.language.dates import DATE
from quco.extract.language.roles import CUES, PERSON_NOUNS
from quco.extract.names import KnownNames
from quco.extract.token import Token

_LETTERS = r"[\w\u0300-\u036f]+"
_TOKEN = re.compile(
    r"`(?P<code>[^`]{1,100})`"
    rf"|(?P<value>{DATE}|[$€£]?\d+(?:[.,:]\d+)*%?(?!\w))"
    r"|(?P<mark>['’]s\b|[^\w\s&])"
    r"|(?P<word>https?://[^\s<>]*[^\s<>.,;:!?)]"
    r"|(?:[A-Z]\.)+(?!\w)"
    rf"|{_LETTERS}(?:(?:[-./@]|['’](?!s\b)){_LETTERS})*(?:\+\+|#)?|&)"
)
LIST_MARKER = re.compile(r"^(?:>\s*)*(?:[-*+•]|\d{1,3}[.)])\s+")
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()\s]*\)")
_DECORATION = re.compile(r"\[\^?\d{1,3}\]|\*+|(?<!\w)_+|_+(?!\w)|\[\[|\]\]")
_TECHNICAL = re.compile(r"[\d_]|\w\w[./@]\w\w")
_BRIDGES = lexicon.PREPOSITIONS | lexicon.ARTICLES  # as in "Gone with the Wind"


def plain_text(sentence: str) -> str:
    """Without Markdown's marks, but for the backticks around code."""
    return " ".join(_DECORATION.sub("", _LINK.sub(r"\1", LIST_MARKER.sub("", sentence))).split())


def tokenize(text: str, known: KnownNames) -> list[Token]:
    """The tokens of a `plain_text`."""
    raw = list(map(_token, _TOKEN.finditer(text)))
    in_german = german.is_german(text)
    if in_german:
        raw = german.glossed(raw)
    uncased = not any(token.proper for token in raw[1:] if token.is_content)
    tokens, index = [], 0
    while index < len(raw):
        end = _name_end(raw, index, known, text, in_german) if raw[index].proper else index
        title_end = _title_end(raw, index, known, uncased) if known.has_titles else index
        if end > max(title_end, index + 2):
            end = _split_end(raw, index, end, known, text)
        end = max(end, title_end)
        if end > index:
            start, stop = raw[index].start, raw[end - 1].end
            name = text[start:stop].replace("`", "")
            if name.count("(") > name.count(")") and text.startswith(")", stop):
                name, stop, end = f"{name})", stop + 1, end + 1  # "Move (1970 film)"
            tokens.append(Token(name, "name", "", start, stop))
        else:
            tokens.append(raw[index])
        index = max(end, index + 1)
    return german.in_english_order(tokens) if in_german else tokens


def _token(match: re.Match[str]) -> Token:
    text, start, end = match[0], match.start(), match.end()
    if match.lastgroup == "code":
        return Token(match["code"], "name", "", start, end)
    if match.lastgroup == "value":
        return Token(text, "value", "", start, end)
    word = text.lower().replace("’", "'")
    if match.lastgroup == "mark":
        return Token(text, "mark", word, start, end)
    # Capitalised, or technical: iPhone, v2.1, cache.example.org.
    technical = len(text) > 3 and not text.isalpha() and _TECHNICAL.search(text)
    proper = bool(text != text.lower() or technical)
    return Token(text, "word", word, start, end, proper)


def _starts_sentence(raw: list[Token], index: int) -> bool:
    return index == 0 or raw[index - 1].text in ".:!?|]"


def _name_end(raw: list[Token], start: int, known: KnownNames, text: str, in_german: bool) -> int:
    """The end of the run of capitalised words at `start`."""
    first = raw[start]
    if first.word in lexicon.SPEAKERS:
        return start
    following = raw[start + 1] if start + 1 < len(raw) else first
    if _starts_sentence(raw, start) and first.text[1:] == first.text[1:].lower():
        # The capital says nothing here.
        participle = first.word.endswith(("ed", "ing")) or first.word in lexicon.IRREGULAR_VERBS
        if (
            not first.is_content
            or first.word in lexicon.PLAIN_VERBS
            or (first.word in PERSON_NOUNS and following.word not in lexicon.AUXILIARIES)
            or (participle and following.word in lexicon.PREPOSITIONS | lexicon.ARTICLES | {"and"})
            or (first.word.endswith("ly") and following.word == ",")
        ):
            return start
    end = index = start + 1
    bridged = False
    while index < len(raw):
        token, previous = raw[index], raw[index - 1]
        if token.proper:
            # Only the index can tell "Gone with the Wind" from "Verdi in Milan".
            if bridged and not _is_whole(raw, start, index, known, text):
                break
            end, bridged = index + 1, False
        elif token.word == "." and previous.word in lexicon.NAME_TITLES:
            pass
        elif in_german or token.word not in lexicon.NAME_PARTICLES:
            if token.word not in _BRIDGES:
                break
            bridged = True
        index += 1
    return end if end > start + 1 or first.word not in lexicon.ARTICLES else start


def _is_whole(raw: list[Token], start: int, last: int, known: KnownNames, text: str) -> bool:
    """Whether the index has the stretch, and it opens a sentence's subject or is in quotes."""
    subject_or_quoted = start == 0 or raw[start - 1].text in '"“„'
    phrase = text[raw[start].start : raw[last].end]
    return subject_or_quoted and known.occurs is not None and known.occurs(phrase)


def _split_end(raw: list[Token], start: int, end: int, known: KnownNames, text: str) -> int:
    """Parts "American Stuart Rosenberg" where a title ends a run that the index does not have."""
    occurs, first, stop = known.occurs, raw[start].start, raw[end - 1].end
    if occurs is None or occurs(text[first:stop]):
        return end
    for cut in range(start + 1, min(end - 1, start + 4)):
        rest = text[raw[cut].start : stop]
        if raw[cut].proper and raw[cut - 1].proper and known.look_up(phrase_key(rest))[0]:
            return cut
    return end


def _title_end(raw: list[Token], start: int, known: KnownNames, uncased: bool) -> int:
    """The end of the longest known title at `start`."""
    first = raw[start]
    if first.kind == "mark" or not (first.is_content or not first.text.islower()):
        return start
    key, best, content_words = "", start, 0
    for end in range(start + 1, len(raw) + 1):
        token = raw[end - 1]
        if token.kind == "mark" and token.word != "'s":
            continue
        key = f"{key} {phrase_key(token.text)}".strip()
        content_words += token.is_content and token.word not in CUES
        is_title, goes_on = known.look_up(key)
        if is_title:
            closes_bracket = end < len(raw) and raw[end].text == ")"
            longer = end > start + 1
            as_written = (
                not first.text.islower()
                and (longer or (first.proper and not _starts_sentence(raw, start)))
                and (closes_bracket or not token.text.islower())
            )
            # Among many titles nearly any word is one, so lower case needs more to go on.
            if as_written or content_words > 1 or (content_words and first.is_content and uncased):
                best = end
        if not goes_on:
            break
    return best
