"""Measures how many of a question's gold paragraphs one search finds."""

import time
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, median
from typing import Any

from kb_adapter.errors import QuCoError
from kb_adapter.readers import read_pages
from quco import Settings
from quco.cli.progress import progress_bar
from quco_bench.datasets import Question, pooled


def pool_for(questions: Sequence[Question], distractors: Sequence[Path]) -> Path:
    paragraphs = [paragraph for question in questions for paragraph in question.paragraphs]
    # Another copy of a gold paragraph would give it two chances.
    own = {title for title, _ in paragraphs}
    pages = (page for path in distractors for page in read_pages(path) if page.title not in own)
    return pooled([*paragraphs, *((page.title, page.sections[0].text) for page in pages)])


def measure(
    questions: Sequence[Question], retriever: str, given: dict[str, Any]
) -> dict[str, float]:
    if not (questions := [question for question in questions if question.gold_titles]):
        raise QuCoError("the data names no 'supporting_facts'")
    kb = Settings.load(**given | {"retriever": retriever}).open_kb()
    at_2, at_5, seconds = [], [], []
    with progress_bar(retriever, len(questions)) as show:
        for number, question in enumerate(questions, 1):
            started = time.perf_counter()
            titles = [passage.title for passage in kb.search(question.text, 5)]
            seconds.append(time.perf_counter() - started)
            at_2.append(fmean(title in titles[:2] for title in question.gold_titles))
            at_5.append(fmean(title in titles for title in question.gold_titles))
            show(number)
    return {
        "passages": len(kb.current().live),
        "recall@2": round(100 * fmean(at_2), 1),
        "recall@5": round(100 * fmean(at_5), 1),
        "all in 5": round(100 * fmean(share == 1 for share in at_5), 1),
        "median ms": round(1000 * median(seconds), 1),
    }
