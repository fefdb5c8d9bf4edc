"""Whether a source says nearly the same words of another value, and not of this one."""

from kb_adapter.base.words import words
from quco.evidence.evidence import Evidence
from quco.extract.identifiers import Identifier
from quco.extract.quantities import Quantity
from quco.extract.wording import Name, Wording, is_within
from quco.verify.slots import Place, Slot

# How well a value's place in a source fits the statement, and how much better a rival's must.
_UNRELATED, _LOOSE, _RELATED, CLOSE = 0.3, 0.4, 0.6, 0.85
_SLIGHT, _PLAIN, _CLEAR = 0.1, 0.2, 0.3
FEW_WORDS = 4


def is_swapped(slot: Slot, evidence: Evidence) -> bool:
    if not slot.rival:
        return False
    if isinstance(slot.value, Quantity):
        return _of_quantity(slot.value, slot, slot.rival, evidence)
    if isinstance(slot.value, Identifier):
        return _of_identifier(slot.value, slot, slot.rival, evidence)
    return slot.margin >= _PLAIN and _of_name(slot.value, slot.rival, evidence)


def _of_quantity(value: Quantity, slot: Slot, rival: Place, evidence: Evidence) -> bool:
    if is_within(value.start, evidence.statement.wording.code) or value.digits.lower() in (
        "a",
        "an",
    ):
        return False
    is_twin, is_short = _is_twin(rival, evidence), _is_short(evidence)
    if slot.fit < _UNRELATED:
        return slot.margin > _CLEAR and rival.fit >= (
            _RELATED if is_twin and not value.is_in_words else CLOSE
        )
    if rival.excerpt.parsed.is_record and not is_short:  # its lists repeat a field's name
        return False
    if slot.own and slot.own.excerpt is rival.excerpt and not rival.excerpt.is_row:
        return False  # which of a sentence's two amounts is meant, as in a range, takes reading
    return is_twin and rival.closeness >= CLOSE and slot.margin >= (_SLIGHT if is_short else _CLEAR)


def _of_identifier(value: Identifier, slot: Slot, rival: Place, evidence: Evidence) -> bool:
    beside = len(evidence.weights) + len(evidence.context_weights) - len(Wording(value.text).stems)
    may_be_the_readers = value.sort == "path" and not slot.own
    # A section that is headed by another name describes this very thing, and lacks this name.
    is_described = (
        rival.start is None and len(evidence.weights.keys() & rival.excerpt.own) > FEW_WORDS
    )
    if is_described and all(
        place.excerpt.section != rival.excerpt.section for place in slot.places
    ):
        is_misplaced = rival.fit >= _RELATED and slot.margin > _PLAIN
    else:
        is_misplaced = rival.fit >= _RELATED and slot.fit < _LOOSE and slot.margin > _CLEAR
    return is_misplaced and beside > 1 and not may_be_the_readers


def _of_name(value: Name, rival: Place, evidence: Evidence) -> bool:
    """Texts are full of names, so the other must stand in the very same place."""
    wording = evidence.statement.wording
    if rival.excerpt.is_row:
        is_in_its_place = True
    elif before := words(wording.text[: value.start])[-1:]:
        is_in_its_place = before == words(rival.excerpt.text[: rival.start])[-1:]
    else:
        is_bare = len(wording.terms) <= len(value.text.split())
        # A list's item is one of several, and so takes no other's place.
        is_in_its_place = evidence.statement.kind != "item" if is_bare else rival.start == 0
    return (
        is_in_its_place
        and rival.closeness >= CLOSE
        and _is_short(evidence)
        and _is_twin(rival, evidence)
    )


def _is_short(evidence: Evidence) -> bool:
    return len(evidence.weights) <= 2 * FEW_WORDS


def _is_twin(rival: Place, evidence: Evidence) -> bool:
    """In a clause that says much more, another value may well be about something else."""
    clause = rival.excerpt.wording.clause_around(rival.start or 0)
    return len(clause.keys() - evidence.statement.wording.known) <= FEW_WORDS
