"""Masks personal data and secrets. Each character keeps its place, so offsets still hold."""

import re
from collections.abc import Callable
from typing import Any

MASK = "•"

_EMAIL = r"(?<![\w.+%-])[\w.+%-]{1,64}@(?:[\w-]{1,63}\.){1,8}[^\W\d_]{2,24}\b"
_PHONE = (
    r"(?<![\w.+-])(?:\+\d{1,3}(?:[ .\-/]{0,3}\(?\d\)?){6,13}"  # with its country
    r"|\(?0\d{1,4}\)?(?:[ \-/]{0,3}\d){6,9}"  # or its trunk prefix
    r"|(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4})(?![\w-]|\.\d)"
)
_CARD = r"(?<![\w.])\d(?:[ -]?\d){12,18}(?!\w)"
_IBAN = r"(?i:\b[a-z]{2}\d\d(?: ?[a-z0-9]{4}){1,2}(?: ?\d{4}){1,6}(?: ?[a-z0-9]{1,4}(?<=\d))?\b)"
_IBAN_IN_CAPITALS = r"\b[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){3,7}(?: ?[A-Z0-9]{1,3})?\b"
_TOKEN = (
    r"\b(?:(?:sk|pk|rk|gh[pousr]|github_pat|glpat|xox[a-z]|hf|npm)[-_](?=[\w-]{0,200}\d)[\w-]{16,}"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{30,}|eyJ[\w-]{8,2000}\.[\w-]{8,}\.[\w-]{8,})"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\w\s+/=:,\\]*"
)
# Only the group is masked: its label says what stood there.
_NUMBER_AFTER_A_LABEL = (
    r"(?i:\b(?:account|routing|sort code|phone|mobile|tel|ssn)\b"
    r"(?: number| no\.?)?(?: is)?[ :#.]{0,3})"
    r"(\d(?:[ -]?\d){5,17})(?!\d)"
)
_SECRET_AFTER_A_LABEL = (
    r"(?i:(?:password|passwd|secret|token|api[ _-]?key)[\"']?(?: is |\s?[:=]\s?)[\"']?|\bbearer )"
    r"((?=[^\s\"']{0,60}[\d!#%&*@])[^\s\"']{6,})"
)
_IN_A_URL = r"://[^\s/:@]{1,100}:([^\s/@]{1,200})@"


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdecimal()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


_PATTERNS: list[tuple[re.Pattern[str], Callable[[str], bool]]] = [
    *((re.compile(one), bool) for one in (_IN_A_URL, _TOKEN, _SECRET_AFTER_A_LABEL, _EMAIL)),
    *((re.compile(one), bool) for one in (_IBAN_IN_CAPITALS, _IBAN)),
    (re.compile(_CARD), _passes_luhn),
    (re.compile(_PHONE), lambda found: sum(map(str.isdecimal, found)) > 8),  # and so no date
    (re.compile(_NUMBER_AFTER_A_LABEL), bool),
]


def masked(value: Any) -> Any:
    """A text, or each text in a list or a dictionary."""
    if isinstance(value, dict):
        return {name: masked(one) for name, one in value.items()}
    if isinstance(value, list):
        return list(map(masked, value))
    for pattern, is_one in _PATTERNS if isinstance(value, str) else ():
        value = pattern.sub(lambda found: _hidden(found, is_one), value)  # noqa: B023
    return value


def _hidden(found: re.Match[str], is_one: Callable[[str], bool]) -> str:
    start, end = (place - found.start() for place in found.span(found.lastindex or 0))
    return (
        found[0][:start] + MASK * (end - start) + found[0][end:] if is_one(found[0]) else found[0]
    )
