"""Dates in running text, and their other spellings."""

import re

from quco.extract.lexicon import GERMAN_MONTHS, MONTHS

_MONTH_NUMBERS = {
    name: number
    for names in (MONTHS, GERMAN_MONTHS, [month[:3] for month in MONTHS])
    for number, name in enumerate(names, 1)
} | {"sept": 9}

_MONTH = rf"(?:{'|'.join(sorted(_MONTH_NUMBERS, key=len, reverse=True))})\b"
_DAY = r"[0-3]?\d(?:st|nd|rd|th)?\b"
DATE = (
    rf"(?i:{_DAY}\.? (?:of )?{_MONTH}\.?,? \d{{3,4}}\b"
    rf"|{_MONTH}\.? (?:{_DAY},? )?\d{{3,4}}\b"
    r"|\d{4}-[01]\d-[0-3]\d\b)"
)
_WHOLE_DATE = re.compile(DATE)


def date_spellings(text: str) -> list[str]:
    """The usual ways of writing this date, or nothing if the text is no date."""
    if not _WHOLE_DATE.fullmatch(text):
        return []
    numbers = [int(number) for number in re.findall(r"\d+", text)]
    if len(numbers) == 3:
        year, month, *days = numbers
    else:
        names = (_MONTH_NUMBERS.get(word) for word in re.findall(r"[^\W\d]+", text.casefold()))
        month = next(filter(None, names), 0)
        *days, year = numbers
    if not 1 <= month <= 12:
        return []
    english, german = MONTHS[month - 1], GERMAN_MONTHS[month - 1]
    if not days:
        in_english = [f"{english} {day} {year}" for day in range(1, 32)]
        return [f"{english} {year}", f"{german} {year}", f"{year}-{month:02}", *in_english]
    day = days[0]
    return [
        f"{day} {english} {year}",
        f"{english} {day} {year}",
        f"{day} {english[:3]} {year}",
        f"{english[:3]} {day} {year}",
        f"{day} {german} {year}",
        f"{year}-{month:02}-{day:02}",
    ]
