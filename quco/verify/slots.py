"""Asks of each value in a statement: do the sources give it for this, or for something else?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from kb_adapter.confidence import band_of
from kb_adapter.words import contains
from quco.evidence.evidence import SETTING_WEIGHT, Evidence
from quco.evidence.excerpts import Excerpt, Sheet
from quco.extract.countries import country_names
from quco.extract.identifiers import Identifier, stands_in
from quco.extract.quantities import Quantity, has_number
from quco.extract.units import RATES, Unit
from quco.extract.vocabulary import rarity_of, stem_of
from quco.extract.wording import Name, Value, Wording, is_within

# What a word of the statement counts, by where it stands beside a value of the source.
_IN_CLAUSE, _IN_SCOPE, _IN_EXCERPT, _NEARBY, _IN_PASSAGE = 1.0, 0.9, 0.6, 0.4, 0.25
_PERIODS = frozenset(map(stem_of, RATES))
_NUMBER = 0.5
MAX_VALUES = 32  # of a statement; with more, the rest are not compared, and it is not supported
_OTHER_CLAUSE = 0.5  # of the statement
_RIVALS_READ, _PLACES_READ = 5, 6


@dataclass(frozen=True)
class Place:
    """Where a source has a value, and how well that fits the statement, from 0 to 1."""

    closeness: float  # by the statement's words alone
    fit: float  # and by its passage's relevance to the answer
    excerpt: Excerpt
    start: int | None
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
    values = values[: MAX_VALUES + 1]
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

    def place(excerpt: Excerpt, start: int | None, text: str) -> Place:
        total, found = sum(weights.values()), _found(weights, excerpt, start)
        setting = 0 if evidence.is_whole else min(SETTING_WEIGHT, total / 2 or 1)
        fit = (found + setting * evidence.relevance[excerpt.sheet]) / (total + setting or 1)
        return Place(
            found / total if total else 1, fit if total + setting else 1, excerpt, start, text
        )

    places = [place(excerpt, start, value.text) for excerpt, start in _occurrences(value, evidence)]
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
        for other, start in islice(_values_like(value, excerpt), MAX_VALUES)
        if not any(_is_same(one, other) for one in beside)
        and not (own and own.excerpt is excerpt and own.start == start)
        and (isinstance(other, Quantity) or not contains(evidence.statement.text, other.text))
    )
    rival = max(rivals, key=lambda found: found.fit, default=None)
    if (
        own
        and rival
        and rival.fit > own.fit
        and not isinstance(value, Quantity)
        and _share_a_sentence(own, rival)
    ):
        rival = None
    if own and rival and band_of(rival.excerpt.confidence) > band_of(own.excerpt.confidence):
        own = own if rival.fit < own.fit else None  # a weaker page cannot overturn a better one
    return Slot(value, own, places, rival)


def _share_a_sentence(own: Place, rival: Place) -> bool:
    """Names that a source lists side by side, as `-q` and `--quiet`, do not rule each other out."""
    wording = own.excerpt.wording
    if own.excerpt is not rival.excerpt or own.start is None or rival.start is None:
        return own.excerpt is rival.excerpt
    return abs(own.start - rival.start) < len(own.text + rival.text) + 8 or not wording.clauses


def _found(weights: dict[str, float], excerpt: Excerpt, start: int | None) -> float:
    """`start` is None for a value in the excerpt's heading, which holds for all of it."""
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
        elif stem in excerpt.sheet.known:
            found += weight * (_NEARBY if stem in nearby else _IN_PASSAGE)
    return found


def _occurrences(value: Value, evidence: Evidence) -> Iterator[tuple[Excerpt, int | None]]:
    """In the closest passages; or else anywhere."""
    found = list(_occurrences_in(evidence.excerpts, value))
    if found:
        return iter(found)
    read = {excerpt.sheet for excerpt in evidence.excerpts}
    return _occurrences_in([e for s in evidence.sheets if s not in read for e in s.excerpts], value)


def _occurrences_in(
    excerpts: Sequence[Excerpt], value: Value
) -> Iterator[tuple[Excerpt, int | None]]:
    stems = frozenset() if isinstance(value, Quantity) else Wording(value.text).stems
    is_variable = _has_other_forms(value)
    headed: dict[Sheet, bool] = {}
    found = 0
    for excerpt in excerpts:
        sheet = excerpt.sheet
        if not (stems <= excerpt.known or is_variable or isinstance(value, Identifier)):
            continue
        if sheet not in headed:
            headed[sheet] = any(True for _ in _starts(value, sheet.heading, stems, excerpt))
        starts: list[int | None] = [None]
        in_scope = (
            stems and stems <= excerpt.scope
            if isinstance(value, Name)
            else isinstance(value, Identifier) and value.text in excerpt.lead
        )
        if not (headed[sheet] or in_scope):
            may_have = (
                has_number(excerpt.text)
                if isinstance(value, Quantity)
                else is_variable
                or stems <= excerpt.own
                or value.text.strip("-").lower() in excerpt.text.lower()
            )
            starts = (
                [*islice(_starts(value, excerpt.wording, stems, excerpt), _PLACES_READ)]
                if may_have
                else []
            )
        yield from ((excerpt, start) for start in starts)
        if (found := found + len(starts)) >= _PLACES_READ:
            return


def _has_other_forms(value: Value) -> bool:
    return isinstance(value, Name) and (value.text.isupper() or bool(country_names(value.text)))


def _starts(
    value: Value, source: Wording, stems: frozenset[str], excerpt: Excerpt
) -> Iterator[int]:
    if isinstance(value, Quantity):
        yield from (
            other.start for other in source.quantities if _readings_agree(value, other, excerpt)
        )
    elif isinstance(value, Identifier):
        if stands_in(value.text, source.text) or stands_in(
            value.text, source.text.replace("; ", "\n")
        ):
            yield max(source.text.lower().find(value.text.lower().lstrip("-")), 0)
    elif stems and stems <= source.known:
        yield from [term.start for term in source.terms if term.stem in stems] or [0]
    elif not stems or _has_other_forms(value):
        yield from (other.start for other in source.names if _is_same(value, other))


def _readings_agree(value: Quantity, other: Quantity, excerpt: Excerpt) -> bool:
    """Documentation often names a number's unit apart from it, in a header or a line further on."""
    units = _units_for(value, excerpt) if other.kind == "amount" and not other.unit else []
    return any(map(value.is_borne_out_by, [replace(other, unit=unit) for unit in units] or [other]))


def _units_for(value: Quantity, excerpt: Excerpt) -> list[Unit]:
    return (
        [unit for unit in excerpt.units if unit.dimension == value.unit.dimension]
        if value.unit
        else []
    )


def is_spelled_out(value: Quantity, place: Place) -> bool:
    """Whether the source gives the unit and the rate too, and not just the number."""
    sources = (one for one in place.excerpt.wording.quantities if one.start == place.start)
    if not (source := next(sources, None)):
        return True  # in a heading
    has_unit = source.unit or not value.unit or _units_for(value, place.excerpt)
    return bool(has_unit and (source.rate or not value.rate or _PERIODS & place.excerpt.known))


def _values_like(value: Value, excerpt: Excerpt) -> Iterator[tuple[Value, int | None]]:
    wording = excerpt.wording
    if isinstance(value, Quantity):
        for other in wording.quantities:
            is_bare = (
                other.sort == "amount"
                and not other.is_in_words
                and bool(_units_for(value, excerpt))
            )
            if other.sort == value.sort or is_bare or (other.digits == value.digits and other.unit):
                yield other, other.start
    elif isinstance(value, Identifier):
        yield from (
            (other, other.start) for other in wording.identifiers if other.sort == value.sort
        )
        headed = excerpt.sheet.heading.identifiers
        yield from ((other, None) for other in headed if other.sort == value.sort)
    else:
        yield from ((other, other.start) for other in wording.proper_names)


def _is_same(claimed: Value, source: Value) -> bool:
    if isinstance(claimed, Quantity) or isinstance(source, Quantity):
        are_both = isinstance(claimed, Quantity) and isinstance(source, Quantity)
        return are_both and claimed.is_borne_out_by(source)  # type: ignore[union-attr,arg-type]
    if isinstance(claimed, Identifier) or isinstance(source, Identifier):
        return claimed.text.lower() == source.text.lower()
    spellings = claimed.text, *country_names(claimed.text)
    is_short_form = claimed.text == _initials(source.text) or source.text == _initials(claimed.text)
    return is_short_form or contains(source.text, *spellings) or contains(claimed.text, source.text)


def _initials(name: str) -> str:
    return "".join(word[0] for word in name.split() if word[0].isupper())
