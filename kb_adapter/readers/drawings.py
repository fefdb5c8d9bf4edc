"""Reads the equations, charts and diagrams that Word and PowerPoint keep in the same forms."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from lxml import etree
from openpyxl.styles.numbers import is_date_format
from openpyxl.utils.datetime import from_excel

from kb_adapter.readers.blocks import Block, raised, tidy
from kb_adapter.readers.number_formats import shown_number, shown_time
from kb_adapter.readers.tables import Row

Element = Any

MATH = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
_RELATION = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
_PARSER = etree.XMLParser(resolve_entities=False)


def equation(element: Element) -> str:
    """On one line, as in `(a+b)/2` or `10⁶`."""
    name = etree.QName(element).localname

    def part(child: str) -> str:
        text = "".join(map(equation, element.iterchildren(MATH + child)))
        return text if text.isalnum() or not text else f"({text})"

    def sign(child: str, usual: str) -> str:
        found = element.find(f"{MATH}{name}Pr/{MATH}{child}")
        return usual if found is None else str(found.get(f"{MATH}val", ""))

    match name:
        case "t":
            return element.text or ""
        case "del":
            return ""
        case "f":
            return f"{part('num')}/{part('den')}"
        case "rad":
            return f"{raised(part('deg'))}√{part('e')}"
        case "d":
            items = map(equation, element.iterchildren(f"{MATH}e"))
            return f"{sign('begChr', '(')}{', '.join(items)}{sign('endChr', ')')}"
        case "sSup" | "sSub" | "sSubSup" | "nary":
            low, high = part("sub"), part("sup")
            indices = (low and f"_{low}") + (high and _power(high))
            is_operator = name == "nary"
            return (
                f"{sign('chr', '∫')}{indices} {part('e')}" if is_operator else part("e") + indices
            )
    return "".join(map(equation, element.iterchildren(etree.Element)))


def drawn_in(frame: Element, relations: Any) -> Iterator[Block | list[Row]]:
    """A chart gives the table of its data, and a diagram its texts."""
    for reference in frame.iter("{*}chart", "{*}relIds"):
        name = reference.get(f"{_RELATION}id") or reference.get(f"{_RELATION}dm")
        if (relation := relations.get(name)) and not relation.is_external:
            root = etree.fromstring(relation.target_part.blob, _PARSER)
            if reference.tag.endswith("chart"):
                yield Block(_text(root.find("{*}chart/{*}title")))
                yield _chart(root)
            else:
                yield from (Block(_text(paragraph)) for paragraph in root.iter("{*}p"))


def _power(exponent: str) -> str:
    bare = exponent.strip("()")
    return f"^{exponent}" if raised(bare) == bare else raised(bare)


def _chart(root: Element) -> list[Row]:
    unit = _text(root.find(".//{*}valAx/{*}title"))
    header = [_text(root.find(".//{*}catAx/{*}title")) or "Category"]
    rows: dict[tuple[int, str], dict[int, str]] = {}
    for series in root.iter("{*}ser"):
        if series.getparent().tag.endswith("Series"):  # filtered out
            continue
        name = " ".join(one.text or "" for one in series.iterfind("{*}tx//{*}v"))
        header.append(f"{name} ({unit})" if name and unit else name or unit or "Value")
        categories = _points(series, "cat", "xVal")
        for place, value in _points(series, "val", "yVal").items():
            rows.setdefault((place, categories.get(place, "")), {})[len(header) - 1] = value
    body = (
        [key, *(cells.get(n, "") for n in range(1, len(header)))]
        for (_, key), cells in rows.items()
    )
    return [[Block(tidy(text)) for text in row] for row in (header, *body)]


def _points(series: Element, *names: str) -> dict[int, str]:
    """By their place. A category of an outer level holds until the next one."""
    points: dict[int, str] = {}
    for data in series.iterchildren(*(f"{{*}}{name}" for name in names)):
        pattern = data.findtext(".//{*}formatCode")
        for level in data.findall(".//{*}lvl") or [data]:
            own = {int(one.get("idx")): one.findtext("{*}v", "") for one in level.iter("{*}pt")}
            outer = ""
            for place in sorted(points):
                outer = own.get(place, outer)
                points[place] = f"{outer} {points[place]}"
            points = points or {place: _shown(text, pattern) for place, text in own.items()}
    return points


def _shown(text: str, pattern: str | None) -> str:
    with suppress(ValueError):
        if (
            pattern
            and is_date_format(pattern)
            and isinstance(day := from_excel(float(text)), datetime)
        ):
            return shown_time(day, pattern)
        return shown_number(float(text), pattern) if pattern else text
    return text


def _text(element: Element | None) -> str:
    parts = () if element is None else element.iter("{*}t", "{*}v")
    return tidy("".join(part.text or "" for part in parts))
