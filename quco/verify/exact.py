"""The judge of what can be decided exactly: quantities, identifiers, and swapped values."""

from kb_adapter.base.languages import ENGLISH
from quco.codes import Code
from quco.extract.identifiers import Identifier
from quco.extract.language.countries import country_names
from quco.extract.language.vocabulary import COMMON, rarity_of
from quco.extract.quantities import Quantity
from quco.extract.wording import Name, Wording, is_within
from quco.verify.comparison import Comparison
from quco.verify.invented import is_invented, names_in
from quco.verify.judge import Case, Verdict
from quco.verify.slots import Slot
from quco.verify.swaps import CLOSE, FEW_WORDS, is_swapped

_DENIAL_STRENGTH, _DENIAL_MARGIN = 0.8, 0.15


class ExactJudge:
    """Objects only where a statement is otherwise so near its source that a rule can be sure."""

    def judge(self, case: Case, verdict: Verdict) -> Verdict:
        if not case.is_on_topic or verdict.risk is not None:
            return verdict
        comparison = case.comparison
        if case.statement.kind == "code":
            return _of_code(comparison)
        if comparison.is_quotation:
            return Verdict(Code.STATED, 0, case.excerpts[0], claims=verdict.claims)
        faults = (
            _of_value(slot, comparison)
            for slot in comparison.slots
            if not _is_confirmed(slot, verdict)
        )
        fault = next(filter(None, faults), None) or _of_names(comparison) or _of_fields(comparison)
        return fault or _of_denial(comparison) or verdict


def _is_confirmed(slot: Slot, verdict: Verdict) -> bool:
    """The relations' judge knows other spellings of names and dates, but no units."""
    claims = (claim for claim in verdict.claims if claim.status == "supported")
    ends = {end for claim in claims for end in (claim.head, claim.tail)}
    return slot.value.sort in ("name", "date") and any(slot.value.text in end for end in ends)


def _of_code(comparison: Comparison) -> Verdict:
    def command(line: str) -> str:
        return " ".join(line.split()).removeprefix("$ ")

    if not names_in(comparison):
        return Verdict(Code.NO_CLAIM)
    for excerpt in comparison.evidence.excerpts:
        if command(excerpt.text) == command(comparison.evidence.statement.said):
            return Verdict(Code.STATED, 0, excerpt)
    return _of_names(comparison) or Verdict(Code.UNCONFIRMED)


def _of_names(comparison: Comparison) -> Verdict | None:
    invented = (name for name in names_in(comparison) if is_invented(name, comparison.evidence))
    return next((_missing(name.text) for name in invented), None)


def _of_value(slot: Slot, comparison: Comparison) -> Verdict | None:
    value = slot.value
    is_users = comparison.is_the_users(value)
    if (
        slot.rival
        and is_swapped(slot, comparison.evidence)
        and (slot.rival.closeness >= CLOSE or not is_users)
    ):
        return Verdict(
            Code.OTHER_VALUE, 1, slot.rival.excerpt, slot.rival.text, doubted=(value.text,)
        )
    if (
        slot.own
        or is_users
        or isinstance(value, Identifier)
        or not _should_be_there(value, comparison)
    ):
        return None
    return _missing(value.text)


def _missing(value: str) -> Verdict:
    return Verdict(Code.MISSING_VALUE, 1, detail=value, doubted=(value,))


def _should_be_there(value: Quantity | Name, comparison: Comparison) -> bool:
    """A writer may count things himself, and knows names beside those of the sources."""
    evidence, wording = comparison.evidence, comparison.evidence.statement.wording
    if isinstance(value, Quantity):
        return value.sort != "amount" and not (
            value.is_in_words or is_within(value.start, wording.code)
        )
    is_subject = wording.opens_with(value) and len(evidence.weights) > len(value.text.split())
    new = Wording(value.text).stems - evidence.known - comparison.conversation.known
    is_new = any(rarity_of(stem) > COMMON or not wording.opens_with(value) for stem in new)
    return (
        len(evidence.weights) <= FEW_WORDS
        and is_new
        and not is_subject
        and not any(map(evidence.has, (value.text, *country_names(value.text))))
    )


def _of_fields(comparison: Comparison) -> Verdict | None:
    fields = (field for field, is_empty in comparison.fields if not is_empty)
    return next((Verdict(Code.OTHER_VALUE, 1, field, field.text) for field in fields), None)


def _of_denial(comparison: Comparison) -> Verdict | None:
    if comparison.evidence.statement.wording.language == ENGLISH:  # which the detector reads
        return None
    denial = comparison.denial
    if not (
        denial
        and denial.is_plain
        and denial.strength >= _DENIAL_STRENGTH
        and denial.margin >= _DENIAL_MARGIN
    ):
        return None
    return Verdict(Code.OPPOSITE if denial.is_negated else Code.DENIED, 1, denial.excerpt)
