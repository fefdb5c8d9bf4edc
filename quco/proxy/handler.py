"""Turns one request into the steps of its reply, whatever carries the bytes on either side."""

import re
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import replace
from functools import partial

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.words import encodable
from quco.base.concurrency import on_pool
from quco.base.reach import EVERYTHING
from quco.engine.engine import Engine, areport_of
from quco.evidence.documents import documents_of
from quco.jury.seating import jury_for
from quco.proxy.answering import Head, Replying, Steps
from quco.proxy.bodies import MAX_CHECKED_CHARS, Wishes, blaming, parsed, take_wishes
from quco.proxy.chains import chain_of
from quco.proxy.exchange import Exchange
from quco.proxy.generating import Generation, checked, refuse_if_busy
from quco.proxy.jury import deliberated
from quco.proxy.relaying import as_it_is, listed_with
from quco.proxy.signed import Restoring
from quco.proxy.skipping import to_check
from quco.proxy.stored import Shelf
from quco.proxy.stored_routes import Storing
from quco.settings import Settings
from quco.tracing.timeline import Timeline, Via, user_in
from quco.verify.conversation import Conversation
from quco.wire.anthropic import Anthropic
from quco.wire.chat import Chat
from quco.wire.completions import Completions
from quco.wire.dialect import Dialect, Failure, Unchecked
from quco.wire.errors import ApiError
from quco.wire.http import JSON, Call, Json, encoded
from quco.wire.responses import Responses
from quco.wire.server import Server

DIALECTS: dict[str, Callable[[Json], Dialect]] = {
    "/chat/completions": Chat,
    "/completions": Completions,
    "/responses": Responses,
    "/messages": Anthropic,
}

_DEPLOYMENT = re.compile(r"\A/deployments/[^/]+")
_A_RESPONSE = re.compile(r"/responses/(?!(?:compact|input_tokens)\Z)([^/]*)(/.*)?")


class Handler:
    def __init__(
        self, engine: Engine, settings: Settings, secret: str = "", is_server: bool = False
    ) -> None:
        self.engine, self.settings, self._secret = engine, settings, secret
        self._jury = jury_for(settings) if settings.jury and is_server else None
        self._jury_name = settings.jury.name if settings.jury and is_server else ""
        self._via: Via = "proxy" if is_server else "library"
        self._server = Server(settings.continuation)

    async def steps(self, exchange: Exchange) -> Steps:
        """A failure is the reply's status if that is still open, and else its last event."""
        head = None
        try:
            async with aclosing(await self._route(exchange)) as steps:
                async for step in steps:
                    head = step if isinstance(step, Head) else head
                    yield step
        except QuCoError as failure:
            error = ApiError.of(failure, self.engine.without_paths)
            exchange.notes["failure"], body = (
                error.status,
                error.body(self._secret, exchange.call.path),
            )
            if head is None:
                yield Head(error.status, error.headers | JSON)
                yield encoded(body)
            elif dialect := exchange.dialect:
                yield dialect.SPELLING.frames(dialect.encode(Failure(body)))
            else:
                raise  # only a broken connection can tell

    async def _route(self, exchange: Exchange) -> Steps:
        call, threads = exchange.call, self.settings.check_threads
        route = _DEPLOYMENT.sub("", call.path.partition("?")[0])
        storing = Storing(exchange, chain_of(route), threads)
        if route.startswith("/messages"):
            exchange.send = Restoring(exchange.send, Shelf(exchange.caller), threads)
        if call.method == "POST" and route == "/check":
            return self._check(parsed(call.body), exchange)
        if call.method == "POST" and route in DIALECTS:
            return await self._generate(exchange, DIALECTS[route], storing)
        if found := _A_RESPONSE.fullmatch(route):
            return storing.served(found[1], is_itself=not found[2])
        if storing.chain and call.body:
            await storing.continue_in(body := parsed(call.body))
            call = replace(call, body=encoded(body))
        return self._relayed(exchange, call)

    async def _relayed(self, exchange: Exchange, call: Call) -> Steps:
        own = [name for name, other in self.settings.unchecked_models.items() if other]
        own += [self._jury_name] if self._jury and exchange.caller.reach == EVERYTHING else []
        lists = own and call.path.partition("?")[0] == "/models"
        async with exchange.send(call) as reply:
            async for step in listed_with(own, reply) if lists else as_it_is(reply):
                yield step

    async def _generate(
        self, exchange: Exchange, kind: Callable[[Json], Dialect], storing: Storing
    ) -> Steps:
        body = dict(given := parsed(exchange.call.body))
        wishes = take_wishes(body, self.settings, exchange.caller)
        if not (is_monitored := wishes.settings.mode == "monitor"):
            body = self.settings.extra_body | body
        if not body.get("model") and (model := exchange.deployment or self.settings.model):
            body["model"] = model
        exempt = self.settings.unchecked_models.get(str(exchange.deployment or body.get("model")))
        body |= {"model": exempt} if exempt else {}
        await storing.continue_in(body)
        dialect = exchange.dialect = kind(body)
        content = exchange.call.body if body == given else encoded(body)
        exchange.call = replace(
            exchange.call, headers={**exchange.call.headers, **JSON}, body=content
        )
        engine, timeline = self._engine_for(exchange, wishes), self._timeline(exchange, body)
        generation = Generation(exchange, dialect, storing, engine, wishes, timeline)
        if self._jury and body.get("model") == self._jury_name:
            if exchange.caller.reach != EVERYTHING or wishes.reach != EVERYTHING:
                raise ApiError(403, "the jury reads all knowledge bases, and this request may not")
            outs = deliberated(self._jury, dialect, self.settings.abstention)
            return generation.replied(Replying(dialect, {"x-quco": "jury"}), outs)
        try:
            asked = to_check(dialect, exchange.caller, wishes.check, is_exempt=exempt is not None)
        except Unchecked as cause:
            return generation.skipped(str(cause))
        return (
            generation.monitored(asked)
            if is_monitored
            else generation.repaired(asked, self._server)
        )

    async def _check(self, body: Json, exchange: Exchange) -> Steps:
        wishes = take_wishes(body, self.settings, exchange.caller)
        engine, settings = self._engine_for(exchange, wishes), wishes.settings
        text, question = body.get("text"), body.get("question") or ""
        if not (isinstance(text, str) and isinstance(question, str)):
            raise ApiError(400, "'text', and 'question' if it is given, must be text", param="text")
        if max(len(text), len(question)) > MAX_CHECKED_CHARS:
            raise ApiError(413, f"the text is over the limit of {MAX_CHECKED_CHARS:,} characters")
        refuse_if_busy(settings)
        with blaming("history"):
            said = Conversation.of(question, body.get("history"))
        with blaming("documents"):
            documents = documents_of(given := body.get("documents", wishes.documents))
            await on_pool(partial(engine.require_evidence, given, said), settings.check_threads)
        timeline = self._timeline(exchange, body)
        checking = engine.checking(encodable(text), said, documents, settings, timeline)
        report = await areport_of(checking, settings)
        exchange.notes["sentences"] = [sentence.status for sentence in report.sentences]
        yield Head(200, JSON | checked(timeline))
        yield report.model_dump_json().encode()

    def _engine_for(self, exchange: Exchange, wishes: Wishes) -> Engine:
        """To a key, a name that it may not read is one that does not exist."""
        with blaming("quco.kbs" if wishes.reach.corpora is None else "quco"):
            return self.engine.within(exchange.caller.reach).within(wishes.reach)

    def _timeline(self, exchange: Exchange, body: Json) -> Timeline:
        timeline = self.engine.records.timeline(
            self._via, exchange.caller.key, exchange.call.headers
        )
        exchange.notes["id"], timeline.user = timeline.id, user_in(body)
        return timeline
