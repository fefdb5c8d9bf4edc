"""How sentences and their verdicts look on a terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from kb_adapter.content.ratings import FACT
from quco.cli.running import one_line, printable
from quco.results import COUNTED_UP_TO, Claim, Report, Sentence, Status

MARKS: dict[Status, Text] = {
    "supported": Text("✓", "green"),
    "unsupported": Text("!", "bold red"),
    "unknown": Text("?", "yellow"),
    "unchecked": Text(""),
}


def show_report(report: Report) -> None:
    console = Console()
    for sentence in report.sentences:
        colour = MARKS[sentence.status].style
        label = Text(sentence.status, colour or "dim")
        console.print(row(label, Text(printable(sentence.text), colour), width=11))
        for claim in sentence.claims:
            console.print(
                row(MARKS[claim.status], explanation(claim, len(sentence.claims) > 1), width=11)
            )
    console.print(
        row(Text("total", "dim"), Text(", ".join(tally(report.sentences)), "dim"), width=11)
    )


def explanation(claim: Claim, is_part: bool = False) -> Text:
    # A claim without a relation is the sentence itself, which stands just above.
    parts = (claim.head, claim.relation, claim.tail) if claim.relation else ()
    triple = " → ".join(filter(None, parts)) or (claim.statement if is_part else "")
    bound = "at least " if (claim.count or 0) >= COUNTED_UP_TO else ""
    count = "" if claim.count is None else f" ({bound}{claim.count:,}× together)"
    text = Text(one_line(": ".join(filter(None, (triple, claim.reason))) + count), "dim")
    if claim.snippet:
        text.append(f"\n“{one_line(claim.snippet)}” ", "italic")
        text.append(one_line(" › ".join(filter(None, (claim.source, claim.section)))), "cyan")
        text.append(rating(claim.source_confidence))
    return text


def rating(confidence: float | None) -> Text:
    if confidence is None:
        return Text()
    return Text(f"  rating {confidence:.2f}", "dim" if confidence >= FACT else "yellow")


def tally(sentences: Sequence[Sentence]) -> Iterator[str]:
    for status, count in Counter(sentence.status for sentence in sentences).items():
        yield f"{count} {status}"


def row(label: Text, text: Text, width: int = 8) -> Table:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(justify="right", width=width)
    grid.add_column(overflow="fold")
    grid.add_row(label, text)
    return grid
