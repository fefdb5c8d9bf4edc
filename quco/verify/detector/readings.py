"""What the detector makes of one unit beside one window."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple

from quco.evidence.excerpts import Excerpt

_OF_THE_WORST = 0.5  # a word is doubted with this share of the strongest doubt
_WORD = re.compile(r"\S+")


class Chances(NamedTuple):
    supported: float
    not_stated: float
    contradicted: float
    no_claim: float
    unrelated: float

    @property
    def log_odds(self) -> float:
        """That it makes a claim which the window does not bear out."""
        sound = self.supported + self.no_claim
        return math.log((1 - sound + 1e-4) / (sound + 1e-4))


@dataclass(frozen=True)
class Reading:
    chances: Chances
    text: str
    doubts: Sequence[tuple[tuple[int, int], float]]  # each token's place in the text, and its doubt
    excerpt: Excerpt | None  # the one that decided

    def beside(self, other: "Reading") -> "Reading":
        """With the mean of their chances."""
        means = map(fmean, zip(self.chances, other.chances, strict=True))
        return replace(self, chances=Chances(*means))

    @property
    def doubted(self) -> tuple[str, ...]:
        """The runs of words that it doubts most."""
        least = _OF_THE_WORST * max((doubt for _, doubt in self.doubts), default=0)
        ends = [end for (_, end), doubt in self.doubts if doubt >= least]
        runs: list[list[int]] = []
        is_running = False
        for word in _WORD.finditer(self.text):
            is_doubted = any(word.start() < end <= word.end() for end in ends)
            if is_doubted and is_running:
                runs[-1][1] = word.end()
            elif is_doubted:
                runs.append([*word.span()])
            is_running = is_doubted
        phrases = (self.text[start:end].rstrip(".,;:!?").strip("`") for start, end in runs)
        return tuple(filter(None, phrases))
