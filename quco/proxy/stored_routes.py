"""Keeps, continues, serves and deletes stored replies, off the event loop."""

from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from functools import partial

from quco.base.concurrency import on_pool
from quco.messages import ChatMessage, Message
from quco.proxy.answering import Head, Steps
from quco.proxy.chains import Chain, without_id
from quco.proxy.exchange import Exchange
from quco.proxy.relaying import as_it_is
from quco.proxy.signed import keep_prompt
from quco.proxy.stored import Shelf, Stored, last_of
from quco.wire.anthropic import Anthropic
from quco.wire.errors import ApiError
from quco.wire.http import JSON, Json, encoded
from quco.wire.responses import Responses

_OF_A_THREAD = "system", "tools"


@dataclass
class Storing:
    """Serves one request, and does nothing for a protocol that stores nothing."""

    exchange: Exchange
    chain: Chain | None
    threads: int
    sources: tuple[str, ...] = ()  # that this reply, and those that it follows, could draw on
    _earlier: Sequence[Message] = ()  # of the conversation, but not in the body
    _is_claimed: bool = False

    @property
    def earlier(self) -> list[ChatMessage]:
        return self.chain.conversation_in(self._earlier) if self.chain else []

    async def continue_in(self, body: Json) -> None:
        """Mends the body of a turn that follows another, or refers to its items."""
        if self.chain and (self.chain.previous_in(body) or _items_with_ids(body)):
            await on_pool(partial(self._continue_in, self.chain, body), self.threads)

    async def keep(self) -> None:
        """Before the client hears the end, for it may go on at once."""
        dialect = self.exchange.dialect
        if isinstance(dialect, Anthropic) and dialect.signatures:
            await on_pool(partial(keep_prompt, self._shelf, dialect, self.sources), self.threads)
        if isinstance(dialect, Responses | Anthropic) and self._is_stored:
            await on_pool(partial(self._keep, dialect), self.threads)

    async def see(self, event: Json) -> None:
        """Of a reply that passes through. Its items are the next turn's evidence."""
        inner = event.get("response") or event.get("message")
        reply, dialect = inner if isinstance(inner, dict) else event, self.exchange.dialect
        if not (self._is_stored and reply.get("id")):
            return
        if (
            isinstance(dialect, Responses)
            and isinstance(reply.get("output"), list)
            and reply["output"]
        ):
            dialect.reply, dialect.is_as_stored = reply, True
            await self.keep()
        elif not self._is_claimed:
            claim = Stored(self.exchange.caller.name, [reply["id"]], sources=self.sources)
            await on_pool(partial(self._shelf.write, reply["id"], claim), self.threads)
        self._is_claimed = True

    async def served(self, name: str, is_itself: bool) -> Steps:
        call, send = self.exchange.call, self.exchange.send
        is_deleted = is_itself and call.method == "DELETE"
        stored = await on_pool(partial(self._shelf.find, name, not is_deleted), self.threads)
        if stored and is_deleted:
            for one in stored.ids:
                async with send(replace(call, path=call.path.replace(name, one, 1))) as reply:
                    # An interrupted draft may never have been stored.
                    if reply.status >= 300 and not (reply.status == 404 and stored.response):
                        raise await reply.error()
            await on_pool(partial(self._shelf.forget, name), self.threads)
            own: Json | None = {"id": name, "object": "response", "deleted": True}
        else:
            own = stored.response if stored and is_itself and call.method == "GET" else None
        if not own:
            async with send(call) as reply, aclosing(as_it_is(reply)) as steps:
                async for step in steps:
                    yield step
        elif "stream=true" in call.path:
            raise ApiError(400, "a repaired response can be fetched only whole", param="stream")
        else:
            yield Head(200, JSON | {"x-quco": "checked"})
            yield encoded(own)

    @property
    def _shelf(self) -> Shelf:
        return Shelf(self.exchange.caller)

    @property
    def _is_stored(self) -> bool:
        dialect = self.exchange.dialect
        return bool(self.chain and dialect and self.chain.is_stored(dialect.body))

    def _continue_in(self, chain: Chain, body: Json) -> None:
        if _items_with_ids(body):
            body["input"] = list(map(self._looked_up, body["input"]))
        if not ((name := chain.previous_in(body)) and (stored := self._shelf.find(name))):
            return
        self.sources += tuple(stored.sources)
        self._earlier = stored.items
        if stored.response:
            chain.go_on(body, stored.previous, stored.since)
            body |= stored.setup | body
            self._earlier = stored.items[: max(len(stored.items) - len(stored.since), 0)]

    def _looked_up(self, item: Message) -> Message:
        """The upstream finds an item by its id, whoever asks."""
        if not (isinstance(item, dict) and item.get("id")):
            return item
        is_a_reference = item.get("type") in ("item_reference", None) and "role" not in item
        noted = self._shelf.get(["item", item["id"]])
        if not (noted or is_a_reference):
            return item
        if not (stored := self._shelf.find(noted.previous if noted else None)):
            return item
        self.sources += tuple(stored.sources)
        told = (stored.response or {}).get("output", ())
        changed = (one for one in told if one.get("id") == item["id"] and one["type"] == "message")
        return next(map(without_id, changed), item) if is_a_reference else item

    def _keep(self, dialect: Responses | Anthropic) -> None:
        assert self.chain
        body, reply, owner = dialect.body, dialect.reply, self.exchange.caller.name
        since = self.chain.exchange_of(body, reply)
        ids = list(dict.fromkeys((reply["id"], *dialect.ids)))
        stored = Stored(
            owner, ids, last_of([*self._earlier, *since]), sources=sorted({*self.sources})
        )
        if not dialect.is_as_stored:
            setup = {name: body[name] for name in _OF_A_THREAD if name in body and "thread" in body}
            previous = self.chain.previous_in(body)
            stored = replace(stored, response=reply, previous=previous, since=since, setup=setup)
        self._shelf.write(reply["id"], stored)
        for item in reply.get("output", ()):
            self._shelf.write(["item", item.get("id")], Stored(owner, previous=reply["id"]))


def _items_with_ids(body: Json) -> bool:
    items = body.get("input")
    return isinstance(items, list) and any(isinstance(one, dict) and "id" in one for one in items)
