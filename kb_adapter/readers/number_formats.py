"""A spreadsheet's value as its format shows it."""

import re
from datetime import date, datetime, time, timedelta
from operator import eq, ge, gt, le, lt, ne

from rustypyxl import format_value

_LITERAL = r'"[^"]*"|[\\_*].|\[[^]]*\]'
_SECTION = re.compile(rf"((?:{_LITERAL}|[^;])*+)(?:;|\Z)")
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?[\d.]+)\]")
_TESTS = {"<=": le, ">=": ge, "<>": ne, "<": lt, ">": gt, "=": eq}
_SCALE = re.compile(rf"{_LITERAL}|(?<=[#0?])(,+)(?![#0?,])")
_GENERAL = re.compile(rf"{_LITERAL}|(General|@)", re.IGNORECASE)
# The library draws a fraction, a power of ten or a phone's number wrongly.
_BEYOND_THE_LIBRARY = re.compile(r"[#0?][^#0?,.]+[#0?]")
_ROUNDS_UP = 1 + 1e-15  # 1.005 is stored as a little less, and shown as 1.01


def shown_number(value: float, pattern: str) -> str:
    pattern = _by_condition(value, pattern)
    sections = _SECTION.findall(pattern)
    exact = f"{value:.15g}"
    if any(_BEYOND_THE_LIBRARY.search(re.sub(_LITERAL, " ", one)) for one in sections):
        return exact
    if "e" in exact and _GENERAL.fullmatch(pattern):
        return exact
    commas = max((len(found) for found in _SCALE.findall(sections[0])), default=0)
    digits = f"0.{'0' * len(exact.partition('.')[2])}".rstrip(".")
    pattern = _GENERAL.sub(lambda found: digits if found[1] else found[0], pattern)
    pattern = _SCALE.sub(lambda found: "" if found[1] else found[0], pattern)
    nudge = _ROUNDS_UP if abs(value) < 1e12 else 1
    text: str = format_value(value / 1000**commas * nudge, pattern).strip()
    if value == 0 and text.endswith(("-", "–")):  # as accountants write it
        return f"{text[:-1].strip()}0"
    if value < 0 and re.fullmatch(r"[^-−(a-zA-Z]*[1-9][^-(a-zA-Z]*", text):  # shown in red
        return f"-{text}"
    return f"-{text.replace('(', '').replace(')', '')}" if value < 0 and "(" in text[:3] else text


def shown_time(value: date | time | timedelta, pattern: str) -> str:
    """In a form that no reader can take for another day, and with no more than is shown."""
    letters = re.sub(_LITERAL, "", pattern.lower()).replace("am/pm", "")
    if isinstance(value, timedelta):
        minutes = value.total_seconds() / 60
        spelled = f"{minutes / 60:g} hours" if minutes % 60 == 0 else f"{minutes:g} minutes"
        return f"{format_value(value / timedelta(days=1), pattern).strip()} ({spelled})"
    if isinstance(value, time):
        return value.isoformat("seconds" if value.second else "minutes")
    day_part, has_clock, _ = letters.partition("h")
    if {*"dmy"} <= {*day_part}:
        clock = shown_time(value.time(), "") if has_clock and isinstance(value, datetime) else ""
        return f"{value:%Y-%m-%d} {clock.removeprefix('00:00')}".strip()
    if has_clock and not {*"dy"} & {*day_part} and isinstance(value, datetime):
        return shown_time(value.time(), "")
    parts = {"ddd": "%A", "(?<!d)dd?(?!d)": str(value.day), "m": "%B", "y": "%Y"}
    return value.strftime(
        " ".join(part for sign, part in parts.items() if re.search(sign, day_part))
    )


def _by_condition(value: float, pattern: str) -> str:
    """Of sections such as `[>=1000]0.0,"K";0`, the first that applies."""
    if not _CONDITION.search(pattern):
        return pattern
    for section in _SECTION.findall(pattern):
        found = _CONDITION.search(section)
        if not found or _TESTS[found[1]](value, float(found[2])):
            return _CONDITION.sub("", section) or "General"
    return "General"
