"""Spares the model what code does exactly: converting units and dates, and telling arguments."""

import re
from collections.abc import Mapping

from quco.extract.quantities import Quantity
from quco.extract.wording import is_within
from quco.verify.comparison import Comparison


def spellings_in(comparison: Comparison) -> dict[str, str]:
    """For example, "two weeks" as "14 days", and the reader's own file name as nothing."""
    evidence = comparison.evidence
    wording = evidence.statement.wording
    commands = [code for code in wording.code if " " in code.text]
    files = (name for name in wording.identifiers if name.sort in ("file", "path"))
    arguments = (name.text for name in files if is_within(name.start, commands))
    return {name: "" for name in arguments if not evidence.has(name)} | {
        slot.value.text: source.text
        for slot in comparison.slots
        if slot.own and isinstance(slot.value, Quantity)
        for source in slot.own.excerpt.wording.quantities
        if source.start == slot.own.start and _says_the_same(slot.value, source)
    }


def respelled(text: str, spellings: Mapping[str, str]) -> str:
    if not spellings:
        return text
    any_one = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
    return re.sub(rf"(?<![\w.,-])(?:{any_one})(?![.,]?\w)", lambda found: spellings[found[0]], text)


def _says_the_same(own: Quantity, source: Quantity) -> bool:
    """The source bears it out, but may still say more or less than it."""
    if own.kind != "amount":
        return own.kind == source.kind != "version" and own.numbers == source.numbers
    has_its_unit = bool(own.unit) == (bool(source.unit) and source.text != source.digits)
    is_exact = own.bound == source.bound and own.bound in ("", "most", "least")
    is_other = own.digits not in (source.digits, "a", "an")  # as in "twice a day"
    return is_other and is_exact and has_its_unit and own.rate == source.rate
