"""Anthropic binds a thinking block to the prompt before it, in which our passages stood.

A client sends the block back without them, so they are put in again.
"""

import hashlib
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial

from quco.base.concurrency import on_pool
from quco.messages import Message, text_of
from quco.proxy.bodies import parsed
from quco.proxy.stored import Shelf, Stored
from quco.wire.anthropic import Anthropic, signature_of
from quco.wire.http import Call, Json, Reply, Send, encoded


def keep_prompt(shelf: Shelf, dialect: Anthropic, sources: Sequence[str]) -> None:
    for own, sent in zip(dialect.body["messages"], dialect.first_prompt, strict=False):
        if own != sent:  # only the user's last message can differ
            is_text = isinstance(sent["content"], str)
            added = {"content": sent["content"] if is_text else sent["content"][-1:]}
            kept = Stored(shelf.caller.name, items=[added], sources=sources)
            shelf.write(_name_of(dialect.signatures[0], own), kept)


@dataclass
class Restoring:
    """A `Send`. Where the passages are gone, the request goes without its thinking."""

    send: Send
    shelf: Shelf
    threads: int
    _is_refused: bool = False

    @asynccontextmanager
    async def __call__(self, call: Call) -> AsyncIterator[Reply]:
        is_signed = b'"signature"' in call.body or b'"redacted_thinking"' in call.body
        if is_signed and not self._is_refused:
            restored = await on_pool(partial(self._restored, call), self.threads)
            async with self.send(restored) as reply:
                error = await reply.start() if reply.status == 400 else b""
                if b"thinking" not in error:
                    yield replace(reply, content=_once(error)) if error else reply
                    return
            self._is_refused = True
        async with self.send(_without_thinking(call) if is_signed else call) as reply:
            yield reply

    def _restored(self, call: Call) -> Call:
        body, is_changed = parsed(call.body), False
        with suppress(AttributeError, LookupError, TypeError):  # the upstream will say why
            for asked, signature in list(_signed_in(body["messages"])):
                kept = self.shelf.get(_name_of(signature, asked))
                if kept and self.shelf.may_read(kept):
                    added, own = kept.items[0]["content"], asked["content"]
                    blocks = [{"type": "text", "text": own}] if isinstance(own, str) else own
                    asked["content"] = added if isinstance(added, str) else [*blocks, *added]
                    is_changed = True
        return replace(call, body=encoded(body)) if is_changed else call


def _signed_in(messages: Sequence[Json]) -> Iterator[tuple[Json, str]]:
    """Each message of the user's, with the first signature in the reply to it."""
    asked = None
    for message in messages:
        if message["role"] == "user":
            asked = message
        elif asked and isinstance(blocks := message["content"], list):
            yield from [(asked, one) for one in map(signature_of, blocks) if one][:1]


def _name_of(signature: str, asked: Message) -> list[str]:
    """An edited question must not be replaced by the old one."""
    return ["thinking", hashlib.sha256(encoded([signature, text_of(asked)])).hexdigest()]


def _without_thinking(call: Call) -> Call:
    body = parsed(call.body)
    with suppress(AttributeError, LookupError, TypeError):
        for message in body["messages"]:
            if isinstance(blocks := message["content"], list):
                message["content"] = [block for block in blocks if not signature_of(block)]
        body["messages"] = [message for message in body["messages"] if message["content"] != []]
    return replace(call, body=encoded(body))


async def _once(data: bytes) -> AsyncIterator[bytes]:
    yield data
