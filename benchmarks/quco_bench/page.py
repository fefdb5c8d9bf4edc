"""A comparison as one HTML page that needs no script and no other file."""

from collections.abc import Iterator
from importlib.resources import files

from quco.evaluation.chart import Chart
from quco.evaluation.markup import Markup, tag
from quco_bench.comparison import Comparison, Table


def page_for(comparison: Comparison, configuration: str) -> str:
    title = f"quco-bench: {comparison.dataset.name}"
    tables = [
        (tag("h2", heading), _table(rows)) for heading, rows in comparison.tables().items() if rows
    ]
    body = tag(
        "body",
        tag("h1", title),
        *tables[0],
        tag("h2", "Accuracy against cost"),
        _plot(comparison),
        *(part for table in tables[1:] for part in table),
        tag("h2", "Questions"),
        *_questions(comparison),
        tag("h2", "Configuration"),
        tag("pre", configuration),
    )
    head = tag("title", title) + tag(
        "style", Markup(files("quco_bench").joinpath("page.css").read_text())
    )
    meta = '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    return f'<!doctype html><html lang="en">{meta}{head}{body}</html>'


def _table(rows: Table) -> Markup:
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    return tag(
        "table",
        tag("tr", *(tag("th", column) for column in ("method", *columns))),
        *(
            tag("tr", tag("th", name), *(tag("td", row.get(column, "")) for column in columns))
            for name, row in rows.items()
        ),
    )


def _plot(comparison: Comparison) -> Markup:
    rows = comparison.summary
    costs = {name: sum(row["seconds"].values()) for name, row in rows.items()}
    top = min(100, 20 * (max(row["em_interval"][1] for row in rows.values()) // 20 + 1))
    chart = Chart("seconds a question", "EM", 1.2 * max(costs.values()) or 1, top)
    for name, row in rows.items():
        chart.estimate(name, costs[name], row["em"], *row["em_interval"])
    return chart.svg()


def _questions(comparison: Comparison) -> Iterator[Markup]:
    longest = max((outcome.questions for outcome in comparison.outcomes.values()), key=len)
    for number, question in enumerate(longest):
        marks, parts = [], [tag("p", "Expected: ", " | ".join(question.answers[:5]))]
        for name, outcome in comparison.outcomes.items():
            if line := outcome.lines.get(question.id):
                verdict = "right" if outcome.scores[number][0] == 100 else "wrong"
                marks.append(
                    tag("span", "✓" if verdict == "right" else "✗", class_=verdict, title=name)
                )
                parts.append(
                    tag(
                        "h3",
                        f"{name}: ",
                        tag("span", line.get("error") or line["answer"], class_=verdict),
                    )
                )
                bare = [{"kind": "unchecked", "text": line.get("text", ""), "detail": ""}]
                steps = outcome.traces.get(question.id, {}).get("steps", bare)
                parts.append(tag("ol", *map(_step, steps)))
        yield tag("details", tag("summary", *marks, " ", question.text), *parts)


def _step(step: dict[str, str]) -> Markup:
    text = f"search: {step['text']}" if step["kind"] == "search" else step["text"]
    return tag("li", tag("span", text), " ", tag("small", step["detail"]), class_=step["kind"])
