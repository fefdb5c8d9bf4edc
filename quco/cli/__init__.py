"""The `quco` command. A subcommand imports what it needs when it runs, so help is instant."""

import argparse
import sys
from collections.abc import Sequence

from quco.cli import (
    ask,
    cache,
    calibrate,
    check,
    doctor,
    evaluate,
    fetch,
    fit,
    forget,
    index,
    jury,
    kb,
    mcp,
    report,
    search,
    serve,
    train,
    train_detector,
)
from quco.cli.running import Parser, run


class _Version(argparse.Action):
    """Argparse's own would have every command look the version up."""

    def __call__(self, parser: argparse.ArgumentParser, *unused: object, **more: object) -> None:
        from importlib.metadata import version

        print(f"quco {version('quco-rag')}")
        parser.exit()


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(
        prog="quco", description="Stops a language model from stating facts it has no evidence for."
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version and exit")
    commands: argparse._SubParsersAction[Parser] = parser.add_subparsers(
        required=True, metavar="COMMAND"
    )
    ask.add_command(commands)
    check.add_command(commands)
    serve.add_command(commands)
    fetch.add_command(commands)
    doctor.add_command(commands)
    mcp.add_command(commands)
    search.add_command(commands)
    kb.add_command(commands)
    index.add_command(commands)
    cache.add_command(commands)
    calibrate.add_command(commands)
    report.add_command(commands)
    forget.add_command(commands)
    evaluate.add_command(commands)
    fit.add_command(commands)
    train.add_command(commands)
    train_detector.add_command(commands)
    jury.add_command(commands)
    words = [*(sys.argv[1:] if argv is None else argv)]
    if words[:2] == ["train", "detector"]:  # after `train`, any other word is a file
        words[:2] = ["train detector"]
    return run(parser, words)
