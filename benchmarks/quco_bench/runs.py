"""A run: several methods on the same questions, kept in a folder so that it can resume."""

import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.json_cache import JsonCache
from kb_adapter.base.records import read_records
from kb_adapter.base.storage import check_version, write_atomically, writing_in
from kb_adapter.opening import is_url
from quco import Settings
from quco.base.concurrency import Cancellation
from quco.base.stored import migrated_setup
from quco.cli.progress import progress_bar
from quco.engine.assembly import build_engine
from quco.engine.engine import Engine
from quco.generate import Request
from quco.generate.models import open_model
from quco.grading.questions import Question
from quco_bench.answering import Answerer, Line
from quco_bench.datasets import Dataset
from quco_bench.methods import Method
from quco_bench.pools import digest, pool_for
from quco_bench.prompt import messages_for

RUN_FORMAT = 1
MAX_FAILURES_IN_A_ROW = 3

# A resumed run may reach the same model in another way.
_NOT_RECORDED = {
    *("api_key", "kb_auth", "kb_ca", "base_url", "timeout", "corpus_timeout"),
    *("repair_timeout", "preset", "model_signals"),
}
_NOT_USED = {
    *("proxy_keys", "max_requests", "max_body_mb", "heartbeat", "jury", "calibrator"),
    *("abstain_below", "max_error_rate", "abstention", "likely", "unsure", "no_answer"),
    *("config", "keys", "send_timeout", "check_threads", "mode", "unchecked_models"),
    *("verdict_log", "log_days", "log_max_mb", "otlp_endpoint", "trace_text"),
    "keep_personal_data",
}


@dataclass(frozen=True)
class Run:
    dataset: Dataset
    questions: Sequence[Question]  # all of the file, whose paragraphs make the pool
    out: Path
    given: dict[str, Any]  # settings
    distractors: Sequence[Path] = ()
    cache: Path | None = None
    jobs: int = 1

    def answer(self, methods: Sequence[Method], limit: int | None) -> None:
        # An outage is a failed question, and a hedge is no part of an answer.
        given = {"on_outage": "refuse", "on_unsupported": "flag"} | self.given
        settings = Settings.load(**given)
        pool = None if settings.kb_places else pool_for(self.questions, self.distractors)
        settings = Settings.load(**given | {"kb": settings.kb or pool})

        @cache
        def engine_with(retriever: str) -> Engine:
            is_local = not any(is_url(one.path) for one in settings.kb_places.values())
            if retriever == "auto" and is_local:
                retriever = "hybrid"  # which waits for its vectors, so that each run is the same
            return build_engine(settings.model_copy(update={"retriever": retriever}), lambda: model)

        with writing_in(self.out):
            self._record_configuration(settings, pool)
            model = open_model(None, settings)
            calls = JsonCache(self.cache or self.out / "cache")
            answerers = []  # all are made first, so that one that cannot run is refused at once
            for method in methods:
                own = settings.model_copy(update=method.settings)
                answerers.append(
                    Answerer(method, self.dataset, own, engine_with(own.retriever), model, calls)
                )
            for answerer in answerers:
                self._predict(answerer, self.questions[:limit])

    def _record_configuration(self, settings: Settings, pool: Path | None) -> None:
        """Refuses to mix the answers of two configurations."""
        path = self.out / "run.json"
        configuration = {
            "format": RUN_FORMAT,
            "quco": version("quco-rag"),
            "dataset": self.dataset.name,
            "questions": digest(json.dumps([question.text for question in self.questions])),
            "prompt": digest(json.dumps(messages_for(self.dataset.request))),
            **settings.model_dump(mode="json", exclude=_NOT_RECORDED | _NOT_USED),
            **({"kb": f"pool {digest(pool.read_text())}"} if pool else {}),
        }
        earlier = migrated_setup(next(read_records(path)).fields) if path.exists() else {}
        check_version(path, earlier.get("format", RUN_FORMAT), RUN_FORMAT)
        changed = [n for n in earlier if n != "quco" and earlier[n] != configuration.get(n)]
        if changed and any(file.stat().st_size for file in self.out.glob("*.jsonl")):
            raise QuCoError(
                f"{self.out} holds a run with another {', '.join(changed)}; choose a new --out"
            )
        write_atomically(path, json.dumps(configuration, indent=2).encode() + b"\n")

    def _predict(self, answerer: Answerer, questions: Sequence[Question]) -> None:
        name, cancellation = answerer.method.name, Cancellation()
        paths = self.out / f"{name}.jsonl", self.out / "traces" / f"{name}.jsonl"
        paths[1].parent.mkdir(exist_ok=True)
        for path in filter(Path.exists, paths):
            os.truncate(path, path.read_bytes().rfind(b"\n") + 1)  # a kill may leave half a line
        done = {key for key, line in lines_of(paths[0]).items() if "error" not in line}
        waiting = [question for question in questions if question.id not in done]
        failures, pool = 0, ThreadPoolExecutor(self.jobs)
        try:
            with progress_bar(name, len(waiting)) as show:
                results = pool.map(
                    lambda question: answerer.predict(question, cancellation), waiting
                )
                for number, (prediction, trace) in enumerate(results, 1):
                    for path, line in zip(paths[::-1], (trace, prediction), strict=True):
                        with path.open("a") as file:
                            file.write(json.dumps(line) + "\n" if line else "")
                    failures = failures + 1 if "error" in prediction else 0
                    # Questions that fail again and again are no sign that the model is gone.
                    if failures in (MAX_FAILURES_IN_A_ROW, len(questions)) and not self._is_alive(
                        answerer
                    ):
                        raise QuCoError(prediction["error"])
                    show(number)
        finally:
            cancellation.cancel()
            pool.shutdown(cancel_futures=True)

    def _is_alive(self, answerer: Answerer) -> bool:
        try:
            list(
                answerer.model.stream(
                    Request([{"role": "user", "content": "Hello"}], max_tokens=16)
                )
            )
        except QuCoError:
            return False
        return True


def lines_of(path: Path) -> dict[str, Line]:
    """By id; the later of two counts."""
    return {
        record.text("id"): dict(record.fields)
        for record in (read_records(path) if path.exists() else ())
    }
