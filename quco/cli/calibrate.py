"""`quco calibrate`"""

import argparse
from pathlib import Path

from quco.cli.options import MEASURING, add_settings, settings_from
from quco.cli.running import Commands, positive, print_json


def add_command(commands: Commands) -> None:
    summary = "fit the confidence of answers on questions whose answers you know"
    parser = commands.add_parser("calibrate", help=summary, description=summary)
    parser.add_argument("questions", type=Path, help="CSV or JSON Lines with question and answer")
    parser.add_argument("--out", type=Path, default=Path("calibrator.json"), metavar="FILE")
    parser.add_argument("--limit", type=positive, metavar="N", help="only the first N questions")
    parser.add_argument("--preset", choices=["default", "paper"], help="ours, or the published one")
    parser.add_argument("--json", action="store_true", help="print its held-out scores as JSON")
    add_settings(parser, MEASURING)
    parser.set_defaults(run=_calibrate)


def _calibrate(arguments: argparse.Namespace) -> int:
    from quco.cli.progress import progress_bar
    from quco.evaluation.calibrating import calibrate, scores_of
    from quco.grading.questions import read_questions
    from quco.settings import Settings

    questions = read_questions(arguments.questions)[: arguments.limit]
    settings = Settings.load(preset=arguments.preset, **settings_from(arguments))
    with progress_bar("answering", len(questions)) as show:
        scores = scores_of(calibrate(settings, questions, arguments.out, show))
    if arguments.json:
        print_json(scores)
    else:
        print(*(f"{name:>10}  {value:g}" for name, value in scores.items()), sep="\n")
        print(f"Each score is of a fit without that question. Use --calibrator {arguments.out}")
    return 0
