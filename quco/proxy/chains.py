"""How a protocol goes on from a reply that the upstream has stored."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol

from quco.messages import ChatMessage, Message
from quco.wire import anthropic, responses
from quco.wire.http import Json


class Chain(Protocol):
    def is_stored(self, body: Json) -> bool: ...

    def previous_in(self, body: Json) -> str | None: ...

    def exchange_of(self, body: Json, reply: Json) -> list[Message]:
        """The items of a request and its reply, as a later request would spell them out."""

    def go_on(self, body: Json, previous: str | None, since: Sequence[Message]) -> None:
        """Makes it follow an earlier reply, with the items that came after that."""

    def conversation_in(self, items: Sequence[Message]) -> list[ChatMessage]: ...


class OfResponses:
    def is_stored(self, body: Json) -> bool:
        return body.get("store") is not False

    def previous_in(self, body: Json) -> str | None:
        return body.get("previous_response_id")

    def exchange_of(self, body: Json, reply: Json) -> list[Message]:
        output = (item for item in reply["output"] if item["type"] != "reasoning")
        return [*responses.items_of(body["input"]), *map(without_id, output)]

    def go_on(self, body: Json, previous: str | None, since: Sequence[Message]) -> None:
        del body["previous_response_id"]
        body |= {"previous_response_id": previous} if previous else {}
        with suppress(TypeError):  # the upstream will say what is wrong
            body["input"] = [*since, *responses.items_of(body.get("input") or [])]

    def conversation_in(self, items: Sequence[Message]) -> list[ChatMessage]:
        return responses.conversation_in(items)


class OfThreads:
    def is_stored(self, body: Json) -> bool:
        return bool(body.get("thread"))

    def previous_in(self, body: Json) -> str | None:
        thread = body.get("thread")
        return thread.get("previous_message_id") if isinstance(thread, dict) else None

    def exchange_of(self, body: Json, reply: Json) -> list[Message]:
        return [*body["messages"], {"role": "assistant", "content": reply["content"]}]

    def go_on(self, body: Json, previous: str | None, since: Sequence[Message]) -> None:
        following = {"type": "continue", "previous_message_id": previous}
        body["thread"] = following if previous else {"type": "create"}
        with suppress(LookupError, TypeError):
            body["messages"] = [*since, *body["messages"]]

    def conversation_in(self, items: Sequence[Message]) -> list[ChatMessage]:
        return anthropic.conversation_in(items)


def chain_of(route: str) -> Chain | None:
    if route.startswith("/responses"):
        return OfResponses()
    return OfThreads() if route.startswith("/messages") else None


def without_id(item: Message) -> Message:
    """With it, the upstream would look the item up, and find the draft or nothing."""
    return {name: value for name, value in item.items() if name != "id"}
