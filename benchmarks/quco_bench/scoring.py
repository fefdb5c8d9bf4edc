"""Scores one answer, as each data set's makers do."""

import re
import string
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from kb_adapter.base.records import read_records
from quco.grading.questions import Question

_WITHOUT_PUNCTUATION = str.maketrans("", "", string.punctuation)
_SPACE_FOR_PUNCTUATION = str.maketrans(dict.fromkeys(string.punctuation + "‘’´", " "))
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")
_ALL_OR_NOTHING = ("yes", "no", "noanswer")


class Scores(NamedTuple):
    em: float
    f1: float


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


def short_answer(said: str, question: Question) -> Scores:
    return _best(said, question.answers)


def triviaqa(said: str, question: Question) -> Scores:
    said, *golds = (text.translate(_SPACE_FOR_PUNCTUATION) for text in (said, *question.answers))
    return _best(said, golds)


def popqa(said: str, question: Question) -> Scores:
    """Its accuracy asks only that an answer stands in the text."""
    forms = (form for gold in question.answers for form in (gold, gold.lower(), gold.capitalize()))
    return Scores(float(any(form in said for form in forms)), _best(said, question.answers).f1)


def pubmedqa(said: str, question: Question) -> Scores:
    decision = re.search(r"\b(?:yes|no|maybe)\b", said.lower())
    return _best(decision[0] if decision else "", question.answers)


def asqa(said: str, question: Question) -> Scores:
    """The share of its senses that are answered (STR-EM), and ROUGE-L over unstemmed words."""
    text = normalise(said)
    covered = [any(normalise(answer) in text for answer in sense) for sense in question.readings]
    return Scores(fmean(covered or [0]), max(_rouge_l(said, gold) for gold in question.answers))


def read_predictions(path: Path) -> dict[str, str | None]:
    """Of two lines with one id, the later counts: a resumed run retries failed questions."""
    return {
        record.text("id", "_id"): None
        if record.fields.get("answer", 0) is None
        else record.text("answer")
        for record in read_records(path)
    }


def _best(said: str, golds: Sequence[str]) -> Scores:
    return Scores(*(max(metric(said, gold) for gold in golds) for metric in (exact_match, f1)))


def _rouge_l(said: str, gold: str) -> float:
    ours, theirs = (re.findall("[a-z0-9]+", text.lower()) for text in (said, gold))
    longest = [0] * (len(theirs) + 1)  # common subsequences, for the words of ours so far
    for word in ours:
        above, longest = longest, [0]
        for place, other in enumerate(theirs):
            longest.append(
                above[place] + 1 if word == other else max(above[place + 1], longest[-1])
            )
    return 2 * longest[-1] / (len(ours) + len(theirs)) if longest[-1] else 0.0
