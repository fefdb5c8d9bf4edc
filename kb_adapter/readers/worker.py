"""Reads documents in a second process, so that no file can crash, stall or swell this one."""

import atexit
import faulthandler
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from kb_adapter.base.errors import QuCoError, needs_extra
from kb_adapter.base.files import Meter, kind_of
from kb_adapter.base.problems import Problem, collecting, warn
from kb_adapter.base.words import encodable
from kb_adapter.content.pages import Page
from kb_adapter.readers.blocks import Block, page_from
from kb_adapter.readers.text import MAX_PAGE_CHARS

MAX_SECONDS = 60.0
MAX_MEMORY_MB = 1000
_SECONDS_OF_A_LARGE_ONE = 3


class _Reply(NamedTuple):
    page: Page | None
    error: str
    problems: list[Problem]


_REPLY = TypeAdapter(_Reply)


def document_pages(module: str, path: Path, meter: Meter | None) -> Iterator[Page]:
    """The module's `read` takes the path, and gives blocks."""
    reply = _workers.setdefault(os.getpid(), _Worker()).ask(module, path)
    for problem in reply.problems:
        warn(path, problem.line, problem.message)
    if not reply.page:
        raise QuCoError(f"{path}: {reply.error}")
    if meter:
        meter.add(path)
    yield replace(reply.page, source=str(path))


class _Worker:
    """Starts with the first document, and anew after a large one, whose memory that frees."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def ask(self, module: str, path: Path) -> _Reply:
        request = json.dumps([module, str(path.absolute()), MAX_SECONDS, MAX_MEMORY_MB])
        with self._lock:
            if not self._process or self._process.poll() is not None:
                self._process = self._started()
            assert self._process.stdin and self._process.stdout
            started, reply = time.monotonic(), _Reply(None, "", [])
            try:
                self._process.stdin.write(f"{request}\n".encode())
                self._process.stdin.flush()
                reply = _REPLY.validate_json(self._process.stdout.readline())
            except (OSError, ValidationError):
                crash = f"it crashed its reader, which may use {MAX_MEMORY_MB:,} MB of memory"
                delay = f"reading it takes over the limit of {MAX_SECONDS:g} seconds"
                return _Reply(
                    None, delay if time.monotonic() - started > MAX_SECONDS else crash, []
                )
            finally:
                is_answered = reply.page or reply.error  # it is not after Ctrl-C
                if not is_answered or time.monotonic() - started > _SECONDS_OF_A_LARGE_ONE:
                    self.stop()
            return reply

    def stop(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(OSError), process:
                process.kill()

    def _started(self) -> "subprocess.Popen[bytes]":
        self.stop()
        # NumPy, which a library may load, would reserve memory for each core.
        settings = {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "OPENBLAS_NUM_THREADS": "1"}
        return subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | settings,
        )


_workers: dict[int, _Worker] = {}  # by process, since a fork must not share its parent's pipes


@atexit.register
def stop_worker() -> None:
    _workers.get(os.getpid(), _Worker()).stop()


def serve() -> None:
    """Answers each line of standard input, and ends with it."""
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    for request in sys.stdin:
        module, path, seconds, megabytes = json.loads(request)
        _limit_memory(megabytes)
        faulthandler.dump_traceback_later(seconds, exit=True)  # works inside a C library too
        with collecting() as problems:
            page, error = _attempt(module, Path(path), megabytes)
        faulthandler.cancel_dump_traceback_later()
        replies.write(_REPLY.dump_json(_Reply(page, error, problems)) + b"\n")
        replies.flush()


def _limit_memory(megabytes: int) -> None:
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):  # a lower limit holds already
            _, most = resource.getrlimit(resource.RLIMIT_DATA)
            resource.setrlimit(resource.RLIMIT_DATA, (megabytes * 10**6, most))


def _attempt(module: str, path: Path, megabytes: int) -> tuple[Page | None, str]:
    try:
        with needs_extra("documents", f"reading {kind_of(path)} files"):
            read = import_module(f"{__package__}.{module}").read
        page = page_from(_within_limit(read(path)), Path(encodable(str(path))))
    except QuCoError as error:
        return None, str(error).removeprefix(f"{path}: ")
    except RecursionError:
        return None, "it is nested too deep"
    except MemoryError:
        return None, f"reading it takes over the limit of {megabytes:,} MB of memory"
    except Exception as error:  # each library has its own
        cause = encodable(str(error).partition("\n")[0][:200]) or type(error).__name__
        return None, f"not a valid {kind_of(path)} file ({cause})"
    return (page, "") if page.sections else (None, "it holds no text")


def _within_limit(blocks: Iterator[Block]) -> Iterator[Block]:
    chars = 0
    for block in blocks:
        if (chars := chars + len(block.text)) > MAX_PAGE_CHARS:
            raise QuCoError(f"longer than the limit of {MAX_PAGE_CHARS:,} characters")
        yield block
