"""Runs a command so that a failure is one line and an exit status."""

import argparse
import io
import json
import logging
import os
import re
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Parser(argparse.ArgumentParser):
    when_chosen: Callable[[], None] | None = None

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        add_flags, self.when_chosen = self.when_chosen, None
        if add_flags:
            add_flags()
        return super().parse_known_args(args, namespace)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


if TYPE_CHECKING:
    Commands: TypeAlias = argparse._SubParsersAction[Parser]
else:
    Commands = argparse._SubParsersAction


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def printable(text: str) -> str:
    """Text from a page or a model must not steer the terminal."""
    return _CONTROL_CHARACTERS.sub("", text)


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def print_json(value: object) -> None:
    print(json.dumps(value, ensure_ascii=False, default=str), flush=True)


def run(parser: Parser, argv: Sequence[str] | None) -> int:
    """Parse the arguments and call the `run` that the chosen subcommand has set."""
    arguments = parser.parse_args(argv)
    from kb_adapter.base.errors import QuCoError

    _set_up_output()
    try:
        status: int = arguments.run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as under `| head`; Python would complain again on exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        if os.environ.get("QUCO_DEBUG"):
            raise
        expected = isinstance(error, QuCoError | OSError)
        message = str(error) if expected else f"{error!r} (QUCO_DEBUG=1 shows where)"
        print(f"{parser.prog}: {one_line(message)}", file=sys.stderr)
        return 2
    return status


class _LogToStderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Progress is for a person who is watching; a log file gets only the warnings.
        if record.levelno >= logging.WARNING:
            print(f"warning: {one_line(record.getMessage())}", file=sys.stderr)
        elif sys.stderr.isatty():
            print(f"{one_line(record.getMessage())} …", file=sys.stderr)


def _set_up_output() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A file or a program gets UTF-8 whatever the locale; a terminal gets what it can show.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="replace")
    for package in ("quco", "kb_adapter", "quco_bench"):
        logger = logging.getLogger(package)
        logger.handlers = [_LogToStderr()]
        logger.setLevel(logging.INFO)
