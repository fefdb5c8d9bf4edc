"""`quco search`"""

import argparse
from pathlib import Path

from quco.cli.options import SEARCHING, add_settings, settings_from
from quco.cli.running import Commands, positive


def add_command(commands: Commands) -> None:
    summary = "find the passages that a model would be shown"
    parser = commands.add_parser("search", help=summary, description=summary)
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("query", nargs="?")
    what.add_argument("--jsonl", metavar="FILE", help="objects with query; - for standard input")
    parser.add_argument("-k", type=positive, default=5, metavar="N", help="passages (default: 5)")
    parser.add_argument("--section", metavar="HEADING", help="only passages under this heading")
    parser.add_argument("--explain", action="store_true", help="show the parts of each score")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    add_settings(parser, SEARCHING)
    parser.set_defaults(run=_search)


def _search(arguments: argparse.Namespace) -> int:
    from dataclasses import asdict

    from kb_adapter.base.errors import QuCoError
    from kb_adapter.base.records import read_records
    from kb_adapter.search.combined import as_one
    from quco.cli.running import print_json
    from quco.engine.links import Links
    from quco.settings import Settings
    from quco.settings.opening import open_members

    members = open_members(Settings.load(**settings_from(arguments)))
    if not (kb := as_one(members)):
        raise QuCoError("name a knowledge base with --kb")
    links = Links.of(members)
    queries = iter([(arguments.query, arguments.section)])
    if arguments.jsonl:
        queries = (
            (record.text("query"), record.text("target_section", default=arguments.section or ""))
            for record in read_records(Path(arguments.jsonl))
        )
    for query, section in queries:
        passages = list(
            map(links.in_passage, kb.search(query, arguments.k, target_section=section))
        )
        if arguments.json or arguments.jsonl:
            print_json({"query": query, "passages": list(map(asdict, passages))})
        else:
            from quco.cli.passage_view import show_passages

            show_passages(passages, arguments.explain)
    return 0
