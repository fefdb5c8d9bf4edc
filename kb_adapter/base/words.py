"""What a word is, for every part that compares text."""

import re
import unicodedata
from functools import lru_cache

# Scripts written without spaces (Han, kana, Thai, Lao, Khmer, Burmese): a character is a word.
UNSPACED = (
    "\u0e01-\u0eff\u1000-\u1049\u1780-\u17d3\u3005-\u3007\u3041-\u3096\u30a1-\u30fa\u30fc"
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\uff66-\uff9d\U00020000-\U000323af"
)
# What ends a sentence in Indic, Arabic, Armenian, Ethiopic, Burmese and Khmer writing.
OTHER_STOPS = "।॥؟۔։።፧။។"
# Accents, vowel points and invisible joiners: part of a word, but not of its identity.
_IGNORED = "\u00ad\u0300-\u036f\u05b0-\u05bd\u05c1\u05c2\u064b-\u065f\u0670\u200c\u200d"
# Vowel signs and voicing marks, which `re` does not take for letters.
_INDIC_SIGNS = "\u0900-\u0963\u0966-\u0dff"
_UNSPACED_SIGNS = (
    "\u0e31\u0e34-\u0e3a\u0e47-\u0e4e\u0eb1\u0eb4-\u0ebc\u0ec8-\u0ece\u102b-\u103e"
    "\u17b4-\u17d3\u3099\u309a\uff9e\uff9f"
)
_LETTER = f"[^\\W_{UNSPACED}]"

WORD = re.compile(
    "[a-zA-Z0-9]++(?![^\x00-\x7f])"  # the next line covers this too, at twice the cost
    f"|{_LETTER}++(?:[{_IGNORED}{_INDIC_SIGNS}]++{_LETTER}*+)*+"
    f"|[^\\W_][{_UNSPACED_SIGNS}]*+"
)

HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")
_CAMEL_CASE = re.compile(r"\b[a-z][a-z0-9]*+[A-Z][A-Za-z0-9]*+")

_IGNORED_MARKS = re.compile(f"[{_IGNORED}\\s]")
# Letters that Unicode does not take apart into a base and an accent.
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}
)


def encodable(text: str) -> str:
    """Without the lone surrogates that JSON and file names can hold, and UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def fold(word: str) -> str:
    """The word without its case and accents."""
    return word.lower() if word.isascii() else _fold_unicode(word)


@lru_cache(maxsize=1 << 16)
def _fold_unicode(word: str) -> str:
    decomposed = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", word).casefold())
    plain = _IGNORED_MARKS.sub("", decomposed).translate(_PLAIN_LETTERS)
    return unicodedata.normalize("NFC", plain) or word


def words(text: str) -> list[str]:
    """The folded words of a text; punctuation only separates them."""
    if text.isascii():
        return WORD.findall(text.lower())
    return [fold(word) for word in WORD.findall(text)]


def words_and_parts(text: str) -> list[str]:
    """Also those of names in camel case, so that "retries" finds `fetchRetries`."""
    parts = (part for name in _CAMEL_CASE.findall(text) for part in HUMP.split(name))
    return [*words(text), *map(str.lower, parts)]


def phrase_key(text: str) -> str:
    """A string that is equal for two spellings of the same words."""
    return _key_of_name(text) if len(text) < 100 else " ".join(words(text))


@lru_cache(maxsize=1 << 14)
def _key_of_name(text: str) -> str:
    return " ".join(words(text))


def unqualified(title: str) -> str:
    """Without what tells namesakes apart, as in "Mercury (planet)"."""
    return title.partition(" (")[0]


def contains(text: str, *phrases: str) -> bool:
    """Whether the words of any of the phrases stand in the text, in a row."""
    padded = f" {phrase_key(text)} "
    return any(f" {phrase_key(phrase)} " in padded for phrase in phrases)
