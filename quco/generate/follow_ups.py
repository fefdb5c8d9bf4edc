"""Finds what a follow-up question is about, for its search."""

from collections.abc import Sequence

from kb_adapter.base.languages import STOP_WORDS, language_of
from kb_adapter.base.words import words

_FEW_WORDS = 4
_TURNS_READ = 8  # of the user's
_GOES_ON = frozenset(words("and but so ok okay also then und aber"))
_POINTS_BACK = frozenset(words("it its that this they them their those these there one es das"))


def leaned_on_by(question: str, history: Sequence[str]) -> list[str]:
    """The user's turns that set its subject, the latest last. None for a question of its own."""
    said = words(question)
    if not (len(_telling(said)) <= _FEW_WORDS or said[0] in _GOES_ON or _points_back(said)):
        return []
    earlier, turns = history[-2::-2][:_TURNS_READ], list[str]()
    for turn in earlier:
        said = words(turn)
        if _points_back(said) and len(_telling(said)) <= _FEW_WORDS:
            continue  # "Who runs it?" has the subject of the turn before
        turns.insert(0, turn)
        if _GOES_ON.isdisjoint(said[:1]):  # "And on Linux?" only adds to it
            break
    return turns or [*earlier[:1]]


def _telling(said: list[str]) -> set[str]:
    return set(said) - STOP_WORDS[language_of(said)]


def _points_back(said: list[str]) -> bool:
    return not _POINTS_BACK.isdisjoint(said)
