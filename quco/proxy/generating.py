"""The three ways of a request for text: it is repaired, monitored, or passed through."""

from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from dataclasses import dataclass
from functools import cached_property

from kb_adapter.base.words import encodable
from quco.base.concurrency import backlog
from quco.engine.engine import Engine, areport_of
from quco.evidence.documents import documents_of
from quco.generate import Request
from quco.generate.driving import adriven
from quco.generate.writing import Task
from quco.messages import MAX_QUESTION_CHARS, ChatMessage
from quco.proxy.answering import Checked, Replying, Steps
from quco.proxy.bodies import Wishes, blaming
from quco.proxy.exchange import Exchange
from quco.proxy.monitoring import Monitoring, Passing, Transcript
from quco.proxy.relaying import Follower, labelled
from quco.proxy.stored_routes import Storing
from quco.results import Report
from quco.settings import Settings
from quco.tracing.timeline import Timeline
from quco.verify.conversation import Conversation
from quco.verify.detector.line import the_line
from quco.wire.dialect import Asked, Dialect, Ending, Out
from quco.wire.errors import ApiError, too_many_requests
from quco.wire.http import Json
from quco.wire.server import Server
from quco.wire.upstream import Upstream

_NO_LIMIT = 1 << 62


@dataclass
class Generation:
    exchange: Exchange
    dialect: Dialect
    storing: Storing
    engine: Engine
    wishes: Wishes
    timeline: Timeline

    def repaired(self, asked: Asked, server: Server) -> Steps:
        exchange, settings, last = self.exchange, self._settings, asked.conversation[-1]
        if last.role == "user" and len(last.text) > MAX_QUESTION_CHARS:
            message = f"the question is over the limit of {MAX_QUESTION_CHARS:,} characters"
            raise ApiError(400, message)
        refuse_if_busy(settings)
        task = self._task_for(asked)
        self.storing.sources += self.engine.sources
        steps = self.engine.steps(task, settings, self.timeline, can_be_asked=False)
        upstream = Upstream(self.dialect, exchange.call, exchange.send, server, settings.timeout)
        events = adriven(steps, upstream, task.request.cancellation, settings.check_threads)
        outs = Checked(upstream, self.wishes.trace, exchange.notes).outs(events)
        return self.replied(Replying(self.dialect, checked(self.timeline)), outs)

    async def replied(self, replying: Replying, outs: AsyncGenerator[Out]) -> Steps:
        async with aclosing(outs):
            async for out in outs:
                steps = list(replying.steps(out))
                if isinstance(out, Ending):
                    await self.storing.keep()
                for step in steps:
                    yield step

    async def monitored(self, asked: Asked) -> Steps:
        task, settings, timeline = self._task_for(asked), self._settings, self.timeline

        async def check(text: str) -> Report:
            about = task.conversation, task.documents, settings, timeline
            return await areport_of(self.engine.checking(text, *about, "monitor"), settings)

        with timeline.stage("answer", settings.model or "") as span:
            told = self.storing.see, span, self.exchange.notes, checked(timeline)
            monitoring = Monitoring(Transcript(self.dialect), check, self._log_skip, *told)
            try:
                async with aclosing(self._passed_through(monitoring)) as steps:
                    async for step in steps:
                        yield step
            finally:
                monitoring.finish()

    async def skipped(self, cause: str) -> Steps:
        self.exchange.notes["unchecked"] = cause
        transcript = Transcript(self.dialect) if self.engine.records.log else None
        passing = Passing(cause, transcript, self.storing.see, {"x-quco-id": self.timeline.id})
        has_begun = False
        try:
            async with aclosing(self._passed_through(passing)) as steps:
                async for step in steps:
                    has_begun = True
                    yield step
        finally:
            if transcript and has_begun:
                self._log_skip(transcript.text, cause)

    async def _passed_through(self, follower: Follower) -> Steps:
        async with (
            self.exchange.send(self.exchange.call) as reply,
            aclosing(labelled(reply, self.dialect.SPELLING, follower)) as steps,
        ):
            async for step in steps:
                yield step

    def _log_skip(self, text: str, cause: str) -> None:
        said: list[ChatMessage] = []
        with suppress(AttributeError, LookupError, TypeError):  # it may be skipped for just that
            said = self.dialect.conversation()
        asked = Conversation(said, has_evidence=False).question[:MAX_QUESTION_CHARS]
        about = self.timeline, self._settings, self.engine.sources
        self.engine.records.keep_skipped(asked, text, cause, *about)

    @cached_property
    def _settings(self) -> Settings:
        body = self.dialect.body
        own: Json = {
            "max_tokens": self.dialect.SPELLING.limit_in(body) or _NO_LIMIT,
            "model": encodable(str(body.get("model") or ""))[:200] or None,
        }
        if isinstance(temperature := body.get("temperature"), int | float):
            own["temperature"] = float(temperature)
        return self.wishes.settings.model_copy(update=own)

    def _task_for(self, asked: Asked) -> Task:
        body, limit = self.dialect.body, self._settings.max_tokens
        with blaming("quco.documents"):
            documents = documents_of(self.wishes.documents)
        is_streamed = bool(body.get("stream"))
        request = Request(asked.messages, max_tokens=limit, fields=body, is_streamed=is_streamed)
        said = Conversation([*self.storing.earlier, *asked.conversation])
        return Task(request, said, documents, asked.schema)


def refuse_if_busy(settings: Settings) -> None:
    """While there is still time for the answers that are under way."""
    uses_the_detector = settings.judge.startswith("detector") and settings.preset == "default"
    wait = the_line().seconds_for(backlog()) if uses_the_detector else 0
    if wait > settings.judge_timeout / 2:
        raise too_many_requests(f"the proxy is {wait:.0f} seconds behind with its checks", wait / 2)


def checked(timeline: Timeline) -> dict[str, str]:
    return {"x-quco": "checked", "x-quco-id": timeline.id}
