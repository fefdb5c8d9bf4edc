"""Turns one request into the steps of its reply, whatever carries the bytes on either side."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

from kb_adapter.errors import QuCoError
from kb_adapter.words import encodable
from quco.concurrency import Cancellation
from quco.evidence.sources import Documents
from quco.generate.models.continuing import continuation_of
from quco.generate.models.replies import models_in
from quco.generate.prompt import messages_of
from quco.guard import Guard
from quco.jury.seating import jury_for
from quco.proxy.answering import JSON, Head, Steps, checked
from quco.proxy.bodies import Json, encoded, parsed, take_wishes
from quco.proxy.deliberating import deliberated, listed_with
from quco.proxy.dialects import DIALECTS
from quco.proxy.dialects.dialect import Dialect
from quco.proxy.errors import ApiError
from quco.proxy.relaying import as_it_is, labelled
from quco.proxy.upstream import Upstream
from quco.settings import Continuation, Settings
from quco.streaming import Call, Send
from quco.verify.conversation import Conversation

MAX_CHECKED_CHARS = 1_000_000

_NO_LIMIT = 1 << 62


@dataclass
class Exchange:
    """One request, with its way to the upstream."""

    call: Call
    send: Send
    cancellation: Cancellation = field(default_factory=Cancellation)
    notes: Json = field(default_factory=dict)  # for logs and metrics, so never a user's text
    dialect: Dialect | None = None


class Gateway:
    def __init__(
        self, guard: Guard, settings: Settings, secret: str = "", seats_jury: bool = False
    ) -> None:
        self.guard, self.settings, self._secret = guard, settings, secret
        self._jury = jury_for(settings) if settings.jury and seats_jury else None
        self._jury_name = settings.jury.name if settings.jury and seats_jury else ""
        self._detected: Continuation | None = None

    def steps(self, exchange: Exchange) -> Steps:
        """A failure is the reply's status if that is still open, and else its last event."""
        head = None
        try:
            with closing(self._route(exchange)) as steps:
                for step in steps:
                    head = step if isinstance(step, Head) else head
                    yield step
        except QuCoError as failure:
            error = ApiError.of(failure)
            exchange.notes["failure"] = error.status
            if head is None:
                yield Head(error.status, error.headers | JSON)
                yield encoded(error.body(self._secret))
            elif exchange.dialect:
                yield exchange.dialect.error_frame(error.body(self._secret))
            else:
                raise  # only a broken connection can tell

    def _route(self, exchange: Exchange) -> Steps:
        call = exchange.call
        route = call.path.partition("?")[0] if call.method == "POST" else ""
        if route == "/check":
            yield from self._check(parsed(call.body), exchange.notes)
        elif route in DIALECTS:
            yield from self._generate(exchange, DIALECTS[route])
        else:
            with exchange.send(call, exchange.cancellation) as reply:
                lists = self._jury and call.path.partition("?")[0] == "/models"
                yield from listed_with(self._jury_name, reply) if lists else as_it_is(reply)

    def _generate(self, exchange: Exchange, kind: type[Dialect]) -> Steps:
        body = parsed(exchange.call.body)
        wishes = take_wishes(body, self.settings)
        if self.settings.model and not body.get("model"):
            body["model"] = self.settings.model
        dialect = exchange.dialect = kind(body)
        if self._jury and body.get("model") == self._jury_name:
            yield from deliberated(
                self._jury, dialect, self.settings.abstention, exchange.cancellation
            )
            return
        call = replace(exchange.call, headers={**exchange.call.headers, **JSON})
        if reason := dialect.why_unchecked() if wishes.check else "switched off":
            exchange.notes["unchecked"] = reason
            with exchange.send(replace(call, body=encoded(body)), exchange.cancellation) as reply:
                yield from labelled(reply, dialect, reason)
            return
        own = {"max_tokens": dialect.limit or _NO_LIMIT, "model": body.get("model")}
        if isinstance(temperature := body.get("temperature"), int | float):
            own["temperature"] = float(temperature)
        settings = wishes.settings.model_copy(update=own)
        continuation = partial(self._continuation, exchange)
        upstream = Upstream(dialect, call, exchange.send, continuation, settings.timeout)
        messages = messages_of(dialect.messages())
        with _blaming("quco.documents"):
            documents = Documents.of(wishes.documents)
        events = self.guard.run(
            upstream, messages, settings, exchange.cancellation, documents, can_be_asked=False
        )
        yield from checked(events, upstream, wishes.trace, exchange.notes)

    def _check(self, body: Json, notes: Json) -> Steps:
        wishes = take_wishes(body, self.settings)
        text, question = body.get("text"), body.get("question") or ""
        if not (isinstance(text, str) and isinstance(question, str)):
            raise ApiError(400, "'text', and 'question' if it is given, must be text", param="text")
        if max(len(text), len(question)) > MAX_CHECKED_CHARS:
            raise ApiError(413, f"the text is over the limit of {MAX_CHECKED_CHARS:,} characters")
        with _blaming("history"):
            conversation = Conversation.of(encodable(question), body.get("history"))
        with _blaming("documents"):
            self.guard.require_evidence(given := body.get("documents", wishes.documents))
            documents = Documents.of(given)
        report = self.guard.checker(wishes.settings).check(encodable(text), conversation, documents)
        notes["sentences"] = [sentence.status for sentence in report.sentences]
        yield Head(200, JSON | {"x-quco": "checked"})
        yield report.model_dump_json().encode()

    def _continuation(self, exchange: Exchange) -> Continuation:
        if self.settings.continuation != "auto":
            return self.settings.continuation
        if not self._detected:
            call = Call("GET", "/models", exchange.call.headers)
            with exchange.send(call, exchange.cancellation) as reply:
                if listed := models_in(reply.content):
                    self._detected = continuation_of(listed)
        return self._detected or "instruct"


@contextmanager
def _blaming(field: str) -> Iterator[None]:
    try:
        yield
    except QuCoError as error:
        raise ApiError(400, str(error), param=field) from None
