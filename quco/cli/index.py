"""`quco index`"""

import argparse
from pathlib import Path

from quco.cli.running import Commands


def add_command(commands: Commands) -> None:
    parser = commands.add_parser("index", help="build an n-gram index")
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    build = actions.add_parser("build", help="index files and folders")
    build.add_argument("sources", nargs="+", type=Path, metavar="SOURCE")
    build.add_argument("--out", required=True, type=Path, metavar="DIR")
    build.set_defaults(run=_build)


def _build(arguments: argparse.Namespace) -> int:
    from kb_adapter.pages import PAGE_KINDS, files_under, read_pages
    from quco.infinigram.index import build_index

    files = (
        f for s in arguments.sources for f in (files_under(s, PAGE_KINDS) if s.is_dir() else [s])
    )
    build_index((page for file in files for page in read_pages(file)), arguments.out)
    return 0
