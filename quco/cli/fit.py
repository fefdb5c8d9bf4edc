"""`quco fit`"""

import argparse
from functools import partial
from pathlib import Path

from quco.cli.options import CHECKING, add_settings, settings_from
from quco.cli.running import Commands


def add_command(commands: Commands) -> None:
    summary = "fit the risk of sentences on answers whose errors you know"
    parser = commands.add_parser("fit", help=summary, description=summary)
    parser.add_argument(
        "labels", type=Path, nargs="+", help="answers with text, and spans or a label"
    )
    parser.add_argument("--out", type=Path, default=Path("risk-weights.json"), metavar="FILE")
    add_settings(parser, CHECKING, without={"judge", "judge_timeout", "detector_dir"})
    parser.set_defaults(run=_fit)


def _fit(arguments: argparse.Namespace) -> int:
    from quco.cli.progress import progress_bar
    from quco.engine.assembly import build_engine
    from quco.evaluation.fitting import Example, examples_in, fitted
    from quco.generate.models import open_model
    from quco.grading.labels import read_labelled
    from quco.settings import Settings
    from quco.verify.weights import Weights

    settings = Settings.load(**settings_from(arguments), judge="none", preset="default")
    answers = [answer for path in arguments.labels for answer in read_labelled(path)]
    engine = build_engine(settings, partial(open_model, None, settings))
    if not any(answer.documents or answer.history for answer in answers):
        engine.require_evidence(None)  # an export of the verdict log has empty lists
    examples: list[Example] = []
    with progress_bar("checking", len(answers)) as show:
        for number, answer in enumerate(answers, 1):
            examples += examples_in(answer, engine, settings)
            show(number)
    fitted(examples, Weights.of(settings.risk_weights)).write(arguments.out)
    wrong = sum(example.is_wrong for example in examples)
    print(f"Fitted on {len(examples) - wrong} right and {wrong} wrong statements.")
    print(f"Use --risk-weights {arguments.out}")
    return 0
