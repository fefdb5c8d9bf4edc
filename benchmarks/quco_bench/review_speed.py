"""Times the review page of a real proxy on a large verdict log."""

import os
import secrets
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import requests

from kb_adapter.base.errors import QuCoError
from quco_bench.proxy_servers import module
from quco_bench.review_log import KEYS, PAGES, write_log

_ROUTES = "setup", "sentences", "summary", "gaps", "pages", "thresholds"  # for all its tabs
_SETTLING_MS = 500  # for the browser, after it has closed one tab and opened another
_SECRET = secrets.token_hex(16)
_DRAWN = """async () => {
    const main = document.querySelector("main");
    while (main.ariaBusy !== "false") await new Promise(requestAnimationFrame);
    await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
    return document.getElementById("failure").hidden ? performance.now() : null;
}"""

Timer = Callable[[str, str], float]  # the milliseconds for a key and a query


def measure(sentences: int, repeats: int, kept: Path | None = None) -> dict[str, Any]:
    """`kept` is a log that an earlier run made, or where this one leaves its own."""
    with tempfile.TemporaryDirectory() as scratch:
        log = (kept or Path(scratch, "verdicts.db")).absolute()
        if not log.exists():
            write_log(log, sentences)
        with _proxy(scratch, log) as root, _chromium(root) as drawn:
            timers: dict[str, Timer] = {"drawn": drawn} if drawn else {}
            timers["requests"] = partial(_requests_ms, root)
            load = os.getloadavg()[0]
            views = {
                name: _timed(timers, key, query, repeats) for name, (key, query) in _views().items()
            }
            summary = _get(root, "reviewer", "", "summary")
        counts = "answers", "sentences", "flagged_sentences", "repairs"
        return {name: summary[name] for name in counts} | {
            "megabytes": round(log.stat().st_size / 1e6),
            "repeats": repeats,
            "cores": _cores(),
            "load_before": round(load, 1),
            "views": views,
        }


def _cores() -> int | None:
    """That this process and those that it starts may use."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()


def _views() -> dict[str, tuple[str, str]]:
    day = (datetime.now(UTC) - timedelta(days=3)).date().isoformat()
    rare = f"key={KEYS[-1]}&code=denied&page=Page+{PAGES - 1}&show=all"
    return {
        "a reviewer": ("reviewer", ""),
        "the tab of the gaps": ("reviewer", "#gaps"),
        "one day": ("reviewer", f"day={day}"),
        "one code": ("reviewer", "code=other_value"),
        "one key": ("reviewer", f"key={KEYS[0]}"),
        "one page": ("reviewer", "page=Page+0"),
        "a rare key, code and page, in all sentences": ("reviewer", rare),
        "the busiest key, no reviewer": (KEYS[0], ""),
        "the quietest key, no reviewer": (KEYS[-1], ""),
    }


def _timed(timers: dict[str, Timer], key: str, query: str, repeats: int) -> dict[str, int]:
    found: dict[str, int] = {}
    for name, timer in timers.items():
        times = [timer(key, query) for _ in range(repeats)]
        found |= {f"{name}_ms": round(statistics.median(times)), f"{name}_max": round(max(times))}
    return found


@contextmanager
def _proxy(scratch: str, log: Path) -> Iterator[str]:
    names = "reviewer", KEYS[0], KEYS[-1]
    settings = (
        f'[keys.{name}]\nenv = "KEY_{name}"\nreviewer = {str(name == "reviewer").lower()}\n'
        for name in names
    )
    Path(scratch, "quco.toml").write_text("".join(settings))
    os.environ.update({f"KEY_{name}": name + _SECRET for name in names})
    with module(scratch, "quco_bench.proxy_upstream") as upstream:
        flags = "--upstream", upstream.endpoint.url, "--verdict-log", str(log)
        with module(scratch, "quco", "serve", *flags, "--config", "quco.toml", "--port") as proxy:
            yield proxy.root


def _get(root: str, key: str, query: str, route: str) -> Any:
    reply = requests.get(f"{root}/review/{route}?{query}", auth=("", key + _SECRET))
    reply.raise_for_status()
    return reply.json()


def _requests_ms(root: str, key: str, query: str) -> float:
    start = time.perf_counter()
    with ThreadPoolExecutor(len(_ROUTES)) as pool:
        list(pool.map(partial(_get, root, key, query), _ROUTES))
    return 1000 * (time.perf_counter() - start)


@contextmanager
def _chromium(root: str) -> Iterator[Timer | None]:
    """From the navigation until all that is in view is painted, with an empty cache."""
    names = "chromium", "chromium-browser", "google-chrome"
    program = next(filter(None, map(shutil.which, names)), None)
    if not (program and find_spec("playwright")):
        yield None
        return
    from playwright.sync_api import sync_playwright

    def drawn_ms(key: str, query: str) -> float:
        # Given a password, Playwright would route every request through itself.
        with browser.new_context(extra_http_headers={"x-api-key": key + _SECRET}) as tab:
            page = tab.new_page()
            page.wait_for_timeout(_SETTLING_MS)
            page.goto(f"{root}/review?{query}")
            if (milliseconds := page.evaluate(_DRAWN)) is None:
                raise QuCoError(f"the page failed: {page.inner_text('#failure')}")
            return float(milliseconds)

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield drawn_ms
