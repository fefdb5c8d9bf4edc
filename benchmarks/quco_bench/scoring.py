"""Exact match and F1, as the data sets' official scripts define them."""

import re
import string
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

from kb_adapter.records import read_records
from quco_bench.datasets import Question

_WITHOUT_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")
_ALL_OR_NOTHING = ("yes", "no", "noanswer")


def normalise(answer: str) -> str:
    return " ".join(_ARTICLE.sub(" ", answer.lower().translate(_WITHOUT_PUNCTUATION)).split())


def exact_match(prediction: str, gold: str) -> float:
    return float(normalise(prediction) == normalise(gold))


def f1(prediction: str, gold: str) -> float:
    prediction, gold = normalise(prediction), normalise(gold)
    if prediction != gold and (prediction in _ALL_OR_NOTHING or gold in _ALL_OR_NOTHING):
        return 0.0
    predicted, wanted = Counter(prediction.split()), Counter(gold.split())
    shared = (predicted & wanted).total()
    return 2 * shared / (predicted.total() + wanted.total()) if shared else 0.0


def score(predictions: Mapping[str, str], questions: Sequence[Question]) -> dict[str, float]:
    """In percent. A question without a prediction scores 0."""
    pairs = [(predictions.get(question.id), question.answer) for question in questions]
    return {
        name: round(
            100 * fmean(0 if said is None else metric(said, gold) for said, gold in pairs), 2
        )
        for name, metric in (("em", exact_match), ("f1", f1))
    } | {"questions": len(pairs), "missing": sum(said is None for said, _ in pairs)}


def read_predictions(path: Path) -> dict[str, str]:
    """Of two lines with one id, the later counts: a resumed run retries failed questions."""
    return {
        record.text("id", "_id"): ""
        if record.fields.get("answer", 0) is None
        else record.text("answer")
        for record in read_records(path)
    }
