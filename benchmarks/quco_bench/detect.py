"""Measures false alarms, catches and speed of the check, beside the published ones."""

import time
from collections import defaultdict
from statistics import fmean, median
from typing import Any

from quco import QuCo
from quco.cli.progress import progress_bar
from quco_bench.detect_cases import Case, Suite
from quco_bench.pools import pooled

_CHECKS: dict[str, dict[str, Any]] = {
    "default": {"preset": "default"},
    "co-occurrence": {"preset": "paper"},
    "+ relation check": {"preset": "paper", "relation_check": True},
}


def measure(suite: Suite, settings: dict[str, Any]) -> dict[str, dict[str, float]]:
    """For each check, the share of each kind of case that it calls unsupported."""
    settings = {
        "extractor": "rules",
        "kb": settings.get("kb") or pooled(suite.paragraphs),
    } | settings
    # A model's extraction is slow, and the same whatever the verifier.
    names = ["default"] if settings["extractor"].startswith("model") else list(_CHECKS)
    return {name: _row(QuCo(**settings | _CHECKS[name]), suite.cases, name) for name in names}


def statuses(rag: QuCo, case: Case) -> list[str]:
    report = rag.check(case.before + case.text, case.question)
    return [sentence.status for sentence in report.sentences if sentence.end > len(case.before)]


def _row(rag: QuCo, cases: list[Case], name: str) -> dict[str, float]:
    flagged: dict[str, list[bool]] = defaultdict(list)
    confirmed, seconds = [], []
    with progress_bar(name, len(cases)) as show:
        for number, case in enumerate(cases, 1):
            started = time.perf_counter()
            found = statuses(rag, case)
            seconds.append(time.perf_counter() - started)
            flagged[case.kind].append("unsupported" in found)
            if case.kind == "true":
                confirmed.append(set(found) == {"supported"})
            show(number)
    kinds = sorted(flagged, key=lambda kind: kind != "true")
    row = {f"{kind} ({len(flagged[kind])})": round(100 * fmean(flagged[kind]), 1) for kind in kinds}
    row["true, supported"] = round(100 * fmean(confirmed or [0]), 1)
    return row | {"median ms": round(1000 * median(seconds), 2)}
