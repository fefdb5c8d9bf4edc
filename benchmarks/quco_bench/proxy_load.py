"""Measures the proxy on loopback: the time it adds, many streams at once, and its memory."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median, quantiles

from kb_adapter.errors import QuCoError, needs_extra
from quco.cli.progress import progress_bar
from quco.concurrency import Cancellation
from quco.generate.models.replies import events_in
from quco.streaming import Call, Endpoint, Unreachable

with needs_extra("bench,proxy", "The proxy benchmark"):
    import psutil

    from quco_bench import proxy_upstream

_TEAMS, _TIMED = 400, 300
_WORD_SECONDS = 0.1  # so slow that all streams are open together
_START_SECONDS = 120


def measure(streams: int, requests: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        wiki = Path(scratch, "wiki")
        wiki.mkdir()
        for team in range(_TEAMS):
            (wiki / f"Team Nord{team}.md").write_text(" ".join(proxy_upstream.facts_about(team)))
        with _server(scratch, proxy_upstream.__name__) as (upstream, _):
            command = "quco", "serve", "--upstream", upstream.url, "--kb", str(wiki), "--port"
            with _server(scratch, *command) as (proxy, process):
                row = _added_time(upstream, proxy)
                row |= _at_once(proxy, streams)
                row |= _memory(proxy, process, requests)
    return {name: round(value, 2) for name, value in row.items()}


def _added_time(upstream: Endpoint, proxy: Endpoint) -> dict[str, float]:
    """Of whole answers, so retrieval and the second HTTP hop are shared among the sentences."""
    added = []
    for team in range(_TIMED):
        seconds = []
        for endpoint in (upstream, proxy):
            started = time.perf_counter()
            if not _is_answered(endpoint, team):
                raise QuCoError("an answer that needs no repair did not arrive whole")
            seconds.append(time.perf_counter() - started)
        added.append(1000 * (seconds[1] - seconds[0]) / len(proxy_upstream.facts_about(team)))
    return {
        "added per sentence, median ms": median(added),
        "added per sentence, 95th percentile ms": quantiles(added, n=20)[-1],
    }


def _at_once(proxy: Endpoint, streams: int) -> dict[str, float]:
    def ask(number: int) -> bool:
        return _is_answered(proxy, number % _TEAMS, errs=number % 2 == 0, pause=_WORD_SECONDS)

    with ThreadPoolExecutor(streams) as pool:
        right = sum(pool.map(ask, range(streams)))
    return {"streams at once": streams, "of those, failed or wrong": streams - right}


def _memory(proxy: Endpoint, process: psutil.Process, requests: int) -> dict[str, float]:
    def ask(number: int) -> bool:
        return _is_answered(proxy, number % _TEAMS, errs=number % 4 == 0)

    row, right, done, started = {}, 0, 0, time.perf_counter()
    with ThreadPoolExecutor(8) as pool, progress_bar("requests", requests) as show:
        for mark in (requests // 10, requests // 2, requests):
            for is_right in pool.map(ask, range(done, mark)):
                right += is_right
                show(done := done + 1)
            row[f"MB after {mark:,} requests"] = process.memory_info().rss / 1e6
    rate = requests / (time.perf_counter() - started)
    return row | {"of all, failed or wrong": requests - right, "requests a second": rate}


def _is_answered(endpoint: Endpoint, team: int, errs: bool = False, pause: float = 0) -> bool:
    messages = [{"role": "user", "content": f"What is known of Team Nord{team}?"}]
    body = json.dumps({"messages": messages, "stream": True, "errs": errs, "pause": pause})
    call = Call("POST", "/chat/completions", {"content-type": "application/json"}, body.encode())
    with suppress(QuCoError, ValueError), endpoint.send(call, Cancellation()) as reply:
        events = filter(None, events_in(reply.content, reply.content_type))
        text = "".join(event["choices"][0]["delta"].get("content") or "" for event in events)
        return text == " ".join(proxy_upstream.facts_about(team))
    return False


@contextmanager
def _server(scratch: str, *command: str) -> Iterator[tuple[Endpoint, psutil.Process]]:
    """Runs a module, whose last argument is its port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith("QUCO_")
    }
    endpoint = Endpoint(f"http://127.0.0.1:{port}/v1", "the server", _START_SECONDS)
    with subprocess.Popen(
        [sys.executable, "-m", *command, str(port)],
        cwd=scratch,
        env=environment | {"QUCO_CACHE_DIR": scratch},
        stderr=subprocess.DEVNULL,
    ) as process:
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not _is_up(endpoint):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise QuCoError(f"'{' '.join(command[:2])}' did not start")
                time.sleep(0.1)
            yield endpoint, psutil.Process(process.pid)
        finally:
            process.terminate()


def _is_up(endpoint: Endpoint) -> bool:
    with suppress(Unreachable), endpoint.send(Call("GET", "/models", {}), Cancellation()):
        return True
    return False
