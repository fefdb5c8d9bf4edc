"""A sentence as it is compared with another: its telling words by clause, and its values."""

import re
import unicodedata
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from kb_adapter.base.languages import ENGLISH, STOP_WORDS, language_of
from kb_adapter.base.words import HUMP, WORD, fold, phrase_key, words
from quco.base.lazy import lazy
from quco.extract.identifiers import Identifier, identifiers_in
from quco.extract.language.german import is_german
from quco.extract.language.vocabulary import (
    CLAUSE_OPENERS,
    COMMON,
    IMPERATIVES,
    NEGATORS,
    SCOPE_WORDS,
    rarity_of,
    stem_of,
    stop_words_of,
)
from quco.extract.quantities import Quantity, quantities_in

_TOKEN = re.compile(
    rf"{WORD.pattern}|[,;.!?](?=\s)|(?<=[a-z]{{3}})\.(?=[A-Z][a-z]+ )|[()—，；、]|\s[-–]\s"
)
_NOT_A_DENIAL = re.compile(r" (?:only|just|matter)\b|[.,:] ?|-[a-z]+-")
_NAME = re.compile(r"(?<![\w.-])[A-ZÀ-Þ][\w'’-]*(?:[ ](?:of |de |van |von )?[A-ZÀ-Þ][\w'’-]*)*")
_OPENS = re.compile(r"(?:\A|[:;.!?|\"“(>→] ?)\W*\Z")
_FOREIGN = frozenset[str]().union(*STOP_WORDS.values()) - STOP_WORDS[ENGLISH]
_BEFORE_A_VERB = re.compile(
    r"\W*\Z|['’]s|[;,]| \(|(?: also| only| never| then)? "
    r"(?:is|was|has|had|can|will|does|did|[a-z]+(?:s|ed|n['’]t))\b"
)
_CODE = re.compile(r"`([^`]+)`")


class Term(NamedTuple):
    stem: str
    start: int
    clause: int
    is_negated: bool


@dataclass(frozen=True, slots=True)
class Name:
    start: int
    end: int
    text: str
    sort = "name"


Clause = dict[str, bool]  # its stems in order, and whether each is negated
Value = Quantity | Identifier | Name


class Wording:
    def __init__(self, text: str, language: str | None = None) -> None:
        self.text = text
        self.language = language or language_in(text)
        self.terms: list[Term] = []
        self.scope_words: set[str] = set()
        self.is_negated = False  # anywhere
        self._clause_starts: list[int] = []
        self._read()
        self.stems = frozenset([term.stem for term in self.terms])

    @lazy
    def known(self) -> frozenset[str]:
        return all_stems_in(self.text)

    def clause_at(self, position: int) -> int:
        return bisect_right(self._clause_starts, position)

    def clause_around(self, position: int) -> Clause:
        return self.clauses.get(self.clause_at(position), {})

    @lazy
    def clauses(self) -> dict[int, Clause]:
        found: dict[int, Clause] = {}
        for term in self.terms:
            clause = found.setdefault(term.clause, {})
            clause[term.stem] = term.is_negated or clause.pop(term.stem, False)
        return found

    @lazy
    def pairs(self) -> frozenset[tuple[str, str]]:
        return frozenset(pairwise(term.stem for term in self.terms))

    @lazy
    def identifiers(self) -> list[Identifier]:
        return list(identifiers_in(self.text))

    @lazy
    def quantities(self) -> list[Quantity]:
        found = quantities_in(self.text, decimal_comma=self.language != ENGLISH)
        return [quantity for quantity in found if not is_within(quantity.start, self.identifiers)]

    @lazy
    def names(self) -> list[Name]:
        return [] if self.text.islower() else list(self._names())

    @lazy
    def proper_names(self) -> list[Name]:
        """Without a common word that only has its capital because it opens the sentence."""
        return [name for name in self.names if not self._may_be_a_plain_word(name)]

    @lazy
    def code(self) -> list[Name]:
        """What stands in backticks."""
        return [Name(*found.span(1), found[1]) for found in _CODE.finditer(self.text)]

    @property
    def script(self) -> str:
        return script_of(self.text)

    def _read(self) -> None:
        text, starts, terms = self.text, self._clause_starts, self.terms
        is_negated = False
        for token in _TOKEN.finditer(text):
            word, stems, role = _reading(token[0], self.language)
            if not (stems or role):
                continue
            start = token.start()
            if role:
                if role == "opener":
                    starts.append(start)
                    is_negated = text.startswith(("instead of", "rather than"), start)
                elif role == "negator" and not text.endswith(("-", "hether or "), 0, start):
                    is_negated |= not _NOT_A_DENIAL.match(text, token.end())
                elif role == "t" and text.endswith(("n'", "n’"), 0, start):
                    is_negated = True
                if word in SCOPE_WORDS:
                    self.scope_words.add(word)
                self.is_negated |= is_negated
            for stem in stems:
                terms.append(Term(stem, start, len(starts), is_negated))

    def _names(self) -> Iterator[Name]:
        if self.language == "german":  # where every noun has a capital
            return
        taken: list[Value] = [*self.identifiers, *self.quantities]
        for found in _NAME.finditer(self.text):
            start, name = found.start(), re.sub(r"['’]s?\Z", "", found[0])
            first, _, rest = name.partition(" ")
            opens = _OPENS.search(self.text, max(start - 4, 0), start)
            key = phrase_key(first)
            if opens and (key in stop_words_of(self.language) or key in IMPERATIVES):
                start, name = start + len(first) + 1, rest.removeprefix("of ")
            if name not in ("", "I", "A") and not is_within(start, taken):
                yield Name(start, start + len(name), name)

    def _may_be_a_plain_word(self, name: Name) -> bool:
        if " " in name.text or not name.text[1:].islower() or not self.opens_with(name):
            return False
        is_common = rarity_of(stem_of(fold(name.text))) <= COMMON
        is_inflected = name.text.endswith(("ing", "ly", "ed"))
        if not is_inflected and self.text[name.end : name.end + 1] in ("", ";"):
            return False  # all that a cell or a label holds
        return is_common or is_inflected or not _BEFORE_A_VERB.match(self.text, name.end)

    def opens_with(self, name: Name) -> bool:
        """If so, and it is one word, its capital says nothing."""
        return bool(_OPENS.search(self.text, max(name.start - 4, 0), name.start))


@lru_cache(maxsize=1 << 16)
def _reading(token: str, language: str) -> tuple[str, tuple[str, ...], str]:
    """The folded word, its telling stems, and its role in the sentence."""
    if not token[0].isalnum():
        return "", (), "opener"
    word, stop_words = fold(token), stop_words_of(language)
    if word in NEGATORS:
        return word, (), "negator"
    role = "opener" if word in CLAUSE_OPENERS else word if word in (*SCOPE_WORDS, "t") else ""
    if word in stop_words and not (token.isupper() and 1 < len(token) < 3):
        return word, (), role
    telling = [part for part in map(fold, HUMP.split(token)) if part not in stop_words] or [word]
    return word, tuple(map(stem_of, telling)), role


def all_stems_in(text: str) -> frozenset[str]:
    """Of every word, and of neighbours written as one, so that "Wi-Fi" and "WiFi" meet."""
    return frozenset[str]().union(*map(_all_stems_of, text.split()))


@lru_cache(maxsize=1 << 16)
def _all_stems_of(token: str) -> tuple[str, ...]:
    whole = WORD.findall(token)
    parts = [part for word in whole for part in HUMP.split(word)]
    joined = map("".join, pairwise(parts)) if token.isascii() else ()
    return tuple({stem_of(fold(word)) for word in (*whole, *parts, *joined)})


def share_of(stems: frozenset[str], known: frozenset[str]) -> float:
    """How much of them is known, by their rarity."""
    total = sum(map(rarity_of, sorted(stems)))
    return sum(map(rarity_of, sorted(stems & known))) / total if total else 1


def language_in(text: str) -> str:
    """English, unless another language's small words clearly outnumber its own."""
    foreign = len(_FOREIGN.intersection(text.lower().split()))
    if foreign == 1 and is_german(text):
        return "german"
    if foreign < 2 and text.isascii():
        return ENGLISH
    return language_of(words(text))


def script_of(text: str) -> str:
    """That of most words outside Latin, if they are many: such texts quote Latin names."""
    if text.isascii():
        return "LATIN"
    scripts = Counter(
        unicodedata.name(word[0], "?").split()[0] for word in words(text) if word.isalpha()
    )
    latin = scripts.pop("LATIN", 0)
    script = (
        max(scripts, key=scripts.__getitem__, default="")
        if 3 * scripts.total() > latin
        else "LATIN"
    )
    return "CJK" if script in ("HIRAGANA", "KATAKANA") else script


def is_within(position: int, spans: Iterable[Value]) -> bool:
    return any(span.start <= position < span.end for span in spans)
