"""An evaluation as one page of HTML that needs no other file."""

from collections.abc import Mapping, Sequence

from quco.evaluation.chart import Chart
from quco.evaluation.markup import Markup, tag
from quco.evaluation.mistakes import Mistake
from quco.evaluation.scores import Step

_STYLE = """
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere }
body { max-width: 52rem; margin: 2rem auto; padding: 0 1rem }
th { padding-right: 1.5rem; text-align: left; font-weight: inherit; vertical-align: top }
article { margin: .75rem 0; padding: 0 1rem; border: 1px solid #8885; border-radius: .5rem }
blockquote { margin: .5rem 0; padding-left: .75rem; border-left: 3px solid #8885 }
small { display: block; opacity: .75 }
"""


def page_of(
    title: str, figures: Mapping[str, str], steps: Sequence[Step], mistakes: Sequence[Mistake]
) -> str:
    chart = Chart("risk_threshold", "share")
    chart.line("errors caught", [(s.threshold, s.caught) for s in steps if s.caught is not None])
    alarms = [(s.threshold, s.false_alarms) for s in steps if s.false_alarms is not None]
    chart.line("false alarms", alarms, dashed=True)
    rows = (tag("tr", tag("th", name), tag("td", value)) for name, value in figures.items())
    body = [tag("h1", title), tag("table", *rows), tag("h2", "At each threshold"), chart.svg()]
    for kind, heading in (("missed", "Missed errors"), ("false alarm", "False alarms")):
        own = [_card(one) for one in mistakes if one.kind == kind]
        body += [tag("h2", f"{heading} ({len(own)})"), *own]
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    return (
        f'<!doctype html><html lang="en">{head}{tag("title", title)}<style>{_STYLE}</style>'
        f"{tag('body', *body)}</html>"
    )


def _card(mistake: Mistake) -> Markup:
    verdict = f"{mistake.status}: {mistake.reason}. The {mistake.failed} failed."
    return tag(
        "article",
        tag("p", tag("small", f"{mistake.id} {mistake.question}"), tag("b", mistake.sentence)),
        tag("p", verdict),
        *(tag("blockquote", one["text"], tag("small", one["source"])) for one in mistake.evidence),
    )
