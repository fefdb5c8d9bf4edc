"""Asks of each value in a statement: do the sources give it for this, or for something else?"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, islice

from kb_adapter.base.words import contains
from kb_adapter.content.ratings import band_of
from quco.evidence.evidence import SETTING_WEIGHT, Evidence
from quco.evidence.excerpts import Excerpt
from quco.extract.identifiers import Identifier
from quco.extract.language.vocabulary import rarity_of
from quco.extract.quantities import Quantity
from quco.extract.wording import Name, Value, is_within
from quco.verify.occurrences import Start, is_same, occurrences_of, values_like

MAX_VALUES = 32  # of a statement; with more, the rest are not compared, and it is not supported
# What a word of the statement counts, by where it stands beside a value of the source.
_IN_CLAUSE, _IN_SCOPE, _IN_EXCERPT, _NEARBY, _IN_PASSAGE = 1.0, 0.9, 0.6, 0.4, 0.25
_OTHER_CLAUSE = 0.5  # of the statement
_NUMBER = 0.5  # beside a name
_RIVALS_READ = 5
_LIST_GAP = 8  # characters between two names of a list


@dataclass(frozen=True)
class Place:
    """Where a source has a value, and how well that fits the statement, from 0 to 1."""

    closeness: float  # by the statement's words alone
    fit: float  # and by its passage's relevance to the answer
    excerpt: Excerpt
    start: Start
    text: str


@dataclass(frozen=True)
class Slot:
    value: Value
    own: Place | None  # the best of its places
    places: list[Place]
    rival: Place | None  # another value of its sort, which the statement does not have here

    @property
    def fit(self) -> float:
        return self.own.fit if self.own else 0

    @property
    def rival_fit(self) -> float:
        return self.rival.fit if self.rival else 0

    @property
    def margin(self) -> float:
        """How much better the rival fits."""
        return self.rival_fit - self.fit


def slots_of(evidence: Evidence) -> list[Slot]:
    wording = evidence.statement.wording
    taken: list[Value] = [*wording.identifiers, *wording.quantities]
    marked = [
        Identifier(code.start, code.end, code.text, "word")
        for code in wording.code[:MAX_VALUES]
        if " " not in code.text and not any(is_within(other.start, [code]) for other in taken)
    ]
    names = [name for name in wording.proper_names if not is_within(name.start, wording.code)]
    identifiers = [name for name in (*wording.identifiers, *marked) if not name.is_example]
    values: list[Value] = [*wording.quantities, *identifiers, *names]
    del values[MAX_VALUES + 1 :]
    slots = [_slot(value, values, evidence) for value in values]
    # "79 °F (26 °C)" says one thing twice, and a source need have only one of the two.
    found = [slot.value for slot in slots if slot.own and isinstance(slot.value, Quantity)]
    return [
        slot
        for slot in slots
        if slot.own or not any(_is_converted(slot.value, one) for one in found)
    ]


def _is_converted(value: Value, other: Quantity) -> bool:
    return isinstance(value, Quantity) and value.unit != other.unit and value.is_borne_out_by(other)


def _slot(value: Value, values: list[Value], evidence: Evidence) -> Slot:
    wording = evidence.statement.wording
    clause = wording.clause_at(value.start)
    weights = dict(evidence.context_weights)
    if isinstance(value, Name):
        weights |= {term.stem: _NUMBER for term in wording.terms if term.stem.isdigit()}
    for term in evidence.terms:
        if not value.start <= term.start < value.end:
            weight = rarity_of(term.stem) * (1 if term.clause == clause else _OTHER_CLAUSE)
            weights[term.stem] = max(weights.get(term.stem, 0), weight)

    def place(excerpt: Excerpt, start: Start, text: str) -> Place:
        total, found = sum(weights.values()), _found(weights, excerpt, start)
        setting = 0 if evidence.is_whole else min(SETTING_WEIGHT, total / 2 or 1)
        fit = (found + setting * evidence.relevance[excerpt.parsed]) / (total + setting or 1)
        return Place(
            found / total if total else 1, fit if total + setting else 1, excerpt, start, text
        )

    places = [
        place(excerpt, start, value.text) for excerpt, start in occurrences_of(value, evidence)
    ]
    own = max(places, key=lambda found: found.fit, default=None)
    # An amount in another clause may be the very one that belongs here: "60 on A, and 120 on B".
    beside = [
        other
        for other in values
        if not isinstance(other, Quantity) or wording.clause_at(other.start) == clause
    ]
    rivals = (
        place(excerpt, start, other.text)
        for excerpt in evidence.excerpts[:_RIVALS_READ]
        for other, start in islice(_others_like(value, own, excerpt), MAX_VALUES)
        if not any(is_same(one, other) for one in beside)
        and not (own and own.excerpt is excerpt and own.start == start)
        and (isinstance(other, Quantity) or not contains(evidence.statement.text, other.text))
    )
    rival = max(rivals, key=lambda found: found.fit, default=None)
    if own and rival and not isinstance(value, Quantity) and _are_listed_together(own, rival):
        rival = None
    if own and rival and band_of(rival.excerpt.confidence) > band_of(own.excerpt.confidence):
        own = own if rival.fit < own.fit else None  # a weaker page cannot overturn a better one
    return Slot(value, own, places, rival)


def _others_like(
    value: Value, own: Place | None, excerpt: Excerpt
) -> Iterable[tuple[Value, Start]]:
    """A bare "120" that a source has as "$120" competes with its other prices."""
    found = values_like(value, excerpt)
    if not (own and isinstance(value, Quantity) and not value.unit):
        return found
    spelled = (one for one in own.excerpt.wording.quantities if one.start == own.start and one.unit)
    return chain(found, *(values_like(one, excerpt) for one in spelled))


def _are_listed_together(own: Place, rival: Place) -> bool:
    """Names that a source lists side by side, as `-q` and `--quiet`, do not rule each other out."""
    if own.excerpt is not rival.excerpt or rival.fit <= own.fit:
        return False
    if own.start is None or rival.start is None or not own.excerpt.wording.clauses:
        return True
    return abs(own.start - rival.start) < len(own.text + rival.text) + _LIST_GAP


def _found(weights: dict[str, float], excerpt: Excerpt, start: Start) -> float:
    clause = excerpt.own if start is None else excerpt.wording.clause_around(start)
    scope, own, nearby = excerpt.scope, excerpt.own, excerpt.known_nearby
    in_excerpt, found = _IN_PASSAGE if excerpt.is_row else _IN_EXCERPT, 0.0
    for stem, weight in weights.items():
        if stem in clause:
            found += weight * _IN_CLAUSE
        elif stem in scope:
            found += weight * _IN_SCOPE
        elif stem in own:
            found += weight * in_excerpt
        elif stem in excerpt.parsed.known:
            found += weight * (_NEARBY if stem in nearby else _IN_PASSAGE)
    return found
