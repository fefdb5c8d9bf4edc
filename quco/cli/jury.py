"""`quco jury`"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from quco.cli.options import add_settings, settings_from
from quco.cli.running import Commands, one_line, positive, print_json, printable

if TYPE_CHECKING:
    from quco.jury import Jury, Standing
    from quco.settings import Settings


def add_command(commands: Commands) -> None:
    summary = "ask the jury in quco.toml, and keep its jurors' records"
    parser = commands.add_parser("jury", help=summary, description=summary)
    actions: Commands = parser.add_subparsers(required=True, metavar="ACTION")

    ask = actions.add_parser("ask", help="get a verdict")
    ask.add_argument("question")
    calibrate = actions.add_parser("calibrate", help="ask questions whose answers you know")
    calibrate.add_argument(
        "questions", type=Path, help="CSV or JSON Lines with question and answer"
    )
    calibrate.add_argument("--limit", type=positive, metavar="N", help="only the first N")
    feedback = actions.add_parser("feedback", help="tell the right answer to an earlier verdict")
    feedback.add_argument("verdict", type=Path, help="a file with what ask --json printed")
    feedback.add_argument("answer", nargs="+", help="the right one, in any number of spellings")
    show = actions.add_parser("show", help="show each juror's standing")

    for action, run in (ask, _ask), (calibrate, _calibrate), (feedback, _feedback), (show, _show):
        action.add_argument("--json", action="store_true")
        add_settings(action)
        action.set_defaults(run=run)


def _ask(arguments: argparse.Namespace) -> int:
    from kb_adapter.base.errors import QuCoError

    settings, jury = _opened(arguments)
    verdict = jury.decide(arguments.question)
    if arguments.json:
        print(verdict.model_dump_json())
    else:
        notes = [f"{v.status}: {v.answer or v.error or '-'}" for v in verdict.votes]
        _table(verdict.votes, notes, verdict.reason)
        print(printable(settings.abstention if verdict.answer is None else verdict.answer))
    if all(vote.status in ("failed", "timed out") for vote in verdict.votes):
        raise QuCoError("no juror could answer")
    return 0


def _calibrate(arguments: argparse.Namespace) -> int:
    from kb_adapter.base.errors import QuCoError
    from quco.cli.progress import progress_bar
    from quco.grading.questions import read_questions

    questions, (_, jury) = (
        read_questions(arguments.questions)[: arguments.limit],
        _opened(arguments),
    )
    failures: dict[str, list[str]] = {}
    with progress_bar("asking", len(questions)) as show:
        for number, question in enumerate(questions, 1):
            verdict = jury.decide(question.text)
            jury.feedback(verdict, question.answers)
            for vote in verdict.votes:
                if vote.status in ("failed", "timed out"):
                    failures.setdefault(vote.juror, []).append(vote.error or vote.status)
            show(number)
    _standings(jury, arguments)
    if failures:
        name, causes = next(iter(failures.items()))
        raise QuCoError(f"the juror '{name}' failed on {len(causes)} questions: {causes[0]}")
    return 0


def _feedback(arguments: argparse.Namespace) -> int:
    from pydantic import ValidationError

    from kb_adapter.base.errors import QuCoError
    from kb_adapter.base.files import read_text
    from quco.jury import Verdict

    try:
        verdict = Verdict.model_validate_json(read_text(arguments.verdict, 10_000_000))
    except ValidationError:
        raise QuCoError(f"{arguments.verdict}: not what quco jury ask --json prints") from None
    _, jury = _opened(arguments)
    jury.feedback(verdict, arguments.answer)
    return _standings(jury, arguments)


def _show(arguments: argparse.Namespace) -> int:
    return _standings(_opened(arguments)[1], arguments)


def _opened(arguments: argparse.Namespace) -> tuple["Settings", "Jury"]:
    from quco.jury.seating import jury_for
    from quco.settings import Settings

    settings = Settings.load(**settings_from(arguments))
    return settings, jury_for(settings)


def _standings(jury: "Jury", arguments: argparse.Namespace) -> int:
    standings = jury.standings()
    if arguments.json:
        print_json({"jurors": [standing.model_dump() for standing in standings]})
    else:
        _table(standings, ["votes" if standing.admitted else "gated" for standing in standings])
    return 0


def _table(standings: Sequence["Standing"], notes: Sequence[str], reason: str = "") -> None:
    """With a reason, it is the story of a verdict, and so goes to standard error."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table("juror", "right", "wrong", "confidence", "", box=None, caption=reason or None)
    for standing, note in zip(standings, notes, strict=True):
        counts = str(standing.right), str(standing.wrong), f"{standing.confidence:.2f}"
        table.add_row(Text(one_line(standing.juror)), *counts, Text(one_line(note)))
    Console(stderr=bool(reason)).print(table)
