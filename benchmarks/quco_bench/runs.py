"""A run: several methods on the same questions, kept in a folder so that it can resume."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from kb_adapter.errors import QuCoError
from kb_adapter.records import read_records
from kb_adapter.storage import write_atomically, writing_in
from quco import QuCo, Settings
from quco.cli.progress import progress_bar
from quco.generate.models import open_model
from quco_bench.answering import Answerer
from quco_bench.datasets import Question, digest, pooled, read_questions
from quco_bench.methods import BASELINES
from quco_bench.prompt import messages_for
from quco_bench.scoring import score

RUN_FORMAT = 1
MAX_FAILURES_IN_A_ROW = 3

_COSTS = ("retrievals", "model_calls", "tokens", "seconds")
# A resumed run may reach the same model in another way.
_NOT_RECORDED = {"api_key", "base_url", "timeout", "preset"} | {
    "proxy_keys",
    "max_requests",
    "max_body_mb",
    "heartbeat",
}

Summary = dict[str, dict[str, float]]


def run(
    data: Path, methods: Sequence[str], limit: int | None, out: Path, given: dict[str, Any]
) -> Summary:
    every_question = read_questions(data)
    questions = every_question[:limit]
    settings = Settings.load(**given)
    place = settings.kb or pooled(p for q in every_question for p in q.paragraphs)
    kb = Settings.load(**given | {"kb": place}).open_kb()
    with writing_in(out):
        _record_configuration(out / "run.json", every_question, settings)
        model = open_model(None, settings)
        summary = {}
        for method in methods:
            policy = BASELINES.get(method)
            parts: dict[str, Any] = {"model": model, "kb": kb, "policy": policy}
            answerer = Answerer(QuCo(**given | parts, preset=None if policy else method), model)
            summary[method] = _summarise(
                _predict(answerer, questions, out / f"{method}.jsonl"), questions
            )
        path = out / "summary.json"
        earlier = json.loads(path.read_text()) if path.exists() else {}
        _write_json(path, earlier | summary)
    return summary


def _record_configuration(path: Path, questions: Sequence[Question], settings: Settings) -> None:
    """Refuses to mix the answers of two configurations."""
    configuration = {
        "format": RUN_FORMAT,
        "questions": digest(json.dumps([question.text for question in questions])),
        "prompt": digest(json.dumps(messages_for(""))),
        **settings.model_dump(mode="json", exclude=_NOT_RECORDED),
    }
    if not path.exists():
        _write_json(path, configuration)
        return
    (earlier,) = (record.fields for record in read_records(path))
    if changed := [name for name in earlier if earlier[name] != configuration.get(name)]:
        if any(file.stat().st_size for file in path.parent.glob("*.jsonl")):
            raise QuCoError(
                f"{path.parent} holds a run with another {', '.join(changed)}; choose a new --out"
            )
        _write_json(path, configuration)


def _predict(answerer: Answerer, questions: Sequence[Question], path: Path) -> list[dict[str, Any]]:
    done = _finished_predictions(path)
    waiting = [question for question in questions if question.id not in done]
    unwritten: list[dict[str, Any]] = []
    with path.open("a") as file, progress_bar(path.stem, len(waiting)) as show:
        for number, question in enumerate(waiting, 1):
            done[question.id] = prediction = answerer.predict(question)
            # Failures are written once an answer shows that the model itself is there.
            unwritten.append(prediction)
            if "error" not in prediction:
                file.writelines(json.dumps(line) + "\n" for line in unwritten)
                file.flush()
                unwritten.clear()
            elif len(unwritten) in (MAX_FAILURES_IN_A_ROW, len(questions)):
                raise QuCoError(prediction["error"])
            show(number)
        file.writelines(json.dumps(line) + "\n" for line in unwritten)
    return [done[question.id] for question in questions]


def _finished_predictions(path: Path) -> dict[str, dict[str, Any]]:
    if not path.exists():
        return {}
    os.truncate(path, path.read_bytes().rfind(b"\n") + 1)  # a kill may leave half a line
    lines = (dict(record.fields) for record in read_records(path))
    return {line["id"]: line for line in lines if "error" not in line}


def _summarise(
    predictions: list[dict[str, Any]], questions: Sequence[Question]
) -> dict[str, float]:
    answered = [line for line in predictions if "error" not in line]
    scores = score({line["id"]: line["answer"] for line in answered}, questions)
    return scores | {cost: round(fmean(line[cost] for line in answered), 2) for cost in _COSTS}


def _write_json(path: Path, value: object) -> None:
    write_atomically(path, json.dumps(value, indent=2).encode() + b"\n")
