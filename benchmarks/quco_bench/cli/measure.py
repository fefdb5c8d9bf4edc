"""The commands that measure one part: retrieval, a wiki, the proxy, the index."""

import argparse
import json
from pathlib import Path

from quco.cli.options import SEARCHING, add_settings, settings_from
from quco.cli.running import Commands, positive
from quco.cli.tables import table
from quco_bench.cli.common import add_data_options, add_distractors, add_out, questions_for
from quco_bench.methods import RETRIEVERS
from quco_bench.results import store


def add_commands(commands: Commands) -> None:
    recall = commands.add_parser("recall", help="measure how many gold paragraphs a search finds")
    add_data_options(recall)
    recall.add_argument("--compare", nargs="+", choices=RETRIEVERS, help="several retrievers")
    add_distractors(recall)
    add_out(recall)
    add_settings(recall, SEARCHING)
    recall.set_defaults(run=_recall)

    wiki = commands.add_parser("wiki", help="time a large wiki that is made of articles")
    wiki.add_argument("--data", required=True, type=Path, metavar="FILE", help="long articles")
    wiki.add_argument("--pages", nargs="+", type=positive, default=[10_000], metavar="N")
    wiki.add_argument("--format", choices=["markdown", "pdf"], default="markdown")
    wiki.add_argument("--json", action="store_true")
    add_out(wiki)
    wiki.set_defaults(run=_wiki)

    proxy = commands.add_parser("proxy", help="time and load the proxy on loopback")
    proxy.add_argument("--streams", type=positive, default=2000, metavar="N", help="at once")
    proxy.add_argument("--requests", type=positive, default=10_000, metavar="N", help="for memory")
    proxy.add_argument("--litellm", type=Path, metavar="PROGRAM", help="compare with its proxy")
    proxy.add_argument("--json", action="store_true")
    add_out(proxy)
    proxy.set_defaults(run=_proxy)

    load = commands.add_parser("load", help="time the proxy's detector under load")
    load.add_argument("--streams", type=positive, nargs="+", default=[1, 10, 50], metavar="N")
    load.add_argument("--rows", type=positive, default=60_000, metavar="N", help="of a workbook")
    load.add_argument("--json", action="store_true")
    add_out(load)
    load.set_defaults(run=_load)

    index = commands.add_parser("index", help="time our index beside infini-gram's")
    index.add_argument("--data", required=True, type=Path, metavar="FILE", help="JSON Lines")
    index.add_argument(
        "--scale", type=positive, default=1, metavar="N", help="also index N times as much text"
    )
    index.add_argument(
        "--rounds", type=positive, default=3, metavar="N", help="of the smaller builds"
    )
    index.add_argument(
        "--work", type=Path, metavar="DIR", help="keep the builds here, and go on from them"
    )
    index.add_argument("--json", action="store_true")
    add_out(index)
    index.set_defaults(run=_index)


def _recall(arguments: argparse.Namespace) -> int:
    from quco_bench.pools import pool_for
    from quco_bench.recall import measure

    questions, given = questions_for(arguments), settings_from(arguments)
    given["kb"] = given.get("kb") or pool_for(questions, arguments.distractors)
    names = arguments.compare or [given.get("retriever", "auto")]
    found = {name: measure(questions[: arguments.limit], name, given) for name in names}
    rows = {name: figures for name, (figures, _) in found.items()}
    store(arguments, rows, incomplete={name: ids for name, (_, ids) in found.items()})
    print(json.dumps(rows) if arguments.json else table("retriever", rows))
    return 0


def _wiki(arguments: argparse.Namespace) -> int:
    from quco_bench.wiki_speed import measure

    columns = {
        f"{pages:,} pages": measure(arguments.data, pages, arguments.format)
        for pages in arguments.pages
    }
    names = next(iter(columns.values()))
    rows = {name: {size: found[name] for size, found in columns.items()} for name in names}
    store(arguments, columns)
    print(json.dumps(rows) if arguments.json else table("", rows))
    return 0


def _proxy(arguments: argparse.Namespace) -> int:
    from quco_bench.proxy_load import measure

    return _told(arguments, measure(arguments.streams, arguments.requests, arguments.litellm))


def _load(arguments: argparse.Namespace) -> int:
    from quco_bench.proxy_queue import measure

    return _told(arguments, measure(arguments.streams, arguments.rows))


def _told(arguments: argparse.Namespace, found: dict[str, float]) -> int:
    store(arguments, found)
    rows = {name: {"": value} for name, value in found.items()}
    print(json.dumps(found) if arguments.json else table("", rows))
    return 0


def _index(arguments: argparse.Namespace) -> int:
    from quco_bench.index_speed import compare

    tables = compare(arguments.data, arguments.scale, arguments.rounds, arguments.work)
    shown = "\n\n".join(table(title, rows) for title, rows in tables.items())
    print(json.dumps(tables) if arguments.json else shown)
    store(arguments, tables)
    return 0
