"""`/messages`, Anthropic's protocol."""

import json
import uuid
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, ClassVar

from kb_adapter import Passage
from kb_adapter.words import encodable
from quco.generate.models.model import Request
from quco.generate.prompt import asking_to_continue
from quco.messages import ChatMessage, Message, ToolCall, arguments_of, schema_in, text_of
from quco.settings import Continuation
from quco.wire.dialect import (
    REASONING,
    Asked,
    CallPiece,
    Ending,
    Failure,
    Out,
    Part,
    Passed,
    Spelling,
    Started,
    Text,
    Thought,
    Trace,
    is_begun_json,
    unchecked_if,
)
from quco.wire.http import Json

_SERVERS_OWN_TOOLS = "web_", "code_execution", "tool_search", "mcp_", "advisor"
_FINISHES = {"end_turn": "stop", "max_tokens": "length", "tool_use": "tool_calls"}
_STOP_REASONS = {finish: reason for reason, finish in _FINISHES.items()}


class Anthropic:
    SPELLING: ClassVar[Spelling] = Spelling("a message", ("max_tokens",))

    def __init__(self, body: Json) -> None:
        self.body = body
        self._reading = ""  # the type of the upstream's current block
        self._stops: dict[str, Json] = {}  # by reason, the upstream's own account of an ending
        self._message: Json = {}
        self._blocks: list[Json] = []  # that have gone out
        self._arguments = ""  # of the latest
        self._is_open = False
        self._budget = 0  # for thinking

    def parse(self) -> Asked:
        body = self.body
        kinds = [str(tool.get("type")) for tool in body.get("tools") or ()]
        is_served = any(kind.startswith(_SERVERS_OWN_TOOLS) for kind in kinds)
        unchecked_if(is_served or body.get("mcp_servers"), "tools that the server runs")
        choice = (body.get("tool_choice") or {}).get("type")
        unchecked_if(choice in ("any", "tool"), "a forced tool call")
        self._budget = 0 + ((body.get("thinking") or {}).get("budget_tokens") or 0)
        unchecked_if(is_begun_json(self._prefill()), "JSON that the client has begun")
        messages = body["messages"][: len(body["messages"]) - len(self._prefill())]
        system = ChatMessage.of({"role": "system", "content": body.get("system")})
        form = (body.get("output_config") or {}).get("format") or body.get("output_format")
        return Asked(
            messages, [system, *(m for one in messages for m in _read(one))], schema_in(form)
        )

    def ask(self, request: Request, continuation: Continuation) -> Json:
        body = self.SPELLING.streamed(self.body, request.max_tokens)
        is_prefilled = request.prefix and continuation != "instruct"
        is_short = request.max_tokens <= self._budget < (self.SPELLING.limit_in(self.body) or 0)
        if is_short or is_prefilled:  # either is refused beside thinking
            body.pop("thinking", None)
        if not request.prefix:
            return body | {"messages": [*request.messages, *self._prefill()]}
        prefix = "".join(map(text_of, self._prefill())) + request.prefix
        if is_prefilled:
            start = {"role": "assistant", "content": prefix.rstrip()}
            return body | {"messages": [*request.messages, start]}
        return body | {"messages": asking_to_continue(request.messages, prefix)}

    def decode(self, event: Json) -> Iterator[Part]:
        match event["type"]:
            case "message":  # the server does not stream
                for step in _as_events(event):
                    yield from self.decode(step)
            case "message_start":
                yield Part(usage=event["message"].get("usage"))
            case "message_delta":
                reason = event["delta"].get("stop_reason")
                self._stops[str(reason)] = event["delta"]
                yield Part(finish=_FINISHES.get(reason, reason), usage=event.get("usage"))
            case "content_block_start":
                self._reading = event["content_block"]["type"]
                yield self._part(event, event["content_block"])
            case "content_block_delta":
                yield self._part(event, event["delta"])

    def encode(self, out: Out) -> list[Json]:
        match out:
            case Started(_, first):
                given = first if first.get("type") == "message" else first.get("message") or {}
                own = {"id": f"msg_{uuid.uuid4().hex}", "model": self.body.get("model")}
                own["usage"] = dict.fromkeys(self.SPELLING.usage, 0)
                blank: Json = {"content": [], "stop_reason": None, "stop_sequence": None}
                self._message = own | given | {"type": "message", "role": "assistant"} | blank
                return [{"type": "message_start", "message": self._message}]
            case Passed({"content_block": block}):
                return self._opened(block)
            case Passed({"delta": delta}):
                return [*self._in_text(delta["type"] == "citations_delta"), self._delta(delta)]
            case Thought(text):
                block = {"type": "thinking", "thinking": "", "signature": ""}
                return [
                    *self._opened(block),
                    self._delta({"type": "thinking_delta", "thinking": text}),
                ]
            case Text(text):
                return [*self._in_text(), self._delta({"type": "text_delta", "text": text})]
            case Trace(news):
                return [{"type": "ping"} | ({"quco": news} if news else {})]
            case Failure(body):
                return [body]
            case Ending():
                return self._ending(out)
        return []

    def _part(self, event: Json, content: Json) -> Part:
        """The end of a block needs no event, for the next thing that goes out closes it."""
        if self._reading == "text" and content["type"] != "citations_delta":
            return Part(content.get("text") or "")
        if self._reading == "tool_use":
            arguments = content.get("partial_json") or ""
            return Part(aside=CallPiece("", "", arguments, Passed(event, ("tool_calls",))))
        kind = REASONING if "thinking" in self._reading else self._reading
        passed = Passed(event, (kind,) * (kind != "text"))
        thought = content.get("thinking") or ""
        return Part(thought=thought, aside=passed, ends_block="content_block" in event)

    def _in_text(self, is_needed: bool = True) -> list[Json]:
        is_there = self._is_open and self._blocks[-1]["type"] == "text"
        return self._opened({"type": "text", "text": ""}) if is_needed and not is_there else []

    def _opened(self, block: Json) -> list[Json]:
        closed = self._closed()
        self._blocks.append(dict(block))
        self._is_open = True
        start = {"type": "content_block_start", "index": len(self._blocks) - 1}
        return [*closed, start | {"content_block": block}]

    def _delta(self, delta: Json) -> Json:
        block = self._blocks[-1]
        self._arguments += delta.get("partial_json") or ""
        if "citation" in delta:
            block["citations"] = [*(block.get("citations") or ()), delta["citation"]]
        for name in delta.keys() & {"text", "thinking", "signature"}:
            block[name] = (block.get(name) or "") + delta[name]
        return {"type": "content_block_delta", "index": len(self._blocks) - 1, "delta": delta}

    def _closed(self) -> list[Json]:
        with suppress(RecursionError, ValueError):  # there are none, or the limit has cut them
            self._blocks[-1]["input"] = json.loads(self._arguments)
        was_open, self._is_open, self._arguments = self._is_open, False, ""
        return [{"type": "content_block_stop", "index": len(self._blocks) - 1}] * was_open

    def _ending(self, ending: Ending) -> list[Json]:
        reason = _STOP_REASONS.get(ending.finish, ending.finish)
        stop = {"stop_reason": reason, "stop_sequence": None} | self._stops.get(reason, {})
        closed, usage = self._closed(), dict(ending.usage)
        usage.pop("total_tokens", None)
        last = {"usage": usage, "quco": ending.verdicts}
        if not self.body.get("stream"):
            return [self._message | {"content": self._blocks} | stop | last]
        return [*closed, {"type": "message_delta", "delta": stop} | last, {"type": "message_stop"}]

    def _prefill(self) -> list[Message]:
        return [last for last in self.body["messages"][-1:] if last["role"] == "assistant"]


def _read(message: Message) -> Iterator[ChatMessage]:
    """Tools' results come inside a message of the user's."""
    blocks = [] if isinstance(content := message["content"], str) else content
    for result in (block for block in blocks if block["type"] == "tool_result"):
        yield _with_blocks("tool", result.get("content") or "", "" + result["tool_use_id"])
    rest = (
        content if isinstance(content, str) else [b for b in blocks if b["type"] != "tool_result"]
    )
    if rest:
        yield _with_blocks(ChatMessage.of({"role": message["role"]}).role, rest)


def _with_blocks(role: Any, content: Any, call_id: str = "") -> ChatMessage:
    blocks = [] if isinstance(content, str) else content
    calls = (b for b in blocks if b["type"] == "tool_use")
    attached = [_document(b) for b in blocks if b["type"] in ("document", "search_result")]
    return ChatMessage(
        role,
        encodable(text_of({"content": content})),
        tuple(
            ToolCall("" + call["id"], "" + call["name"], arguments_of(call.get("input")))
            for call in calls
        ),
        call_id,
        tuple(filter(None, attached)),
        has_media=None in attached or any(block["type"] == "image" for block in blocks),
    )


def _document(block: Json) -> Passage | None:
    """None for a PDF, or a file that only the server has."""
    source, title = block["source"], encodable(block.get("title") or "")
    if isinstance(source, str):
        return Passage(title=title, source=encodable(source), text=encodable(text_of(block)))
    text = "" + source["data"] if source["type"] == "text" else text_of(source)
    return (
        Passage(title=title, source=title or "a document", text=encodable(text)) if text else None
    )


def _as_events(message: Json) -> Iterator[Json]:
    for block in message["content"]:
        if block["type"] == "tool_use":
            yield {"type": "content_block_start", "content_block": block | {"input": {}}}
            delta = {"type": "input_json_delta", "partial_json": arguments_of(block["input"])}
            yield {"type": "content_block_delta", "delta": delta}
        else:
            yield {"type": "content_block_start", "content_block": block}
            for cited in block.get("citations") or ():
                delta = {"type": "citations_delta", "citation": cited}
                yield {"type": "content_block_delta", "delta": delta}
    stop = {name: message.get(name) for name in ("stop_reason", "stop_sequence")}
    yield {"type": "message_delta", "delta": stop, "usage": message.get("usage")}
