"""`/responses`"""

import time
import uuid
from collections.abc import Iterator, Sequence
from itertools import count
from typing import ClassVar

from quco.messages import ChatMessage, Message, ToolCall, arguments_of, schema_in
from quco.model import Request
from quco.prompt import asking_to_continue
from quco.settings.groups import Continuation
from quco.wire.dialect import (
    FORCED_CALL,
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
    is_forced,
    unchecked_if,
)
from quco.wire.errors import Reported
from quco.wire.http import Json

_LEAST_LIMIT = 16  # that OpenAI accepts
_CUT_SHORT = {"length": "max_output_tokens", "content_filter": "content_filter"}
_CLIENTS_TOOLS = {
    *("function", "custom", "namespace", "apply_patch"),
    *("local_shell", "computer", "computer_use_preview"),
}
# These tell of a message's text, and are written anew for the text that goes out.
_OF_THE_TEXT = "response.output_text.", "response.content_part.", "response.refusal."
_WORDS_OF = {"output_text": "text", "refusal": "refusal"}
_ADDED, _DONE = "response.output_item.added", "response.output_item.done"


class Responses:
    SPELLING: ClassVar[Spelling] = Spelling("a response", ("max_output_tokens",), can_prefill=False)

    def __init__(self, body: Json) -> None:
        self.body = body
        self.ids: list[str] = []  # of the upstream's responses, one for each call
        self.is_as_stored = False  # whether the upstream's first says what has gone out
        self.reply: Json = {}  # as the client got it
        self._endings: dict[str, Json] = {}  # by finish reason, the upstream's last event
        self._calls = 0
        self._reading = ""  # the type of the upstream's current item
        self._texts = ["", ""]  # of the upstream's, and of ours
        self._items: list[Json] = []  # that have gone out
        self._header: Json = {}  # of the upstream's message: its id and its phase
        self._message: Json | None = None  # that is open
        self._given: list[Json] = []  # its parts, as the upstream ended them
        self._offset = 0  # of its text in the answer
        self._numbers = count()

    def parse(self) -> Asked:
        body = self.body
        # A repair would have the server run its own again.
        are_the_clients = all(map(_is_the_clients, body.get("tools") or ()))
        unchecked_if(not are_the_clients, "tools that the server runs")
        unchecked_if(is_forced(body.get("tool_choice")), FORCED_CALL)
        is_kept = body.get("prompt") or body.get("conversation") or body.get("background")
        unchecked_if(is_kept, "a stored prompt or conversation, or a background job")
        asks = "message.output_text.logprobs" in (body.get("include") or ()) or body.get(
            "top_logprobs"
        )
        unchecked_if(asks, "log-probabilities")
        schema = schema_in((body.get("text") or {}).get("format"))
        return Asked(items_of(body["input"]), self.conversation(), schema)

    def conversation(self) -> list[ChatMessage]:
        system = ChatMessage.of({"role": "system", "content": self.body.get("instructions")})
        return [system, *conversation_in(items_of(self.body["input"]))]

    def ask(self, request: Request, continuation: Continuation) -> Json:
        body = self.SPELLING.streamed(self.body, max(request.max_tokens, _LEAST_LIMIT))
        if request.passages or request.note or request.prefix or not request.conversation:
            # llama.cpp needs the type that OpenAI's schema lets one leave out.
            added = ({"type": "message", **one} for one in asking_to_continue([], request.prefix))
            body["input"] = [*request.messages, *added]
        return body

    def decode(self, event: Json) -> Iterator[Part]:
        if event.get("object") == "response":  # the server does not stream
            for step in _as_events(event):
                yield from self.decode(step)
            return
        kind, response = event["type"], event.get("response") or {}
        self.ids += [response["id"]] if response.get("id") not in (None, *self.ids) else []
        if kind == "response.failed" or response.get("status") in ("failed", "cancelled"):
            raise Reported(response.get("error") or "the response failed")
        self._calls += kind == "response.created"
        self._reading = event["item"]["type"] if kind == _ADDED else self._reading
        item = (event.get("item") or {}).get("type") or self._reading
        if kind == "response.output_text.delta":
            self._texts[0] += event["delta"]
            yield Part(event["delta"])
        elif kind in ("response.completed", "response.incomplete"):
            cause = (response.get("incomplete_details") or {}).get("reason")
            finish = cause if cause == "content_filter" else "length" if cause else "stop"
            self.is_as_stored = len(self.ids) == 1
            self._endings.setdefault(finish, event)
            yield Part(finish=finish, usage=response.get("usage"))
        elif kind.startswith("response.refusal."):
            yield Part(aside=Passed(event, ("refusal",)))
        elif item == "message" and kind in (_ADDED, _DONE):
            yield Part(aside=Passed(event | {"call": self._calls}), ends_block=True)
        elif REASONING in kind or (item == REASONING and _is_of_an_item(event)):
            yield Part(thought=event.get("delta", ""), aside=Passed(event, (REASONING,)))
        elif item.endswith("_call") and _is_of_an_item(event):
            whole = event["item"].get("arguments") if kind == _ADDED else None
            arguments = str(whole or event.get("delta") or "")
            yield Part(aside=CallPiece("", "", arguments, Passed(event, ("tool_calls",))))
        elif not (response or kind == "keepalive" or kind.startswith(_OF_THE_TEXT)):
            is_new = kind == _ADDED
            yield Part(aside=Passed(event, (item,) * is_new), ends_block=is_new)

    def encode(self, out: Out) -> list[Json]:
        if isinstance(out, Ending) and not self.body.get("stream"):
            self._ending(out)
            return [self.reply]
        return [event | {"sequence_number": next(self._numbers)} for event in self._events(out)]

    def _events(self, out: Out) -> list[Json]:
        match out:
            case Started(_, first):
                own = {"id": f"resp_{uuid.uuid4().hex}", "created_at": int(time.time())}
                given = first if first.get("object") == "response" else first.get("response") or {}
                self.reply = own | {"model": self.body.get("model")} | given
                self.reply |= {"object": "response", "status": "in_progress", "output": []}
                steps = "created", "in_progress"
                return [{"type": f"response.{step}", "response": self.reply} for step in steps]
            case Passed({"item": {"type": "message"} as item, "call": call}):
                return self._under(item, is_a_repairs=call > 1)
            case Passed({"type": "response.refusal.delta", "delta": refusal}):
                return self._more("refusal", refusal)
            case Passed(event, kinds) if kinds != ("refusal",):
                return self._of_other_item(event) if _is_of_an_item(event) else [event]
            case Thought(text):
                item = {"id": f"rs_{uuid.uuid4().hex}", "type": REASONING, "summary": []}
                item["content"] = [{"type": "reasoning_text", "text": text}]
                return [
                    e
                    for k in (_ADDED, _DONE)
                    for e in self._of_other_item({"type": k, "item": item})
                ]
            case Text(text, citations):
                return self._text(text, citations)
            case Failure(body):
                return [body["error"] | body | {"type": "error"}]
            case Ending():
                return self._ending(out)
        return []

    def _under(self, item: Json, is_a_repairs: bool) -> list[Json]:
        """A repair's message goes on in the open one, unless it is of another phase."""
        header = {
            k: v for k, v in item.items() if k not in ("content", "status") and (v or k != "id")
        }
        if self._message and self._message["id"] == header.get("id"):
            self._message |= {k: v for k, v in header.items() if v or k not in self._message}
            self._given = item.get("content") or []
        elif not (
            self._message
            and is_a_repairs
            and header.get("phase") in (None, self._message.get("phase"))
        ):
            is_used = any(one.get("id") == header.get("id") for one in self._items)
            self._header = {} if is_used else header
            return self._closed("completed")
        return []

    def _of_other_item(self, event: Json) -> list[Json]:
        """Calls may be written side by side, so an event is placed by the id of its item."""
        closed = self._closed("completed") if event["type"] == _ADDED else []
        self._items += [event["item"]] if event["type"] == _ADDED else []
        name = event.get("item_id") or (event.get("item") or {}).get("id")
        named = [place for place, item in enumerate(self._items) if item.get("id") == name]
        others = [place for place, item in enumerate(self._items) if item["type"] != "message"]
        if not (places := named or others):
            return []
        if event["type"] == _DONE:
            self._items[places[-1]] = event["item"]
        return [*closed, event | {"output_index": places[-1]}]

    def _text(self, text: str, citations: Sequence[Json]) -> list[Json]:
        events = self._more("output_text", text)
        self._texts[1] += text
        for cited in citations:
            places = {end: cited[end] - self._offset for end in ("start_index", "end_index")}
            self._parts[-1]["annotations"].append({"type": "url_citation"} | cited | places)
        return events

    def _more(self, kind: str, words: str) -> list[Json]:
        """For a message's text or refusal. They open the message and its part, if need be."""
        events = []
        if not self._message:
            own = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant"}
            empty = own | self._header | {"status": "in_progress", "content": []}
            self._message, self._header, self._given = empty | {"content": []}, {}, []
            self._items.append(self._message)
            events.append({"type": _ADDED, "output_index": len(self._items) - 1, "item": empty})
        if [part["type"] for part in self._parts[-1:]] != [kind]:
            events += self._part_done() if self._parts else []
            self._parts.append(_empty_part(kind))
            self._offset = len(self._texts[1])
            events.append(self._of_text("content_part.added", part=_empty_part(kind)))
        self._parts[-1][_WORDS_OF[kind]] += words
        return events + [self._of_text(f"{kind}.delta", delta=words, logprobs=[])] * bool(words)

    @property
    def _parts(self) -> list[Json]:
        return self._message["content"] if self._message else []

    def _part_done(self) -> list[Json]:
        part, name = self._parts[-1], _WORDS_OF[self._parts[-1]["type"]]
        given = next((one for one in self._given if one.get("type") == part["type"]), {})
        # The upstream's own annotations hold only for its own words.
        theirs = (given.get("annotations") or []) if given.get(name) == part[name] else []
        part |= given | part
        part.get("annotations", [])[:0] = theirs
        return [
            *(
                self._of_text("output_text.annotation.added", annotation_index=n, annotation=cited)
                for n, cited in enumerate(part.get("annotations", ()))
            ),
            self._of_text(f"{part['type']}.done", logprobs=[], **{name: part[name]}),
            self._of_text("content_part.done", part=part),
        ]

    def _closed(self, status: str) -> list[Json]:
        if not (message := self._message):
            return []
        message["status"] = status
        done = {"type": _DONE, "output_index": len(self._items) - 1, "item": message}
        events, self._message = [*self._part_done(), done], None
        return events

    def _ending(self, ending: Ending) -> list[Json]:
        cause = _CUT_SHORT.get(ending.finish)
        status = "incomplete" if cause else "completed"
        is_empty = not cause and all(item["type"] == REASONING for item in self._items)
        events = [*(self._more("output_text", "") if is_empty else ()), *self._closed(status)]
        self.is_as_stored &= self._texts[0] == self._texts[1]
        last = self._endings.get(ending.finish, {})
        details = {"incomplete_details": {"reason": cause}} if cause else {}
        self.reply = self.reply | details | last.get("response", {}) | {"id": self.reply["id"]}
        self.reply |= {"status": status, "output": self._items, "usage": ending.usage}
        self.reply |= {"output_text": self._texts[1]} if "output_text" in self.reply else {}
        self.reply["quco"] = ending.verdicts
        own = {"type": f"response.{status}", "response": self.reply, "quco": ending.verdicts}
        return [*events, last | own]

    def _of_text(self, kind: str, **fields: object) -> Json:
        place = {"item_id": self._items[-1]["id"], "output_index": len(self._items) - 1}
        return {
            "type": f"response.{kind}",
            **place,
            "content_index": len(self._parts) - 1,
            **fields,
        }


def items_of(given: str | list[Message]) -> list[Message]:
    return [{"role": "user", "content": given}] if isinstance(given, str) else list(given)


def conversation_in(items: Sequence[Message]) -> list[ChatMessage]:
    said: list[ChatMessage] = []
    for item in items:
        kind, call_id = str(item.get("type")), str(item.get("call_id"))
        if "role" in item:
            said.append(ChatMessage.of(item))
        elif kind.endswith("_call_output"):
            output = item.get("output")
            content = [output] if isinstance(output, dict) else output
            said.append(
                ChatMessage.of({"role": "tool", "content": content, "tool_call_id": call_id})
            )
        elif kind.endswith("_call"):
            call = ToolCall(
                call_id, str(item.get("name") or kind), arguments_of(item.get("arguments"))
            )
            # What the model says with a call is an item of its own here.
            text = (
                said.pop().text
                if said and said[-1].role == "assistant" and not said[-1].calls
                else ""
            )
            said.append(ChatMessage("assistant", text, (call,)))
    return said


def _is_the_clients(tool: Json) -> bool:
    if tool["type"] == "shell":
        return (tool.get("environment") or {}).get("type") in (None, "local")
    return tool["type"] in _CLIENTS_TOOLS or tool.get("execution") == "client"


def _is_of_an_item(event: Json) -> bool:
    return not event.keys().isdisjoint(("item", "item_id", "output_index"))


def _empty_part(kind: str) -> Json:
    return {"type": kind, _WORDS_OF[kind]: ""} | ({} if kind == "refusal" else {"annotations": []})


def _as_events(response: Json) -> Iterator[Json]:
    yield {"type": "response.created", "response": response}
    for item in response.get("output") or ():
        yield {"type": _ADDED, "item": item}
        for part in item["content"] if item["type"] == "message" else ():
            yield {
                "type": f"response.{part['type']}.delta",
                "delta": part.get("text") or part.get("refusal", ""),
            }
        yield {"type": _DONE, "item": item}
    yield {"type": "response.completed", "response": response}
