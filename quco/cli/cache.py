"""`quco cache`"""

import argparse
from datetime import datetime

from quco.cli.running import Commands, Parser, one_line, print_json
from quco.cli.tables import table


def add_command(commands: Commands) -> None:
    summary = "show or shrink the cache of indexes, vectors and replies"
    actions = commands.add_parser("cache", help=summary, description=summary).add_subparsers(
        required=True, metavar="ACTION"
    )

    def add(name: str, summary: str) -> Parser:
        parser: Parser = actions.add_parser(name, help=summary, description=summary)
        parser.add_argument("--json", action="store_true", help="print one JSON object")
        return parser

    add("info", "list what the cache holds").set_defaults(run=_info)

    prune = add("prune", "remove stale formats, and knowledge bases and pages that are gone")
    further = prune.add_mutually_exclusive_group()
    further.add_argument(
        "--to", metavar="SIZE", help="and the least recently used, down to a size such as 2GB"
    )
    further.add_argument(
        "--all", action="store_true", help="everything, with the proxy's stored responses"
    )
    prune.set_defaults(run=_prune)


def _info(arguments: argparse.Namespace) -> int:
    from kb_adapter.base.storage import cache_home
    from kb_adapter.index.cache_items import BOUNDED, items_in, max_bytes
    from kb_adapter.pruning import state_of

    items, limit = items_in(cache_home())[::-1], max_bytes()
    total = sum(item.bytes for item in items)
    bounded = sum(item.bytes for item in items if item.part in BOUNDED)
    rows = [
        {
            "part": item.part,
            "folder": item.folder.relative_to(cache_home()).as_posix(),
            "kb": item.label.path if item.label else None,
            "bytes": item.bytes,
            "used": datetime.fromtimestamp(item.used).astimezone().isoformat(timespec="seconds"),
            "state": state_of(item),
        }
        for item in items
    ]
    if arguments.json:
        sizes = {"bytes": total, "bounded_bytes": bounded, "max_bytes": limit}
        print_json({"folder": cache_home(), **sizes, "items": rows})
        return 0
    print(f"{one_line(str(cache_home()))}: {_shown(total)}")
    print(f"{_shown(bounded)} of it count towards the limit of {_shown(limit)}")
    shown = {
        str(row["folder"]): {
            "size": _shown(item.bytes),
            "last used": str(row["used"])[:10],
            "state": str(row["state"]),
            "knowledge base": str(row["kb"] or ""),
        }
        for item, row in zip(items, rows, strict=True)
    }
    if shown:
        print(f"\n{table('', shown)}")
    return 0


def _prune(arguments: argparse.Namespace) -> int:
    from kb_adapter.index.cache_items import bytes_in, max_bytes
    from kb_adapter.pruning import prune, prune_all

    before = _total()
    if arguments.all:
        prune_all()
    else:
        prune(max_bytes() if arguments.to is None else bytes_in(arguments.to))
    left = _total()
    freed = max(before - left, 0)
    if arguments.json:
        print_json({"freed_bytes": freed, "bytes": left})
    else:
        print(f"{_shown(freed)} freed, {_shown(left)} left")
    return 0


def _total() -> int:
    from kb_adapter.base.storage import cache_home
    from kb_adapter.index.cache_items import items_in

    return sum(item.bytes for item in items_in(cache_home()))


def _shown(size: int) -> str:
    from pydantic import ByteSize

    return ByteSize(size).human_readable(decimal=True, separator=" ")
