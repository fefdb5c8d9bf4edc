"""Puts a confidence on the loop's answer, and words or withholds the answer by it."""

from collections.abc import Generator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePath

from kb_adapter.base.errors import QuCoError
from quco.confidence.calibrator import Calibrator, Setup, built_in_chance
from quco.confidence.model_signals import ModelSignals
from quco.confidence.signals import signals_of
from quco.generate import Aside, Counted, Event, Finished, Released, Retrieved
from quco.generate.driving import Reader, Reading
from quco.generate.loop import Steps
from quco.results import Answer, Sentence
from quco.settings import Settings

SURE, LIKELY = 0.8, 0.5

_OF_THE_SETUP = (
    *("model", "adapter", "temperature", "preset", "kb", "corpus", "retriever", "reranker"),
    *("embedding_model", "extractor", "entity_threshold", "cooccurrence_threshold", "window"),
    *("top_k", "max_passages", "max_repairs"),
)


@dataclass(frozen=True)
class Rater:
    settings: Settings
    calibrator: Calibrator | None  # the user's own
    threshold: float | None

    @classmethod
    def of(cls, settings: Settings) -> "Rater":
        calibrator = _current(settings.calibrator) if settings.calibrator else None
        thresholds = [] if settings.abstain_below is None else [settings.abstain_below]
        if settings.max_error_rate is not None:
            if not calibrator:
                raise QuCoError("max_error_rate needs a calibrator: fit one with quco calibrate")
            thresholds.append(calibrator.threshold_for(settings.max_error_rate))
        return cls(settings, calibrator, max(thresholds, default=None))

    @property
    def model_signals(self) -> set[str]:
        """Those that were asked for, and those that the calibrator weighs."""
        needed = {"logprob_mean": "logprobs", "stated": "stated"}
        weights = self.calibrator.weights if self.calibrator else {}
        weighed = (kind for name, kind in needed.items() if name in weights)
        return {*self.settings.model_signals, *weighed}

    def rated(self, steps: Steps, question: str, model: ModelSignals) -> Steps:
        """Where an answer may be withheld, no text goes out until all of it is known to pass."""
        held: list[Event] = []
        may_withhold = self.threshold is not None or self.settings.on_unsupported == "withhold"
        for step in model.following(steps):
            if isinstance(step, Reader):
                yield step
            elif isinstance(step, Finished):
                answer = yield from self._with_chance(step.answer, question, model)
                yield from self._ending(answer, held)
            elif not (may_withhold and (isinstance(step, Released) or held)):
                yield step
            else:
                held.append(step)

    def _with_chance(self, answer: Answer, question: str, model: ModelSignals) -> Reading[Answer]:
        signals = signals_of(answer, question) | (yield from model.signals(answer.text))
        signals = {name: round(float(value), 4) for name, value in signals.items()}
        if own := self.calibrator:
            chance, doubt = own.chance(signals), own.mismatch(setup_of(self.settings), signals)
        else:
            chance, doubt = built_in_chance(signals), "not fitted for this set-up"
        fields = {
            "confidence": chance if answer.text.strip() else 0.0,
            "calibrated": doubt is None,
            "calibration": doubt or "fitted for this set-up",
            "signals": signals,
            "usage": answer.usage + model.usage,
        }
        return answer.model_copy(update=fields)

    def _ending(self, answer: Answer, held: list[Event]) -> Generator[Event]:
        settings = self.settings
        # A program reads JSON, and what comes with a tool call is not the answer yet.
        stays = answer.is_json or answer.tool_calls or not (answer.text.strip() or answer.dropped)
        doubted = tuple(one for one in answer.sentences if one.status == "unsupported")
        is_withheld = settings.on_unsupported == "withhold" and bool(doubted or answer.dropped)
        is_unsure = self.threshold is not None and answer.confidence < self.threshold and not stays
        if is_withheld and answer.is_json:  # which has lost its doubted values instead
            yield from held
            answer, remark = answer.model_copy(update={"abstained": True}), ""
        elif is_withheld or is_unsure:
            passed = Counted | Retrieved | Aside if answer.tool_calls else Counted | Retrieved
            yield from (event for event in held if isinstance(event, passed))
            withheld = {"abstained": True, "withheld": answer.text, "text": "", "sentences": ()}
            dropped = {"dropped": answer.dropped + doubted * is_withheld, "sources": ()}
            answer = answer.model_copy(update=withheld | dropped)
            remark = "" if stays else settings.no_answer if is_withheld else settings.abstention
        else:
            yield from held
            is_plain = stays or not answer.calibrated or answer.confidence >= SURE
            doubt = settings.likely if answer.confidence >= LIKELY else settings.unsure
            remark = "" if is_plain else doubt
        if remark:
            # On a line of its own, in case the answer ends in a table or code.
            gap = "\n\n" if answer.text else ""
            start = len(answer.text + gap)
            added = Sentence(text=remark, start=start, end=start + len(remark), status="unchecked")
            yield Released(gap + remark, added)
            answer = answer.model_copy(update={"text": answer.text + gap + remark})
        yield Finished(answer)


def setup_of(settings: Settings) -> Setup:
    """Paths count by their last part, so that a calibrator can move to another machine."""

    def spelled(name: str) -> str:
        value = getattr(settings, name)
        value = tuple(one.path for one in settings.kb_places.values()) if name == "kb" else value
        if name in ("kb", "corpus", "adapter"):
            places = value if isinstance(value, tuple) else [value or ""]
            return ",".join(PurePath(place).name for place in places)
        return "" if value is None else str(value)

    return {name: spelled(name) for name in _OF_THE_SETUP}


def _current(name: str) -> Calibrator:
    """A running proxy takes up a file that is fitted again."""
    path = Path(name).expanduser().absolute()
    return _read(path, path.stat().st_mtime_ns if path.is_file() else 0)


@lru_cache(maxsize=16)
def _read(path: Path, modified: int) -> Calibrator:
    return Calibrator.read(path)
