"""Measures the proxy with the detector under load, and beside a large file that is indexed."""

import asyncio
import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from typing import Any

from kb_adapter.base.errors import QuCoError, needs_extra
from quco.wire.http import Call

with needs_extra("bench,proxy,documents", "The load benchmark"):
    import openpyxl

    from quco_bench.proxy_servers import HEADERS, Running, module
    from quco_bench.proxy_upstream import facts_about

Row = dict[str, float]

_TEAMS = 400
_PAUSE = 0.02  # between a model's words
_ROUNDS = 5  # of a single stream
_IDLE_SECONDS, _INDEXING_SECONDS = 10, 600


def measure(streams: list[int], rows: int) -> Row:
    with TemporaryDirectory() as scratch, ExitStack() as servers:
        for name in ("teams", "stock"):
            Path(scratch, name).mkdir()
        for team in range(_TEAMS):
            Path(scratch, "teams", f"Team Nord{team}.md").write_text(" ".join(facts_about(team)))
        Path(scratch, "stock", "Stock.md").write_text("Each part has a shelf.")
        Path(scratch, "quco.toml").write_text('kbs.teams.path = "teams"\nkbs.stock.path = "stock"')
        _write_workbook(workbook := Path(scratch, "parts.xlsx"), rows)
        upstream = servers.enter_context(module(scratch, "quco_bench.proxy_upstream"))
        command = "serve", "--upstream", upstream.endpoint.url, "--port"
        proxy = servers.enter_context(module(scratch, "quco", *command))

        async def measured() -> Row:
            teams, row = count(), Row()  # each is asked for once, or its verdicts would be cached
            await _at_once(upstream, proxy, teams, 1)
            for many in streams:
                rounds = [
                    await _at_once(upstream, proxy, teams, many)
                    for _ in range(_ROUNDS // many or 1)
                ]
                row |= {f"{many} at once: {n}": median(r[n] for r in rounds) for n in rounds[0]}
            return row | await _beside(
                proxy, lambda: workbook.rename(f"{scratch}/stock/parts.xlsx")
            )

        return {name: round(value, 1) for name, value in asyncio.run(measured()).items()}


async def _at_once(upstream: Running, proxy: Running, teams: Iterator[int], many: int) -> Row:
    asked = [next(teams) % _TEAMS for _ in range(many)]
    alone, _ = await _first_sentence(upstream, asked[0])
    started = time.perf_counter()
    replies = await asyncio.gather(*(_first_sentence(proxy, team) for team in asked))
    added = [1000 * (seconds - alone) for seconds, _ in replies]
    checked = sum(sentences for _, sentences in replies)
    return {
        "added to the first sentence, median ms": median(added),
        "at most, ms": max(added),
        "sentences a second and core": checked / (time.perf_counter() - started) / _cores(),
    }


async def _first_sentence(server: Running, team: int) -> tuple[float, int]:
    """The seconds until it has come, and how many sentences got a verdict."""
    messages = [{"role": "user", "content": f"What is known of Team Nord{team}?"}]
    body = {"model": "scripted", "messages": messages, "stream": True, "pause": _PAUSE}
    started, seconds, checked = time.perf_counter(), 0.0, 0
    async with server.endpoint.send(_call("/chat/completions", body, "teams")) as reply:
        if reply.status != 200:
            raise await reply.error()
        async for event in reply.events():
            if "." in (event["choices"][0]["delta"].get("content") or ""):
                seconds = seconds or time.perf_counter() - started
            verdicts = event.get("quco", {}).get("sentences", ())
            checked += sum(sentence["risk"] is not None for sentence in verdicts)
    return seconds, checked


async def _beside(proxy: Running, add_the_workbook: Callable[[], object]) -> Row:
    """One client checks against the teams. Another asks for the stock, until the workbook shows."""

    async def checked(text: str, kb: str) -> str:
        async with proxy.endpoint.send(_call("/check", {"text": text}, kb)) as reply:
            return (await reply.start()).decode()

    async def milliseconds(until: asyncio.Future[Any]) -> list[float]:
        times: list[float] = []
        while not until.done():
            started = time.perf_counter()
            await checked(facts_about(len(times) % _TEAMS)[0], "teams")
            times.append(1000 * (time.perf_counter() - started))
            await asyncio.sleep(_PAUSE)
        return times

    async def polled(seconds: float) -> float | None:
        started = time.perf_counter()
        while time.perf_counter() - started < seconds:
            if "parts.xlsx" in await checked("The shelf of Part7 is 14.", "stock"):
                return time.perf_counter() - started
            await asyncio.sleep(0.5)
        return None

    idle = await milliseconds(asyncio.ensure_future(polled(_IDLE_SECONDS)))
    add_the_workbook()
    busy = await milliseconds(polling := asyncio.ensure_future(polled(_INDEXING_SECONDS)))
    if (seconds := polling.result()) is None:
        raise QuCoError(f"the workbook was not indexed in {_INDEXING_SECONDS} seconds")
    return {
        "another key, idle: p99 ms": quantiles(idle, n=100, method="inclusive")[-1],
        "beside the indexing: p99 ms": quantiles(busy, n=100, method="inclusive")[-1],
        "beside the indexing: at most, ms": max(busy),
        "until the workbook shows, s": seconds,
    }


def _call(path: str, body: dict[str, Any], kb: str) -> Call:
    return Call("POST", path, HEADERS, json.dumps(body | {"quco": {"kbs": [kb]}}).encode())


def _write_workbook(path: Path, rows: int) -> None:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append(["Part", "Shelf", "Price"])
    for number in range(rows):
        sheet.append([f"Part{number}", 2 * number % 997, number % 89 + 0.5])
    book.save(path)


def _cores() -> int:
    return os.cpu_count() or 1
