"""Holds a statement against the yes-or-no fields of a JSON record."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from kb_adapter.base.words import HUMP, WORD, words
from quco.evidence.evidence import Evidence
from quco.evidence.excerpts import Excerpt
from quco.extract.language.vocabulary import EMPTY_WORDS

_FIELD = re.compile(r"(.{1,60}): (?:(?P<no>false|no|none)|(?P<empty>null)|true)", re.I)
_NEGATIVE = re.compile(
    r"\b(?:no|not|never|without|lack\w*|neither|nor|unavailable|absence|false)\b|n['’]t", re.I
)
_TURN = re.compile(
    r"\b(?:but|although|though|while|however|whereas|with|and (?:it|they|is|has))\b|;", re.I
)
_SHARED_BY = 3  # keys; such a word tells none of them apart
_NEAR = 30  # characters


class Mismatch(NamedTuple):
    field: Excerpt
    is_empty: bool  # it holds no value, where the statement gives one


def is_field(excerpt: Excerpt) -> bool:
    return excerpt.parsed.is_record and bool(_FIELD.fullmatch(excerpt.text))


def mismatches_of(evidence: Evidence) -> Iterator[Mismatch]:
    lines = (
        line for parsed in evidence.parsed_passages if parsed.is_record for line in parsed.excerpts
    )
    fields = [(line, found) for line in lines if (found := _FIELD.fullmatch(line.text))]
    shared = Counter(word for key in {found[1] for _, found in fields} for word in _words_of(key))
    text = evidence.statement.said
    said = (
        [(word[0].lower().removesuffix("s"), word.start()) for word in WORD.finditer(text)]
        if fields
        else []
    )
    starts = {one + two: start for (one, start), (two, _) in pairwise(said)} | dict(said)
    closest = {}  # of several records' fields with one key, that of the record which is meant
    ranks = {excerpt: rank for rank, excerpt in enumerate(evidence.excerpts if fields else ())}
    for line, found in sorted(fields, key=lambda field: -ranks.get(field[0], len(ranks))):
        closest[found[1]] = line, found
    for key, (line, found) in closest.items():
        telling = [word for word in _words_of(key) if shared[word] < _SHARED_BY] or _words_of(key)
        start = starts.get("".join(telling))
        if start is None and telling and all(w in starts for w in telling if w not in EMPTY_WORDS):
            start = starts.get(telling[-1])
        if start is None:
            continue
        turns = [0, *(turn.end() for turn in _TURN.finditer(text)), len(text)]
        opening, end = max(t for t in turns if t <= start), min(t for t in turns if t > start)
        if found["no"]:
            differs = not _NEGATIVE.search(text, opening, end)
        else:
            differs = bool(_NEGATIVE.search(text, max(opening, start - _NEAR), start))
        if differs or found["empty"]:
            yield Mismatch(line, is_empty=bool(found["empty"]))


@lru_cache(maxsize=1024)
def _words_of(key: str) -> list[str]:
    parts = words(HUMP.sub(" ", key))
    return [word.removesuffix("s") for word in parts if word not in ("is", "has", "can")]
