"""What chat and plain completions share: chunks with one choice."""

import time
import uuid
from typing import ClassVar

from quco.proxy.bodies import Json
from quco.proxy.dialects.dialect import Dialect, Ending

_IDENTITY = ("id", "created", "model", "system_fingerprint", "service_tier")


class WithChoices(Dialect):
    LIMIT_FIELDS = "max_completion_tokens", "max_tokens", "n_predict"
    CHUNK: ClassVar[str]
    EMPTY: ClassVar[Json]  # the fields of a choice that says nothing

    def __init__(self, body: Json) -> None:
        super().__init__(body)
        self._identity: Json = {}

    def opening(self, first: Json) -> list[Json]:
        own = {"id": uuid.uuid4().hex, "created": int(time.time()), "model": self.body.get("model")}
        self._identity = own | {name: first[name] for name in _IDENTITY if first.get(name)}
        return []

    def traced(self, news: Json) -> list[Json]:
        return [self._chunk({}) | {"quco": news}]

    def heartbeat(self) -> bytes:
        """An empty chunk, because a comment does not reset LangChain's timer."""
        return self.frames([self._chunk({})])

    def closing(self, ending: Ending) -> list[Json]:
        last = [self._chunk({"finish_reason": ending.finish}) | {"quco": ending.verdicts}]
        if self._stream_options().get("include_usage"):
            last.append(self._chunk({}) | {"choices": [], "usage": ending.usage})
        return last

    def _chunk(self, fields: Json) -> Json:
        choice = {"index": 0, **self.EMPTY, "logprobs": None, "finish_reason": None, **fields}
        return {**self._identity, "object": self.CHUNK, "choices": [choice]}

    def _whole(self, fields: Json, ending: Ending) -> Json:
        choice = {"index": 0, **fields, "logprobs": None, "finish_reason": ending.finish}
        return {
            **self._identity,
            "choices": [choice],
            "usage": ending.usage,
            "quco": ending.verdicts,
        }

    def _with_usage(self) -> Json:
        return {"stream_options": self._stream_options() | {"include_usage": True}}

    def _stream_options(self) -> Json:
        options = self.body.get("stream_options")
        return options if isinstance(options, dict) else {}


def first_choice(event: Json) -> Json:
    choice: Json = (event.get("choices") or [{}])[0]
    return choice
