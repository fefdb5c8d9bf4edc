"""Runs one build of an index, and measures it."""

import os
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from kb_adapter.base.errors import QuCoError, needs_extra

with needs_extra("bench", "The index benchmark"):
    import psutil

MEMORY_GIB = 8  # for all processes of a build together, whoever's it is

_SECONDS_BETWEEN_LOOKS = 0.2


def measure_build(command: Sequence[str], out: Path) -> dict[str, float]:
    """The times include starting Python. The load tells whether the machine had other work."""
    shutil.rmtree(out, ignore_errors=True)
    memory, has_ended = [0], threading.Event()

    def watch() -> None:
        while not has_ended.wait(_SECONDS_BETWEEN_LOOKS):
            with suppress(psutil.Error):
                family = [parent := psutil.Process(build.pid), *parent.children(recursive=True)]
                memory.append(sum(member.memory_info().rss for member in family))
                for member in family if memory[-1] > MEMORY_GIB << 30 else ():
                    member.kill()

    with tempfile.TemporaryFile("w+") as output:
        before, started = _children_seconds(), time.perf_counter()
        with subprocess.Popen(command, stdout=output, stderr=output) as build:
            threading.Thread(target=watch, daemon=True).start()
        seconds = time.perf_counter() - started
        has_ended.set()
        if max(memory) > MEMORY_GIB << 30:
            raise QuCoError(f"{command[2]} took more than {MEMORY_GIB} GiB of memory")
        if build.returncode:
            output.seek(0)
            cause = output.read().strip().rpartition("\n")[2]
            raise QuCoError(f"{command[2]} failed: {cause}")
    return {
        "build, s": seconds,
        "build, CPU s": _children_seconds() - before,
        "build, peak MB": max(memory) / 1e6,
        "build, load": os.getloadavg()[0],
    }


def _children_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system
