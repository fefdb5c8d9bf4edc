"""`quco-bench run`, `report` and `score`"""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from quco.cli.options import MEASURING, add_settings, settings_from
from quco.cli.running import Commands, positive
from quco.cli.tables import table
from quco_bench.cli.common import add_data_options, add_distractors, questions_for
from quco_bench.methods import NAMES, Method

if TYPE_CHECKING:
    from quco.grading.questions import Question

_MAX_TOKENS = 256  # the answers are short, and a model that rambles should not hold up a run


def add_commands(commands: Commands) -> None:
    run = commands.add_parser("run", help="answer questions; the same command resumes")
    add_data_options(run)
    methods = f"{', '.join(NAMES)}; paper+bm25 changes the retriever"
    run.add_argument(
        "--method", required=True, nargs="+", action="extend", metavar="NAME", help=methods
    )
    run.add_argument("--out", required=True, type=Path, metavar="DIR")
    run.add_argument("--jobs", type=positive, default=1, metavar="N", help="questions at once")
    run.add_argument("--cache", type=Path, metavar="DIR", help="of model calls (default: in --out)")
    add_distractors(run)
    add_settings(run, MEASURING)
    run.set_defaults(run=_run)

    report = commands.add_parser("report", help="compare the methods in a run's folder again")
    report.add_argument("out", type=Path, metavar="DIR")
    add_data_options(report)
    report.set_defaults(run=lambda arguments: _report(arguments, questions_for(arguments)))

    score = commands.add_parser("score", help="score a file of predictions")
    score.add_argument("predictions", type=Path, help="JSON Lines with id and answer")
    add_data_options(score)
    score.set_defaults(run=_score)


def _run(arguments: argparse.Namespace) -> int:
    from quco_bench.datasets import DATASETS
    from quco_bench.runs import Run

    methods = list(dict.fromkeys(map(Method.named, arguments.method)))
    questions, settings = (
        questions_for(arguments),
        {"max_tokens": _MAX_TOKENS} | settings_from(arguments),
    )
    run = Run(
        DATASETS[arguments.dataset],
        questions,
        arguments.out,
        settings,
        arguments.distractors,
        arguments.cache,
        arguments.jobs,
    )
    run.answer(methods, arguments.limit)
    return _report(arguments, questions)


def _report(arguments: argparse.Namespace, questions: Sequence["Question"]) -> int:
    from kb_adapter.base.storage import write_atomically
    from quco_bench.comparison import Comparison
    from quco_bench.datasets import DATASETS
    from quco_bench.page import page_for

    out: Path = arguments.out
    comparison = Comparison(out, questions[: arguments.limit], DATASETS[arguments.dataset])
    configuration = "".join(path.read_text() for path in out.glob("run.json"))
    write_atomically(
        out / "summary.json", json.dumps(comparison.summary, indent=1).encode() + b"\n"
    )
    write_atomically(
        out / "report.html", page_for(comparison, configuration).encode(errors="replace")
    )
    if arguments.json:
        print(json.dumps(comparison.summary))
    else:
        shown = (
            f"{heading}\n{table('', rows)}" for heading, rows in comparison.tables().items() if rows
        )
        print(*shown, f"Each question's trace is in {out / 'report.html'}", sep="\n\n")
    return 0


def _score(arguments: argparse.Namespace) -> int:
    from quco_bench.comparison import totals
    from quco_bench.datasets import DATASETS
    from quco_bench.scoring import read_predictions

    questions = questions_for(arguments)[: arguments.limit]
    scores = totals(read_predictions(arguments.predictions), questions, DATASETS[arguments.dataset])
    print(json.dumps(scores) if arguments.json else table("", {arguments.predictions.name: scores}))
    return 0
