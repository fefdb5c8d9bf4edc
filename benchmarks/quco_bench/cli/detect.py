"""The commands that measure the check, and that make its built-in weights and list of words."""

import argparse
import json
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

from kb_adapter.base.errors import QuCoError
from quco.cli.options import CHECKING, add_settings, settings_from
from quco.cli.running import Commands, positive
from quco.cli.tables import table
from quco_bench.cli.common import add_data_options, add_out, has_ids
from quco_bench.results import store

if TYPE_CHECKING:
    from quco.grading.labels import Labelled

_TEMPLATED = "2wiki", "halueval"
_REAL = "ragtruth", "mtrag", "vitaminc", "answers", "off-topic"


def add_commands(commands: Commands) -> None:
    detect = commands.add_parser("detect", help="measure how many false claims are caught")
    add_data_options(detect, [*_REAL, *_TEMPLATED])
    detect.add_argument("--folds", type=Path, metavar="DIR", help="of fit: measure out of fold")
    detect.add_argument("--ids", choices=["odd", "even"], help="only lines whose id ends so")
    summary = "of real answers, only a fixed sample of this many"
    detect.add_argument("--sample", type=positive, metavar="N", help=summary)
    detect.add_argument("--labels", type=Path, metavar="FILE", help="labelled model sentences")
    detect.add_argument("--held-out", action="store_true", help="only the wordings not tuned on")
    add_out(detect)
    add_settings(detect, CHECKING)
    detect.set_defaults(run=_detect)

    fit = commands.add_parser("fit", help="fit the built-in weights of the risk, and their folds")
    summary = "answers that come with their documents"
    fit.add_argument("--data", nargs="+", type=Path, default=[], metavar="FILE", help=summary)
    for flag, summary in (("--answers", "answers on a kb"), ("--odd-answers", "its odd ids alone")):
        fit.add_argument(
            flag, nargs=2, action="append", default=[], metavar=("FILE", "KB"), help=summary
        )
    summary = "the detector reads only this many answers of each set"
    fit.add_argument("--sample", type=positive, metavar="N", help=summary)
    fit.add_argument("--out", required=True, type=Path, metavar="DIR")
    fit.set_defaults(run=_fit)

    words = commands.add_parser("words", help="list the commonest stems of some articles")
    words.add_argument("--data", required=True, type=Path, metavar="FILE", help="JSON Lines")
    words.set_defaults(run=_words)


def _detect(arguments: argparse.Namespace) -> int:
    if arguments.data is None:
        raise QuCoError("name the file with --data")
    if arguments.dataset in _TEMPLATED:
        rows = shown = _templated(arguments)
        store(arguments, rows)
    else:
        rows = _real(arguments)
        names = rows["QuCo"]
        shown = {
            name: {who: row[name] for who, row in rows.items() if name in row} for name in names
        }
    print(
        json.dumps(rows)
        if arguments.json
        else table("%" if shown is not rows else "flagged, %", shown)
    )
    return 0


def _real(arguments: argparse.Namespace) -> dict[str, dict[str, float]]:
    from quco.settings import Settings
    from quco_bench import grounding
    from quco_bench.risk_fit import shuffled

    answers = _answers(arguments.data, arguments.ids)
    answers = [a for a in answers if a.record.text("split", default="") != "train"]
    if arguments.dataset == "off-topic":
        answers = list(grounding.without_documents(answers))
    if not answers:
        raise QuCoError(f"{arguments.data}: holds no answers to measure on")
    settings = Settings.load(**settings_from(arguments))
    if arguments.sample:
        answers = shuffled(answers)[-arguments.sample :]
    results = grounding.all_checked(answers[: arguments.limit], settings, arguments.folds)
    scorers = {"answers": grounding.by_error, "off-topic": grounding.of_unrelated}
    rows = scorers.get(arguments.dataset, grounding.by_answer)(results)
    store(arguments, rows, **grounding.mistakes(results))
    return rows | (grounding.PUBLISHED if arguments.dataset == "ragtruth" else {})


def _templated(arguments: argparse.Namespace) -> dict[str, dict[str, float]]:
    from quco_bench import detect_cases
    from quco_bench.detect import measure

    if arguments.dataset == "halueval":
        suite = detect_cases.halueval(arguments.data, arguments.limit)
    elif arguments.labels:
        suite = detect_cases.labelled(arguments.data, arguments.labels, arguments.limit)
    else:
        suite = detect_cases.from_triples(arguments.data, arguments.limit, arguments.held_out)
    return measure(suite, settings_from(arguments))


def _fit(arguments: argparse.Namespace) -> int:
    from quco_bench.risk_fit import fit

    sets: list[tuple[list[Labelled], str | None]] = [
        (_answers(path), None) for path in arguments.data
    ]
    sets += ((_answers(Path(name)), kb) for name, kb in arguments.answers)
    sets += ((_answers(Path(name), "odd"), kb) for name, kb in arguments.odd_answers)
    print(fit(sets, arguments.out, arguments.sample))
    return 0


def _words(arguments: argparse.Namespace) -> int:
    from quco_bench.common_words import common_stems

    print(textwrap.fill(" ".join(common_stems(arguments.data)), 100))
    return 0


def _answers(path: Path, ids: str | None = None) -> list["Labelled"]:
    from quco.grading.labels import read_labelled

    return [answer for answer in read_labelled(path) if has_ids(answer.record, ids)]
