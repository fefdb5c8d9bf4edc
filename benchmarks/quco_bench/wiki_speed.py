"""Times a large wiki: the first indexing, reopening, a search, and a search after an edit."""

import multiprocessing
import os
import random
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import median, quantiles
from textwrap import wrap
from typing import Any

from kb_adapter.base.errors import QuCoError, needs_extra
from kb_adapter.readers import read_pages
from kb_adapter.readers.worker import stop_worker

_SECTIONS, _SECTION_CHARS, _QUERIES = 4, 700, 300
_PAGES_OF_A_PDF = 20


def measure(articles: Path, pages: int, kind: str = "markdown") -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        wiki, cache = Path(scratch, "wiki"), Path(scratch, "cache")
        stretches = _stretches(articles, pages)
        queries = [
            f"What has {title} to do with {' '.join(text.split()[20:28])}?"
            for title, text in stretches[:_QUERIES]
        ]
        (_write_pdfs if kind == "pdf" else _write_markdown)(stretches, wiki)
        row = {"PDF MB" if kind == "pdf" else "Markdown MB": _megabytes(wiki)}
        for step in (_first_use, _later_use):  # each in a new process, as a user would meet it
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                row |= pool.submit(step, wiki, cache, queries).result()
        return {name: float(f"{value:.3g}") for name, value in row.items()}


def _stretches(articles: Path, pages: int) -> list[tuple[str, str]]:
    """The title and text of each page."""
    stretches = [
        (page.title, text[start : start + _SECTIONS * _SECTION_CHARS])
        for page in read_pages(articles)
        for text in ["".join(section.text for section in page.sections)]
        for start in range(0, len(text) - _SECTIONS * _SECTION_CHARS, _SECTIONS * _SECTION_CHARS)
    ]
    if not stretches:
        raise QuCoError(f"{articles}: holds no article long enough for a page")
    random.Random(0).shuffle(stretches)
    return list(islice(cycle(stretches), pages))


def _write_markdown(stretches: list[tuple[str, str]], wiki: Path) -> None:
    """Real text under made-up structure: front matter, sections, and links to other pages."""
    chance, chosen = random.Random(0), list(enumerate(stretches))
    names = [
        "".join(filter(str.isalnum, title))[:40] + f" {number}" for number, (title, _) in chosen
    ]
    for number, (_, text) in chosen:
        lines = [
            f"---\nrelated: [{chance.choice(names)}]\nsources: [survey-{number % 97}]",
            f"last_confirmed: 2026-{chance.randint(1, 12):02}-01\n---\n# {names[number]}\n",
        ]
        for part in range(_SECTIONS):
            body = text[part * _SECTION_CHARS : (part + 1) * _SECTION_CHARS]
            lines.append(f"## Part {part}\n\n{body} See [[{chance.choice(names)}]].\n")
        path = wiki / str(number % 100) / f"{names[number]}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(lines), "utf-8")


def _write_pdfs(stretches: list[tuple[str, str]], wiki: Path) -> None:
    """Each page has a heading, paragraphs and its number."""
    with needs_extra("bench", "Writing PDF"):
        from reportlab.pdfgen.canvas import Canvas

    for start in range(0, len(stretches), _PAGES_OF_A_PDF):
        path = wiki / str(start // _PAGES_OF_A_PDF % 100) / f"Report {start}.pdf"
        path.parent.mkdir(parents=True, exist_ok=True)
        pdf = Canvas(str(path))
        for number, (title, text) in enumerate(stretches[start : start + _PAGES_OF_A_PDF], 1):
            lines = pdf.beginText(72, 780)
            lines.setFont("Helvetica-Bold", 16)
            lines.textLine(title)
            lines.setFont("Helvetica", 10)
            for paragraph in wrap(text, _SECTION_CHARS):
                lines.textLines([*wrap(paragraph, 95), ""])
            pdf.drawText(lines)
            pdf.drawString(300, 40, str(number))
            pdf.showPage()
        pdf.save()


def _first_use(wiki: Path, cache: Path, queries: list[str]) -> dict[str, float]:
    os.environ["QUCO_CACHE_DIR"] = str(cache)
    from kb_adapter import open_kb

    seconds, kb = _timed(partial(open_kb, retriever="graph"), wiki)
    row = {"first index s": seconds, "its peak MB": _peak()}
    if skipped := kb.info().skipped:
        raise QuCoError(str(skipped[0]))
    stop_worker()  # only a process that has ended is counted
    if any(wiki.glob("*/*.pdf")):
        row["its reader's peak MB"] = _peak(resource.RUSAGE_CHILDREN)
    return row | {"cache MB": _megabytes(cache)}


def _later_use(wiki: Path, cache: Path, queries: list[str]) -> dict[str, float]:
    os.environ["QUCO_CACHE_DIR"] = str(cache)
    from kb_adapter import open_kb

    opening, kb = _timed(partial(open_kb, retriever="graph"), wiki)
    searches = [_timed(kb.search, query, 5)[0] for query in queries]
    peak = _peak()
    if (edited := next(wiki.glob("*/*"))).suffix == ".pdf":
        _write_pdfs([("Zyzzyvazzle", "Zyzzyvazzle.")], wiki)
    else:
        with edited.open("a") as page:
            page.write("\nZyzzyvazzle.\n")
    after_edit, found = _timed(kb.search, "zyzzyvazzle")
    if not found:
        raise QuCoError("the edit did not show in the next search")
    return {
        "reopen and search s": opening + searches[0],
        "search, median ms": 1000 * median(searches),
        "search, 95th percentile ms": 1000 * quantiles(searches * 2, n=20)[-1],
        "peak MB, searching": peak,
        "search after an edit s": after_edit,
    }


def _timed(action: Callable[..., Any], *arguments: object) -> tuple[float, Any]:
    started = time.perf_counter()
    result = action(*arguments)
    return time.perf_counter() - started, result


def _megabytes(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6


def _peak(whose: int = resource.RUSAGE_SELF) -> float:
    return resource.getrusage(whose).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
