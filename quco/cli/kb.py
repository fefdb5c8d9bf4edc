"""`quco kb`"""

import argparse
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from quco.cli.running import Commands, Parser, one_line, print_json, printable

if TYPE_CHECKING:
    from kb_adapter.revisions import Revision
    from quco.settings import Settings

_PAGE = "its title, alias or path"


def add_command(commands: Commands) -> None:
    summary = (
        "look at a knowledge base, put it in a store or OpenSearch, or record evidence in a page"
    )
    actions = commands.add_parser("kb", help=summary, description=summary).add_subparsers(
        required=True, metavar="ACTION"
    )

    def add(name: str, summary: str) -> Parser:
        parser: Parser = actions.add_parser(name, help=summary, description=summary)
        parser.add_argument("kb", metavar="K")
        parser.add_argument("--json", action="store_true", help="print one JSON object")
        parser.add_argument("--config", metavar="FILE", help="settings, in place of quco.toml")
        if name not in ("build", "load"):
            parser.add_argument("--as-of", metavar="DATE", help="in place of today")
        return parser

    def add_event(name: str, summary: str) -> Parser:
        parser = add(name, summary)
        parser.add_argument("page", help=_PAGE)
        parser.add_argument("--write", action="store_true", help="change the page, not only show")
        return parser

    add("info", "count pages and links, and list what needs care").set_defaults(run=_info)

    build = add("build", "write pages and their vectors to a FAISS store")
    build.add_argument("--out", required=True, metavar="DIR")
    build.add_argument("--embedding-model", metavar="M", help="default: all-MiniLM-L6-v2")
    build.add_argument("--force", action="store_true", help="replace a store that is there")
    build.set_defaults(run=_build)

    load = add("load", "fill an OpenSearch index at the URL K; the same command resumes")
    load.add_argument("sources", nargs="+", type=Path, metavar="SOURCE", help="wikis or passages")
    load.add_argument("--kb-ca", metavar="FILE", help="its certificate; login in QUCO_KB_AUTH")
    load.set_defaults(run=_load)

    confirm = add_event("confirm", "record a source that agrees with a page")
    confirm.add_argument("--source", required=True, help="an id, a URL or a page")
    confirm.add_argument("--quality", choices=["official", "reputable"])
    confirm.set_defaults(run=_confirm)

    contradict = add_event("contradict", "let a newer page supersede one")
    contradict.add_argument("--by", required=True, metavar="PAGE", help=_PAGE)
    contradict.set_defaults(run=_contradict)

    add_event("reinforce", "record that a page was found right").set_defaults(run=_reinforce)


def _path_of(kb: str, settings: "Settings") -> str:
    return settings.kbs[kb].path if kb in settings.kbs else kb


def _info(arguments: argparse.Namespace) -> int:
    from kb_adapter.base.problems import collecting
    from kb_adapter.search.combined import CombinedKb
    from quco.settings import Settings
    from quco.settings.opening import open_combined

    settings = Settings.load(kb=arguments.kb, as_of=arguments.as_of, config=arguments.config)
    named = {name: kb for name, kb in settings.kbs.items() if name == arguments.kb}
    alone = settings.model_copy(update={"kbs": named, "retriever": "bm25", "reranker": None})
    with collecting():  # the report lists them
        kb = open_combined(alone)
        assert not isinstance(kb, CombinedKb)
        info = kb.info()
    if arguments.json:
        print_json(asdict(info))
        return 0
    print(f"{info.pages:,} pages ({info.rated:,} rated) in {info.chunks:,} chunks")
    print(f"{info.links:,} links, {info.broken_links:,} broken")
    if info.unpublished:
        print(f"{info.unpublished:,} pages are marked as drafts or private, and left out")
    if info.attachments:
        print(f"{info.attachments:,} images and other attachments are not read")
    skipped = set(info.skipped)
    lists = {
        "weak": [f"{page.confidence:.2f}  {page.source}" for page in info.weak],
        "stale": [f"{page.confirmed}  {page.source}" for page in info.stale],
        "superseded": [f"{old} by {new}" for old, new in info.superseded.items()],
        "skipped": [str(file).replace(": skipped: ", ": ", 1) for file in info.skipped],
        "problems": [str(problem) for problem in info.problems if problem not in skipped],
    }
    for name, lines in lists.items():
        if lines:
            print(
                f"\n{name} ({len(lines):,})", *(f"  {one_line(line)}" for line in lines), sep="\n"
            )
    return 0


def _build(arguments: argparse.Namespace) -> int:
    from kb_adapter import build_store
    from quco.settings import Settings

    settings = Settings.load(embedding_model=arguments.embedding_model, config=arguments.config)
    path, model = _path_of(arguments.kb, settings), settings.embedding_model
    chunks = build_store(path, arguments.out, embedding_model=model, force=arguments.force)
    if arguments.json:
        print_json({"chunks": chunks})
    else:
        print(f"{one_line(arguments.out)}: {chunks:,} chunks")
    return 0


def _load(arguments: argparse.Namespace) -> int:
    from kb_adapter.base.errors import QuCoError
    from kb_adapter.cluster.connection import Connection
    from kb_adapter.uploading import files_of, load
    from quco.cli.progress import progress_bar
    from quco.settings import Settings

    settings = Settings.load(kb=arguments.kb, kb_ca=arguments.kb_ca, config=arguments.config)
    auth = settings.kb_auth.get_secret_value() if settings.kb_auth else None
    connection = Connection(str(settings.kb), auth, settings.kb_ca)
    size = sum(file.stat().st_size for file in files_of(arguments.sources))
    with progress_bar("loading", size) as show:
        loaded = load(connection, arguments.sources, show)
    if arguments.json:
        print_json(asdict(loaded))
    else:
        print(f"{connection.url}: {loaded.chunks:,} chunks; {loaded.removed:,} older ones removed")
    if loaded.failed:
        raise QuCoError(f"{loaded.failed:,} chunks were refused; the same command tries them again")
    return 0


def _confirm(arguments: argparse.Namespace) -> int:
    from kb_adapter import confirm

    return _revise(confirm, arguments, arguments.source, quality=arguments.quality)


def _contradict(arguments: argparse.Namespace) -> int:
    from kb_adapter import contradict

    return _revise(contradict, arguments, arguments.by)


def _reinforce(arguments: argparse.Namespace) -> int:
    from kb_adapter import reinforce

    return _revise(reinforce, arguments)


def _revise(
    event: Callable[..., "Revision"], arguments: argparse.Namespace, *more: str, **options: str
) -> int:
    from quco.settings import Settings

    settings = Settings.load(as_of=arguments.as_of, config=arguments.config)
    path, as_of = _path_of(arguments.kb, settings), settings.as_of
    revision = event(path, arguments.page, *more, as_of=as_of, write=arguments.write, **options)
    if arguments.json:
        print_json(asdict(revision))
        return 0
    before, after = (
        "unrated" if x is None else f"{x:.2f}" for x in (revision.before, revision.after)
    )
    fate = "written" if revision.written else "not written: add --write"
    print(
        f"{printable(revision.diff)}\n\nrating {before} → {after}; {fate}"
        if revision.diff
        else "no change"
    )
    return 0
