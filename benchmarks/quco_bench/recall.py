"""Measures how many of a question's gold paragraphs one search finds."""

import time
from collections.abc import Sequence
from statistics import fmean, median
from typing import Any

from kb_adapter.base.errors import QuCoError
from kb_adapter.search.combined import CombinedKb
from quco import Settings
from quco.cli.progress import progress_bar
from quco.grading.questions import Question
from quco.settings.opening import open_combined


def measure(
    questions: Sequence[Question], retriever: str, given: dict[str, Any]
) -> tuple[dict[str, float], list[str]]:
    """Also gives the ids of the questions with a gold paragraph that is not among the five."""
    if not (questions := [question for question in questions if question.gold_titles]):
        raise QuCoError("the data names no 'supporting_facts'")
    kb = open_combined(Settings.load(**given | {"retriever": retriever}))
    if isinstance(kb, CombinedKb):
        raise QuCoError("recall is measured on one knowledge base")
    at_2, at_5, seconds = [], [], []
    with progress_bar(retriever, len(questions)) as show:
        for number, question in enumerate(questions, 1):
            started = time.perf_counter()
            titles = [passage.title for passage in kb.search(question.text, 5)]
            seconds.append(time.perf_counter() - started)
            at_2.append(fmean(title in titles[:2] for title in question.gold_titles))
            at_5.append(fmean(title in titles for title in question.gold_titles))
            show(number)
    incomplete = [one.id for one, share in zip(questions, at_5, strict=True) if share < 1]
    return {
        "passages": kb.info().pages,
        "recall@2": round(100 * fmean(at_2), 1),
        "recall@5": round(100 * fmean(at_5), 1),
        "all in 5": round(100 * fmean(share == 1 for share in at_5), 1),
        "median ms": round(1000 * median(seconds), 1),
    }, incomplete
