"""The numbers that Word puts before paragraphs, which it counts as it shows them."""

import re
from collections import defaultdict
from typing import Any

from docx.oxml.ns import qn

Element = Any

_ROMAN = tuple(
    zip(
        (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1),
        "m cm d cd c xc l xl x ix v iv i".split(),
        strict=True,
    )
)
_MAX_NUMBER = 100_000


def value_of(element: Element | None, path: str) -> str | None:
    """Empty for a property that is there without a value."""
    for name in path.split("/"):
        if element is None:
            break
        element = next(element.iterchildren(qn(name)), None)
    return None if element is None else str(element.get(qn("w:val"), ""))


class Numbering:
    def __init__(self, definitions: Element | None) -> None:
        self._lists = _by(definitions, "w:num", "w:numId")
        self._schemes = _by(definitions, "w:abstractNum", "w:abstractNumId")
        # Lists of one scheme go on from each other, unless one is told to start anew.
        self._counts: defaultdict[str, dict[int, int]] = defaultdict(dict)
        self._labels: defaultdict[str, dict[int, str]] = defaultdict(dict)
        self._begun: set[tuple[str, int]] = set()

    def next_label(self, list_id: str, depth: int) -> str:
        """Such as `2.2`; and `2.2(a)` for an item that shows only `(a)`. A bullet has none."""
        if (scheme := value_of(self._lists.get(list_id), "w:abstractNumId")) is None:
            return ""
        overrides = _by(self._lists[list_id], "w:lvlOverride", "w:ilvl")
        levels = _by(self._linked(scheme), "w:lvl", "w:ilvl")
        for override in overrides.values():
            levels |= _by(override, "w:lvl", "w:ilvl")

        def start(level: int) -> int:
            anew = value_of(overrides.get(str(level)), "w:startOverride")
            return min(int(anew or value_of(levels.get(str(level)), "w:start") or 0), _MAX_NUMBER)

        def shown(found: re.Match[str]) -> str:
            level = int(found[1]) - 1
            is_legal = value_of(levels.get(str(depth)), "w:isLgl") is not None
            style = "" if is_legal else value_of(levels.get(str(level)), "w:numFmt")
            return _in_style(counts.setdefault(level, start(level)), style or "")

        counts = {level: count for level, count in self._counts[scheme].items() if level <= depth}
        is_anew = value_of(overrides.get(str(depth)), "w:startOverride") is not None
        if is_anew and (list_id, depth) not in self._begun:
            counts.pop(depth, None)
        counts[depth] = counts[depth] + 1 if depth in counts else start(depth)
        self._counts[scheme] = counts
        self._begun.add((list_id, depth))
        pattern = value_of(levels.get(str(depth)), "w:lvlText") or ""
        if value_of(levels.get(str(depth)), "w:numFmt") in ("bullet", "none"):
            return ""
        label = re.sub(r"%(\d)", shown, pattern)
        if label.startswith("("):
            label = self._labels[scheme].get(depth - 1, "").rstrip(".") + label
        self._labels[scheme][depth] = label
        return label

    def _linked(self, scheme: str) -> Element | None:
        """A scheme may only name the style whose scheme it is."""
        style = value_of(own := self._schemes.get(scheme), "w:numStyleLink")
        linked = (one for one in self._schemes.values() if value_of(one, "w:styleLink") == style)
        return next(linked, own) if style else own


def _by(parent: Element | None, name: str, key: str) -> dict[str, Element]:
    return (
        {} if parent is None else {one.get(qn(key)): one for one in parent.iterchildren(qn(name))}
    )


def _in_style(number: int, style: str) -> str:
    if style.endswith("Letter"):
        text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    elif style.endswith("Roman"):
        text = ""
        for worth, letters in _ROMAN:
            count, number = divmod(number, worth)
            text += letters * count
    else:
        return f"{number:02}" if style == "decimalZero" else str(number)
    return text.upper() if style.startswith("upper") else text
