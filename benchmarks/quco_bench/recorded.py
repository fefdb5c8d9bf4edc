"""A method's answers as a run's folder has them, each with its question and its mark."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.records import read_records
from quco.grading.questions import Question
from quco_bench.answering import Line
from quco_bench.datasets import DATASETS
from quco_bench.runs import lines_of


class Recorded(NamedTuple):
    question: Question
    line: Line
    is_right: bool


def recorded_in(path: Path, questions: Mapping[str, Question]) -> list[Recorded]:
    """`path` is a METHOD.jsonl. Right is an `em` of 1, as its run's data set scores it."""
    name = next(read_records(path.with_name("run.json"))).text("dataset")
    if not (lines := lines_of(path)):
        raise QuCoError(f"{path}: holds no predictions")
    if unknown := lines.keys() - questions.keys():
        raise QuCoError(f"{path}: the question {min(unknown)} is in none of the --data files")
    score = DATASETS[name].score
    return [
        Recorded(questions[key], line, score(line["answer"] or "", questions[key]).em == 1)
        for key, line in lines.items()
    ]
