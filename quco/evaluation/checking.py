"""Checks labelled answers. A run that breaks off resumes."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kb_adapter import Passage
from kb_adapter.base.json_cache import JsonCache
from kb_adapter.base.records import Record
from kb_adapter.base.storage import cache_home
from quco.engine.engine import Engine
from quco.evaluation.fitting import report_on
from quco.grading.labels import Labelled, labelled_in, read_labelled
from quco.log.exports import labels_of
from quco.log.file import is_a_database
from quco.log.selection import Filter, Selection, Viewer
from quco.results import Report, Sentence
from quco.settings import Settings

Progress = Callable[[int], None]
Remembered = Callable[[object, Callable[[], Any]], Any]

_RESUMED_SECONDS = 86_400


@dataclass(frozen=True)
class Checked:
    answer: Labelled
    sentences: Sequence[Sentence]  # that the label tells of
    evidence: Sequence[Sequence[Passage]]  # for each: what decided, or came closest
    seconds: float

    @property
    def is_flagged(self) -> bool:
        return any(sentence.status == "unsupported" for sentence in self.sentences)

    @property
    def of_the_error(self) -> list[Sentence]:
        """Without marks, it may be in any sentence."""
        answer = self.answer
        return [one for one in self.sentences if not answer.spans or answer.is_wrong_in(one)]


def answers_in(path: Path) -> list[Labelled]:
    """A file of labels, or a verdict log with its marks."""
    if not is_a_database(path):
        return list(read_labelled(path))
    lines = enumerate(labels_of(Selection(path, Viewer(), Filter())), 1)
    return list(labelled_in(Record(path, number, json.loads(line)) for number, line in lines))


def checked(answer: Labelled, engine: Engine, settings: Settings) -> Checked:
    return _restored(answer, _found(answer, engine, settings))


def all_checked(
    answers: Sequence[Labelled], engine: Engine, settings: Settings, show: Progress
) -> list[Checked]:
    results = []
    with resumable(settings) as remembered:
        for answer in answers:
            key = [answer.text, repr(answer.record.fields)]
            found = remembered(key, lambda: _found(answer, engine, settings))  # noqa: B023
            results.append(_restored(answer, found))
            show(len(results))
    return results


@contextmanager
def resumable(settings: Settings) -> Iterator[Remembered]:
    """A run that ends leaves nothing, for the documents will change."""
    cache, run = (
        JsonCache(cache_home() / "calibrating"),
        [str(Path.cwd()), settings.model_dump_json()],
    )
    keys = []

    def remembered(key: object, work: Callable[[], Any]) -> Any:
        keys.append([run, key])
        if (known := cache.get(keys[-1])) is None:
            cache.set(keys[-1], known := work(), _RESUMED_SECONDS)
        return known

    yield remembered
    for key in keys:
        cache.delete(key)


def _found(answer: Labelled, engine: Engine, settings: Settings) -> list[Any]:
    """As JSON."""
    checker, started = engine.checker(settings), time.perf_counter()
    report = report_on(answer, engine, checker)
    seconds = time.perf_counter() - started
    quotes = [
        [[one.title, one.source, one.text] for claim in sentence.claims for one in claim.quotes]
        for sentence in report.sentences
    ]
    return [report.model_dump(mode="json"), quotes, seconds]


def _restored(answer: Labelled, found: list[Any]) -> Checked:
    report, quotes, seconds = Report.model_validate(found[0]), found[1], found[2]
    told = [n for n, sentence in enumerate(report.sentences) if answer.tells_of(sentence)]
    evidence = [
        [
            *{
                Passage(title=title, source=source, text=text): None
                for title, source, text in quotes[n]
            }
        ]
        for n in told
    ]
    share = len(told) / max(len(report.sentences), 1)
    return Checked(answer, [report.sentences[n] for n in told], evidence, seconds * share)
