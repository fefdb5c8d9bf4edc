"""Measures the check on answers that chat models wrote, beside flagging everything."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from quco.cli.evaluate import NAMES
from quco.cli.progress import progress_bar
from quco.engine.assembly import build_engine
from quco.evaluation.checking import Checked, checked
from quco.evaluation.scores import failures_in, milliseconds_of, shares_of
from quco.generate.models import open_model
from quco.grading.labels import Labelled
from quco.settings import Settings
from quco_bench.risk_fit import FOLDS, fold_file

Rows = dict[str, dict[str, float]]

# F1 on RAGTruth's whole test split, from the tables of KRLabsOrg/LettuceDetect.
PUBLISHED: Rows = {
    "published: a GPT-4-turbo prompt": {"F1": 63.4, "QA F1": 45.6},
    "published: Luna": {"F1": 65.4, "QA F1": 51.3},
    "published: LettuceDetect large": {"F1": 79.2, "QA F1": 70.2},
    "published: RAG-HAT": {"F1": 83.9, "QA F1": 74.8},
}


def all_checked(
    answers: Sequence[Labelled], settings: Settings, folds: Path | None
) -> list[Checked]:
    """With `folds`, each answer meets weights that were fitted without its source."""
    engine, found = build_engine(settings, lambda: open_model(None, settings)), []
    with progress_bar("checking", len(answers)) as show:
        for number, answer in enumerate(answers, 1):
            weights = str(fold_file(folds, answer.fold(FOLDS))) if folds else settings.risk_weights
            own = settings.model_copy(update={"risk_weights": weights})
            found.append(checked(answer, engine, own))
            show(number)
    return found


def without_documents(answers: Sequence[Labelled]) -> Iterator[Labelled]:
    """The true answers to questions, to be held against a knowledge base on something else."""
    for answer in answers:
        if answer.question and not answer.is_faulty:
            fields = {**answer.record.fields, "documents": None}
            yield replace(answer, record=replace(answer.record, fields=fields))


def by_answer(results: Sequence[Checked]) -> Rows:
    """An answer is flagged if any sentence is. F1 is that of the answers with an error."""
    tasks: dict[str, list[Checked]] = defaultdict(list)
    for result in results:
        tasks[result.answer.record.text("task", default="")].append(result)
    groups = {"": results} | (
        {f"{task} ": tasks[task] for task in sorted(tasks)} if len(tasks) > 1 else {}
    )

    def row(flags: Callable[[Checked], bool]) -> dict[str, float]:
        scores = {}
        for name, group in groups.items():
            caught = [flags(result) for result in group if result.answer.is_faulty]
            alarms = [flags(result) for result in group if not result.answer.is_faulty]
            f1 = 2 * sum(caught) / max(sum(caught) + sum(alarms) + len(caught), 1)
            scores[f"{name}F1"] = round(100 * f1, 1)
            scores |= {f"{name}caught": _percent(caught), f"{name}false alarms": _percent(alarms)}
        return scores

    ours = row(lambda result: result.is_flagged) | _size_and_speed(results)
    return {"QuCo": ours, "flag everything": row(lambda result: True)}


def by_error(results: Sequence[Checked]) -> Rows:
    """For replies that come in pairs, with and without one error."""
    ours = {
        NAMES[name]: round(100 * (one.value or 0), 1) for name, one in shares_of(results).items()
    }
    everything = dict(zip(ours, (100.0, 0.0, 100.0, 0.0), strict=True))
    return {"QuCo": ours | _size_and_speed(results), "flag everything": everything}


def of_unrelated(results: Sequence[Checked]) -> Rows:
    ours = {"false alarms": _percent([result.is_flagged for result in results])}
    return {"QuCo": ours | _size_and_speed(results), "flag everything": {"false alarms": 100.0}}


def mistakes(results: Sequence[Checked]) -> dict[str, list[str]]:
    """The ids of the faulty answers without any flag, and of the sound ones with one."""
    ids: dict[str, list[str]] = {"not flagged": [], "false alarms": []}
    for result in results:
        if result.is_flagged != result.answer.is_faulty:
            kind = "false alarms" if result.is_flagged else "not flagged"
            ids[kind].append(result.answer.record.text("id", default=""))
    return ids


def _size_and_speed(results: Sequence[Checked]) -> dict[str, float]:
    failed, speed = len(failures_in(results)), milliseconds_of(results)
    return {"answers": len(results), "failed checks": failed, "mean ms a sentence": speed}


def _percent(flags: Sequence[bool]) -> float:
    return round(100 * fmean(flags or [0]), 1)
