"""Answers labelled questions, and fits a calibrator on what the loop saw."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.json_cache import JsonCache
from kb_adapter.base.storage import cache_home
from quco.confidence.calibrator import MIN_QUESTIONS, Calibrator
from quco.confidence.metrics import summary_of
from quco.confidence.rating import setup_of
from quco.engine.assembly import build_engine
from quco.generate.models import named, open_model
from quco.grading.answers import is_right
from quco.grading.questions import Question
from quco.messages import messages_of
from quco.results import Signals
from quco.settings import Settings

log = logging.getLogger(__name__)

_ENOUGH_OF_EACH = 25
_PLAIN = dict.fromkeys(("calibrator", "abstain_below", "max_error_rate"))
_RESUMED_SECONDS = 86_400


def calibrate(
    settings: Settings, questions: Sequence[Question], out: Path, show: Callable[[int], None]
) -> Calibrator:
    """A run that breaks off resumes; one that ends leaves nothing, for the wiki will change."""
    if len(questions) < MIN_QUESTIONS:
        raise QuCoError(
            f"calibrating needs {MIN_QUESTIONS} questions or more, not {len(questions)}"
        )
    if out.exists():
        Calibrator.read(out)  # no other file is overwritten
    model = open_model(None, settings)
    settings = named(settings, model).model_copy(update=_PLAIN | {"on_outage": "refuse"})
    engine, cache = build_engine(settings, lambda: model), JsonCache(cache_home() / "calibrating")
    run = [str(out.absolute()), settings.model_dump_json()]
    answered: dict[str, tuple[str, Signals]] = {}
    for number, question in enumerate(questions, 1):
        if not (known := cache.get([run, question.text])):
            answer = engine.answer(model, messages_of(question.text), settings)
            known = " ".join(sentence.text for sentence in answer.sentences), answer.signals
            cache.set([run, question.text], known, _RESUMED_SECONDS)
        answered[question.text] = known
        show(number)
    right = [is_right(answered[q.text][0], q.text, q.answers) for q in questions]
    if (fewer := min(sum(right), len(right) - sum(right))) < _ENOUGH_OF_EACH:
        kind = "right" if fewer == sum(right) else "wrong"
        log.warning("only %d answers were %s, so the fit is rough; add questions", fewer, kind)
    calibrator = Calibrator.fit([answered[q.text][1] for q in questions], right, setup_of(settings))
    calibrator.write(out)
    for question in questions:
        cache.set([run, question.text], None, 1)
    return calibrator


def scores_of(calibrator: Calibrator) -> dict[str, float]:
    outcomes = calibrator.held_out
    accuracy = round(fmean(right for _, right in outcomes), 3)
    return {"questions": len(outcomes), "accuracy": accuracy, **summary_of(outcomes)}
