"""What every model back end answers."""

from collections.abc import AsyncGenerator, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

from kb_adapter import Passage
from kb_adapter.base.errors import QuCoError
from quco.base.concurrency import Cancellation
from quco.messages import Message


class ModelError(QuCoError):
    """The model could not be loaded or reached, or failed while it was answering."""


@dataclass(frozen=True)
class Request:
    messages: Sequence[Message]
    prefix: str = ""  # the start of the answer, which the model continues
    max_tokens: int = 1024
    temperature: float = 0.0
    cancellation: Cancellation = field(default_factory=Cancellation)
    passages: Sequence[Passage] = ()  # those that are quoted in `messages`
    logprobs: bool = False  # asks for `Chunk.logprob`, which not every model gives
    is_rating: bool = False  # asks how sure the model is; only then does an adapter apply
    note: str = ""  # on a rejected draft; it stands in `messages` too
    conversation: Sequence[Message] = ()  # `messages` without passages and note
    fields: Mapping[str, Any] = field(default_factory=dict)  # for a server, such as `tools`
    is_streamed: bool = True  # whether anyone reads the answer before it is whole


@dataclass(frozen=True)
class Chunk:
    text: str
    tokens: int = 1
    prompt_tokens: int | None = None  # on any one chunk, if known
    finish_reason: str | None = None
    aside: object = None  # becomes an `Aside` event; a `ToolCall` waits for the text before it
    logprob: float | None = None  # the mean over its tokens
    entropy: float | None = None  # of the choice among all tokens, in nats
    thinking: int = 0  # tokens beside `tokens`, which do not count against `max_tokens`
    ends_block: bool = False  # the text so far is a whole, and goes out before this chunk's


@runtime_checkable
class Model(Protocol):
    def stream(self, request: Request) -> Iterable[Chunk]:
        """The text after `request.prefix`. A generator is closed when the rest is not wanted."""


@runtime_checkable
class AsyncModel(Protocol):
    def astream(self, request: Request) -> AsyncGenerator[Chunk]:
        """The same. The async driver prefers it, for it takes no thread."""


def chunks_of(model: Model, request: Request) -> Generator[Chunk]:
    """Can be closed, whatever kind of iterable the model gives."""
    yield from model.stream(request)


def require_no_tools(request: Request, model: str) -> None:
    if request.fields.get("tools"):
        raise ModelError(f"{model} cannot call tools: use a model behind a server (base_url)")


def estimate_tokens(characters: int) -> int:
    return (characters + 3) // 4
