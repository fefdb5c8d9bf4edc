"""Holds "A is cheaper than B" against the amounts, versions or dates that the sources give."""

from collections.abc import Iterator
from typing import NamedTuple

from kb_adapter.base.words import contains
from kb_adapter.content.ratings import FACT, band_of
from quco.evidence.evidence import Evidence
from quco.evidence.excerpts import Excerpt
from quco.extract.language.comparatives import Comparative, comparative_in
from quco.extract.quantities import Quantity
from quco.extract.wording import Name, Wording
from quco.verify.rulings import Ranked, Ruling, ruling_of

_MAX_EXCERPTS = 400


class _Given(NamedTuple):
    size: tuple[float, ...]
    scale: tuple[str, str]  # only values of one unit's dimension and one rate compare
    quantity: Quantity
    excerpt: Excerpt


def ruling_by_values(evidence: Evidence) -> Ruling | None:
    """Only where the sources give each side one value, for the very attribute that is compared."""
    said = evidence.statement.said
    if not (compared := comparative_in(evidence.statement.wording)):
        return None
    first, second = compared.first, compared.second
    sides = []
    for name, other in ((first, second), (second, first)):
        values = list(_values_of(name, other, compared, evidence))
        if len({(value.size, value.scale) for value in values}) != 1:
            return None
        sides.append(values[0])
    one, two = sides
    if one.scale != two.scale or one.size == two.size:
        return None
    ranked = [
        Ranked(name.text, given.quantity.text, given.excerpt.source)
        for name, given in zip((first, second), sides, strict=True)
    ]
    if (one.size > two.size) == (compared.sign > 0):
        return ruling_of(compared.word, "give", ranked[0], ranked[1])
    between = said[first.end : second.start]
    turned = f"{said[: first.start]}{second.text}{between}{first.text}{said[second.end :]}"
    return ruling_of(compared.word, "give", ranked[1], ranked[0], turned)


def _values_of(
    name: Name, other: Name, compared: Comparative, evidence: Evidence
) -> Iterator[_Given]:
    own, theirs = Wording(name.text).stems, Wording(other.text).stems
    own, theirs = own - theirs, theirs - own
    firm = (
        parsed for parsed in evidence.parsed_passages if band_of(parsed.passage.confidence) == FACT
    )
    excerpts = [e for parsed in firm if own <= parsed.known for e in parsed.excerpts]
    for excerpt in excerpts[:_MAX_EXCERPTS] if own else ():
        wording = excerpt.wording
        for quantity in wording.quantities if own <= excerpt.known else ():
            clause = wording.clause_around(quantity.start)
            label = clause.keys() | excerpt.scope
            is_shared = not theirs.isdisjoint(excerpt.known)
            if any(clause.values()) or theirs & clause.keys():
                continue
            if not own <= clause.keys() and (is_shared or _has_a_stranger(excerpt, evidence)):
                continue
            is_a_tariff = quantity.sort == "money" and quantity.rate and "cost" in compared.cues
            has_cue = not compared.cues or label & compared.cues or is_a_tariff
            # One thing has many dates, and "started" may be any of them.
            is_its_event = not compared.event or contains(str(excerpt), compared.event)
            if compared.attribute <= label and has_cue and is_its_event:
                yield from _measured(quantity, excerpt, compared)


def _has_a_stranger(excerpt: Excerpt, evidence: Evidence) -> bool:
    """A page's sentence may be about something else than the page."""
    names = () if excerpt.is_row else excerpt.wording.proper_names
    return any(not contains(evidence.statement.said, one.text) for one in names)


def _measured(quantity: Quantity, excerpt: Excerpt, compared: Comparative) -> Iterator[_Given]:
    unit, size = quantity.unit, quantity.numbers
    parts = quantity.digits.lstrip("vV").split(".")
    is_amount = quantity.kind == "amount" and not quantity.is_in_words
    if compared.is_of_time and quantity.sort == "date":
        yield _Given(size[:1], ("date", ""), quantity, excerpt)
    elif compared.is_of_versions or quantity.kind == "version":  # 3.10 is newer than 3.9
        if not unit and all(map(str.isdecimal, parts)):
            yield _Given((*map(int, parts), 0, 0, 0)[:4], ("version", ""), quantity, excerpt)
    elif (
        is_amount
        and not compared.is_of_time
        and ("cost" in compared.cues) <= (quantity.sort == "money")
    ):
        base = size[0] * unit.factor + unit.offset if unit else size[0]
        yield _Given((base,), (unit.dimension if unit else "", quantity.rate), quantity, excerpt)
