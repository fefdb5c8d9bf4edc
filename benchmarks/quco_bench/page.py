"""A comparison as one HTML page that needs no script and no other file."""

from collections.abc import Iterator
from html import escape
from importlib.resources import files

from quco_bench.comparison import Comparison, Table

_WIDTH, _HEIGHT, _MARGIN = 640, 340, 46


class _Markup(str):
    """Any other string is text."""


def _tag(name: str, *children: object, **attributes: object) -> _Markup:
    pairs = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(str(value))}"'
        for key, value in attributes.items()
    )
    inner = "".join(
        child if isinstance(child, _Markup) else escape(str(child)) for child in children
    )
    return _Markup(f"<{name}{pairs}>{inner}</{name}>")


def page_for(comparison: Comparison, configuration: str) -> str:
    title = f"quco-bench: {comparison.dataset.name}"
    tables = [
        (_tag("h2", heading), _table(rows)) for heading, rows in comparison.tables().items() if rows
    ]
    body = _tag(
        "body",
        _tag("h1", title),
        *tables[0],
        _tag("h2", "Accuracy against cost"),
        _tag("svg", *_plot(comparison), viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img"),
        *(part for table in tables[1:] for part in table),
        _tag("h2", "Questions"),
        *_questions(comparison),
        _tag("h2", "Configuration"),
        _tag("pre", configuration),
    )
    head = _tag("title", title) + _tag(
        "style", _Markup(files("quco_bench").joinpath("page.css").read_text())
    )
    meta = '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    return f'<!doctype html><html lang="en">{meta}{head}{body}</html>'


def _table(rows: Table) -> _Markup:
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    return _tag(
        "table",
        _tag("tr", *(_tag("th", column) for column in ("method", *columns))),
        *(
            _tag("tr", _tag("th", name), *(_tag("td", row.get(column, "")) for column in columns))
            for name, row in rows.items()
        ),
    )


def _plot(comparison: Comparison) -> Iterator[_Markup]:
    rows = comparison.summary
    costs = {name: sum(row["seconds"].values()) for name, row in rows.items()}
    most = 1.2 * max(costs.values()) or 1
    top = min(100, 20 * (max(row["em_interval"][1] for row in rows.values()) // 20 + 1))

    def x(seconds: float) -> float:
        return round(_MARGIN + (_WIDTH - 2 * _MARGIN) * seconds / most, 1)

    def y(em: float) -> float:
        return round(_HEIGHT - _MARGIN - (_HEIGHT - 1.5 * _MARGIN) * em / top, 1)

    for step in range(5):
        em, seconds = top * step / 4, most * step / 4
        yield _tag("line", x1=x(0), x2=x(most), y1=y(em), y2=y(em))
        yield _tag("text", f"{em:g}", x=x(0) - 8, y=y(em) + 4, text_anchor="end")
        yield _tag("text", f"{seconds:.2g}", x=x(seconds), y=y(0) + 18, text_anchor="middle")
    yield _tag("text", "EM", x=x(0) - 8, y=y(top) - 12, text_anchor="end")
    yield _tag("text", "seconds a question", x=x(most / 2), y=_HEIGHT - 6, text_anchor="middle")
    for name, row in rows.items():
        across, (low, high) = x(costs[name]), row["em_interval"]
        yield _tag("line", x1=across, x2=across, y1=y(low), y2=y(high), class_="interval")
        yield _tag("circle", cx=across, cy=y(row["em"]), r=4)
        yield _tag("text", name, x=across + 7, y=y(row["em"]) + 4)


def _questions(comparison: Comparison) -> Iterator[_Markup]:
    longest = max((outcome.questions for outcome in comparison.outcomes.values()), key=len)
    for number, question in enumerate(longest):
        marks, parts = [], [_tag("p", "Expected: ", " | ".join(question.answers[:5]))]
        for name, outcome in comparison.outcomes.items():
            if line := outcome.lines.get(question.id):
                verdict = "right" if outcome.scores[number][0] == 100 else "wrong"
                marks.append(
                    _tag("span", "✓" if verdict == "right" else "✗", class_=verdict, title=name)
                )
                parts.append(
                    _tag(
                        "h3",
                        f"{name}: ",
                        _tag("span", line.get("error") or line["answer"], class_=verdict),
                    )
                )
                bare = [{"kind": "unchecked", "text": line.get("text", ""), "detail": ""}]
                steps = outcome.traces.get(question.id, {}).get("steps", bare)
                parts.append(_tag("ol", *map(_step, steps)))
        yield _tag("details", _tag("summary", *marks, " ", question.text), *parts)


def _step(step: dict[str, str]) -> _Markup:
    text = f"search: {step['text']}" if step["kind"] == "search" else step["text"]
    return _tag("li", _tag("span", text), " ", _tag("small", step["detail"]), class_=step["kind"])
