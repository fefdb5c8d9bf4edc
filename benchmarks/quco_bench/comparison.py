"""What a run's folder shows: scores with intervals, paired differences, costs and breakdowns."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from kb_adapter.base.errors import QuCoError
from quco.grading.questions import Question
from quco_bench.answering import Line
from quco_bench.datasets import Dataset
from quco_bench.methods import NAMES
from quco_bench.runs import lines_of

Table = dict[str, dict[str, str]]  # rows of columns

_RESAMPLES = 2000
_COSTS = "retrievals", "model_calls", "prompt_tokens", "tokens"
_PARTS = "model", "retrieval", "policy"
_FREQUENCIES = (10, "0 to 9"), (100, "10 to 99"), (1000, "100 to 999"), (np.inf, "1000 or more")


def scores_of(
    answers: Mapping[str, str | None], questions: Sequence[Question], dataset: Dataset
) -> NDArray[np.float64]:
    """EM and F1 of each question, in percent. One without an answer scores 0."""
    said = ((answers.get(question.id), question) for question in questions)
    pairs = [(0, 0) if text is None else dataset.score(text, question) for text, question in said]
    return np.array(pairs, np.float64) * np.float64(100)


def totals(
    answers: Mapping[str, str | None], questions: Sequence[Question], dataset: Dataset
) -> Line:
    em, f1 = scores_of(answers, questions, dataset).mean(axis=0).round(2).tolist()
    missing = sum(answers.get(question.id) is None for question in questions)
    return {"em": em, "f1": f1, "questions": len(questions), "missing": missing}


@dataclass(frozen=True)
class Outcome:
    """Of one method, on the questions up to the last that it was asked."""

    questions: Sequence[Question]
    lines: dict[str, Line]
    traces: dict[str, Line]
    scores: NDArray[np.float64]

    def mean(self, cost: str) -> float:
        """Over the questions that were answered; a cost is a field, or a part's seconds."""
        lines = (self.lines.get(question.id, {}) for question in self.questions)
        costs = [(line | line["seconds"]).get(cost, 0) for line in lines if "seconds" in line]
        return round(fmean(costs or [0]), 4)


class Comparison:
    def __init__(self, folder: Path, questions: Sequence[Question], dataset: Dataset) -> None:
        self.dataset, self.outcomes = dataset, dict[str, Outcome]()
        order = {name: number for number, name in enumerate(NAMES)}
        for path in sorted(
            folder.glob("*.jsonl"), key=lambda p: (order.get(re.split("[+@]", p.stem)[0], -1), p)
        ):
            lines = lines_of(path)
            if end := max((n for n, q in enumerate(questions, 1) if q.id in lines), default=0):
                scores = scores_of(_answers(lines), questions[:end], dataset)
                traces = lines_of(folder / "traces" / path.name)
                self.outcomes[path.stem] = Outcome(questions[:end], lines, traces, scores)
        if not self.outcomes:
            raise QuCoError(f"{folder}: holds no predictions for these questions")
        self.reference = "default" if "default" in self.outcomes else [*self.outcomes][-1]
        self.summary = {name: self._summary(found) for name, found in self.outcomes.items()}

    def tables(self) -> dict[str, Table]:
        accuracy: Table = {}
        costs: Table = {}
        for name, row in self.summary.items():
            accuracy[name] = {
                "questions": str(row["questions"]),
                "failed": str(row["missing"]),
                **{m.upper(): _with_interval(row[m], row[f"{m}_interval"]) for m in ("em", "f1")},
            }
            if name != self.reference:
                gap = row["reference_ahead"]
                accuracy[name][f"{self.reference} ahead, EM"] = _with_interval(
                    gap["em"], gap["em_interval"], "+"
                )
                accuracy[name][f"{self.reference} ahead, F1"] = _with_interval(
                    gap["f1"], gap["f1_interval"], "+"
                )
            costs[name] = {
                cost.replace("_", " "): f"{row[cost]:,.{2 if row[cost] < 20 else 0}f}"
                for cost in _COSTS
            }
            costs[name] |= {f"{part} s": f"{row['seconds'][part]:.3f}" for part in _PARTS}
        return {
            "Accuracy, with 95% intervals": accuracy,
            "Cost of a question": costs,
            "EM by question type": self._by(lambda question, line: question.kind),
            "EM by the entities' mean count": self._by(_frequency),
        }

    def _summary(self, outcome: Outcome) -> Line:
        ahead = self.outcomes[self.reference].scores
        shared = min(len(ahead), len(outcome.scores))
        return {
            **totals(_answers(outcome.lines), outcome.questions, self.dataset),
            **_estimates(outcome.scores),
            **{cost: outcome.mean(cost) for cost in _COSTS},
            "seconds": {part: outcome.mean(part) for part in _PARTS},
            "reference_ahead": _estimates(ahead[:shared] - outcome.scores[:shared]),
        }

    def _by(self, group_of: Callable[[Question, Line], str]) -> Table:
        table: Table = {}
        for name, outcome in self.outcomes.items():
            groups = defaultdict(list)
            for question, (em, _) in zip(outcome.questions, outcome.scores, strict=True):
                groups[group_of(question, outcome.lines.get(question.id, {}))].append(em)
            table[name] = {
                g: f"{fmean(ems):.0f}% of {len(ems)}" for g, ems in sorted(groups.items()) if g
            }
        return {name: row for name, row in table.items() if row}


def _answers(lines: Mapping[str, Line]) -> dict[str, str | None]:
    return {key: line.get("answer") for key, line in lines.items()}


def _estimates(scores: NDArray[np.float64]) -> Line:
    """Means, and their percentile bootstrap over the questions."""
    chance = np.random.default_rng(0)
    means = [
        scores[chance.integers(len(scores), size=len(scores))].mean(axis=0)
        for _ in range(_RESAMPLES)
    ]
    em, f1 = scores.mean(axis=0).round(2).tolist()
    em_interval, f1_interval = np.percentile(means, [2.5, 97.5], axis=0).T.round(1).tolist()
    return {"em": em, "f1": f1, "em_interval": em_interval, "f1_interval": f1_interval}


def _with_interval(value: float, interval: Sequence[float], sign: str = "") -> str:
    return f"{value:{sign}.1f} ({interval[0]:{sign}.0f} to {interval[1]:{sign}.0f})"


def _frequency(question: Question, line: Line) -> str:
    count = line.get("entity_count")
    return "" if count is None else next(label for under, label in _FREQUENCIES if count < under)
