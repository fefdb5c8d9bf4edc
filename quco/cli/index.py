"""`quco index`"""

import argparse
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from quco.cli.running import Commands, Parser, one_line, positive

if TYPE_CHECKING:
    from quco.infinigram.native.batches import Source
    from quco.infinigram.native.folder import ShardEntry

_SOURCE_HELP = "folders, documents, or files of JSON, JSON Lines, TSV, CSV or Parquet"
_CORPUS_HELP = "an index folder, infinigram:NAME or a URL"


def add_command(commands: Commands) -> None:
    index = commands.add_parser("index", help="build, query and serve n-gram indexes")
    actions = index.add_subparsers(required=True, metavar="ACTION")

    build = actions.add_parser("build", help="index documents")
    build.add_argument("--out", required=True, metavar="DIR")
    build.add_argument(
        "--force", dest="mode", action="store_const", const="replace", default="create",
        help="replace the index in DIR once the new one is whole",
    )  # fmt: skip
    _add_build_options(build)

    add = actions.add_parser("add", help="add documents to an index")
    add.add_argument("out", metavar="DIR")
    add.set_defaults(mode="add")
    _add_build_options(add)

    count = actions.add_parser("count", help="count a phrase")
    count.add_argument("corpus", metavar="DIR", help=_CORPUS_HELP)
    count.add_argument("head", metavar="PHRASE")
    count.set_defaults(tail=None, window=1000)
    _add_query_options(count)

    cooccur = actions.add_parser("cooccur", help="count how often two phrases occur together")
    cooccur.add_argument("corpus", metavar="DIR", help=_CORPUS_HELP)
    cooccur.add_argument("head", metavar="HEAD")
    cooccur.add_argument("tail", metavar="TAIL")
    cooccur.add_argument("--window", type=positive, default=1000, metavar="N")
    _add_query_options(cooccur)

    verify = actions.add_parser("verify", help="check every byte of an index")
    verify.add_argument("folder", type=Path, metavar="DIR")
    verify.set_defaults(run=_verify)

    serve = actions.add_parser("serve", help="answer Infini-gram's protocol over HTTP")
    serve.add_argument("folders", nargs="+", metavar="DIR", help="or NAME=DIR, to choose its name")
    serve.add_argument("--host", default="127.0.0.1")
    serve.add_argument("--port", type=int, default=8400, metavar="N")
    serve.add_argument(
        "--part", type=_part, default=(1, 1), metavar="I/N", help="only every Nth shard, from I"
    )
    serve.set_defaults(run=_serve)


def _add_build_options(parser: Parser) -> None:
    parser.add_argument("sources", nargs="+", metavar="SOURCE", help=_SOURCE_HELP)
    parser.add_argument("--workers", type=positive, metavar="N", help="default: one for each core")
    parser.add_argument(
        "--shard-words",
        type=positive,
        metavar="N",
        help="smaller shards need less memory, but slow the queries",
    )
    parser.add_argument(
        "--ray", nargs="?", const="auto", metavar="ADDRESS",
        help="build on this Ray cluster, or a 'local' one; paths may then be URLs such as s3://…",
    )  # fmt: skip
    parser.set_defaults(run=_build)


def _add_query_options(parser: Parser) -> None:
    parser.add_argument("--show", type=positive, metavar="N", help="show up to N documents")
    parser.add_argument("--json", action="store_true")
    parser.set_defaults(run=_query)


def _part(text: str) -> tuple[int, int]:
    number, _, total = text.partition("/")
    if not (number.isdecimal() and total.isdecimal() and 1 <= int(number) <= int(total)):
        raise argparse.ArgumentTypeError(f"'{text}' is not a part such as 2/4")
    return int(number), int(total)


def _build(arguments: argparse.Namespace) -> int:
    shards = (_build_on_ray if arguments.ray else _build_here)(arguments)
    documents, size = sum(s.documents for s in shards), sum(s.bytes for s in shards)
    print(f"{arguments.out}: {documents:,} documents indexed, {size / 1e6:,.1f} MB")
    return 0


def _build_here(arguments: argparse.Namespace) -> list["ShardEntry"]:
    from kb_adapter.base.errors import QuCoError
    from quco.infinigram.native.build import build_index, source_files
    from quco.infinigram.native.layout import MAX_SHARD_TOKENS

    if urls := [place for place in (*arguments.sources, arguments.out) if "://" in place]:
        raise QuCoError(f"{urls[0]}: a URL needs --ray; '--ray local' uses this machine alone")
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    shard_tokens = arguments.shard_words or MAX_SHARD_TOKENS
    with _with_progress_bar(source_files([*map(Path, arguments.sources)])) as sources:
        out, workers = Path(arguments.out), arguments.workers or cores
        return build_index(sources, out, arguments.mode, workers=workers, shard_tokens=shard_tokens)


def _build_on_ray(arguments: argparse.Namespace) -> list["ShardEntry"]:
    from kb_adapter.base.errors import needs_extra
    from quco.cli.progress import progress_bar
    from quco.infinigram.native.layout import MAX_SHARD_TOKENS

    with needs_extra("ray", "Building on Ray"):
        from quco.infinigram.native.distributed import TASK_TOKENS, build_on_ray, plan
    shard_tokens = min(arguments.shard_words or TASK_TOKENS, MAX_SHARD_TOKENS)
    tasks = plan(arguments.sources, shard_tokens)
    with progress_bar("indexing", len(tasks)) as show:
        return build_on_ray(tasks, arguments.out, arguments.mode, arguments.ray, shard_tokens, show)


@contextmanager
def _with_progress_bar(files: list[Path]) -> Iterator[Iterator["Source"]]:
    from kb_adapter.base.files import Meter
    from quco.cli.progress import progress_bar
    from quco.infinigram.native.build import sources_in

    meter = Meter()
    with progress_bar("indexing", sum(file.stat().st_size for file in files)) as show:

        def sources() -> Iterator["Source"]:
            for number, source in enumerate(sources_in(files, meter)):
                if number % 16 == 0:
                    show(meter.bytes_read)
                yield source

        yield sources()


def _query(arguments: argparse.Namespace) -> int:
    from dataclasses import asdict

    from quco.infinigram import open_corpus

    corpus, head, tail = open_corpus(arguments.corpus), arguments.head, arguments.tail
    count = corpus.count(head) if tail is None else corpus.cooccur(head, tail, arguments.window)
    terms = [head] if tail is None else [head, tail]
    matches = (
        corpus.matches(*terms, window=arguments.window, limit=arguments.show)
        if arguments.show
        else []
    )
    if arguments.json:
        shown = {"matches": list(map(asdict, matches))} if arguments.show else {}
        print(json.dumps(asdict(count) | shown))
        return 0
    print(count.value if count.exact else f"{count.value} (not exact)")
    for match in matches:
        print(f"\n{one_line(f'{match.title} ({match.source})')}\n  {one_line(match.snippet)}")
    return 0


def _verify(arguments: argparse.Namespace) -> int:
    from quco.infinigram.native.folder import open_index

    index = open_index(arguments.folder, verify=True)
    print(f"{arguments.folder}: whole; {index.size():,} words, shards: {len(index.shards)}")
    print(f"This install counts in {index.counts_in}.")
    return 0


def _serve(arguments: argparse.Namespace) -> int:
    from kb_adapter.base.errors import QuCoError, needs_extra
    from quco.infinigram.native.folder import Part
    from quco.infinigram.remote.server import IndexServer

    locations: dict[str, str] = {}
    for folder in arguments.folders:
        name, _, location = ("", "", folder) if Path(folder).exists() else folder.rpartition("=")
        name = name or Path(location).resolve().name.partition("#")[0]
        if locations.setdefault(name, location) != location:
            raise QuCoError(f"two indexes are named '{name}': tell them apart with NAME=DIR")
    part = Part(*arguments.part)
    if any("://" in location for location in locations.values()):
        if not all("://" in location for location in locations.values()):
            raise QuCoError("serve either folders or URLs, not both")
        with needs_extra("ray", "An index in object storage"):
            from quco.infinigram.native.storage import Place
        locations = {name: str(Place(url).fetched(part)) for name, url in locations.items()}
        part = Part()
    with IndexServer(locations, arguments.host, arguments.port, part) as server:
        if arguments.host not in ("127.0.0.1", "::1", "localhost"):
            print("warning: whoever can reach this port can read the indexed text", file=sys.stderr)
        print(f"Serving {', '.join(locations)} at {server.url}", file=sys.stderr, flush=True)
        server.serve_forever()
    return 0
