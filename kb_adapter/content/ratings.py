"""How far a page or a claim can be trusted on a given day."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any, TypeVar

from kb_adapter.base.days import parse_day

#: The lowest value of each band. Under the last, a page is not used.
FACT, TENTATIVE, UNCONFIRMED = 0.6, 0.4, 0.2

PER_SOURCE = 0.2
_BASE, _MAX_SOURCES, _CORROBORATION = 0.5, 3, 0.1
_RECENCY = ((30, 0.2), (90, 0.1))
_QUALITY = {"official": 0.1, "reputable": 0.05}
_KEPT_EACH_MONTH, _MONTH_DAYS = 0.99, 30

_WORDS = {
    word: value
    for words, value in (
        ("very high,certain,verified,sehr hoch,sicher", 0.95),
        ("high,hoch", 0.9),
        ("medium,moderate,mittel", 0.6),
        ("low,niedrig,gering", 0.3),
        ("very low,sehr niedrig,sehr gering", 0.1),
    )
    for word in words.split(",")
}
_NOT_SCORED = {"opinion", "definition", "metadata", "meinung"}
_EDITED = ("modified", "updated", "last_updated", "last_modified", "last_compiled")

#: The fields that rate a record of a passages file. There, `source` only says where it is from.
EVIDENCE_FIELDS = frozenset(
    "confidence confidence_base last_confirmed source_dates quality_flags corroborated".split()
)

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Evidence:
    """What the confidence of a page or a claim rests on."""

    sources: int = 0
    newest_source: date | None = None
    quality: float = 0.0
    corroborated: bool = False
    confirmed: date | None = None
    base: float | None = None  # stated, and decays
    stated: float | None = None  # stated, and taken at its word

    @classmethod
    def of(
        cls,
        fields: Mapping[str, Any],
        complain: Callable[[str, str], object] = lambda field, problem: None,
    ) -> "Evidence | None":
        """From front matter, or a claim's fields of the same names. None where it is unrated."""
        if not fields:
            return None
        given = {field_name(name): value for name, value in fields.items()}
        if isinstance(nested := given.get("provenance"), Mapping):
            given = {name.lower(): value for name, value in nested.items()} | given

        def read(parse: Callable[[str], T], *names: str) -> Iterator[T]:
            for name in names:
                for text in texts_in(given.get(name)):
                    try:
                        yield parse(text)
                    except ValueError as error:
                        complain(name, f"{name}: {error}")

        if _NOT_SCORED & {*read(_kind, "type", "claim_type", "concept_type")}:
            return None
        sources = sources_in(given)
        flags = {flag for found in read(_flags, "quality_flags") for flag in found}
        newest = max(read(parse_day, "source_dates", "newest_source"), default=None)
        confirmed = max(read(parse_day, "last_confirmed"), default=None)
        base = next(read(_share, "confidence_base"), None)
        stated = next(read(_share, "confidence"), None)
        if not (sources or flags or newest or confirmed) and base is None and stated is None:
            return None
        # A page that was never confirmed was last looked at when it was written.
        confirmed = confirmed or max(read(parse_day, *_EDITED), default=newest)
        agreed = {"true", "yes", "ja"} & {*read(str.lower, "corroborated")}
        return cls(
            len(sources),
            newest,
            max((_QUALITY.get(flag, 0.0) for flag in flags), default=0.0),
            bool(agreed) or "corroborated" in flags,
            confirmed or max(read(parse_day, "created"), default=None),
            base,
            stated,
        )

    def confidence(self, as_of: date) -> float:
        if self.base is None and self.stated is not None:
            return self.stated
        value = self._by_formula(as_of) if self.base is None else self.base
        months = max((as_of - (self.confirmed or as_of)).days, 0) / _MONTH_DAYS
        return round(max(value * float(_KEPT_EACH_MONTH**months), min(value, UNCONFIRMED)), 4)

    def _by_formula(self, as_of: date) -> float:
        value = _BASE + PER_SOURCE * min(self.sources, _MAX_SOURCES) + self.quality
        if self.newest_source:
            age = (as_of - self.newest_source).days
            value += next((bonus for days, bonus in _RECENCY if age < days), 0.0)
        return min(value + _CORROBORATION * self.corroborated, 1.0)


def band_of(confidence: float | None) -> float:
    """The lowest value of its band: FACT, TENTATIVE, UNCONFIRMED, or 0 for what is not used."""
    if confidence is None:
        return FACT
    return next((band for band in (FACT, TENTATIVE, UNCONFIRMED) if confidence >= band), 0.0)


def field_name(written: str) -> str:
    return written.lower().replace("-", "_").replace(" ", "_")


def texts_in(value: object) -> Iterator[str]:
    """The scalars of a field, however they are nested."""
    if isinstance(value, Mapping | list | tuple | set):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from texts_in(item)
    elif value is not None and (text := str(value).strip()):
        yield text


def sources_in(fields: Mapping[str, Any]) -> set[str]:
    """A source may be a map with its own title, URL and date, and is still one source."""
    found = (fields.get("source"), fields.get("sources"))
    items = [item for value in found for item in (value if isinstance(value, list) else [value])]
    return {name for item in items if (name := " ".join(texts_in(item)).strip("[]").casefold())}


def _kind(text: str) -> str:
    return text.lower().strip("[]").rpartition("/")[2].removesuffix(".md")


def _flags(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def _share(text: str) -> float:
    if (word := " ".join(_flags(text.replace("_", " ")))) in _WORDS:
        return _WORDS[word]
    if number := re.fullmatch(r"([0-9]*[.,]?[0-9]+(?:[eE][+-]?[0-9]+)?)\s*(%?)", text):
        value = float(number[1].replace(",", ".")) / (100 if number[2] else 1)
        if value <= 1:
            return value
    raise ValueError(f"'{text[:60]}' is neither a number from 0 to 1 nor high, medium or low")
