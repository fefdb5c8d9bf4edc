"""Reads a reply as it passes: to check it at its end, or only to log that it was not checked."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.words import encodable
from quco.proxy.bodies import MAX_CHECKED_CHARS
from quco.results import Report
from quco.tracing.spans import Span
from quco.wire.dialect import CallPiece, Dialect, Passed
from quco.wire.errors import decoding
from quco.wire.http import Json
from quco.wire.thinking import with_thought_blanked

log = logging.getLogger(__name__)

#: Checks that go on although their clients have left.
under_way: set[asyncio.Task[Json]] = set()


@dataclass
class Transcript:
    dialect: Dialect
    kinds: set[str] = field(default_factory=set)  # of what stood beside the text
    usage: Json = field(default_factory=dict)
    finish: str | None = None
    failure: str = ""
    chars: int = 0
    _texts: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return encodable("".join(self._texts))

    def read(self, event: Json) -> None:
        try:
            with decoding(self.dialect.SPELLING.name):
                for part in self.dialect.decode(event):
                    self.chars += len(part.text)
                    self._texts += [part.text] * (self.chars <= MAX_CHECKED_CHARS)
                    aside = part.aside.passed if isinstance(part.aside, CallPiece) else part.aside
                    self.kinds.update(aside.kinds if isinstance(aside, Passed) else ())
                    self.usage |= part.usage or {}
                    self.finish = part.finish or self.finish
        except QuCoError:
            self.failure = "a reply that could not be read"
        if self.chars > MAX_CHECKED_CHARS:
            self.failure = "a reply over the limit"


@dataclass
class Passing:
    """Says why a reply is not checked."""

    cause: str
    transcript: Transcript | None  # for the log
    on_event: Callable[[Json], Awaitable[None]]
    headers: dict[str, str]
    checks = False

    async def see(self, event: Json) -> None:
        if self.transcript:
            self.transcript.read(event)
        await self.on_event(event)

    async def label(self) -> Json:
        return {"checked": False, "reason": self.cause}


@dataclass
class Monitoring:
    """Nothing that goes wrong here reaches the answer. It is then labelled as not checked."""

    transcript: Transcript
    check: Callable[[str], Awaitable[Report]]
    skip: Callable[[str, str], object]  # logs a text, with the cause
    on_event: Callable[[Json], Awaitable[None]]
    span: Span
    notes: Json
    headers: dict[str, str]
    checks = True
    _checking: asyncio.Task[Json] | None = None

    async def see(self, event: Json) -> None:
        read = self.transcript
        read.read(event)
        if read.usage or read.finish:
            prompt, written = map(read.usage.get, read.dialect.SPELLING.usage)
            self.span.used(prompt, written, read.finish)
        await self.on_event(event)

    async def label(self) -> Json:
        return await asyncio.shield(self._started())

    def finish(self) -> None:
        """What a client has read is checked, also if the reply was cut or the client has left."""
        if self.transcript.chars:
            self._started()

    def _started(self) -> asyncio.Task[Json]:
        if not self._checking:
            self._checking = asyncio.create_task(self._verdicts())
            under_way.add(self._checking)
            self._checking.add_done_callback(under_way.discard)
        return self._checking

    async def _verdicts(self) -> Json:
        text, failure = self.transcript.text, self.transcript.failure
        try:
            report = None if failure else await self.check(with_thought_blanked(text))
        except Exception as error:  # its message may quote the answer
            log.error("%s in the check of a monitored answer", type(error).__name__)
            report, failure = None, "the check failed"
        if not report:
            self.skip(text, failure)
            self.notes["unchecked"], self.headers["x-quco"] = failure, "unchecked"
            return {"checked": False, "mode": "monitor", "reason": failure}
        self.notes["sentences"] = [sentence.status for sentence in report.sentences]
        shown = report.model_dump(mode="json", include={"sentences", "log_id"})
        rest = {"repairs": 0, "unchecked": sorted(self.transcript.kinds)}
        return {"checked": True, "mode": "monitor", **shown, **rest}
