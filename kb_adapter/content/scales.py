"""Takes a note such as "in thousands of dollars" into the numbers that it is about."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from kb_adapter.base.words import words
from kb_adapter.content.amounts import AMOUNT, CURRENCY, YEAR

_MAGNITUDES = {"t": "thousand", "k": "thousand", "0": "thousand", "m": "million", "b": "billion"}
_SIGNS = {"d": "$", "e": "€", "p": "£"}
_SCALE = re.compile(
    rf"(?:,? ?\(|,? |\A)(?:(?P<currency>{CURRENCY}),? ?(?:in )?|in (?:(?P<later>{CURRENCY}) ?)?"
    r"|(?<=\()(?=thousands|millions|billions|'?000)|(?=[kKTM][$€£]))"
    r"(?:(?P<letter>[kKTM])(?P<last>[$€£])|['’]?(?P<size>thousands?|millions?|billions?|000s?"
    r"|(?<!in )(?:k|mn?|mm|bn))\b)"
    rf"(?: (?:of )?(?:U\.?S\.? )?(?:(?P<name>dollars|euros|pounds)|(?P<after>{CURRENCY})))?"
    r"(?! ?\w)\)?",
    re.IGNORECASE,
)
_OWN_UNIT = re.compile(r"%|\bper\b", re.IGNORECASE)
_EXCEPTED = re.compile(r"\bexcept (?:for )?(.*)", re.IGNORECASE)
_CURRENCY = re.compile(CURRENCY)
_MAX_NOTE_CHARS = 200


class _Scale(NamedTuple):
    magnitude: str
    currency: str

    def applied(self, cell: str) -> str:
        found = AMOUNT.fullmatch(cell)
        if not found or _CURRENCY.sub("", found["unit"]).strip():
            return cell
        currency = found["currency"] or ("" if found["unit"] else self.currency)
        return f"{found['sign']}{currency}{found['digits']} {self.magnitude}{found['unit']}"


def scaled(
    header: Sequence[str], rows: list[list[str]], notes: Sequence[str]
) -> tuple[list[str], list[list[str]]]:
    """A column's name, a row's key, the table's corner or a note beside it may give the scale."""
    note = next((one for one in (header[0], *notes) if _scale_in(one)), "")
    of_table, of_columns = _scale_in(note), [*map(_scale_in, header)]
    if not (of_table or any(of_columns) or any(_scale_in(row[0]) for row in rows)):
        return [*header], rows
    excepted = set(words(found[1])) if (found := _EXCEPTED.search(note)) else set()
    of_money = [any(map(_CURRENCY.search, column)) for column in zip(*rows, strict=True)]

    def scale_of(key: str, place: int, cell: str) -> _Scale | None:
        if own := of_columns[place] or _scale_in(key):
            return own
        names = f"{key} {header[place]}"
        is_apart = _OWN_UNIT.search(names) or excepted & set(words(names)) or YEAR.fullmatch(cell)
        return None if is_apart or (any(of_money[1:]) and not of_money[place]) else of_table

    def with_scale(key: str, *cells: str) -> list[str]:
        scales = (scale_of(key, place, cell) for place, cell in enumerate(cells, 1))
        pairs = zip(scales, cells, strict=True)
        return [_unscaled(key), *(one.applied(cell) if one else cell for one, cell in pairs)]

    return [*map(_unscaled, header)], [with_scale(*row) for row in rows]


def _scale_in(text: str) -> _Scale | None:
    if len(text) > _MAX_NOTE_CHARS or not (found := _SCALE.search(text)):
        return None
    named = found["name"] and _SIGNS[found["name"][0].lower()]
    currency = found["currency"] or found["later"] or found["last"] or found["after"] or named or ""
    magnitude = _MAGNITUDES[(found["size"] or found["letter"])[0].lower()]
    return _Scale(magnitude, f"{currency} " if currency.isalpha() else currency)


def _unscaled(name: str) -> str:
    """Or a reader would multiply twice."""
    return _SCALE.sub("", name).strip() or name
