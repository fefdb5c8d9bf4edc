"""Writes a table's amounts in one way: with a minus sign, and with a decimal point."""

import re
from collections.abc import Sequence

CURRENCY = r"[$€£¥₹]|\b(?:USD|EUR|GBP|CHF)\b"
AMOUNT = re.compile(
    rf"(?P<sign>[-−+]?)(?P<currency>(?:(?:{CURRENCY}) ?)?)(?P<late_sign>[-−]?)"
    r"(?P<digits>\d(?:[\d.,]|[ \u202f\xa0](?=\d{3}\b))*+)(?P<unit>(?: ?[^\d\s()-]{1,12})?)"
)
YEAR = re.compile(r"(?:19|20)\d\d")

_NEGATIVE = re.compile(rf"((?:{CURRENCY})? ?)\(([^()]+)\)( ?(?:%|{CURRENCY}))?|(\S+\d)-")
_WITH_COMMA = re.compile(r"[\d.]*,(?:\d\d?|\d{4,})|\d{1,3}(?:\.\d{3})+,\d+|0,\d+|\d{4,},\d+")
_WITH_POINT = re.compile(r"[\d,]*\.(?:\d\d?|\d{4,})|\d{1,3}(?:,\d{3})+\.\d+|0\.\d+|\d{4,}\.\d+")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:([.,])\d{3})+")
_SPACE = re.compile(r"\s")
_SWAPPED = str.maketrans(".,", ",.")


def decimal_signs(cells: Sequence[str]) -> set[str]:
    """Those that some number leaves no doubt of, as `1.240,50` and `2,000,000` do."""
    signs = set()
    for digits in (found["digits"] for found in map(_amount_in, cells) if found):
        if _WITH_COMMA.fullmatch(digits := _SPACE.sub("", digits)):
            signs.add(",")
        elif _WITH_POINT.fullmatch(digits):
            signs.add(".")
        elif (grouped := _THOUSANDS.fullmatch(digits)) and digits.count(grouped[1]) > 1:
            signs.add(grouped[1].translate(_SWAPPED))
    return signs


def doubtful_sign(cell: str) -> str:
    """The point of `15.000` or the comma of `15,000`; else nothing."""
    grouped = (found := _amount_in(cell)) and _THOUSANDS.fullmatch(found["digits"])
    return grouped[1] if grouped and grouped[0].count(grouped[1]) == 1 else ""


def in_one_way(column: Sequence[str], signs_of_table: set[str]) -> list[str]:
    has_comma = "," in signs_of_table and (decimal_signs(column) or signs_of_table) == {","}
    # Elsewhere, "(1)" is a note's mark and "(2019)" a year.
    is_of_amounts = any(AMOUNT.fullmatch(cell) and not YEAR.fullmatch(cell) for cell in column)
    return [_rewritten(cell, has_comma, is_of_amounts) for cell in column]


def _rewritten(cell: str, has_comma: bool, is_of_amounts: bool) -> str:
    if not (found := _amount_in(cell)):
        return cell
    if found.string != cell and found["digits"].isdigit() and not is_of_amounts:
        return cell if cell.strip("()-") == found["digits"] else found.string
    digits = found["digits"]
    if " " in digits and not (found["currency"] or found["unit"] or has_comma):
        return cell  # as a phone's number
    digits = _SPACE.sub(",", digits.translate(_SWAPPED) if has_comma else digits)
    sign = (found["sign"] or found["late_sign"]).replace("−", "-")
    return f"{sign}{found['currency']}{digits}{found['unit']}"


def _amount_in(cell: str) -> re.Match[str] | None:
    if negative := _NEGATIVE.fullmatch(cell):
        return AMOUNT.fullmatch("-" + "".join(negative.groups("")).strip())
    return AMOUNT.fullmatch(cell)
