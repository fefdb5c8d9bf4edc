"""Where a source has a statement's value, in any spelling, and which others of its sort it has."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from kb_adapter.base.words import contains, words
from quco.evidence.evidence import Evidence
from quco.evidence.excerpts import Excerpt, ParsedPassage
from quco.extract.identifiers import Identifier, stands_in
from quco.extract.language.countries import country_names
from quco.extract.language.units import Unit
from quco.extract.quantities import Quantity, has_number
from quco.extract.wording import Name, Value, Wording

#: A position in an excerpt; None for a value in its heading or lead, which holds for all of it.
Start = int | None

_STEM, _ENDING = 6, 2  # letters
_ENOUGH = 6  # occurrences


def occurrences_of(value: Value, evidence: Evidence) -> list[tuple[Excerpt, Start]]:
    """In the closest passages; or else in any."""
    if found := _first_in(evidence.excerpts, value):
        return found
    read = {excerpt.parsed for excerpt in evidence.excerpts}
    return _first_in(
        [e for s in evidence.parsed_passages if s not in read for e in s.excerpts], value
    )


def values_like(value: Value, excerpt: Excerpt) -> Iterator[tuple[Value, Start]]:
    wording = excerpt.wording
    if isinstance(value, Quantity):
        for other in wording.quantities:
            is_bare = other.sort == "amount" and not other.is_in_words
            is_alike = other.sort == value.sort or (is_bare and _units_for(value, excerpt))
            if is_alike or (other.digits == value.digits and other.unit):
                yield other, other.start
    elif isinstance(value, Identifier):
        yield from ((one, one.start) for one in wording.identifiers if one.sort == value.sort)
        headed = excerpt.parsed.heading.identifiers
        yield from ((one, None) for one in headed if one.sort == value.sort)
    else:
        yield from ((other, other.start) for other in wording.proper_names)


def is_same(claimed: Value, source: Value) -> bool:
    if isinstance(claimed, Quantity):
        return isinstance(source, Quantity) and claimed.is_borne_out_by(source)
    if isinstance(source, Quantity):
        return False
    if isinstance(claimed, Identifier) or isinstance(source, Identifier):
        return claimed.text.lower() == source.text.lower()
    spellings = claimed.text, *country_names(claimed.text)
    is_short_form = claimed.text == _initials(source.text) or source.text == _initials(claimed.text)
    return is_short_form or contains(source.text, *spellings) or contains(claimed.text, source.text)


def _first_in(excerpts: Sequence[Excerpt], value: Value) -> list[tuple[Excerpt, Start]]:
    stems = frozenset() if isinstance(value, Quantity) else Wording(value.text).stems
    needed = stems if isinstance(value, Name) and not _has_other_forms(value) else frozenset()
    is_headed: dict[ParsedPassage, bool] = {}
    found: list[tuple[Excerpt, Start]] = []
    for excerpt in (excerpt for excerpt in excerpts if needed <= excerpt.known):
        if (parsed := excerpt.parsed) not in is_headed:
            is_headed[parsed] = any(True for _ in _starts(value, stems, parsed.heading, excerpt))
        if is_headed[parsed] or _is_in_scope(value, stems, excerpt):
            found.append((excerpt, None))
        elif _may_be_in(value, stems, excerpt):
            starts = _starts(value, stems, excerpt.wording, excerpt)
            found += ((excerpt, start) for start in islice(starts, _ENOUGH))
        if len(found) >= _ENOUGH:
            break
    return found


def _is_in_scope(value: Value, stems: frozenset[str], excerpt: Excerpt) -> bool:
    if isinstance(value, Name):
        in_scope = bool(stems) and stems <= excerpt.scope
        return in_scope and _is_spelled_alike(value, excerpt.parsed.heading, excerpt.parsed.text)
    return isinstance(value, Identifier) and value.text in excerpt.lead


def _is_spelled_alike(name: Name, text: Wording, more: str = "") -> bool:
    """Stems are cut short, so "Christopher" has that of "Christine". Only the ending may differ."""
    if name.text.isupper() and name.text.endswith("S") and name.text.isalpha():
        return contains(f"{text.text} {more}", name.text)  # "UPS" is no plural of "up"
    long = [word[:-_ENDING] for word in words(name.text) if len(word) > _STEM + _ENDING - 1]
    letters = "".join(words(f"{text.text} {more}")) if long else ""
    return all(start in letters for start in long)


def _may_be_in(value: Value, stems: frozenset[str], excerpt: Excerpt) -> bool:
    """A quick look, which spares most excerpts from being parsed."""
    if isinstance(value, Quantity):
        return has_number(excerpt.text)
    is_spelled = stems <= excerpt.own or value.text.strip("-").lower() in excerpt.text.lower()
    return is_spelled or _has_other_forms(value)


def _starts(value: Value, stems: frozenset[str], text: Wording, excerpt: Excerpt) -> Iterator[int]:
    if isinstance(value, Quantity):
        yield from (one.start for one in text.quantities if _agrees(value, one, excerpt))
    elif isinstance(value, Identifier):
        if any(stands_in(value.text, text.text.replace("; ", gap)) for gap in ("; ", "\n")):
            yield max(text.text.lower().find(value.text.lower().lstrip("-")), 0)
    elif stems and stems <= text.known and _is_spelled_alike(value, text):
        yield from [term.start for term in text.terms if term.stem in stems] or [0]
    elif not stems or _has_other_forms(value):
        yield from (other.start for other in text.names if is_same(value, other))


def _agrees(value: Quantity, other: Quantity, excerpt: Excerpt) -> bool:
    """Documentation often names a number's unit apart from it, in a header or a line further on."""
    units = _units_for(value, excerpt) if other.kind == "amount" and not other.unit else []
    return any(map(value.is_borne_out_by, [replace(other, unit=unit) for unit in units] or [other]))


def _units_for(value: Quantity, excerpt: Excerpt) -> list[Unit]:
    dimension = value.unit and value.unit.dimension
    return [unit for unit in excerpt.units if unit.dimension == dimension] if dimension else []


def _has_other_forms(value: Value) -> bool:
    return isinstance(value, Name) and (value.text.isupper() or bool(country_names(value.text)))


def _initials(name: str) -> str:
    return "".join(word[0] for word in name.split() if word[0].isupper())
