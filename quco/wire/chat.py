"""`/chat/completions`"""

from collections.abc import Iterator
from copy import deepcopy
from statistics import fmean
from typing import Any, ClassVar

from quco.messages import ChatMessage, Message, text_of
from quco.model import Request
from quco.prompt import asking_to_continue
from quco.settings.groups import Continuation
from quco.wire.choices import LIMITS, USAGE, WithChoices
from quco.wire.dialect import (
    FORCED_CALL,
    Asked,
    CallPiece,
    Ending,
    Out,
    Part,
    Passed,
    Spelling,
    Started,
    Text,
    Thought,
    is_begun_json,
    is_forced,
    unchecked_if,
)
from quco.wire.extras import BLANKS
from quco.wire.http import Json

_REASONING = "reasoning", "reasoning_content"
_CALLS = "tool_calls", "function_call"
_CONTINUING = {"continue_final_message": True, "add_generation_prompt": False}


class Chat(WithChoices):
    SPELLING: ClassVar[Spelling] = Spelling("a chat completion", LIMITS, USAGE, names_events=False)
    CHUNK = "chat.completion.chunk"
    EMPTY: ClassVar[Json] = {"delta": {}}

    def __init__(self, body: Json) -> None:
        super().__init__(body)
        self._message: Json = {}  # all that has gone out
        self._blanks: Json = {}  # the upstream's empty fields
        self._annotations: list[Json] = []
        self._has_role = False

    def parse(self) -> Asked:
        body, schema = self.body, self._schema()
        choices = body.get("tool_choice"), body.get("function_call")
        unchecked_if(any(map(is_forced, choices)), FORCED_CALL)
        is_other = "audio" in (body.get("modalities") or ()) or "web_search_options" in body
        unchecked_if(is_other or body.get("data_sources"), "audio or web search")
        unchecked_if(body.get("echo"), "an echo")
        unchecked_if(is_begun_json(self._prefill()), "JSON that the client has begun")
        return Asked(self._messages(), self.conversation(), schema)

    def conversation(self) -> list[ChatMessage]:
        return list(map(ChatMessage.of, self._messages()))

    def ask(self, request: Request, continuation: Continuation) -> Json:
        body = self._streamed(request.max_tokens)
        if not request.prefix:
            return body | {"messages": [*request.messages, *self._prefill()]}
        # llama.cpp refuses two assistant messages at the end.
        prefix = "".join(map(text_of, self._prefill())) + request.prefix
        if continuation == "instruct":
            return body | {"messages": asking_to_continue(request.messages, prefix)}
        body["messages"] = [*request.messages, {"role": "assistant", "content": prefix}]
        if continuation == "flags":
            own = own if isinstance(own := body.get("chat_template_kwargs"), dict) else {}
            body |= _CONTINUING | {"chat_template_kwargs": own | {"enable_thinking": False}}
        return body

    def decode(self, event: Json) -> Iterator[Part]:
        choice = self._choice_in(event)
        delta = choice.get("delta") or choice.get("message") or {}
        text, thought = _content_in(delta.get("content") or "")
        blanks = {name: value for name, value in delta.items() if value in BLANKS}
        self._blanks |= {k: v for k, v in blanks.items() if k != "content" or "message" in choice}
        rest = {k: v for k, v in delta.items() if k not in ("role", "content", *_CALLS, *blanks)}
        rest |= {"reasoning_content": thought} if thought else {}
        if rest:
            thought = next(filter(None, map(rest.get, _REASONING)), "")
            yield Part(thought=thought, aside=Passed(rest, tuple(rest)))
        logprobs = [
            token["logprob"] for token in (choice.get("logprobs") or {}).get("content") or ()
        ]
        if text:
            yield Part(text, logprob=fmean(logprobs) if logprobs else None)
        if calls := {name: delta[name] for name in _CALLS if delta.get(name)}:
            listed = calls.get("tool_calls", [])
            if "message" in choice and listed:
                calls["tool_calls"] = [{"index": n} | call for n, call in enumerate(listed)]
            functions = [call.get("function") or {} for call in listed] or [calls["function_call"]]
            arguments = "".join(str(function.get("arguments") or "") for function in functions)
            yield Part(aside=CallPiece("", "", arguments, Passed(calls, tuple(calls))))
        if choice.get("finish_reason") or event.get("usage"):
            yield Part(finish=choice.get("finish_reason") or None, usage=event.get("usage"))

    def encode(self, out: Out) -> list[Json]:
        match out:
            case Started():
                return [*self._shared(out), *(self._role() if self._has_begun else ())]
            case Thought(text):
                return self._delta({"reasoning_content": text})
            case Passed(event):
                self._annotations += event.get("annotations", [])
                return self._delta({k: v for k, v in event.items() if k != "annotations"})
            case Text(text, citations):
                self._annotations += (
                    {"type": "url_citation", "url_citation": c} for c in citations
                )
                return self._delta({"content": text})
            case Ending() if not self.body.get("stream"):
                return self._whole("chat.completion", {"message": self._whole_message()}, out)
            case Ending():  # a client takes only one chunk of annotations
                cited = {"annotations": self._annotations} if self._annotations else {}
                return [*self._role(), *self._delta(cited), *self._shared(out)]
        return self._shared(out)

    def _delta(self, delta: Json) -> list[Json]:
        if not self.body.get("stream"):
            merge(self._message, delta)
            return []
        return [*self._role(), *self._extras.around(self._chunk({"delta": delta}))] if delta else []

    def _role(self) -> list[Json]:
        is_first, self._has_role = not self._has_role, True
        return [self._chunk({"delta": {"role": "assistant", "content": ""}})] * is_first

    def _whole_message(self) -> Json:
        for call in self._message.get("tool_calls", ()):
            call.pop("index", None)
        nothing = None if self._message.keys() & {"refusal", *_CALLS} else ""
        cited = {"annotations": self._annotations} if self._annotations else {}
        content = self._message.get("content") or self._blanks.get("content", nothing)
        return {**self._blanks, "role": "assistant", **self._message, "content": content, **cited}

    def _messages(self) -> list[Message]:
        return list(self.body["messages"][: len(self.body["messages"]) - len(self._prefill())])

    def _prefill(self) -> list[Message]:
        """The start of the answer, if the client gave one."""
        return [last for last in self.body.get("messages", ())[-1:] if last["role"] == "assistant"]


def merge(whole: Json, delta: Json) -> None:
    for name, value in delta.items():
        old = whole.get(name)
        if old is None and name != "tool_calls":
            whole[name] = deepcopy(value)
        elif isinstance(value, dict):
            merge(whole.setdefault(name, {}), value)
        elif isinstance(value, list):
            for item in value:
                _merge_item(whole.setdefault(name, []), item)
        elif isinstance(value, str) and isinstance(old, str) and name not in ("id", "type"):
            whole[name] = old if name == "name" and value == old else old + value
        elif value is not None and not (old and value == ""):
            whole[name] = value


def _merge_item(items: list[Any], item: Any) -> None:
    """A fragment belongs to the latest call of its index, unless it brings a new id."""
    if not isinstance(item, dict):
        items.append(item)
        return
    earlier = (old for old in reversed(items) if isinstance(old, dict))
    same = next((old for old in earlier if old.get("index") == item.get("index")), None)
    is_whole = item.get("index") is None and (item.get("function") or {}).get("name")
    if same is None or is_whole or item.get("id") not in (None, "", same.get("id")):
        items.append(same := {})
    merge(same, item)


def _content_in(content: Any) -> tuple[str, str]:
    """Its text and its reasoning. Mistral sends both as a list of parts."""
    if isinstance(content, str):
        return content, ""
    thoughts = (_content_in(part["thinking"])[0] for part in content if part.get("thinking"))
    return "".join(part.get("text") or "" for part in content), "".join(thoughts)
