"""`quco check`"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from quco.cli.options import CHECKING, add_documents, add_settings, documents_from, settings_from
from quco.cli.running import Commands

if TYPE_CHECKING:
    from quco.rag import QuCo
    from quco.results import Report


def add_command(commands: Commands) -> None:
    summary = "verify a finished text, with no language model"
    parser = commands.add_parser("check", help=summary, description=summary)
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("text", nargs="?", help="the text, or - for standard input")
    what.add_argument(
        "--jsonl",
        metavar="FILE",
        help="objects with text, and optionally question, history and documents; - for input",
    )
    parser.add_argument("--question", metavar="Q", help="what the text answers")
    add_documents(parser)
    parser.add_argument("--preset", choices=["default", "paper"], help="ours, or the published one")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    add_settings(parser, (*CHECKING, "Monitoring"), without={"mode"})
    parser.set_defaults(run=_check)


def _check(arguments: argparse.Namespace) -> int:
    from quco.rag import QuCo

    rag = QuCo(preset=arguments.preset, **settings_from(arguments))
    found_unsupported = False
    for report in _reports(rag, arguments):
        found_unsupported |= any(s.status == "unsupported" for s in report.sentences)
        if arguments.json or arguments.jsonl:
            print(report.model_dump_json(), flush=True)
        else:
            from quco.cli.verdict_view import show_report

            show_report(report)
    return int(found_unsupported)


def _reports(rag: "QuCo", arguments: argparse.Namespace) -> Iterator["Report"]:
    from kb_adapter.base.errors import QuCoError
    from kb_adapter.base.files import read_text
    from kb_adapter.base.records import read_records
    from quco.verify.checker import MAX_TEXT_CHARS

    question, documents = arguments.question or "", documents_from(arguments)
    if not arguments.jsonl:
        is_piped = arguments.text == "-"
        text = read_text(Path("-"), MAX_TEXT_CHARS, newline="") if is_piped else arguments.text
        yield rag.check(text, question, documents=documents)
        return
    for record in read_records(Path(arguments.jsonl)):
        text, asked = record.text("text"), record.text("question", default=question)
        own, history = record.fields.get("documents"), record.fields.get("history") or None
        try:
            yield rag.check(
                text, asked, documents=documents if own is None else own, history=history
            )
        except QuCoError as error:
            raise record.error(str(error)) from None
