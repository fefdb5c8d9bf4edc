"""What the chunks of a completion hold beside its words, such as a filter's results.

QuCo knows none of these fields. It gives them to the client where they stood.
"""

from dataclasses import dataclass, field
from typing import Any

from quco.wire.http import Json

IDENTITY = "id", "created", "model", "system_fingerprint", "service_tier"
BLANKS: tuple[object, ...] = None, "", [], {}

_OF_A_CHUNK = {*IDENTITY, "object", "choices", "usage"}
_WORDS = {"delta", "message", "text"}
_OF_A_CHOICE = {*_WORDS, "index", "finish_reason"}


@dataclass
class Fields:
    of_reply: Json = field(default_factory=dict)
    of_choice: Json = field(default_factory=dict)

    def add(self, other: "Fields") -> None:
        self.of_reply = _over(self.of_reply, other.of_reply)
        self.of_choice = _over(self.of_choice, other.of_choice)

    def put_into(self, reply: Json) -> Json:
        (choice,) = reply["choices"]
        return self.of_reply | reply | {"choices": [self.of_choice | choice]}


@dataclass
class Extras:
    """Of the first call that came to its end. A repair's would speak of one sentence alone."""

    all: Fields = field(default_factory=Fields)
    waiting: Fields = field(default_factory=Fields)  # came with words that are still held
    last: Fields = field(default_factory=Fields)  # came with the finish reason, or the usage
    before: list[Json] = field(default_factory=list)  # chunks that hold nothing else
    after: list[Json] = field(default_factory=list)  # the same, from behind the finish reason
    _has_finished: bool = False
    _is_over: bool = False

    def start_a_call(self) -> None:
        self._is_over = self._has_finished

    def take(self, event: Json, choice: Json) -> None:
        own = Fields(_without(event, _OF_A_CHUNK), _without(choice, _OF_A_CHOICE))
        self._has_finished |= bool(choice.get("finish_reason"))
        if self._is_over or not (own.of_reply or own.of_choice):
            return
        self.all.add(own)
        if choice.get("finish_reason") or event.get("usage") or choice.keys() & _WORDS:
            (self.last if self._has_finished else self.waiting).add(own)
        else:
            (self.after if self._has_finished else self.before).append(event)

    def around(self, chunk: Json) -> list[Json]:
        """The next chunk that goes out, with all that has waited for one."""
        chunks = [*self.before, self.waiting.put_into(chunk)]
        self.before, self.waiting = [], Fields()
        return chunks


def _without(fields: Json, known: set[str]) -> Json:
    return {name: value for name, value in fields.items() if name not in known}


def _over(old: Any, new: Any) -> Any:
    """The later value counts, but a flag that a filter has raised stays raised."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {name: _over(old.get(name, one), one) for name, one in new.items()}
    return old if old is True or new in BLANKS else new
