"""`quco forget`"""

import argparse
from pathlib import Path

from quco.cli.running import Commands

_CHOICES = {
    "user": ("ID", "as the requests named them, in `user` or its like"),
    "key": ("NAME", "of the proxy"),
    "answer": ("ID", "one answer"),
    "containing": ("TEXT", "in the question or the answer, in any letter case"),
}


def add_command(commands: Commands) -> None:
    summary = "delete a user's records from a verdict log"
    parser = commands.add_parser("forget", help=summary, description=summary)
    parser.add_argument("log", type=Path, help="the file that --verdict-log named")
    which = parser.add_mutually_exclusive_group(required=True)
    for name, (metavar, meaning) in _CHOICES.items():
        which.add_argument(f"--{name}", metavar=metavar, help=meaning)
    parser.set_defaults(run=_forget)


def _forget(arguments: argparse.Namespace) -> int:
    from quco.log.forgetting import forget

    ((by, value),) = ((n, v) for n in _CHOICES if (v := getattr(arguments, n)) is not None)
    print(f"Answers deleted: {forget(arguments.log, by, value):,}")
    return 0
