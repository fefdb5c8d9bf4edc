"""Faults in a file that cost a warning and nothing more."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.words import encodable

log = logging.getLogger(__name__)

BAD_RECORD = "left out: "

_MAX_LOGGED = 10


@dataclass(frozen=True, order=True)
class Problem:
    source: str
    line: int  # 0 where it concerns the whole file
    message: str

    def __str__(self) -> str:
        place = f"{self.source}:{self.line}" if self.line else self.source
        return f"{place}: {self.message}"


_collected: ContextVar[list[Problem] | None] = ContextVar("problems", default=None)
_skips = ContextVar("skips", default=False)


class BadRecord(QuCoError):
    def __init__(self, path: object, line: int, problem: str) -> None:
        super().__init__(path, line, problem)
        self.path, self.line, self.problem = path, line, problem

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.problem}"


def warn(source: object, line: int, message: str) -> None:
    problem = Problem(encodable(str(source)), line, message)
    if (collected := _collected.get()) is None:
        log.warning("%s", problem)
    else:
        collected.append(problem)


@contextmanager
def collecting() -> Iterator[list[Problem]]:
    """Keeps the block's warnings instead of logging them."""
    token = _collected.set(found := list[Problem]())
    try:
        yield found
    finally:
        _collected.reset(token)


@contextmanager
def skipping_bad_records(skips: bool) -> Iterator[None]:
    token = _skips.set(skips)
    try:
        yield
    finally:
        _skips.reset(token)


def refuse(error: BadRecord) -> None:
    """Raises it, unless bad records are being skipped."""
    if not _skips.get():
        raise error
    warn(error.path, error.line, f"{BAD_RECORD}{error.problem}")


def log_some(problems: Sequence[Problem]) -> None:
    if (collected := _collected.get()) is not None:
        collected += problems
        return
    for problem in problems[:_MAX_LOGGED]:
        log.warning("%s", problem)
    if len(problems) > _MAX_LOGGED:
        log.warning("and %s more; 'quco kb info' lists them", f"{len(problems) - _MAX_LOGGED:,}")
