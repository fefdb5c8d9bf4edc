"""Measures the proxy on loopback: the time it adds, many streams at once, and its memory."""

import asyncio
import json
import subprocess
import sys
import time
from collections.abc import Callable, Coroutine
from contextlib import ExitStack, suppress
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from typing import Any

import requests

from kb_adapter.base.errors import QuCoError, needs_extra
from quco.cli.progress import progress_bar
from quco.wire.http import Call

with needs_extra("bench,proxy", "The proxy benchmark"):
    from quco_bench import proxy_watch
    from quco_bench.proxy_servers import HEADERS, Running, litellm_before, module
    from quco_bench.proxy_upstream import facts_about

Row = dict[str, float]

_TEAMS, _TIMED, _CLIENTS = 400, 300, 8
_STREAMS_FOR_A_SECOND = 1000  # between two words; so slow that all are open together


def measure(streams: int, requests: int, litellm: Path | None = None) -> Row:
    with TemporaryDirectory() as scratch, ExitStack() as servers:
        wiki = Path(scratch, "wiki")
        wiki.mkdir()
        for team in range(_TEAMS):
            (wiki / f"Team Nord{team}.md").write_text(" ".join(facts_about(team)))
        upstream = servers.enter_context(module(scratch, "quco_bench.proxy_upstream"))
        command = "serve", "--upstream", upstream.endpoint.url, "--kb", str(wiki)
        # The detector's time would hide the proxy's own, and `detect` measures it.
        proxy = servers.enter_context(module(scratch, "quco", *command, "--judge=none", "--port"))
        other = (
            servers.enter_context(litellm_before(upstream, litellm, scratch)) if litellm else None
        )

        async def measured() -> Row:
            row = await _added_time(upstream, proxy)
            row |= await _processor_time(proxy, other, min(_TIMED, requests))
            row |= await _memory(proxy, requests)
            return row | await _at_once(upstream, proxy, streams)

        return {name: round(value, 2) for name, value in asyncio.run(measured()).items()}


async def _added_time(upstream: Running, proxy: Running) -> Row:
    """Of whole answers, so retrieval and the second HTTP hop are shared among the sentences."""
    added = []
    for team in range(_TIMED):
        seconds = []
        for server in (upstream, proxy):
            started = time.perf_counter()
            if not await _is_answered(server, team):
                raise QuCoError("an answer that needs no repair did not arrive whole")
            seconds.append(time.perf_counter() - started)
        added.append(1000 * (seconds[1] - seconds[0]) / len(facts_about(team)))
    return {
        "added per sentence, median ms": median(added),
        "added per sentence, 95th percentile ms": quantiles(added, n=20)[-1],
    }


async def _processor_time(proxy: Running, litellm: Running | None, count: int) -> Row:
    """Of the server's own process, after a round to warm it up."""
    ways: dict[str, tuple[Running | None, dict[str, Any]]] = {
        "passed through": (proxy, {"quco": False}),
        "checked": (proxy, {}),
        "LiteLLM": (litellm, {}),
    }
    row = {}
    for stream in (True, False):
        for name, (server, fields) in ways.items():
            if server:
                await _cost(server, count, stream=stream, **fields)
                title = f"CPU ms a request, {'streamed' if stream else 'whole'}: {name}"
                row[title] = await _cost(server, count, stream=stream, **fields)
    return row


async def _cost(server: Running, count: int, **fields: Any) -> float:
    before = server.processor_seconds
    if await _count_right(lambda n: _is_answered(server, n, **fields), count, _CLIENTS) < count:
        raise QuCoError("an answer that needs no repair did not arrive whole")
    return 1000 * (server.processor_seconds - before) / count


async def _memory(proxy: Running, requests: int) -> Row:
    row, right, done, started = {}, 0, 0, time.perf_counter()
    with progress_bar("requests", requests) as show:
        for mark in (requests // 10, requests // 2, requests):
            right += await _count_right(
                lambda n: _is_answered(proxy, n, errs=n % 4 == 0), mark - done, _CLIENTS
            )
            show(done := mark)
            row[f"MB after {mark:,} requests"] = proxy.process.memory_info().rss / 1e6
    rate = requests / (time.perf_counter() - started)
    return row | {"of all, failed or wrong": requests - right, "requests a second": rate}


async def _at_once(upstream: Running, proxy: Running, streams: int) -> Row:
    """All begin at the same moment, and half of them need a repair."""
    pause = max(streams / _STREAMS_FOR_A_SECOND, 0.05)
    command = sys.executable, "-m", proxy_watch.__name__, proxy.root, str(proxy.process.pid)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as watcher:
        assert watcher.stdout
        watcher.stdout.readline()
        right = await _count_right(
            lambda n: _is_answered(proxy, n, errs=n % 2 == 0, pause=pause), streams, streams
        )
        seen: Row = json.loads(watcher.communicate()[0])
    peak = requests.get(f"{upstream.root}/peak").json()
    counts = {"streams at once": streams, "of those, failed or wrong": streams - right}
    return counts | {"most open at the upstream together": peak} | seen


async def _count_right(
    ask: Callable[[int], Coroutine[Any, Any, bool]], count: int, clients: int
) -> int:
    numbers = iter(range(count))

    async def client() -> int:
        return sum([await ask(number % _TEAMS) for number in numbers])

    return sum(await asyncio.gather(*(client() for _ in range(clients))))


async def _is_answered(server: Running, team: int, **fields: Any) -> bool:
    messages = [{"role": "user", "content": f"What is known of Team Nord{team}?"}]
    body = json.dumps({"model": "scripted", "messages": messages, "stream": True} | fields)
    with suppress(LookupError, QuCoError):
        async with server.endpoint.send(
            Call("POST", "/chat/completions", HEADERS, body.encode())
        ) as reply:
            choices = [choice async for event in reply.events() for choice in event["choices"]]
        said = (choice.get("delta") or choice.get("message") or {} for choice in choices)
        return "".join(part.get("content") or "" for part in said) == " ".join(facts_about(team))
    return False
