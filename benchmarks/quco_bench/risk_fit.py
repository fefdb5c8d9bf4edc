"""Fits the built-in weights of the risk from nothing, and once more without each fold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple, get_args

from quco.cli.progress import progress_bar
from quco.engine.assembly import build_engine
from quco.engine.engine import Engine
from quco.evaluation.fitting import Example, examples_in, fitted, labelled, report_on
from quco.generate.models import open_model
from quco.grading.labels import Labelled
from quco.settings import Settings
from quco.verify.detector.judge import DetectorJudge, signals_of
from quco.verify.detector.readings import Reading
from quco.verify.features import Features
from quco.verify.judge import Case
from quco.verify.weights import Signal, Weights

FOLDS = 5
_ERROR_IN_A_RECORD = 1.6  # its weight: such errors are many, and each changes few words
_PLANTED = (
    0.6  # log-odds: every second answer on a knowledge base has an error, and real ones fewer
)


class Seen(NamedTuple):
    """The examples of one answer."""

    fold: int
    by_words: list[Example]
    by_detector: list[Example]


def fold_file(folder: Path, fold: int) -> Path:
    return folder / f"without-fold-{fold}.json"


def shuffled(answers: Sequence[Labelled]) -> list[Labelled]:
    """Always alike, and each source's together. A fit samples the start, and a measure the end."""
    return sorted(answers, key=lambda answer: answer.fold(2**32))


def fit(
    sets: Sequence[tuple[Sequence[Labelled], str | None]], folder: Path, sample: int | None
) -> Path:
    """Each set comes with its knowledge base, unless its answers have documents."""
    seen = [one for answers, kb in sets for one in _seen(answers, Settings.load(kb=kb), sample)]

    @cache
    def trees_without(*folds: int) -> Weights:
        kept = (one for one in seen if one.fold not in folds)
        return fitted([_weighted(example) for one in kept for example in one.by_words], None)

    def write(path: Path, *left_out: int) -> Path:
        examples = []
        for one in (one for one in seen if one.fold not in left_out):
            # Trees are too sure of what they were fitted on, so each answer meets others.
            signals = trees_without(*sorted((*left_out, one.fold))).signals
            examples += [e._replace(features=signals(e.features)) for e in one.by_detector]
        trees_without(*left_out).model_copy(update={"joining": _joining(examples)}).write(path)
        return path

    for fold in range(FOLDS):
        write(fold_file(folder, fold), fold)
    return write(folder / "weights.json")


def _joining(examples: Sequence[Example]) -> dict[Signal, float]:
    from sklearn.linear_model import LogisticRegression

    names = get_args(Signal)
    rows = [[example.features[name] for name in names] for example in examples]
    model = LogisticRegression(fit_intercept=False, max_iter=1000)
    model.fit(rows, [example.is_wrong for example in examples])
    factors = model.coef_[0] - [_PLANTED * (name == "is_searched") for name in names]
    return dict(zip(names, factors.round(3).tolist(), strict=True))


def _weighted(example: Example) -> Example:
    is_weighted = example.is_wrong and example.features["is_record"]
    return example._replace(weight=_ERROR_IN_A_RECORD) if is_weighted else example


def _seen(answers: Sequence[Labelled], settings: Settings, sample: int | None) -> Iterator[Seen]:
    engine = build_engine(settings, lambda: open_model(None, settings))
    # The detector was trained on the train split, and is too sure of it.
    new = [answer for answer in answers if answer.record.text("split", default="") != "train"]
    read = set(map(id, shuffled(new)[:sample]))
    with progress_bar("checking", len(answers)) as show:
        for number, answer in enumerate(answers, 1):
            by_detector = _read(answer, engine, settings) if id(answer) in read else ()
            by_words = examples_in(answer, engine, settings)
            yield Seen(answer.fold(FOLDS), [*by_words], [*by_detector])
            show(number)


def _read(answer: Labelled, engine: Engine, settings: Settings) -> Iterator[Example]:
    checker = engine.checker(settings)
    *rules, last = checker.judges
    assert isinstance(last, DetectorJudge)
    recorder = _Recorder(last.detector, last.weights)
    report = report_on(answer, engine, replace(checker, judges=[*rules, recorder]))
    return labelled(recorder.signals, answer, report)


@dataclass(frozen=True)
class _Recorder(DetectorJudge):
    signals: dict[str, Features] = field(default_factory=dict)  # by statement

    def risk(self, case: Case, reading: Reading) -> float:
        self.signals[case.statement.text] = signals_of(case, reading)
        return super().risk(case, reading)
