"""Reads from English words what a sentence compares: "A is cheaper than B", "has more seats"."""

import re
from typing import NamedTuple

from kb_adapter.base.words import words
from quco.extract.language.vocabulary import stem_of
from quco.extract.wording import Name, Wording, is_within

_MORE = "more higher larger bigger greater longer taller heavier pricier costlier newer later after"
_LESS = "less fewer lower smaller shorter lighter cheaper older earlier before"
_SIGNS = dict.fromkeys(_MORE.split(), 1) | dict.fromkeys(_LESS.split(), -1)
_OF_TIME = frozenset(words("newer older later earlier before after"))
# Words that name an attribute themselves; a source must have one of the words beside them.
_NAMING = {
    "cheaper pricier costlier expensive cost costs price": "cost price priced",
    "heavier lighter weighs weight": "weigh weight mass",
    "taller": "tall height",
}
_ALONE = {"larger bigger smaller": "size", "longer shorter": "long length"}
_PLAIN = "has have allows offers supports gives includes needs requires uses gets comes holds"
# Of these, 1 is the highest.
_RANKS = frozenset(map(stem_of, words("priority rank ranking severity tier level place class")))
_JOINT = re.compile(r" (than|before|after) ")
_PAST = re.compile(r"\b(?:was|were|began)\b|(?<!is)(?<!are)(?<!be)(?<!gets) [a-z]+ed\b")


class Comparative(NamedTuple):
    first: Name
    second: Name
    word: str
    attribute: frozenset[str]  # stems, all of which a source must have
    cues: frozenset[str]  # and one of these, if there are any
    is_of_versions: bool
    event: str  # the verb of "was launched before"

    @property
    def sign(self) -> int:
        """1 if the first is said to have the greater value, or else -1."""
        return _SIGNS[self.word]

    @property
    def is_of_time(self) -> bool:
        return self.word in _OF_TIME


def comparative_in(wording: Wording) -> Comparative | None:
    """None unless one comparison of two named things is all that the sentence says."""
    text, joint = wording.text, _JOINT.search(wording.text)
    signs = [word for word in words(text) if word in _SIGNS]
    if not joint or len(signs) != 1 or wording.is_negated or wording.quantities:
        return None
    names = sorted(wording.code or wording.names, key=lambda name: name.start)
    after = [name for name in names if name.start >= joint.end()]
    if len(after) != 1 or len(names) < 2 or (joint[1] != "than" and not _PAST.search(text)):
        return None
    pair = names[0], after[0]
    terms = [term for term in wording.terms if not is_within(term.start, pair)]
    said = {term.stem for term in terms if term.start < joint.start()}
    repeated = {term.stem for term in terms if term.start >= joint.end()}
    if not repeated <= said or not said.isdisjoint(_RANKS):
        return None
    # What follows a name at once, on both sides, only says what it is: "the Pro plan".
    kinds = repeated & _stems("".join(text[pair[0].end :].split(" ")[1:2]))
    attribute = said - kinds - _stems(f"{signs[0]} {_PLAIN} version")
    cues = ""
    for naming, in_a_source in _NAMING.items():
        if not set(naming.split()).isdisjoint(words(text)):
            attribute, cues = attribute - _stems(naming), in_a_source
    if not (attribute or cues) and "version" in words(text):
        cues = "version"
    elif not (attribute or cues):
        cues = next((cue for alone, cue in _ALONE.items() if signs[0] in alone.split()), "")
    if not (attribute or cues):
        return None
    is_of_versions = signs[0] in ("newer", "older") or "version" in words(text)
    event = text[: joint.start()].rpartition(" ")[2] * (joint[1] != "than")
    return Comparative(*pair, signs[0], frozenset(attribute), _stems(cues), is_of_versions, event)


def _stems(text: str) -> frozenset[str]:
    return frozenset(map(stem_of, words(text)))
