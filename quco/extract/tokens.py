"""Splits a sentence into tokens, with each name, date and number as a single one."""

import re
from typing import Literal, NamedTuple

from kb_adapter.words import fold, phrase_key
from quco.extract import german, lexicon
from quco.extract.dates import DATE
from quco.extract.names import KnownNames
from quco.extract.roles import CUES, PERSON_NOUNS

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


class Token(NamedTuple):
    text: str
    kind: Literal["word", "mark", "name", "value"]
    word: str = ""  # a word or mark in lower case, and in English if it is a function word
    start: int = 0
    end: int = 0
    proper: bool = False  # a word that looks like part of a name

    @property
    def is_mention(self) -> bool:
        return self.kind in ("name", "value")

    @property
    def is_content(self) -> bool:
        return self.kind == "word" and self.word not in lexicon.FUNCTION_WORDS


def plain_text(sentence: str) -> str:
    """Without Markdown's marks, but for the backticks around code."""
    return " ".join(_DECORATION.sub("", _LINK.sub(r"\1", LIST_MARKER.sub("", sentence))).split())


def tokenize(text: str, known: KnownNames) -> list[Token]:
    """The tokens of a `plain_text`."""
    raw = list(map(_token, _TOKEN.finditer(text)))
    in_german = german.is_german(text)
    if in_german:
        raw = _glossed(raw)
    uncased = not any(token.proper for token in raw[1:] if token.is_content)
    tokens, index = [], 0
    while index < len(raw):
        end = _name_end(raw, index, known, text, in_german)
        title_end = _title_end(raw, index, known, uncased)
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
    return _in_english_order(tokens) if in_german else tokens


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


def _glossed(raw: list[Token]) -> list[Token]:
    glosses = [german.GLOSSES.get(token.word, token.word) or token.text for token in raw]
    tokens = []
    for index, token in enumerate(raw):
        if token.kind == "word":
            before = glosses[max(index - 2, 0) : index]
            if len(before) == 2 and (raw[index - 1].proper or not raw[index - 1].is_content):
                del before[0]  # only an adjective may stand between an article and its noun
            common = token.proper and german.is_common_noun(
                before, token.text, "".join(glosses[index + 1 : index + 2])
            )
            token = token._replace(word=glosses[index], proper=token.proper and not common)
        tokens.append(token)
    return tokens


def _in_english_order(tokens: list[Token]) -> list[Token]:
    """Puts the subject first and the participle behind its auxiliary, and marks the verb."""
    ordered: list[Token] = []
    for token in tokens:
        genitive = ordered and ordered[-1].kind == "name" and ordered[-1].text.endswith("s")
        if genitive and fold(token.word) in PERSON_NOUNS:  # "Curies Vater"
            ordered[-1] = ordered[-1]._replace(text=ordered[-1].text[:-1])
            ordered.append(Token("", "mark", "'s"))
        ordered.append(token)

    def is_verb(place: int) -> bool:
        token, previous = ordered[place], ordered[place - 1].word
        attributive = previous in lexicon.ARTICLES | lexicon.PREPOSITIONS | {"his"}
        return token.word in lexicon.AUXILIARIES or (
            token.is_content and token.text.islower() and not attributive
        )

    verbs = list(filter(is_verb, range(1, len(ordered))))
    if not verbs:
        return ordered
    front, verb, rest = ordered[: verbs[0]], [ordered[verbs[0]]], ordered[verbs[0] + 1 :]
    if verb[0].word not in lexicon.AUXILIARIES:
        verb.insert(0, Token("", "word", "does"))
    elif len(verbs) > 1 and all(token.kind == "mark" for token in ordered[verbs[-1] + 1 :]):
        verb.append(rest.pop(verbs[-1] - verbs[0] - 1))
    if front[0].kind == "value" or front[0].word in lexicon.PREPOSITIONS | lexicon.OPENERS:
        subjects = (i for i, t in enumerate(rest) if t.kind == "name" or t.word in lexicon.PRONOUNS)
        end = next(subjects, -1) + 1
        moved = [Token("in", "word", "in")] * (front[0].kind == "value") + front
        front, rest = rest[:end], moved + rest[end:]
    return front + verb + rest


def _starts_sentence(raw: list[Token], index: int) -> bool:
    return index == 0 or raw[index - 1].text in ".:!?|]"


def _name_end(raw: list[Token], start: int, known: KnownNames, text: str, in_german: bool) -> int:
    """The end of the run of capitalised words at `start`."""
    first = raw[start]
    if not first.proper or first.word in lexicon.SPEAKERS:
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
