"""All the ways in which tokens can spell a phrase.

infini-gram looks up one tokenization, and so misses a name in another case or after a quote.
Here each token is reduced to a skeleton: its folded words, with a space for any punctuation.
Any run of tokens whose skeletons add up to the phrase spells it.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from kb_adapter.base.words import UNSPACED, WORD, fold
from quco.infinigram.v4.tokenizer import Tokenizer

_UNSPACED = re.compile(f"[{UNSPACED}]")
_NO_WORD = re.compile(r"[\W_]+")
# What may stand between two words, besides punctuation that is part of their own tokens.
_SEPARATOR = re.compile(r""" ?[-–—,.:;'’"“”()/&_]{1,2}| |\n""")


class Step(NamedTuple):
    tokens: tuple[int, ...]
    reached: int  # how much of the phrase is spelled after it


class Speller:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        pieces = tokenizer.pieces()
        skeletons = list(map(_skeleton, pieces))
        self._tokens_of: defaultdict[str, list[int]] = defaultdict(list)
        for token, (piece, skeleton) in enumerate(zip(pieces, skeletons, strict=True)):
            if "\ufffd" not in piece and (skeleton.strip() or _SEPARATOR.fullmatch(piece)):
                self._tokens_of[skeleton].append(token)
        self._longest = max(map(len, self._tokens_of))
        # Whether a token has no letter at its start, or its end. The extra entry is for the
        # document separator. Part of a character counts as none, which cannot cause a zero.
        self.opens_word = np.array([*(text.startswith(" ") for text in skeletons), True])
        self.closes_word = np.array([*(text.endswith(" ") for text in skeletons), True])
        self.steps = lru_cache(1024)(self._steps)

    def _steps(self, text: str) -> list[list[Step]]:
        """The steps that lead on from each offset in the phrase's folded words."""
        target = _skeleton(text).strip()
        steps = [set(self._single_tokens(target, offset)) for offset in range(len(target))]
        # Tokens that hold part of a character have no skeleton, so take them from the tokenizer.
        offset = 0
        for word in WORD.findall(text):
            end = offset + len(fold(word))
            if not word.isascii():
                steps[offset] |= self._tokenized(word, "", end)
                steps[max(offset - 1, 0)] |= self._tokenized(word, " ", end)
                if offset and _UNSPACED.search(target[offset - 2 : offset + 1]):
                    steps[offset - 1] |= self._tokenized(word, "", end)
            offset = end + 1
        for space in ("", " "):
            steps[0] |= self._tokenized(text.strip(), space, len(target))
        return [sorted(options) for options in steps]

    def _single_tokens(self, target: str, offset: int) -> Iterator[Step]:
        after_space = offset == 0 or target[offset - 1] == " "
        padded = f"{target} "
        for end in range(offset + 1, min(offset + self._longest, len(padded)) + 1):
            part = padded[offset:end]
            for skeleton in (part, f" {part}") if after_space else (part,):
                for token in self._tokens_of.get(skeleton, ()):
                    yield Step((token,), min(end, len(target)))
        if after_space and offset:
            yield from (Step((token,), offset) for token in self._tokens_of.get(" ", ()))

    def _tokenized(self, text: str, space: str, reached: int) -> set[Step]:
        cases = {text, text.lower(), text.upper(), text.title()}
        return {Step(tuple(self.tokenizer.encode(space + case)), reached) for case in cases}


def _skeleton(text: str) -> str:
    if text.isascii():
        return _NO_WORD.sub(" ", text.lower())
    parts = re.split(f"({WORD.pattern})", text)
    parts[::2] = [" " * bool(between) for between in parts[::2]]
    parts[1::2] = [
        f" {fold(word)} " if _UNSPACED.match(word) else fold(word) for word in parts[1::2]
    ]
    return re.sub(" +", " ", "".join(parts))
