"""Shows an answer as it forms. The answer goes to standard output, its story to standard error."""

import re
import sys
from collections.abc import Iterable, Iterator

from rich.console import Console
from rich.text import Text

from quco.cli.passage_view import heading
from quco.cli.running import one_line, printable
from quco.cli.verdict_view import MARKS, explanation, rating, row, tally
from quco.generate import Counted, Dropped, Event, Finished, Rejected, Released, Retrieved
from quco.results import Answer, Entity, Retrieval, Sentence


class AnswerView:
    def __init__(self) -> None:
        self._answer, self._story = Console(), Console(stderr=True)
        self._mid_line = False

    def show(self, events: Iterator[Event]) -> None:
        try:
            event = next(events, None)  # no spinner yet: a model that loads has bars of its own
            while event:
                self._show(event)
                event = self._wait_for(events)
        finally:
            self._end_line()

    def _wait_for(self, events: Iterator[Event]) -> Event | None:
        if not self._story.is_terminal or self._mid_line:
            return next(events, None)
        with self._story.status(Text("writing", "dim")):
            return next(events, None)

    def _show(self, event: Event) -> None:
        match event:
            case Counted(entities):
                self._tell("entities", Text(", ", "dim").join(map(_entity, entities)))
            case Retrieved(retrieval):
                self._retrieval(retrieval)
            case Rejected(sentence) | Dropped(sentence):
                label = "rejected" if isinstance(event, Rejected) else "dropped"
                self._tell(label, Text(printable(sentence.text), "red strike"))
                self._doubts(sentence)
            case Released(text, sentence):
                self._release(text, sentence)
                self._doubts(sentence)
            case Finished(answer):
                self._summary(answer)

    def _release(self, text: str, sentence: Sentence) -> None:
        if self._answer.is_terminal:
            # Indentation matters in code, so only the break or space before a sentence goes.
            shown = re.sub(r"\A(?:\s*\n| )", "", text).rstrip()
            self._answer.print(row(MARKS[sentence.status], Text(printable(shown), "bold")))
        else:
            sys.stdout.write(text)
            sys.stdout.flush()
            self._mid_line = not text.endswith("\n")

    def _retrieval(self, retrieval: Retrieval) -> None:
        self._tell(
            "search", Text.assemble(one_line(retrieval.query), (f"  ({retrieval.reason})", "dim"))
        )
        found = dict.fromkeys(map(heading, retrieval.passages))
        self._tell("found", Text(" · ".join(found) or "nothing", "cyan"))

    def _doubts(self, sentence: Sentence) -> None:
        for claim in sentence.claims:
            if claim.status in ("unsupported", "unknown"):
                self._tell("", explanation(claim))

    def _summary(self, answer: Answer) -> None:
        if not self._answer.is_terminal and not answer.text.endswith("\n"):
            print(flush=True)
            self._mid_line = False
        self._story.print()
        places = {p.source: (p.title, p.confidence) for p in answer.sources}
        supporting = (c for s in answer.sentences for c in s.claims if c.status == "supported")
        places |= {
            c.source: ("", c.source_confidence)
            for c in supporting
            if c.source and c.source not in places
        }
        for number, (source, (title, confidence)) in enumerate(places.items()):
            line = Text.assemble((one_line(title), "cyan"), (f"  {one_line(source)}", "dim"))
            self._tell("" if number else "sources", line + rating(confidence))
        chance = f"{answer.confidence:.2f}{' for the withheld answer' * answer.abstained}"
        self._tell("chance", Text.assemble(chance, (f"  ({answer.calibration})", "dim")))
        self._tell("total", Text(", ".join(_totals(answer)), "dim"))

    def _tell(self, label: str, text: Text) -> None:
        self._end_line()
        self._story.print(row(Text(label, "dim"), text))

    def _end_line(self) -> None:
        if self._mid_line:
            self._story.print()
            self._mid_line = False


def _entity(entity: Entity) -> Text:
    count = "not counted" if entity.count is None else f"{entity.count:,}×"
    return Text.assemble(one_line(entity.name), (f" {count}", "magenta"))


def _totals(answer: Answer) -> Iterable[str]:
    yield from tally(answer.sentences)
    if answer.rejected:
        yield f"{len(answer.rejected)} rejected"
    yield f"{answer.usage.completion_tokens} tokens"
    if answer.finish_reason != "stop":
        yield f"cut short ({one_line(answer.finish_reason)})"
