"""What the gateway needs to know of a route. One instance serves one request."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from kb_adapter.words import encodable
from quco.generate import Request
from quco.generate.prompt import Message, text_of
from quco.proxy.bodies import Json, encoded
from quco.settings import Continuation

# Fields of OpenAI and the local servers that make the text other than free prose.
_CONSTRAINTS = (
    *("grammar", "json_schema", "regex", "ebnf", "structured_outputs"),
    *("guided_json", "guided_regex", "guided_choice", "guided_grammar"),
)
_CHORE = "### Task:"  # how Open WebUI asks for titles, tags and follow-ups


@dataclass(frozen=True)
class Part:
    """What one event of the upstream holds."""

    text: str = ""
    thought: str = ""  # reasoning, which costs tokens
    aside: Json | None = None  # to be passed on as it is
    ends_text: bool = False  # a tool call begins; it is passed on once the text is settled
    finish: str | None = None
    usage: Json | None = None


@dataclass(frozen=True)
class Ending:
    text: str
    finish: str
    usage: Json
    citations: list[Json]
    verdicts: Json


class Dialect(ABC):
    LIMIT_FIELDS: ClassVar[tuple[str, ...]]  # of two that are set, the first counts
    USAGE_FIELDS: ClassVar[tuple[str, str]] = "prompt_tokens", "completion_tokens"
    LAST_FRAME: ClassVar[bytes] = b"data: [DONE]\n\n"
    CAN_PREFILL: ClassVar[bool] = False

    def __init__(self, body: Json) -> None:
        self.body = body
        self.unchecked: set[str] = set()  # the kinds of aside that were passed on

    @property
    def limit(self) -> int | None:
        limits = (self.body.get(name) for name in self.LIMIT_FIELDS)
        return next((limit for limit in limits if isinstance(limit, int) and limit > 0), None)

    def why_unchecked(self) -> str | None:
        body = self.body
        if any(body.get(name) not in (None, 1) for name in ("n", "best_of")):
            return "several answers"
        # A plain completion asks with a count, which may be 0.
        logprobs = body.get("logprobs")
        if (logprobs is not None and logprobs is not False) or body.get("top_logprobs"):
            return "log-probabilities"
        if any(map(body.get, _CONSTRAINTS)) or is_structured(body.get("response_format")):
            return "structured output"
        try:
            if reason := self._own_reason():
                return reason
            question = text_of(self.messages()[-1]).lstrip()
        except (AttributeError, LookupError, TypeError):  # the upstream will say what is wrong
            return "no question"
        if question.startswith(_CHORE):
            return "a chore of the client"
        return None if question else "no question"

    def upstream_body(self, request: Request, continuation: Continuation) -> Json:
        """The client's own, with what is left of its limit. None is ever made up."""
        spent = self.limit - request.max_tokens if self.limit else 0
        limits = [name for name in self.LIMIT_FIELDS if spent and self.body.get(name) is not None]
        left = dict.fromkeys(limits, request.max_tokens)
        return self.body | {"stream": True} | left | self._prompt(request, continuation)

    def frames(self, events: Iterable[Json]) -> bytes:
        return b"".join(b"data: %b\n\n" % encoded(event) for event in events)

    def error_frame(self, error: Json) -> bytes:
        return self.frames([error])

    def traced(self, news: Json) -> list[Json]:
        """Events that carry nothing but the `quco` key."""
        return []

    @abstractmethod
    def messages(self) -> list[Message]:
        """The conversation in plain text, up to the question."""

    @abstractmethod
    def read(self, event: Json) -> Part: ...

    @abstractmethod
    def opening(self, first: Json) -> list[Json]:
        """Takes the answer's identity from the upstream's first event."""

    @abstractmethod
    def aside(self, content: Json) -> list[Json]: ...

    @abstractmethod
    def text(self, text: str) -> list[Json]: ...

    @abstractmethod
    def heartbeat(self) -> bytes: ...

    @abstractmethod
    def closing(self, ending: Ending) -> list[Json]: ...

    @abstractmethod
    def whole(self, ending: Ending) -> Json:
        """For a client that does not stream."""

    @abstractmethod
    def _own_reason(self) -> str | None: ...

    @abstractmethod
    def _prompt(self, request: Request, continuation: Continuation) -> Json:
        """The fields that hold the question, the passages and the answer's start."""


def is_structured(output_format: Any) -> bool:
    return bool(output_format) and output_format != {"type": "text"}


def why_not_plain(last: Message) -> str | None:
    """The evidence for such an answer is in the request, where no rule can read it."""
    if last.get("role") != "user":
        return "an answer to a tool"
    content = last["content"]
    is_text = isinstance(content, str) or all("text" in part for part in content)
    return None if is_text else "images, audio or files"


def plain(messages: Sequence[Message]) -> list[Message]:
    return [{"role": m["role"], "content": encodable(text_of(m))} for m in messages if "role" in m]
