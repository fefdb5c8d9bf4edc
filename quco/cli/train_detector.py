"""`quco train detector`"""

import argparse
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from quco.cli.evaluate import NAMES
from quco.cli.options import CHECKING, add_settings, settings_from
from quco.cli.running import Commands, print_json
from quco.cli.tables import table

if TYPE_CHECKING:
    from quco.evaluation.scores import Share
    from quco.grading.labels import Labelled
    from quco.settings import Settings

_FOLDS = 4  # of which one is held out
_RATE, _BATCH_TOKENS = 1.5e-4, 1800
_KEPT_LAYERS = 7  # a few hundred examples teach the lower ones nothing


def add_command(commands: Commands) -> None:
    summary = "adapt the detector to your labelled answers; the same command resumes"
    parser = commands.add_parser("train detector", help=summary, description=summary)
    about = "labelled answers, or a verdict log with marks"
    parser.add_argument("file", type=Path, metavar="FILE", help=about)
    about = "for --judge detector:FILE"
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help=about)
    parser.add_argument("--epochs", type=float, default=2, metavar="N", help="default: 2")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    add_settings(parser, CHECKING)
    parser.set_defaults(run=_train)


def _train(arguments: argparse.Namespace) -> int:
    from kb_adapter.base.errors import QuCoError
    from quco.evaluation.checking import answers_in
    from quco.settings import Settings
    from quco.verify.detector.adapter import Adapter

    own = {"verdict_log": None, "on_outage": "refuse"}
    settings = Settings.load(**settings_from(arguments), preset="default").model_copy(update=own)
    if not (settings.judge.startswith("detector") and arguments.epochs > 0):
        raise QuCoError("this needs the detector as the judge, and more than 0 --epochs")
    if arguments.out.exists():
        Adapter.read(arguments.out)  # no other file is overwritten
    answers = answers_in(arguments.file)
    held_out = [answer for answer in answers if answer.fold(_FOLDS) == 0]
    if len({answer.is_faulty for answer in held_out}) < 2:
        raise QuCoError("too few answers: the held-out quarter needs right and wrong ones")
    before = _measured(held_out, settings)
    _adapt([one for one in answers if one.fold(_FOLDS)], settings, arguments.epochs, arguments.out)
    after = _measured(held_out, settings.model_copy(update={"judge": f"detector:{arguments.out}"}))
    is_better = _worth(after) > _worth(before)
    both = {"before": before, "after": after}
    if arguments.json:
        values = {when: {n: s.value for n, s in shares.items()} for when, shares in both.items()}
        print_json(values | {"held_out": len(held_out), "gained": is_better})
        return 0
    print(table("held out", {NAMES[n]: {w: str(both[w][n]) for w in both} for n in before}))
    gain = f"It did better, if only within those intervals. Use --judge detector:{arguments.out}"
    print(gain if is_better else "Nothing was gained, so keep the detector that you have.")
    return 0


def _worth(shares: dict[str, "Share"]) -> float:
    """A wrong `supported` is worse than a miss or a false alarm."""
    caught, supported, alarms = (
        shares[name].value or 0 for name in ("caught", "called_supported", "false_alarms")
    )
    return round(caught - 2 * supported - alarms, 6)


def _measured(answers: list["Labelled"], settings: "Settings") -> dict[str, "Share"]:
    from quco.cli.progress import progress_bar
    from quco.engine.assembly import build_engine
    from quco.evaluation.checking import all_checked
    from quco.evaluation.scores import shares_of
    from quco.generate.models import open_model

    engine = build_engine(settings, partial(open_model, None, settings))
    with progress_bar("checking", len(answers)) as show:
        return shares_of(all_checked(answers, engine, settings, show))


def _adapt(answers: list["Labelled"], settings: "Settings", epochs: float, out: Path) -> None:
    from kb_adapter.base.errors import QuCoError, needs_extra
    from quco.engine.assembly import build_engine
    from quco.evaluation.adapting import examples_in
    from quco.generate.models import open_model
    from quco.training.examples import Label
    from quco.verify.detector.adapter import Adapter
    from quco.verify.detector.inputs import Encoder
    from quco.verify.detector.loading import adapter_of

    with needs_extra("train", "quco train detector"):
        from quco.training.fitting import Schedule, trained
        from quco.training.network import Network
    start = Adapter.read(adapter_of(settings))
    engine = build_engine(settings, partial(open_model, None, settings))
    encoder = Encoder(start.base.file("tokenizer.json"))
    examples = [one for answer in answers for one in examples_in(answer, engine, settings, encoder)]
    if {Label.SOUND, Label.WRONG} - {example.label for example in examples}:
        raise QuCoError("the answers need true sentences, and errors whose sentence is marked")
    schedule = Schedule(_RATE, epochs, float("inf"), _BATCH_TOKENS)
    trained(Network(start, _KEPT_LAYERS), examples, schedule, out)
