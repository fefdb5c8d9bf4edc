"""Lists the commonest English stems, by which the check tells how rare a word is."""

from collections import Counter
from pathlib import Path

from kb_adapter.base.records import read_records
from kb_adapter.base.words import words
from quco.extract.language.vocabulary import EMPTY_WORDS, stem_of

_LISTED = 6000
_WORDS_OF_A_PART = 500  # a word that one long article repeats is not common for that


def common_stems(articles: Path) -> list[str]:
    parts: Counter[str] = Counter()
    for record in read_records(articles):
        said = [word for word in words(record.text("text")) if word.isascii() and word.isalpha()]
        for start in range(0, len(said), _WORDS_OF_A_PART):
            parts.update(
                set(map(stem_of, set(said[start : start + _WORDS_OF_A_PART]) - EMPTY_WORDS))
            )
    return sorted(parts, key=lambda stem: (-parts[stem], stem))[:_LISTED]
