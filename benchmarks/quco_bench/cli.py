"""The `quco-bench` command."""

import argparse
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from quco.cli.options import CHECKING, SEARCHING, add_settings, settings_from
from quco.cli.running import Parser, positive, run

_METHODS = ("none", "sr-rag", "fs-rag", "paper", "default")
_RETRIEVERS = ("bm25", "graph", "dense", "hybrid")
_OTHER_NAMES = {"no-retrieval": "none", "wo-rag": "none"}
_MAX_TOKENS = 256  # the answers are short, and a model that rambles should not hold up a run


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(prog="quco-bench", description="Measures QuCo and its baselines.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    answering = commands.add_parser("run", help="answer questions; the same command resumes")
    _add_data_options(answering)
    answering.add_argument(
        "--method", required=True, nargs="+", action="extend", type=_method, choices=_METHODS
    )
    answering.add_argument("--out", required=True, type=Path, metavar="DIR")
    add_settings(answering)
    answering.set_defaults(run=_run)

    scoring = commands.add_parser("score", help="score a file of predictions")
    scoring.add_argument("predictions", type=Path, help="JSON Lines with id and answer")
    _add_data_options(scoring)
    scoring.set_defaults(run=_score)

    detect = commands.add_parser("detect", help="measure how many false claims are caught")
    _add_data_options(detect, ["2wiki", "halueval"])
    detect.add_argument("--labels", type=Path, metavar="FILE", help="labelled model sentences")
    detect.add_argument("--held-out", action="store_true", help="only the wordings not tuned on")
    add_settings(detect, CHECKING)
    detect.set_defaults(run=_detect)

    recall = commands.add_parser("recall", help="measure how many gold paragraphs a search finds")
    _add_data_options(recall)
    recall.add_argument("--compare", nargs="+", choices=_RETRIEVERS, help="several retrievers")
    recall.add_argument("--distractors", nargs="+", type=Path, default=[], metavar="FILE")
    add_settings(recall, SEARCHING)
    recall.set_defaults(run=_recall)

    wiki = commands.add_parser("wiki", help="time a large wiki that is made of articles")
    wiki.add_argument("--data", required=True, type=Path, metavar="FILE", help="long articles")
    wiki.add_argument("--pages", nargs="+", type=positive, default=[10_000], metavar="N")
    wiki.add_argument("--json", action="store_true")
    wiki.set_defaults(run=_wiki)

    proxy = commands.add_parser("proxy", help="time and load the proxy on loopback")
    proxy.add_argument("--streams", type=positive, default=200, metavar="N", help="at once")
    proxy.add_argument("--requests", type=positive, default=10_000, metavar="N", help="for memory")
    proxy.add_argument("--json", action="store_true")
    proxy.set_defaults(run=_proxy)

    index = commands.add_parser("index", help="time our index beside infini-gram's")
    index.add_argument("--data", required=True, type=Path, metavar="FILE", help="JSON Lines")
    index.add_argument("--scale", type=positive, metavar="N", help="also index N copies of it")
    index.add_argument("--json", action="store_true")
    index.set_defaults(run=_index)
    return run(parser, argv)


def _add_data_options(
    parser: argparse.ArgumentParser, datasets: Sequence[str] = ("2wiki", "hotpotqa")
) -> None:
    parser.add_argument("--dataset", required=True, choices=datasets)
    parser.add_argument("--data", required=True, type=Path, metavar="FILE")
    parser.add_argument("--limit", type=positive, metavar="N", help="only the first N questions")
    parser.add_argument("--json", action="store_true")


def _method(name: str) -> str:
    return _OTHER_NAMES.get(name.lower(), name.lower())


def _run(arguments: argparse.Namespace) -> int:
    from quco_bench import runs

    settings = {"max_tokens": _MAX_TOKENS} | settings_from(arguments)
    methods = list(dict.fromkeys(arguments.method))
    summary = runs.run(arguments.data, methods, arguments.limit, arguments.out, settings)
    print(json.dumps(summary) if arguments.json else table("method", summary))
    return 0


def _score(arguments: argparse.Namespace) -> int:
    from quco_bench.datasets import read_questions
    from quco_bench.scoring import read_predictions, score

    questions = read_questions(arguments.data)[: arguments.limit]
    scores = score(read_predictions(arguments.predictions), questions)
    print(json.dumps(scores) if arguments.json else table("", {arguments.predictions.name: scores}))
    return 0


def _detect(arguments: argparse.Namespace) -> int:
    from quco_bench import detect_cases
    from quco_bench.detect import measure

    if arguments.dataset == "halueval":
        suite = detect_cases.halueval(arguments.data, arguments.limit)
    elif arguments.labels:
        suite = detect_cases.labelled(arguments.data, arguments.labels, arguments.limit)
    else:
        suite = detect_cases.from_triples(arguments.data, arguments.limit, arguments.held_out)
    rows = measure(suite, settings_from(arguments))
    print(json.dumps(rows) if arguments.json else table("flagged, %", rows))
    return 0


def _recall(arguments: argparse.Namespace) -> int:
    from quco_bench.datasets import read_questions
    from quco_bench.recall import measure, pool_for

    questions, given = read_questions(arguments.data), settings_from(arguments)
    given["kb"] = given.get("kb") or pool_for(questions, arguments.distractors)
    names = arguments.compare or [given.get("retriever", "auto")]
    rows = {name: measure(questions[: arguments.limit], name, given) for name in names}
    print(json.dumps(rows) if arguments.json else table("retriever", rows))
    return 0


def _wiki(arguments: argparse.Namespace) -> int:
    from quco_bench.wiki_speed import measure

    columns = {f"{pages:,} pages": measure(arguments.data, pages) for pages in arguments.pages}
    names = next(iter(columns.values()))
    rows = {name: {size: found[name] for size, found in columns.items()} for name in names}
    print(json.dumps(rows) if arguments.json else table("", rows))
    return 0


def _proxy(arguments: argparse.Namespace) -> int:
    from quco_bench.proxy_load import measure

    found = measure(arguments.streams, arguments.requests)
    rows = {name: {"": value} for name, value in found.items()}
    print(json.dumps(found) if arguments.json else table("", rows))
    return 0


def _index(arguments: argparse.Namespace) -> int:
    from quco_bench.index_speed import compare

    rows = compare(arguments.data, arguments.scale)
    print(json.dumps(rows) if arguments.json else table("", rows))
    return 0


def table(corner: str, rows: Mapping[str, Mapping[str, float]]) -> str:
    columns = list(next(iter(rows.values())))
    cells = [[corner, *columns]]
    cells += [[name, *(f"{row[column]:,g}" for column in columns)] for name, row in rows.items()]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in cells
    )
