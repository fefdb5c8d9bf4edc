"""Answers one question with one method, and records what that took."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.json_cache import JsonCache
from quco import Answer, Settings
from quco.base.concurrency import Cancellation
from quco.confidence.model_signals import ModelSignals
from quco.confidence.signals import signals_of
from quco.engine.engine import Engine
from quco.evaluation.comparing import NoRetrieval, RetrieveOnce
from quco.generate import (
    Dropped,
    Event,
    Finished,
    Model,
    Policy,
    Rejected,
    Released,
    Request,
    Retrieved,
)
from quco.generate.driving import driven, result_of
from quco.generate.loop import Loop
from quco.generate.presets import preset_for
from quco.generate.writing import Task, Writer
from quco.grading.answers import conclusion_of
from quco.grading.questions import Question
from quco.messages import Message
from quco.verify.conversation import Conversation
from quco_bench import baselines
from quco_bench.ablations import ABLATIONS, without_dates
from quco_bench.calls import CachedModel, Clock, TimedPolicy, TimedRetriever, WatchedModel
from quco_bench.datasets import Dataset
from quco_bench.etc import Etc
from quco_bench.methods import Method
from quco_bench.prompt import CONCLUSION, messages_for
from quco_bench.seakr import Seakr

Line = dict[str, Any]

_CONCLUSION_TOKENS, _SPAN_TOKENS = 24, 32
_INSIDES = {"dragin": "attention weights", "etc": "attention weights", "seakr": "hidden states"}


@dataclass(frozen=True)
class Answerer:
    method: Method
    dataset: Dataset
    settings: Settings
    engine: Engine
    model: Model
    cache: JsonCache

    def __post_init__(self) -> None:
        if (needed := _INSIDES.get(self.method.kind)) and not hasattr(self.model, "attention"):
            raise baselines.Unsupported(
                f"{self.method.kind} needs {needed}, so a Transformers model without --base-url"
            )

    def predict(self, question: Question, cancellation: Cancellation) -> tuple[Line, Line]:
        """A prediction, which holds no text of the data set, and its trace, which does."""
        settings, kind, clock = self.settings, self.method.kind, Clock()
        identity = settings.model_dump(include={"model", "base_url", "backend", "continuation"})
        cached = CachedModel(self.model, self.cache, identity, clock)
        model = WatchedModel(cached, self.method.watches_tokens, _SPAN_TOKENS * (kind == "fl-rag"))
        retriever = self.engine.kb and TimedRetriever(self.engine.kb, clock)
        messages, policy = messages_for(question.text + self.dataset.request), self._policy(model)
        try:
            checker = self.engine.checker(settings)
            if kind == "without-dates":
                checker = without_dates(checker)
            task = Task.of(messages, settings, cancellation=cancellation)
            writer = Writer(task, TimedPolicy(policy, clock), retriever, checker)
            model_signals = ModelSignals(settings.model_signals)
            events = list(driven(model_signals.following(Loop(writer).steps()), model))
            (reply,) = (event.answer for event in events if isinstance(event, Finished))
            answer = reply.text.strip() if self.dataset.is_long_form else conclusion_of(reply.text)
            forced_tokens = 0
            if forced := answer is None:
                answer, forced_tokens = self._conclude(cached, messages, reply)
            signals = signals_of(reply, question.text) | result_of(
                model_signals.signals(reply.text), model
            )
            counted = checker.following(Conversation.of(question.text)).entities()
        except baselines.Unsupported:
            raise
        except QuCoError as error:
            return {"id": question.id, "answer": None, "error": str(error)}, {}
        counts = [entity.count for entity in counted if entity.count is not None]
        usage = reply.usage + policy.usage if isinstance(policy, Seakr) else reply.usage
        prediction: Line = {
            "id": question.id,
            "answer": answer,
            "text": reply.text,
            "rejected": [draft.text for draft in reply.rejected],
            "entity_count": round(fmean(counts), 1) if counts else None,
            "retrievals": len(reply.retrievals),
            "model_calls": usage.model_calls + forced,
            "prompt_tokens": usage.prompt_tokens,
            "tokens": usage.completion_tokens + forced_tokens,
            "signals": {name: round(float(value), 3) for name, value in signals.items()},
            "seconds": {part: round(seconds, 4) for part, seconds in clock.seconds.items()},
        }
        if isinstance(policy, baselines.Dragin | Seakr):
            prediction["scores"] = [round(score, 3) for score in policy.scores]
        return prediction, {"id": question.id, "steps": list(_steps(events))}

    def _policy(self, model: WatchedModel) -> Policy:
        dataset = self.dataset.name
        transformers: Any = self.model
        match self.method.kind:
            case "none":
                return NoRetrieval()
            case "sr-rag":
                return RetrieveOnce()
            case "fs-rag":
                return baselines.RetrieveEverySentence()
            case "fl-rag":
                return baselines.RetrieveEverySpan(model)
            case "flare":
                return baselines.Flare(model, self.method.threshold_on(dataset))
            case "dragin" | "etc" as kind:
                rule, threshold = (
                    Etc if kind == "etc" else baselines.Dragin,
                    self.method.threshold_on(dataset),
                )
                return rule(
                    model, transformers.attention, threshold, 35 if dataset == "hotpotqa" else 25
                )
            case "seakr":
                return Seakr(model, transformers.samples, self.method.threshold_on(dataset))
        policy = ABLATIONS.get(self.method.kind, preset_for)
        return policy(self.settings, self.engine.corpus is not None)

    def _conclude(self, model: Model, messages: list[Message], reply: Answer) -> tuple[str, int]:
        """Make a model that gave no short answer draw one from its own reasoning."""
        prefix = f"{reply.text.strip()} {CONCLUSION}".lstrip()
        request = Request(messages, prefix, _CONCLUSION_TOKENS, self.settings.temperature)
        chunks = list(model.stream(request))
        text = "".join(chunk.text for chunk in chunks)
        answer = conclusion_of(text) or conclusion_of(f"{CONCLUSION} {text.strip()}")
        return answer or "", sum(chunk.tokens for chunk in chunks)


def _steps(events: list[Event]) -> Iterator[Line]:
    for event in events:
        match event:
            case Retrieved(retrieval):
                titles = " · ".join(passage.title or passage.id for passage in retrieval.passages)
                yield {"kind": "search", "text": retrieval.query, "detail": titles or "nothing"}
            case Rejected(sentence) | Dropped(sentence) | Released(_, sentence):
                kind = sentence.status if isinstance(event, Released) else "rejected"
                doubts = (c for c in sentence.claims if c.status != "supported")
                detail = "; ".join(f"{c.head} → {c.tail}: {c.reason}" for c in doubts)
                yield {"kind": kind, "text": sentence.text, "detail": detail}
