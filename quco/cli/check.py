"""`quco check`"""

import argparse
from collections.abc import Iterator
from pathlib import Path

from quco.cli.options import CHECKING, add_settings, settings_from
from quco.cli.running import Commands


def add_command(commands: Commands) -> None:
    summary = "verify a finished text, with no language model"
    parser = commands.add_parser("check", help=summary, description=summary)
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("text", nargs="?", help="the text, or - for standard input")
    what.add_argument(
        "--jsonl", metavar="FILE", help="objects with text and optionally question; - for input"
    )
    parser.add_argument("--question", metavar="Q", help="what the text answers")
    parser.add_argument("--preset", choices=["default", "paper"], help="ours, or the published one")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    add_settings(parser, CHECKING)
    parser.set_defaults(run=_check)


def _check(arguments: argparse.Namespace) -> int:
    from quco.rag import QuCo

    rag = QuCo(preset=arguments.preset, **settings_from(arguments))
    found_unsupported = False
    for text, question in _texts(arguments):
        report = rag.check(text, question)
        found_unsupported |= any(s.status == "unsupported" for s in report.sentences)
        if arguments.json or arguments.jsonl:
            print(report.model_dump_json(), flush=True)
        else:
            from quco.cli.verdict_view import show_report

            show_report(report)
    return int(found_unsupported)


def _texts(arguments: argparse.Namespace) -> Iterator[tuple[str, str]]:
    from kb_adapter.files import read_text
    from kb_adapter.records import read_records
    from quco.verify.checker import MAX_TEXT_CHARS

    question = arguments.question or ""
    if arguments.jsonl:
        for record in read_records(Path(arguments.jsonl)):
            yield record.text("text"), record.text("question", default=question)
    elif arguments.text == "-":
        yield read_text(Path("-"), MAX_TEXT_CHARS, newline=""), question
    else:
        yield arguments.text, question
