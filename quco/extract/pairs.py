"""Finds the two subjects that a question sets side by side: "Is A older than B?", "A or B?"."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from kb_adapter.words import words

_JOINING = frozenset({"or", "and", "than", "as", "vs", "versus", "oder", "und", "als"})
_MAX_WORDS_BETWEEN = 6


class Side(NamedTuple):
    name: str  # with any qualifier, as in "Mercury (planet)"
    question: str  # without the other subject


def sides_of(question: str, entities: Sequence[str]) -> tuple[Side, ...]:
    """Two, or none."""
    patterns = (rf"(?<!\w){re.escape(name)}(?!\w)(?: ?\([^()]*\))?" for name in entities)
    found = filter(None, (re.search(pattern, question) for pattern in patterns))
    for first, second in pairwise(sorted(found, key=re.Match.start)):
        between = words(question[first.end() : second.start()])
        if len(between) <= _MAX_WORDS_BETWEEN and _JOINING.intersection(between):
            return tuple(
                Side(own[0], question[: other.start()] + question[other.end() :].lstrip())
                for own, other in ((first, second), (second, first))
            )
    return ()
