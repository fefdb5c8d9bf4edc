"""`quco ask`"""

import argparse

from quco.cli.options import ANSWERING, add_documents, add_settings, documents_from, settings_from
from quco.cli.running import Commands


def add_command(commands: Commands) -> None:
    summary = "answer a question, checking and repairing each sentence"
    parser = commands.add_parser("ask", help=summary, description=summary)
    parser.add_argument("question")
    parser.add_argument("--preset", choices=["default", "paper"], help="ours, or the published one")
    parser.add_argument("--json", action="store_true", help="print the answer as one JSON object")
    add_documents(parser)
    add_settings(parser, (*ANSWERING, "Monitoring"))
    parser.set_defaults(run=_ask)


def _ask(arguments: argparse.Namespace) -> int:
    from quco.cli.answer_view import AnswerView
    from quco.messages import messages_of
    from quco.rag import QuCo

    messages, documents = messages_of(arguments.question), documents_from(arguments)
    rag = QuCo(preset=arguments.preset, **settings_from(arguments))
    if arguments.json:
        print(rag.answer(messages, documents=documents).model_dump_json())
    else:
        AnswerView().show(rag.events(messages, documents=documents))
    return 0
