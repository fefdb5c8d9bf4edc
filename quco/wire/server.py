"""What has been learnt of a model server, for all requests to it."""

import asyncio
import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache

from quco.settings.groups import Continuation
from quco.wire.errors import Unreachable
from quco.wire.http import Call, Json, Send

# The `owned_by` of a server's model list tells which server it is.
_BY_OWNER: dict[str, Continuation] = {
    "vllm": "flags",
    "sglang": "flags",
    "llamacpp": "flags",
    "library": "prefill",  # Ollama
}
_IGNORES_A_PREFILL = re.compile(r"gpt[-_]?oss", re.I)
_LISTING_SECONDS = 10
_MODELS_REMEMBERED = 256


@dataclass
class Habits:
    """Of one model."""

    refused: set[str] = field(default_factory=set)  # our own fields, and "prefill"
    thinks: bool = False
    opens_in_thought: bool | None = None  # its template opens `<think>`, and its text closes it


class Server:
    def __init__(self, continuation: Continuation) -> None:
        self.continuation = continuation
        self.listed: list[Json] = []
        self.habits_of = lru_cache(_MODELS_REMEMBERED)(lambda model: Habits())

    async def list_models(self, send: Send, call: Call) -> None:
        """The list is optional, and a server that is still loading has none."""
        try:
            async with asyncio.timeout(_LISTING_SECONDS), send(call) as reply:
                body = await reply.start()
        except (TimeoutError, Unreachable) as error:
            if isinstance(error, Unreachable) and not error.timed_out:
                raise
            return
        with suppress(AttributeError, LookupError, RecursionError, TypeError, ValueError):
            self.listed = [model for model in json.loads(body)["data"] if model.get("id")]

    async def continuation_for(self, model: str, send: Send, call: Call) -> Continuation:
        """Every server understands an instruction; one that ignores a prefill does so silently."""
        if self.continuation != "auto":
            return self.continuation
        if "prefill" in self.habits_of(model).refused or _IGNORES_A_PREFILL.search(model):
            return "instruct"
        if not self.listed:
            await self.list_models(send, Call("GET", "/models", call.headers))
        owners = (str(one.get("owned_by")) for one in self.listed)
        return next(filter(None, map(_BY_OWNER.get, owners)), "instruct")
