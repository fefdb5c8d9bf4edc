"""Reads an order in time from English words: "founded before", "is younger", "died first"."""

from collections.abc import Sequence
from typing import NamedTuple

from kb_adapter.base.words import phrase_key, words
from quco.extract.language import lexicon
from quco.extract.language.roles import CUES, PERSON_NOUNS, meaning_of

_EARLIER = frozenset(words("first earlier earliest older oldest elder before"))
_LATER = frozenset(words("last later latest younger youngest newer recent recently after"))
_OF_AGE = frozenset(words("older oldest elder younger youngest newer"))
_BEGINNINGS = frozenset({"birth", "founding", "release"})
_BEGINNING_VERBS = frozenset(words("came come"))
_HABITUAL = frozenset(words("is are be gets get always"))


class Order(NamedTuple):
    word: str
    events: frozenset[str]
    role: str  # "founder", where it is the subjects' founders who are compared

    @property
    def is_earlier(self) -> bool:
        return self.word in _EARLIER


def order_in(text: str, names: Sequence[str]) -> Order | None:
    """None unless one order of one event is all that the words beside the names speak of."""
    rest = f" {phrase_key(text)} "
    for name in names:
        rest = rest.replace(f" {phrase_key(name)} ", " ")
    said = rest.split()
    ordering = [word for word in said if word in _EARLIER | _LATER]
    roles = [word for word in said if word in PERSON_NOUNS]
    if len(ordering) != 1 or len(roles) > 1 or lexicon.NEGATIONS.intersection(said):
        return None
    # "Which author wrote the older book" and "the author of the older book" compare the books.
    if any(f" {role} of " in rest or f" which {role} " in rest for role in roles):
        return None
    verbs = [meaning_of(f"{word} in").roles for word in said if word in CUES - PERSON_NOUNS]
    if not verbs and (ordering[0] in _OF_AGE or _BEGINNING_VERBS.intersection(said)):
        verbs = [_BEGINNINGS]
    if len(verbs) != 1 or not verbs[0] or not (verbs[0] == {"death"} or verbs[0] <= _BEGINNINGS):
        return None
    # "Is released before" is what happens each time, and no date tells of that.
    if ordering[0] in ("before", "after", "first", "last") and _HABITUAL.intersection(said):
        return None
    # "Died younger" is about the length of a life.
    if verbs[0] == {"death"} and ordering[0] in _OF_AGE:
        return None
    return Order(ordering[0], verbs[0], "".join(roles))
