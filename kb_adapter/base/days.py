"""Reads a day as people write it."""

import re
from datetime import date, datetime

from kb_adapter.base.errors import QuCoError

_MONTHS = {
    name: number
    for number, names in enumerate(
        "jan jän,feb,mar mär mrz,apr,may mai,jun,jul,aug,sep,oct okt,nov,dec dez".split(","), 1
    )
    for name in names.split()
}
_TIME = re.compile(r"(?:T|,?\s+)\d\d?:\d\d.*", re.DOTALL)
_MAX_CHARS = 60


def day_of(day: date | str | None) -> date | None:
    """Of an argument."""
    if isinstance(day, datetime):
        return day.date()
    try:
        return parse_day(day) if isinstance(day, str) else day
    except ValueError as error:
        raise QuCoError(str(error)) from None


def parse_day(text: str) -> date:
    """A month or a year alone is its first day. Raises ValueError, with the cause."""
    shown = text[:_MAX_CHARS]
    written = _TIME.sub("", shown.strip())
    numbers = re.findall(r"[0-9]+", written)
    names = [_MONTHS.get(word[:3].lower()) for word in re.findall(r"[^\W\d_]{3,}", written)]
    if len(numbers) == 1 and len(numbers[0]) == 8:
        numbers = [numbers[0][:4], numbers[0][4:6], numbers[0][6:]]
    years = [number for number in numbers if len(number) == 4]
    rest = [int(number) for number in numbers if len(number) != 4]
    months = list(filter(None, names))
    if len(years) != 1 or len(months) + len(rest) > 2 or (names and not months):
        raise ValueError(f"'{shown}' is no date with a four-digit year, such as 2026-07-26")
    if not months and len(rest) == 2 and numbers[0] != years[0]:
        if "." in written or rest[0] > 12:
            rest.reverse()
        elif rest[1] <= 12 and rest[0] != rest[1]:
            raise ValueError(f"'{shown}' could be day/month or month/day; write YYYY-MM-DD")
    month, day = [*months, *rest, 1, 1][:2]
    try:
        return date(int(years[0]), month, day)
    except (OverflowError, ValueError):
        raise ValueError(f"'{shown}' is not in the calendar") from None
