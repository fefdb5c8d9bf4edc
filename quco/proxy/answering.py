"""A checked answer: the loop's events as a route's own."""

from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import aclosing
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from quco.generate import Aside, Counted, Dropped, Event, Finished, Rejected, Released, Retrieved
from quco.results import Answer, Sentence
from quco.wire.dialect import CallPiece, Dialect, Ending, Out, Passed, Started, Text, Thought, Trace
from quco.wire.errors import decoding
from quco.wire.http import JSON, Json, encoded
from quco.wire.upstream import Upstream

EVENT_STREAM = {
    "content-type": "text/event-stream",
    "cache-control": "no-cache",
    "x-accel-buffering": "no",
}
KEEPALIVE = b": keepalive\n\n"

_ALWAYS_SHOWN = {"sentences", "log_id", "confidence", "calibrated", "calibration", "abstained"}
_TRACED = {"entities", "retrievals", "rejected", "dropped", "sources", "signals", "withheld"}


@dataclass(frozen=True)
class Head:
    status: int
    headers: dict[str, str]
    heartbeat: Callable[[], bytes] | None = None  # may be sent between any two pieces of the body


Steps = AsyncGenerator[Head | bytes]  # one head, and then the body


@dataclass
class Replying:
    """Writes one reply, streamed or whole as its client has asked."""

    dialect: Dialect
    headers: dict[str, str]

    def steps(self, out: Out) -> Iterator[Head | bytes]:
        dialect, spelling = self.dialect, self.dialect.SPELLING
        with decoding(spelling.name):
            events = dialect.encode(out)
        self.headers |= out.headers if isinstance(out, Started) else {}
        if not dialect.body.get("stream"):
            if isinstance(out, Ending):
                yield Head(200, self.headers | JSON)
                yield encoded(events[0])
            return
        if isinstance(out, Started):
            yield Head(200, self.headers | EVENT_STREAM, self._heartbeat)
        if events:
            yield spelling.frames(events) + spelling.last_frame * isinstance(out, Ending)

    def _heartbeat(self) -> bytes:
        return self.dialect.SPELLING.frames(self.dialect.encode(Trace({}))) or KEEPALIVE


@dataclass
class Checked:
    upstream: Upstream
    trace: bool
    notes: Json
    _unchecked: set[str] = field(default_factory=set)  # the kinds of aside that were passed on

    async def outs(self, events: AsyncGenerator[Event]) -> AsyncGenerator[Out]:
        waiting: list[Out] | None = []  # news from before the upstream's first word
        async with aclosing(events):
            async for event in events:
                outs = [*self._outs_of(event), *map(Trace, _news(event) if self.trace else ())]
                if waiting is not None and not (outs and isinstance(outs[0], Started)):
                    waiting += outs
                    continue
                for out in (*outs, *(waiting or ())):
                    yield out
                waiting = None

    def _outs_of(self, event: Event) -> Iterator[Out]:
        match event:
            case Aside(CallPiece(passed=passed)) | Aside(Passed() as passed):
                self._unchecked.update(passed.kinds)
                yield passed
            case Aside(Thought() as thought):
                self._unchecked.add("reasoning")
                yield thought
            case Aside(Started() as started):
                yield started
            case Released(text, sentence):
                yield Text(text, list(_citations(sentence)), sentence.text)
            case Finished(answer):
                self.notes["sentences"] = [sentence.status for sentence in answer.sentences]
                self.notes["repairs"] = len(answer.rejected)
                yield Ending(answer.finish_reason, self.upstream.usage, self._verdicts(answer))

    def _verdicts(self, answer: Answer) -> Json:
        """Rejected drafts and whole passages go only to a client that asks for them."""
        shown = _ALWAYS_SHOWN | _TRACED if self.trace else _ALWAYS_SHOWN
        return {
            "checked": True,
            **answer.model_dump(mode="json", include=shown),
            "repairs": len(answer.rejected),
            "unchecked": sorted(self._unchecked),
        }


def _citations(sentence: Sentence) -> Iterator[Json]:
    claims = (claim for claim in sentence.claims if claim.status == "supported")
    for source, title in {claim.source: claim.title for claim in claims}.items():
        if source:
            place = {"start_index": sentence.start, "end_index": sentence.end}
            yield {"url": source, "title": title or PurePath(source).stem, **place}


def _news(event: Event) -> list[Json]:
    match event:
        case Counted(entities):
            content: Any = [entity.model_dump() for entity in entities]
        case Retrieved(retrieval):
            content = retrieval.model_dump(mode="json")
        case Rejected(sentence) | Dropped(sentence) | Released(_, sentence):
            content = sentence.model_dump(mode="json")
        case _:
            return []
    return [{type(event).__name__.lower(): content}]
