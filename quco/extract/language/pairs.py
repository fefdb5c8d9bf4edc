"""Finds the two subjects that a question sets side by side: "Is A older than B?", "A or B?"."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from kb_adapter.base.words import words

_OPPOSING = frozenset(words("or than same vs versus oder"))
# "And" alone also joins a list, as in "the show that A and B made".
_COMPARING = frozenset(
    words("both same between common share compare older younger first earlier later beide zwischen")
)
_MAX_WORDS_BETWEEN = 6


class Side(NamedTuple):
    name: str  # with any qualifier, as in "Mercury (planet)"
    question: str  # without the other subject


def sides_of(question: str, entities: Sequence[str]) -> tuple[Side, ...]:
    """Two, or none."""
    joining = _OPPOSING | {"and", "und"} if _COMPARING.intersection(words(question)) else _OPPOSING
    patterns = (rf"(?<!\w){re.escape(name)}(?!\w)(?: ?\([^()]*\))?" for name in entities)
    found = filter(None, (re.search(pattern, question) for pattern in patterns))
    for first, second in pairwise(sorted(found, key=re.Match.start)):
        between = words(question[first.end() : second.start()])
        if len(between) <= _MAX_WORDS_BETWEEN and joining.intersection(between):
            return tuple(
                Side(own[0], question[: other.start()] + question[other.end() :].lstrip())
                for own, other in ((first, second), (second, first))
            )
    return ()
