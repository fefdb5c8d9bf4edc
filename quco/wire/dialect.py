"""What the client and the proxy need to know of a protocol."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol

from quco.messages import ChatMessage, Message, ToolCall, text_of
from quco.model import Request
from quco.settings.groups import Continuation
from quco.wire.http import Json, encoded

REASONING = "reasoning"
#: The causes of a skip after which the model writes no words.
FORCED_CALL, NO_TOKENS = "a forced tool call", "a request for no tokens"


class Unchecked(Exception):
    """The request passes through as it is. The message says why."""


@dataclass(frozen=True)
class Asked:
    messages: Sequence[Message]  # as the protocol spells them
    conversation: Sequence[ChatMessage]
    schema: Mapping[str, Any] | None = None  # if the reply must be JSON


@dataclass(frozen=True)
class Passed:
    """An event that goes to the client beside the text."""

    event: Json
    kinds: tuple[str, ...] = ()  # of what it holds unchecked

    @property
    def is_reasoning(self) -> bool:
        return any(kind.startswith(REASONING) for kind in self.kinds)


@dataclass(frozen=True)
class CallPiece(ToolCall):
    """A fragment of a tool call, with the event that it came in."""

    passed: Passed = field(default_factory=lambda: Passed({}))


@dataclass(frozen=True)
class Part:
    """What the upstream has sent."""

    text: str = ""
    thought: str = ""  # which costs tokens too
    aside: "Passed | CallPiece | Thought | Started | None" = None
    ends_block: bool = False
    finish: str | None = None
    usage: Json | None = None
    logprob: float | None = None

    def __post_init__(self) -> None:
        """Its fields come from the upstream's JSON, and nothing later checks their types."""
        texts = [self.text, self.thought, "" if self.finish is None else self.finish]
        texts += [self.aside.arguments] if isinstance(self.aside, CallPiece) else []
        texts += self.aside.kinds if isinstance(self.aside, Passed) else ()
        if not (
            all(isinstance(text, str) for text in texts) and isinstance(self.usage or {}, dict)
        ):
            raise TypeError("a field of the event has the wrong type")


@dataclass(frozen=True)
class Started:
    """The upstream has accepted the first call, so the client can be told 200."""

    headers: dict[str, str]
    event: Json


@dataclass(frozen=True)
class Thought:
    """Reasoning that came as text."""

    text: str


@dataclass(frozen=True)
class Text:
    text: str
    citations: Sequence[Json] = ()  # with their places in the whole answer
    sentence: str = ""  # as the model wrote it, without white space or hedge


@dataclass(frozen=True)
class Trace:
    """For an event that holds nothing but the `quco` key; a heartbeat, if it is empty."""

    news: Json


@dataclass(frozen=True)
class Ending:
    finish: str
    usage: Json
    verdicts: Json


@dataclass(frozen=True)
class Failure:
    body: Json


Out = Started | Passed | Thought | Text | Trace | Ending | Failure


@dataclass(frozen=True)
class Spelling:
    """How a protocol names and frames what all of them have."""

    name: str  # of a reply, for messages
    limits: tuple[str, ...]  # the fields that limit tokens; of two that are set, the first counts
    usage: tuple[str, str] = "input_tokens", "output_tokens"
    can_prefill: bool = True
    has_template: bool = True
    names_events: bool = True  # and then has no `[DONE]`

    def limit_in(self, body: Json) -> int | None:
        limits = (body.get(name) for name in self.limits)
        return next((limit for limit in limits if isinstance(limit, int) and limit > 0), None)

    def streamed(self, body: Json, tokens_left: int) -> Json:
        """The client's own body, with what is left of its limit. None is ever made up."""
        is_spent = (self.limit_in(body) or 0) > tokens_left
        limits = [name for name in self.limits if is_spent and body.get(name) is not None]
        return body | {"stream": True} | dict.fromkeys(limits, tokens_left)

    def frames(self, events: Iterable[Json]) -> bytes:
        return b"".join(b"%bdata: %b\n\n" % (self._name_of(e), encoded(e)) for e in events)

    @property
    def last_frame(self) -> bytes:
        return b"" if self.names_events else b"data: [DONE]\n\n"

    def _name_of(self, event: Json) -> bytes:
        name = encoded(str(event.get("type", "message")))[1:-1] if self.names_events else b""
        return name and b"event: %b\n" % name


class Dialect(Protocol):
    """One instance serves one request."""

    SPELLING: ClassVar[Spelling]
    body: Json

    def parse(self) -> Asked:
        """Raises `Unchecked`; or an error of a lookup, for a body that is not valid."""

    def conversation(self) -> list[ChatMessage]:
        """Also of a request that cannot be checked."""

    def ask(self, request: Request, continuation: Continuation) -> Json:
        """The body of one call to the upstream."""

    def decode(self, event: Json) -> Iterable[Part]: ...

    def encode(self, out: Out) -> list[Json]:
        """The client's events. If it does not stream, an `Ending` gives the whole reply."""


def is_begun_json(prefill: Sequence[Message]) -> bool:
    return any(text_of(message).lstrip().startswith(("{", "[", "```json")) for message in prefill)


def is_forced(tool_choice: Any) -> bool:
    """In OpenAI's protocols. To narrow the tools on offer forces no call."""
    if isinstance(tool_choice, dict) and tool_choice.get("type") == "allowed_tools":
        return bool(tool_choice.get("allowed_tools", tool_choice).get("mode") == "required")
    return tool_choice not in (None, "auto", "none")


def unchecked_if(condition: object, reason: str) -> None:
    if condition:
        raise Unchecked(reason)
