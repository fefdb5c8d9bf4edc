"""Amounts, versions, dates and times of day in a text, and whether two of them agree."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from unicodedata import normalize, numeric

from quco.extract.language.dates import DATE, DAY_OF_MONTH, date_parts
from quco.extract.language.units import (
    CELSIUS,
    CURRENCIES,
    FAHRENHEIT,
    MAGNITUDES,
    NUMBER_WORDS,
    RATES,
    UNITS,
    Unit,
)

_WORDS = "|".join(sorted(NUMBER_WORDS, key=len, reverse=True))
_END = r"(?![a-zà-ÿ0-9])"
_DIGIT = re.compile(r"[\d½¼¾⅓]")
_COUNTING = frozenset({*NUMBER_WORDS, "minute", "hour", "day", "week", "month", "year"})
_PRERELEASE = r"(?:[-.]?(?:rc|alpha|beta|dev|post|a|b)\.?\d{1,9})?"
_POWER = re.compile(r"\d{1,3}(?:\^[-−]?\d{1,2}(?!\d)|⁻?[⁰¹²³⁴-⁹]{1,2})")
_QUANTITY = re.compile(
    r"(?<![a-zà-ÿ0-9_])(?<!\d[.,])(?:"
    rf"(?P<date>{DATE}|{DAY_OF_MONTH})"
    r"|(?P<numeric>[0-3]?\d([./])[0-3]?\d\3(?:19|20)\d\d\b)"
    rf"|(?P<hour>[012]?\d)(?:(?::(?P<minute>[0-5]?\d))? ?(?P<half>[ap])\.?m{_END}"
    r"|:(?P<minutes>[0-5]?\d)(?::\d\d)?(?!\d))"
    r"|(?P<version>(?:(?:v|(?<=version ))\d{1,9}(?:\.(?:\d{1,9}|x))*"
    rf"|(?!\d{{1,3}}(?:\.\d{{3}})+(?!\.?\d))\d{{1,9}}(?:\.\d{{1,9}}){{2,}}){_PRERELEASE})"
    r"|(?P<sign>(?<![^\s(:=~|])[-−–](?=[\d$€£])|minus )?"
    r"(?P<currency>(?:us)?[$€£¥₹] ?|(?:usd|eur|gbp|chf) )?"
    r"(?P<number>(?:\d{1,3} )?\d{1,2}/\d{1,2}(?![\d/])|\d{0,3} ?[½¼¾⅓]"
    rf"|{_POWER.pattern}"
    r"|\d{1,30}(?:[.,'_\u202f]\d{1,30}|\xa0\d{3}(?!\d)){0,9}|(?<![^\s$])\.\d{1,9}"
    rf"|(?:(?:{_WORDS}) hundred (?:and )?)?(?:{_WORDS})(?:[- ](?:{_WORDS}))?{_END}"
    r"|(?:half )?an?(?= (?:minute|hour|day|week|month|year)\b))"
    r")",
    re.I,
)
_MAY_START = re.compile(
    r"[-−–$€£¥₹½¼¾⅓.](?=[ \d$€£])|[\d½¼¾⅓]\d*"
    rf"|\b(?:v(?=\d)|[a-zä]{{2,9}}(?=[.$]?[ $]\d| [$€£])|an? |half |(?:{_WORDS}){_END})",
    re.I,
)
_NEXT = re.compile(
    r"(?:\+|(?<=io|rd)\.)?[ \u00a0-]?(?:business |working |calendar )?"
    r"(km/h|per cent|[^\W\d_]+|[%°$€£¥₹])",
    re.I,
)
_SCALE = re.compile(r" ?(?:(C|[cC]elsius|(?<=[°s ])c)|(F|[fF]ahrenheit|(?<=[°s ])f))\b")
_RATE = re.compile(
    r"(?: [a-z]+){0,2}?(?: ?/ ?| (?:per|an?|each|every|pro|im) )([a-z]+)"
    rf"(?:(?: ?/ ?| per )([a-z]+))?| ({'|'.join(RATES)})\b",
    re.I,
)
_RANGE = re.compile(r" ?(?:[-–]|to|and|or|bis)[ -]?")
_BOUND = re.compile(
    r"(?:\b(?P<most>at most|up to|no more than|not more than|maximum of|höchstens) "
    r"|\b(?P<least>at least|no less than|no fewer than|minimum of|mindestens) "
    r"|\b(?P<over>more than|over|above|greater than|exceeding) "
    r"|\b(?P<under>less than|fewer than|under|below) "
    r"|(?P<about>\b(?:about|around|roughly|approximately|nearly|almost|some|etwa|rund) |~))\Z",
    re.I,
)
_STEP = re.compile(r"\b(?:steps?|method|option|tip|out of) (?:\d+(?:-| and | to ))?\Z", re.I)
_LOSS = re.compile(r"\b(?:loss|losses|lost|deficit|shortfall)\b[^.,;\d]*\Z", re.I)
_DIRECTIONS = {"most": -1, "under": -1, "least": 1, "over": 1}
_CONVERSION_ERROR = 0.025  # as between 1,000 and 1,024, or a month and 30 days
_ROUNDING = 0.1


@dataclass(frozen=True, slots=True)
class Quantity:
    start: int
    end: int
    text: str
    kind: str  # "amount", "version", "date" or "time of day"
    numbers: tuple[float, ...]  # an amount's possible readings; or the parts of the others
    digits: str = ""  # as written
    unit: Unit | None = None
    rate: str = ""  # such as "month"
    bound: str = ""  # "most", "least", "over", "under" or "about"

    @property
    def sort(self) -> str:
        """Only quantities of one sort can stand in each other's place."""
        if self.unit:
            return "money" if self.unit.dimension in CURRENCIES else self.unit.dimension
        is_year = self.kind == "amount" and len(self.digits) == 4 and 1000 < self.numbers[0] < 2100
        return "date" if is_year else self.kind

    @property
    def is_in_words(self) -> bool:
        return self.kind == "amount" and self.digits[0].isalpha()

    def is_borne_out_by(self, source: "Quantity") -> bool:
        if self.kind == "time of day" or source.kind == "time of day":
            return self.kind == source.kind and not set(self.numbers).isdisjoint(source.numbers)
        if source.kind == "date":
            if self.kind != "date":
                return not self.unit and self.numbers[:1] == source.numbers[:1]
            # Digits alone do not tell the day from the month.
            year, month, day = source.numbers
            readings = [(year, month, day), (year, day, month)][
                : 2 if self.digits or source.digits else 1
            ]
            return any(
                all(own in (0, other) for own, other in zip(self.numbers, one, strict=True))
                for one in readings
            )
        if "version" in (self.kind, source.kind):
            return not (self.unit or source.unit) and _is_version(self.digits, source.digits)
        return self.kind == source.kind and self._amount_agrees(source)

    def _amount_agrees(self, source: "Quantity") -> bool:
        if self.rate and source.rate and self.rate != source.rate:
            return False
        direction = _DIRECTIONS.get(self.bound, 0)
        if direction * _DIRECTIONS.get(source.bound, 0) < 0:
            return False
        own, other, error = self.numbers, source.numbers, 1e-9
        if self.unit and source.unit:
            if self.unit.dimension != source.unit.dimension:
                return False
            if self.unit != source.unit:
                error = _CONVERSION_ERROR
                own, other = _in_base(own, self.unit), _in_base(other, source.unit)
        elif not (self.unit or source.unit) and own == other and "." in self.digits:
            return _is_version(self.digits, source.digits) or "," in self.digits  # 3.10 is not 3.1
        if self.sort == "share" and own[0] > 0:  # "75% less" is "−75%"
            other = tuple(map(abs, other))
        error = _ROUNDING if self.bound == "about" else error
        # A whole number of degrees on one scale is seldom one on the other.
        slack = 0.6 if self.unit != source.unit and self.sort == source.sort == "degrees" else 0
        is_loose = self.bound in ("over", "under")
        if source.bound in ("about", "over", "under") and not self.bound:
            error = _CONVERSION_ERROR
        return any(
            math.isclose(one, two, rel_tol=error, abs_tol=slack)
            or (is_loose and 0 < direction * (two - one) <= abs(one) / 2)
            for one in own
            for two in other
        )


def has_number(text: str) -> bool:
    return bool(_DIGIT.search(text)) or not _COUNTING.isdisjoint(
        text.lower().replace("-", " ").replace(",", " ").rstrip(".").split()
    )


def quantities_in(text: str, decimal_comma: bool = False) -> list[Quantity]:
    found = list(_each(text, decimal_comma)) if has_number(text) else []
    for place in range(len(found) - 2, -1, -1):
        first, second = found[place : place + 2]
        is_open = first.kind == second.kind == "amount" and second.unit and not first.unit
        if is_open and _RANGE.fullmatch(text, first.end, second.start):  # "6 to 9 minutes"
            found[place] = replace(first, unit=second.unit, rate=second.rate)
    clock = [one for one in found if one.kind == "time of day" and one.text[-1].isdigit()]
    if all(one.numbers[0] < 13 * 60 and one.text[0] != "0" for one in clock):  # no 24-hour clock
        found = [_in_either_half(one) if one in clock else one for one in found]
    return found


def _in_either_half(time: Quantity) -> Quantity:
    return replace(time, numbers=(time.numbers[0] % 720, time.numbers[0] % 720 + 720))


def _each(text: str, decimal_comma: bool) -> Iterator[Quantity]:
    position = 0
    # Trying the whole pattern at every character would take ten times as long.
    for start in _MAY_START.finditer(text):
        if start.start() < position or not (found := _QUANTITY.match(text, start.start())):
            continue
        quantity = _amount(found, decimal_comma) if found["number"] else _other(found)
        position = quantity.end
        is_article = quantity.digits.lower() in ("one", "a", "an") and not quantity.unit
        if not (is_article or _is_only_a_label(quantity, text)):
            yield quantity


def _is_only_a_label(quantity: Quantity, text: str) -> bool:
    if not (quantity.text.isdigit() and len(quantity.text) < 3):
        return False
    opens = quantity.start == 0 and text[quantity.end :].lstrip(".) ")[:1].isupper()
    return opens or bool(_STEP.search(text, max(quantity.start - 16, 0), quantity.start))


def _other(found: re.Match[str]) -> Quantity:
    span = found.start(), found.end(), found[0]
    if found["date"]:
        return Quantity(*span, "date", date_parts(found[0]))
    if found["numeric"]:
        one, other, year = map(int, re.split(r"\D", found[0]))
        return Quantity(*span, "date", (year, one, other), digits=found[0])
    if found["version"]:
        return Quantity(*span, "version", (), found[0].lower().lstrip("v"))
    hour, minute = int(found["hour"]), int(found["minute"] or found["minutes"] or 0)
    hour = hour % 12 + 12 * (found["half"] in "pP") if found["half"] else hour % 24
    return Quantity(*span, "time of day", (60 * hour + minute,))


def _amount(found: re.Match[str], decimal_comma: bool) -> Quantity:
    text, end, digits = found.string, found.end(), found["number"].strip()
    unit = UNITS.get((found["currency"] or "").strip().lower())
    factor = -1.0 if found["sign"] else 1.0
    while following := _NEXT.match(text, end):
        word = following[1].lower().replace(" ", "")
        is_joined = following.start(1) == end
        if word in MAGNITUDES:
            factor *= MAGNITUDES[word]
        elif is_joined and (following[1] in ("M", "B") or (unit and word in ("m", "b"))):
            factor *= 1e6 if word == "m" else 1e9
        else:
            break
        end = following.end()
    if following and not unit and not (word == "s" and len(digits) == 4):  # the 1990s
        if unit := UNITS.get(word):
            end = following.end()
        may_be_heat = (
            unit.dimension == "degrees" if unit else following[1] in ("C", "F") or len(word) > 1
        )
        if may_be_heat and (scale := _SCALE.match(text, end)):
            unit, end = CELSIUS if scale[1] else FAHRENHEIT, scale.end()
        elif unit and unit.dimension == "degrees":
            unit = None  # of a scale that is not named
    rate = ""
    if per := _RATE.match(text, end):
        periods = (UNITS.get(RATES.get(name.lower(), name.lower())) for name in per.groups(""))
        if period := next((one for one in periods if one and one.dimension == "time"), None):
            rate, end = str(period.factor), per.end()
    bound = _BOUND.search(text, max(found.start() - 16, 0), found.start())
    is_a_loss = _LOSS.search(text, max(found.start() - 40, 0), found.start())
    factors = (factor, -factor) if is_a_loss else (factor,)  # as an account writes it
    return Quantity(
        found.start(),
        end,
        text[found.start() : end],
        "amount",
        tuple(f * number for f in factors for number in _readings(digits.lower(), decimal_comma)),
        digits,
        unit,
        rate,
        (bound and bound.lastgroup) or "",
    )


def _readings(digits: str, decimal_comma: bool) -> list[float]:
    if digits[0].isalpha():
        hundreds, _, rest = digits.rpartition(" hundred ")
        said = (NUMBER_WORDS.get(word, 0) for word in re.split("[- ]", rest))
        article = {"a": 1, "an": 1, "half a": 0.5, "half an": 0.5}.get(rest, 0)
        return [100 * NUMBER_WORDS.get(hundreds, 0) + sum(said) + article]
    if digits[-1] in "½¼¾⅓":
        return [int(digits[:-1].strip() or 0) + numeric(digits[-1])]
    if _POWER.fullmatch(digits):
        parts = re.findall(r"\A\d+|[^\^]+", digits)
        base, exponent = (int(normalize("NFKC", part).replace("−", "-")) for part in parts)
        return [float(base) ** exponent if base else 0]
    if "/" in digits:
        units, _, fraction = digits.rpartition(" ")
        above, below = map(int, fraction.split("/"))
        return [int(units or 0) + above / (below or 1)]
    *groups, last = re.split(r"\D", digits)
    whole, decimal = float("".join(groups) + last), float(f"{''.join(groups)}.{last}")
    if not groups:
        return [whole]
    separators = re.findall(r"\D", digits)
    if len(last) != 3 or len(set(separators)) > 1 or groups[0] in ("", "0"):
        return [decimal]
    if len(separators) > 1 or separators[0] not in ".,":
        return [whole]
    # Where a language writes a decimal comma, its writers use both ways.
    return [whole, decimal] if decimal_comma else [whole if separators == [","] else decimal]


def _in_base(numbers: tuple[float, ...], unit: Unit) -> tuple[float, ...]:
    return tuple(number * unit.factor + unit.offset for number in numbers)


def _is_version(claimed: str, source: str) -> bool:
    """Parts compare whole. Zeros at the end say nothing, and 11.x is any release of 11."""
    if claimed.endswith(".x"):
        return f"{source}.".startswith(claimed[:-1])
    return re.sub(r"(\.[0x])+\Z", "", claimed) == re.sub(r"(\.[0x])+\Z", "", source)
