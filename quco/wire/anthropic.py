"""`/messages`, Anthropic's protocol."""

import uuid
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from kb_adapter import Passage
from kb_adapter.base.words import encodable
from quco.messages import ChatMessage, Message, ToolCall, arguments_of, schema_in, text_of
from quco.model import Request
from quco.prompt import asking_to_continue
from quco.settings.groups import Continuation
from quco.wire.content import DELTA, START, STOP, Content
from quco.wire.dialect import (
    FORCED_CALL,
    NO_TOKENS,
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
from quco.wire.text_blocks import TextBlock, Written

_SERVERS_OWN_TOOLS = "web_", "code_execution", "tool_search", "mcp_", "advisor"
_FINISHES = {"end_turn": "stop", "max_tokens": "length", "tool_use": "tool_calls"}
_STOP_REASONS = {finish: reason for reason, finish in _FINISHES.items()}
_OWN_TEXT = TextBlock({"type": START, "content_block": {"type": "text", "text": ""}})


class Anthropic:
    SPELLING: ClassVar[Spelling] = Spelling("a message", ("max_tokens",))

    def __init__(self, body: Json) -> None:
        self.body = body
        self.ids: list[str] = []  # of the upstream's messages, one for each call
        self.reply: Json = {}  # as the client got it
        self.first_prompt: Sequence[Message] = ()  # of the call whose thinking goes out
        self._reading = ""  # the type of the upstream's current block
        self._written: list[Written] = []
        self._stops: dict[str, Json] = {}  # by reason, the upstream's own account of an ending
        self._last: Json = {"type": "message_stop"}
        self._content = Content()
        self._said = ""
        self._budget = 0  # for thinking

    @property
    def is_as_stored(self) -> bool:
        """Whether the upstream's first message says what has gone out."""
        return bool(self._stops) and [one.text for one in self._written] == [self._said]

    @property
    def signatures(self) -> list[str]:
        """Of the thinking that has gone out."""
        return list(filter(None, map(signature_of, self._content.blocks)))

    def parse(self) -> Asked:
        body = self.body
        unchecked_if(body.get("max_tokens") == 0, NO_TOKENS)  # which only warms the cache
        kinds = [str(tool.get("type")) for tool in body.get("tools") or ()]
        is_served = any(kind.startswith(_SERVERS_OWN_TOOLS) for kind in kinds)
        unchecked_if(is_served or body.get("mcp_servers"), "tools that the server runs")
        choice = (body.get("tool_choice") or {}).get("type")
        unchecked_if(choice in ("any", "tool"), FORCED_CALL)
        self._budget = 0 + ((body.get("thinking") or {}).get("budget_tokens") or 0)
        unchecked_if(is_begun_json(self._prefill()), "JSON that the client has begun")
        form = (body.get("output_config") or {}).get("format") or body.get("output_format")
        return Asked(self._messages(), self.conversation(), schema_in(form))

    def conversation(self) -> list[ChatMessage]:
        system = ChatMessage.of({"role": "system", "content": self.body.get("system")})
        return [system, *conversation_in(self._messages())]

    def ask(self, request: Request, continuation: Continuation) -> Json:
        body = self.SPELLING.streamed(self.body, request.max_tokens)
        self.first_prompt = self.first_prompt if self._written else request.messages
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
                self.ids += filter(None, [event["message"].get("id")])
                self._written.append(Written())
                yield Part(usage=event["message"].get("usage"))
            case "message_delta":
                reason = event["delta"].get("stop_reason")
                self._stops.setdefault(str(reason), event)
                yield Part(finish=_FINISHES.get(reason, reason), usage=event.get("usage"))
            case "message_stop":
                self._last = event | self._last
            case kind if kind in (START, DELTA, STOP):
                self._reading = event["content_block"]["type"] if kind == START else self._reading
                yield self._of_text(event) if self._reading == "text" else self._of_block(event)
            case kind if kind != "ping":
                yield Part(aside=Passed(event))

    def encode(self, out: Out) -> list[Json]:
        match out:
            case Started(_, first):
                is_whole = first.get("type") == "message"
                own = {"id": f"msg_{uuid.uuid4().hex}", "model": self.body.get("model")}
                own["usage"] = dict.fromkeys(self.SPELLING.usage, 0)
                blank: Json = {"content": [], "stop_reason": None, "stop_sequence": None}
                self.reply = own | (first if is_whole else first.get("message") or {})
                self.reply |= {"type": "message", "role": "assistant"} | blank
                start = first if first.get("type") == "message_start" else {}
                return [start | {"type": "message_start", "message": self.reply}]
            case Passed(event):
                is_content = event["type"] in (START, DELTA, STOP)
                return self._content.passed(event) if is_content else [event]
            case Thought(text):
                block = {"type": "thinking", "thinking": "", "signature": ""}
                delta = {"type": "thinking_delta", "thinking": text}
                opened = self._content.passed({"type": START, "content_block": block})
                return opened + self._content.passed({"type": DELTA, "delta": delta})
            case Text(text, _, sentence):
                self._said += text
                traced = (one.pieces_of(text, sentence) for one in self._written)
                pieces = next(filter(None, traced), [(_OWN_TEXT, text)])
                return [event for piece in pieces for event in self._content.said(*piece)]
            case Trace(news):
                return [{"type": "ping"} | ({"quco": news} if news else {})]
            case Failure(body):
                return [body]
            case Ending():
                return self._ending(out)
        return []

    def _of_text(self, event: Json) -> Part:
        written, text = self._written[-1], ""
        if event["type"] == START:
            block, text = event["content_block"], event["content_block"].get("text") or ""
            start = event | {"content_block": block | {"text": ""}}
            written.begin(TextBlock(start, len(self._written)))
        elif event["type"] == STOP:
            written.blocks[-1].stop = event
        elif event["delta"]["type"] == "text_delta":
            text = event["delta"]["text"]
        else:
            written.blocks[-1].deltas.append(event)
        written.text += text
        return Part(text)

    def _of_block(self, event: Json) -> Part:
        content = event.get("content_block") or event.get("delta") or {}
        if self._reading == "tool_use":
            arguments = content.get("partial_json") or ""
            return Part(aside=CallPiece("", "", arguments, Passed(event, ("tool_calls",))))
        passed = Passed(event, (REASONING if "thinking" in self._reading else self._reading,))
        thought = content.get("thinking") or ""
        return Part(thought=thought, aside=passed, ends_block=event["type"] == START)

    def _ending(self, ending: Ending) -> list[Json]:
        reason = _STOP_REASONS.get(ending.finish, ending.finish)
        given = self._stops.get(reason, {})
        stop = {"stop_reason": reason, "stop_sequence": None} | given.get("delta", {})
        closed, usage = self._content.closed(), dict(ending.usage)
        usage.pop("total_tokens", None)
        last = {name: value for name, value in given.items() if name not in ("type", "delta")}
        last |= {"usage": usage, "quco": ending.verdicts}
        content = {"content": self._content.blocks} | self._content.of_message
        self.reply = self.reply | content | stop | last
        if not self.body.get("stream"):
            return [self.reply]
        return [*closed, {"type": "message_delta", "delta": stop} | last, self._last]

    def _messages(self) -> list[Message]:
        return list(self.body["messages"][: len(self.body["messages"]) - len(self._prefill())])

    def _prefill(self) -> list[Message]:
        return [last for last in self.body["messages"][-1:] if last["role"] == "assistant"]


def signature_of(block: Json) -> str:
    field = {"thinking": "signature", "redacted_thinking": "data"}.get(block["type"], "")
    return str(block.get(field) or "")


def conversation_in(messages: Sequence[Message]) -> list[ChatMessage]:
    return [said for message in messages for said in _read(message)]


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
    yield {"type": "message_start", "message": message}
    for block in message["content"]:
        deltas: list[Json] = []
        if block["type"] == "tool_use":
            deltas = [{"type": "input_json_delta", "partial_json": arguments_of(block["input"])}]
            block = block | {"input": {}}
        elif block["type"] == "text" and block.get("citations"):
            deltas = [{"type": "citations_delta", "citation": one} for one in block["citations"]]
            block = block | {"citations": []}
        yield {"type": START, "content_block": block}
        yield from ({"type": DELTA, "delta": delta} for delta in deltas)
        yield {"type": STOP}
    stop = {name: value for name, value in message.items() if name.startswith("stop_")}
    yield {"type": "message_delta", "delta": stop}
