"""`quco-bench confidence`, `jury` and `jury-bounds`"""

import argparse
import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from quco.cli.running import Commands, positive
from quco.cli.tables import table

if TYPE_CHECKING:
    from quco.evaluation.chart import Chart
    from quco.grading.questions import Question

_FILES: dict[str, Any] = {"nargs": "+", "type": Path, "metavar": "FILE"}


def add_commands(commands: Commands) -> None:
    confidence = commands.add_parser("confidence", help="fit on some predictions, test on others")
    confidence.add_argument("--fit", required=True, help="METHOD.jsonl of runs", **_FILES)
    confidence.add_argument("--test", required=True, help="the same of other questions", **_FILES)
    summary = "transcripts.jsonl of `repairs`; with them, --out gets a new folder built-in"
    confidence.add_argument("--drafts", help=summary, **_FILES)

    jury = commands.add_parser("jury", help="seat the methods of runs as a jury")
    jury.add_argument("members", help="METHOD.jsonl of runs on the same questions", **_FILES)
    jury.add_argument("--calibrating", type=positive, default=100, metavar="N", help="the last N")
    jury.add_argument("--critical", type=float, metavar="P", help="of the gate")

    bounds = commands.add_parser("jury-bounds", help="hold simulated juries against the bounds")
    bounds.add_argument("--trials", type=positive, default=20_000, metavar="N")

    for parser in (confidence, jury):
        parser.add_argument("--data", required=True, help="all of their questions", **_FILES)
    for parser in (confidence, bounds):
        parser.add_argument("--out", type=Path, metavar="DIR", help="for the plots")
    for parser, run in (confidence, _confidence), (jury, _jury), (bounds, _bounds):
        parser.add_argument("--json", action="store_true")
        parser.set_defaults(run=run)


def _confidence(arguments: argparse.Namespace) -> int:
    from kb_adapter.base.records import read_records
    from quco.confidence.metrics import summary_of
    from quco_bench.calibration import built_in_calibrators, charts_of, outcomes_by_source
    from quco_bench.recorded import recorded_in

    questions = _questions(arguments)
    fit, test = (
        [one for path in paths for one in recorded_in(path, questions)]
        for paths in (arguments.fit, arguments.test)
    )
    outcomes = outcomes_by_source(fit, test)
    _plot(charts_of(outcomes), arguments.out)
    if arguments.drafts and arguments.out:
        drafts = [record for path in arguments.drafts for record in read_records(path)]
        for name, calibrator in built_in_calibrators(fit, drafts).items():
            calibrator.write(arguments.out / "built-in" / f"{name}.json")
    return _print({name: summary_of(own) for name, own in outcomes.items()}, arguments)


def _jury(arguments: argparse.Namespace) -> int:
    from quco_bench.juries import real_jury
    from quco_bench.recorded import recorded_in

    questions = _questions(arguments)
    members = {f"{p.parent.name}/{p.stem}": recorded_in(p, questions) for p in arguments.members}
    return _print(real_jury(members, arguments.calibrating, arguments.critical), arguments)


def _bounds(arguments: argparse.Namespace) -> int:
    from quco_bench.juries import SIZES, chart_of, simulated

    rows = {size: simulated(size, arguments.trials) for size in SIZES}
    _plot({"jury-bounds": chart_of(rows)}, arguments.out)
    return _print({f"{size} jurors": row for size, row in rows.items()}, arguments)


def _questions(arguments: argparse.Namespace) -> dict[str, "Question"]:
    from kb_adapter.base.errors import QuCoError
    from quco.grading.questions import read_questions

    by_id: dict[str, Question] = {}
    for path in arguments.data:
        for question in read_questions(path):
            if by_id.setdefault(question.id, question).text != question.text:
                raise QuCoError(f"{path}: another file has the id {question.id} too")
    return by_id


def _plot(charts: Mapping[str, "Chart"], out: Path | None) -> None:
    from kb_adapter.base.storage import write_atomically

    if out:
        out.mkdir(parents=True, exist_ok=True)
        for name, chart in charts.items():
            write_atomically(out / f"{name}.svg", chart.svg().encode())


def _print(rows: Mapping[str, Mapping[str, float]], arguments: argparse.Namespace) -> int:
    print(json.dumps(rows) if arguments.json else table("", rows))
    return 0
