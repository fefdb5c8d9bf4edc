"""Guesses which stretches of a text are titles. A cluster has too many to hold them here."""

import re
from collections.abc import Iterator

from kb_adapter.base.languages import STOP_WORDS, language_of
from kb_adapter.base.words import WORD, fold, words

_PARTICLES = frozenset(words("of the in on a to for and de la le du van von der al bin"))
_MAX_WORDS = 12
_BREAK = re.compile(r"[,;:()\[\]\"“”?!\n]|(?<=\w{3})\.")


def names_in(text: str) -> list[str]:
    """Runs of capitalised words: each whole, and its parts between small words such as "of"."""
    empty = STOP_WORDS[language_of(words(text))]
    found = (name for clause in _BREAK.split(text) for run in _runs(clause) for name in _parts(run))
    return list(dict.fromkeys(name for name in found if not empty.issuperset(words(name))))


def _runs(clause: str) -> Iterator[list[re.Match[str]]]:
    run: list[re.Match[str]] = []
    for word in WORD.finditer(clause):
        if word[0][0].isupper() or (run and (word[0].isdigit() or word[0] in _PARTICLES)):
            run.append(word)
        elif run:
            yield run[:_MAX_WORDS]
            run = []
    yield run[:_MAX_WORDS]


def _parts(run: list[re.Match[str]]) -> Iterator[str]:
    small = [word[0] in _PARTICLES for word in run]
    starts = [n for n in range(len(run)) if not small[n] and (n == 0 or small[n - 1])]
    # A sentence's first word has its capital anyway, as in "Did Ada Lovelace".
    starts += (
        [1] if len(run) > 1 and not small[1] and fold(run[0][0]) in STOP_WORDS["english"] else []
    )
    ends = [n for n in range(len(run)) if not small[n] and (n == len(run) - 1 or small[n + 1])]
    for start in starts:
        yield from (
            run[0].string[run[start].start() : run[end].end()] for end in ends if end >= start
        )
