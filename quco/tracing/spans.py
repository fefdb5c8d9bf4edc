"""OpenTelemetry spans, under its conventions for generative AI. Text goes in only if asked for."""

import json
import sys
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from kb_adapter.base.errors import needs_extra
from kb_adapter.base.web import checked_url
from quco.results import Answer, Report, Retrieval, Sentence
from quco.tracing.masking import masked

Kind = Literal["answer", "text", "retrieval", "check", "repair"]  # a text comes finished

_OPERATIONS = {"answer": "chat", "retrieval": "retrieval"}
_NAMES = {"text": "check text"}


@dataclass(frozen=True, eq=False)
class Span:
    """Does nothing where no one listens."""

    own: Any = None
    with_text: bool = False
    is_masked: bool = True

    def answered(self, id: str, mode: str, question: str, report: Report) -> None:
        if not self.own:
            return
        counts = Counter(sentence.status for sentence in report.sentences)
        self._set({"quco.id": id, "quco.mode": mode})
        self._set({f"quco.sentences.{status}": count for status, count in counts.items()})
        finish = report.finish_reason if isinstance(report, Answer) else "stop"
        if isinstance(report, Answer):
            self._set({"quco.repairs": len(report.rejected)})
            self.used(report.usage.prompt_tokens, report.usage.completion_tokens, finish)
        said = _message("assistant", report.text) | {"finish_reason": finish}
        self._text("gen_ai.input.messages", [_message("user", question)])
        self._text("gen_ai.output.messages", [said])

    def used(self, read: object, written: object, finish: str | None) -> None:
        self._set({"gen_ai.usage.input_tokens": read, "gen_ai.usage.output_tokens": written})
        self._set({"gen_ai.response.finish_reasons": finish and [finish]})

    def found(self, retrieval: Retrieval) -> None:
        self._set({"quco.passages": len(retrieval.passages)})
        self._text("gen_ai.retrieval.query.text", retrieval.query)
        found = [{"id": one.source, "score": one.score} for one in retrieval.passages]
        self._text("gen_ai.retrieval.documents", found)

    def judged(self, sentence: Sentence) -> None:
        if not self.own:
            return
        self._set({"gen_ai.evaluation.name": "groundedness", "quco.risk": sentence.risk})
        self._set({"gen_ai.evaluation.score.label": sentence.status})
        self._set({"quco.codes": [str(claim.code) for claim in sentence.claims]})
        self._text("quco.sentence", sentence.text)
        # A reason quotes pieces of its sentence, and a piece of a number would pass no pattern.
        if self.with_text and not (self.is_masked and masked(sentence.text) != sentence.text):
            reasons = "; ".join(claim.reason for claim in sentence.claims)
            self._text("gen_ai.evaluation.explanation", reasons)

    def repaired(self, draft: str, better: str | None) -> None:
        self._set({"quco.replaced": better is not None})
        self._text("quco.draft", draft)
        self._text("quco.sentence", better)

    def failed(self, error: Exception) -> None:
        """Its message may quote a user."""
        if self.own:
            from opentelemetry.trace import StatusCode

            self._set({"error.type": type(error).__name__})
            self.own.set_status(StatusCode.ERROR)

    def end(self) -> None:
        if self.own:
            self.own.end()

    def _text(self, name: str, value: object) -> None:
        if self.with_text and value:
            is_plain, value = isinstance(value, str), masked(value) if self.is_masked else value
            self._set({name: value if is_plain else json.dumps(value, ensure_ascii=False)})

    def _set(self, attributes: Mapping[str, object]) -> None:
        if self.own:
            self.own.set_attributes({k: v for k, v in attributes.items() if v is not None})


class Tracer:
    """Sends to an endpoint, or else to the provider that the app has set up, if any."""

    def __init__(
        self, endpoint: str | None = None, with_text: bool = False, is_unmasked: bool = False
    ) -> None:
        self._provider = _exporting_to(endpoint) if endpoint else None
        self._about_text = with_text, not is_unmasked
        self._own: Any = None

    def start(self, kind: Kind, model: str, parent: Span | Mapping[str, str]) -> Span:
        # An app that traces has imported the library, and no other should pay for that.
        if "opentelemetry.trace" not in sys.modules or (
            isinstance(parent, Span) and not parent.own
        ):
            return Span()
        from opentelemetry import context, propagate, trace

        if isinstance(parent, Span):
            within = trace.set_span_in_context(parent.own)
        else:
            within = propagate.extract(parent, context.get_current())
        attributes: dict[str, str] = {"quco.stage": kind}
        if operation := _OPERATIONS.get(kind):
            attributes["gen_ai.operation.name"] = operation
        attributes |= {"gen_ai.request.model": model} if model else {}
        name = f"{operation or _NAMES.get(kind, kind)} {model}".strip()
        self._own = self._own or trace.get_tracer("quco", tracer_provider=self._provider)
        span = self._own.start_span(name, within, attributes=attributes)
        return Span(span, *self._about_text) if span.is_recording() else Span()

    def flush(self) -> None:
        if self._provider:
            self._provider.force_flush()


def _message(role: str, text: str) -> dict[str, object]:
    return {"role": role, "parts": [{"type": "text", "content": text}]}


@cache
def _exporting_to(endpoint: str) -> Any:
    with needs_extra("otel", "Sending spans to an endpoint"):
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import OTELResourceDetector, Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
    url = checked_url(endpoint, "--otlp-endpoint").rstrip("/").removesuffix("/v1/traces")
    named = Resource.create({"service.name": "quco"}).merge(OTELResourceDetector().detect())
    provider = TracerProvider(resource=named)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(f"{url}/v1/traces")))
    return provider
