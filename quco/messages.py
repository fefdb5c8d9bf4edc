"""A conversation, in one shape whatever protocol it came by."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from kb_adapter import Passage
from kb_adapter.base.errors import QuCoError
from kb_adapter.base.words import encodable

Message = Mapping[str, Any]  # as a model's protocol spells it
Question = str | Sequence[Message]
Role = Literal["system", "user", "assistant", "tool"]

MAX_QUESTION_CHARS = 1_000_000

_ROLES: dict[str, Role] = {
    "user": "user",
    "assistant": "assistant",
    "tool": "tool",
    "function": "tool",
}


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str = ""  # JSON, as the model wrote it


@dataclass(frozen=True)
class ChatMessage:
    role: Role
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    call_id: str = ""  # of the call whose result this is
    attached: tuple[Passage, ...] = ()  # documents that the protocol marks as such

    @classmethod
    def of(cls, message: Message) -> "ChatMessage":
        """From the format of chat completions."""
        calls = message.get("tool_calls")
        return cls(
            _ROLES.get(message["role"], "system"),
            encodable(text_of(message)),
            tuple(map(_call_in, calls)) if isinstance(calls, list) else (),
            str(message.get("tool_call_id") or ""),
        )


def messages_of(conversation: Question) -> list[Message]:
    messages: Sequence[Message] = (
        [{"role": "user", "content": conversation}]
        if isinstance(conversation, str)
        else conversation
    )
    if not isinstance(messages, Sequence) or not all(map(is_message, messages)):
        raise QuCoError("a question is text, or a list of messages with 'role' and 'content'")
    if not messages or (role := _ROLES.get(messages[-1]["role"])) not in ("user", "tool"):
        raise QuCoError("the last message must be the user's, or a tool's result")
    question = text_of(messages[-1]) if role == "user" else "?"
    if not question.strip():
        raise QuCoError("the question is empty")
    if len(question) > MAX_QUESTION_CHARS:
        raise QuCoError(f"the question is over the limit of {MAX_QUESTION_CHARS:,} characters")
    return list(messages)


def is_message(message: object) -> bool:
    if not isinstance(message, Mapping) or not isinstance(message.get("role"), str):
        return False
    content = message.get("content")
    if isinstance(content, list):
        return all(isinstance(part, Mapping) for part in content)
    return isinstance(content, str | None)


def text_of(message: Message) -> str:
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "\n".join(str(part["text"]) for part in content if "text" in part)


def schema_in(output_format: object) -> Mapping[str, Any] | None:
    """Of a `response_format`, or its like in another protocol. None unless it asks for JSON."""
    if not isinstance(output_format, Mapping) or "json" not in str(output_format.get("type")):
        return None
    inner = output_format.get("json_schema")
    schema = (inner if isinstance(inner, Mapping) else output_format).get("schema")
    return schema if isinstance(schema, Mapping) else {}


def arguments_of(given: object) -> str:
    return given if isinstance(given, str) else json.dumps(given or {}, default=str)


def _call_in(call: object) -> ToolCall:
    fields = call if isinstance(call, Mapping) else {}
    function = fields.get("function") or fields.get("custom")
    function = function if isinstance(function, Mapping) else {}
    arguments = arguments_of(function.get("arguments"))
    return ToolCall(str(fields.get("id") or ""), str(function.get("name") or ""), arguments)
