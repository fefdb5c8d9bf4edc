"""Tells a hyphen that only breaks a word at a line's end from one that belongs to it."""

import re
from collections.abc import Iterable
from functools import cache

from spellchecker import SpellChecker

_BROKEN_WORD = re.compile(r"(\w+)(?:\x02 ?|- )(\w+)")


class Spelling:
    def __init__(self, lines: Iterable[str]) -> None:
        # A line's first word may be the rest of a broken one.
        self._words = {word.strip(".,;:").lower() for line in lines for word in line.split()[1:]}

    def mended(self, text: str) -> str:
        """The hyphen stays in "build-cache", and goes in "hyphen-ation"."""
        return _BROKEN_WORD.sub(self._whole, text) if "\x02" in text or "- " in text else text

    def _whole(self, broken: re.Match[str]) -> str:
        start, end = broken.groups()
        if end in ("and", "or", "to"):  # as in "first- and second-line"
            return f"{start}- {end}"
        solid, hyphenated = start + end, f"{start}-{end}"
        if not (solid.isalpha() and end.islower()) or hyphenated.lower() in self._words:
            return solid if solid.isalpha() and solid.lower() in self._words else hyphenated
        is_compound = not self._is_word(solid) and self._is_word(start) and self._is_word(end)
        return hyphenated if is_compound else solid

    def _is_word(self, word: str) -> bool:
        return word.lower() in self._words or word in _english()


@cache
def _english() -> SpellChecker:
    return SpellChecker()
