"""A checked answer: the loop's events as a route's own."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, cast

from quco.generate import Aside, Counted, Dropped, Event, Finished, Rejected, Released, Retrieved
from quco.proxy.bodies import Json, encoded
from quco.proxy.dialects.dialect import Dialect, Ending
from quco.proxy.upstream import Started, Upstream
from quco.results import Answer

EVENT_STREAM = {
    "content-type": "text/event-stream",
    "cache-control": "no-cache",
    "x-accel-buffering": "no",
}
JSON = {"content-type": "application/json"}

_ALWAYS_SHOWN = {"sentences", "confidence", "calibrated", "calibration", "abstained"}
_TRACED = {"entities", "retrievals", "rejected", "dropped", "sources", "signals", "withheld"}
_FINISH_REASONS = {"stop", "length", "tool_calls", "function_call", "content_filter"}


@dataclass(frozen=True)
class Head:
    status: int
    headers: dict[str, str]
    heartbeat: bytes = b""  # may be sent between any two pieces of the body


Steps = Generator[Head | bytes]  # one head, and then the body


def checked(events: Generator[Event], upstream: Upstream, trace: bool, notes: Json) -> Steps:
    dialect, headers = upstream.dialect, {"x-quco": "checked"}
    streams, has_begun = bool(dialect.body.get("stream")), False
    waiting: list[Json] = []  # news from before the upstream's first word
    with closing(upstream), closing(events):
        for event in events:
            out: list[Json] = []
            match event:
                case Aside(Started(given, first)):
                    out, has_begun = dialect.opening(first), True
                    headers |= given
                    if streams:
                        yield Head(200, headers | EVENT_STREAM, dialect.heartbeat())
                case Aside(content):
                    out = dialect.aside(cast(Json, content))
                case Released(text):
                    out = dialect.text(text)
                case Finished(answer):
                    notes["sentences"] = [sentence.status for sentence in answer.sentences]
                    notes["repairs"] = len(answer.rejected)
                    yield from _end(answer, upstream, trace, headers)
            waiting += _news(event) if trace and streams else ()
            if streams and has_begun and (out or waiting):
                yield dialect.frames([*out, *(e for news in waiting for e in dialect.traced(news))])
                waiting = []


def _end(answer: Answer, upstream: Upstream, trace: bool, headers: dict[str, str]) -> Steps:
    dialect, text = upstream.dialect, answer.text
    streams = dialect.body.get("stream")
    for part in upstream.rest():
        out = dialect.aside(part.aside) if part.aside else []
        if part.text:
            dialect.unchecked.add("text after a tool call")
            text, out = text + part.text, out + dialect.text(part.text)
        if streams and out:
            yield dialect.frames(out)
    finish = "length" if answer.finish_reason == "length" else upstream.finish
    ending = Ending(
        text,
        finish if finish and finish in _FINISH_REASONS else "stop",
        upstream.usage,
        list(_citations(answer)),
        _verdicts(answer, dialect, trace),
    )
    if streams:
        yield dialect.frames(dialect.closing(ending)) + dialect.LAST_FRAME
    else:
        yield Head(200, headers | JSON)
        yield encoded(dialect.whole(ending))


def _verdicts(answer: Answer, dialect: Dialect, trace: bool) -> Json:
    """Rejected drafts and whole passages go only to a client that asks for them."""
    shown = _ALWAYS_SHOWN | _TRACED if trace else _ALWAYS_SHOWN
    return {
        "checked": True,
        **answer.model_dump(mode="json", include=shown),
        "repairs": len(answer.rejected),
        "unchecked": sorted(dialect.unchecked),
    }


def _citations(answer: Answer) -> Iterator[Json]:
    titles = {passage.source: passage.title for passage in answer.sources}
    for sentence in answer.sentences:
        sources = (claim.source for claim in sentence.claims if claim.status == "supported")
        for source in filter(None, dict.fromkeys(sources)):
            title = titles.get(source) or PurePath(source).stem
            yield {
                "url": source,
                "title": title,
                "start_index": sentence.start,
                "end_index": sentence.end,
            }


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
