"""`quco eval`"""

import argparse
import json
import logging
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from quco.cli.options import MEASURING, add_settings, settings_from
from quco.cli.running import Commands, one_line, positive, print_json
from quco.cli.tables import table

if TYPE_CHECKING:
    from quco.evaluation.mistakes import Mistake
    from quco.evaluation.scores import Share, Step
    from quco.settings import Settings

log = logging.getLogger(__name__)

NAMES = {
    "caught": "errors caught",
    "called_supported": "errors called supported",
    "false_alarms": "false alarms",
    "true_supported": "true sentences supported",
}
_USUAL_ALARMS = 0.1
_OF_LABELS = {"text", "wrong"}


def add_command(commands: Commands) -> None:
    summary = "measure QuCo on your own answers or questions; the same command resumes"
    parser = commands.add_parser("eval", help=summary, description=summary)
    about = "labelled answers, a verdict log with marks, or questions with their answers"
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help=about)
    for flag, about in (("--min-caught", "below"), ("--max-false-alarms", "above")):
        parser.add_argument(flag, type=_share, metavar="X", help=f"exit with 1 {about} this share")
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write a page")
    about = "have the model write N labelled answers instead, to FILE or the output"
    parser.add_argument("--make", type=positive, metavar="N", help=about)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    add_settings(parser, MEASURING)
    parser.set_defaults(run=_evaluate)


def _share(text: str) -> float:
    value = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    if not 0 <= value <= 1:
        raise argparse.ArgumentTypeError(f"'{text}' is no share; write 0.7 or 70%")
    return value


def _evaluate(arguments: argparse.Namespace) -> int:
    from kb_adapter.base.errors import QuCoError
    from quco.grading.questions import question_records
    from quco.log.file import is_a_database
    from quco.settings import Settings

    settings = Settings.load(**settings_from(arguments)).model_copy(update={"verdict_log": None})
    if arguments.make:
        return _make(arguments.make, arguments.file, settings)
    if not (path := arguments.file):
        raise QuCoError("name a file of labelled answers, or write one with --make N")
    first = None if is_a_database(path) else next(iter(question_records(path)), None)
    if not (first and _OF_LABELS.isdisjoint(first.fields) and "question" in first.fields):
        return _score(arguments, settings)
    if arguments.html or (arguments.min_caught, arguments.max_false_alarms) != (None, None):
        raise QuCoError(f"{path} has only questions; --html and the limits need labelled answers")
    return _compare(path, arguments.json, settings)


def _score(arguments: argparse.Namespace, settings: "Settings") -> int:
    from kb_adapter.base.errors import QuCoError
    from kb_adapter.base.storage import write_atomically
    from kb_adapter.base.words import encodable
    from quco.cli.progress import progress_bar
    from quco.engine.assembly import build_engine
    from quco.evaluation import scores
    from quco.evaluation.checking import all_checked, answers_in
    from quco.evaluation.mistakes import mistakes_in
    from quco.evaluation.page import page_of
    from quco.generate.models import open_model

    if not (answers := answers_in(arguments.file)):
        raise QuCoError(f"{arguments.file}: holds no labelled answers or marked sentences")
    if arguments.html and arguments.html.exists() and arguments.html.samefile(arguments.file):
        raise QuCoError(f"{arguments.html}: the page needs a file of its own")
    engine = build_engine(settings, partial(open_model, None, settings))
    if not any(answer.documents or answer.history for answer in answers):
        engine.require_evidence(None)
    with progress_bar("checking", len(answers)) as show:
        results = all_checked(answers, engine, settings, show)
    if failures := scores.failures_in(results):
        raise QuCoError(f"{len(failures)} checks did not run; the first: {failures[0]}")
    shares, steps = scores.shares_of(results), scores.trade_off(results)
    mistakes, took = list(mistakes_in(results)), scores.milliseconds_of(results)
    wanted = _USUAL_ALARMS if arguments.max_false_alarms is None else arguments.max_false_alarms
    best = scores.step_for(steps, wanted)
    figures = {NAMES[name]: str(share) for name, share in shares.items()}
    figures["time"] = f"{took:g} ms a sentence"
    figures[f"for {wanted:.0%} false alarms"] = _advice(best)
    if arguments.html:
        page = page_of(f"QuCo on {arguments.file.name}", figures, steps, mistakes)
        write_atomically(arguments.html, encodable(page).encode())
    if arguments.json:
        found: dict[str, Any] = _as_json(shares) | {"answers": len(results), "ms_a_sentence": took}
        found |= {"threshold": best and best.threshold, "trade_off": [s._asdict() for s in steps]}
        print_json(found | {"mistakes": list(map(asdict, mistakes))})
    else:
        _show(mistakes, steps, figures)
    return _status(arguments, shares)


def _status(arguments: argparse.Namespace, shares: dict[str, "Share"]) -> int:
    from kb_adapter.base.errors import QuCoError

    status = 0
    limits = ("caught", arguments.min_caught, 1), ("false_alarms", arguments.max_false_alarms, -1)
    for name, limit, sign in (one for one in limits if one[1] is not None):
        if (value := shares[name].value) is None:
            raise QuCoError(f"{arguments.file} has no answer by which to measure {NAMES[name]}")
        if sign * value < sign * limit:
            log.warning(
                "%s: %.1f%%, and the limit is %.1f%%", NAMES[name], 100 * value, 100 * limit
            )
            status = 1
    return status


def _advice(step: "Step | None") -> str:
    if not step:
        return "no threshold has so few"
    caught = "" if step.caught is None else f", which catches {step.caught:.0%}"
    return f"--risk-threshold {step.threshold:g}{caught}"


def _as_json(shares: dict[str, "Share"]) -> dict[str, Any]:
    intervals = {name: share.interval for name, share in shares.items()}
    return {name: share.value for name, share in shares.items()} | {"intervals": intervals}


def _show(mistakes: list["Mistake"], steps: list["Step"], figures: dict[str, str]) -> None:
    for one in mistakes:
        lines = [one.sentence, f"{one.status}: {one.reason}"]
        lines += (f"{quote['source']}: {quote['text']}" for quote in one.evidence)
        print(one_line(f"{one.kind}, by the {one.failed}: {one.id} {one.question}"))
        print(*(f"  {one_line(line)}" for line in lines), sep="\n", end="\n\n")
    rows = {
        f"{step.threshold:g}": {
            NAMES[name]: f"{value:.0%}"
            for name, value in zip(step._fields[1:], step[1:], strict=True)
            if value is not None
        }
        for step in steps[9::10]
    }
    print(table("risk_threshold", rows), end="\n\n")
    width = max(map(len, figures))
    print(*(f"{name:{width}}  {value}" for name, value in figures.items()), sep="\n")


def _compare(path: Path, as_json: bool, settings: "Settings") -> int:
    from quco.cli.progress import progress_bar
    from quco.evaluation.comparing import compared
    from quco.grading.questions import read_questions

    questions = read_questions(path)
    with progress_bar("answering", len(questions)) as show:
        found = compared(questions, settings, show)
    if as_json:
        print_json({way: _as_json(shares) for way, shares in found.items()})
    else:
        rows = {
            way: {name.replace("_", " "): str(share) for name, share in shares.items()}
            for way, shares in found.items()
        }
        print(table("", rows))
    return 0


def _make(count: int, path: Path | None, settings: "Settings") -> int:
    from kb_adapter.base.errors import QuCoError
    from kb_adapter.base.storage import write_atomically
    from quco.cli.progress import progress_bar
    from quco.evaluation.making import made

    if path and path.exists():
        raise QuCoError(f"{path} exists, and is not overwritten")
    lines: list[str] = []
    with progress_bar("writing", count) as show:
        for line in made(count, settings):
            lines.append(json.dumps(line) + "\n")
            show(len(lines))
    if not lines:
        raise QuCoError("the model wrote no usable case, or no passage is long enough for one")
    if path:
        write_atomically(path, "".join(lines).encode())
    else:
        print(*lines, sep="", end="")
    log.warning(
        "%d of %d cases were written. A model labelled them, so read them.", len(lines), count
    )
    return 0
