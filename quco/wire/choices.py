"""What chat and plain completions share: chunks with one choice."""

import time
import uuid
from collections.abc import Mapping
from typing import Any, ClassVar

from quco.messages import schema_in
from quco.wire.dialect import Ending, Failure, Out, Spelling, Started, Trace, unchecked_if
from quco.wire.extras import IDENTITY, Extras
from quco.wire.http import Json

USAGE = "prompt_tokens", "completion_tokens"
LIMITS = "max_completion_tokens", "max_tokens", "n_predict"

# Fields of the local servers that hold the text to a form that we cannot keep.
_GRAMMARS = "grammar", "regex", "ebnf", "guided_regex", "guided_choice", "guided_grammar"


class WithChoices:
    SPELLING: ClassVar[Spelling]
    CHUNK: ClassVar[str]
    EMPTY: ClassVar[Json]  # the fields of a choice that says nothing

    def __init__(self, body: Json) -> None:
        self.body = body
        self._identity: Json = {}  # of which Azure's first chunk has only blanks
        self._invented = {"id": uuid.uuid4().hex, "created": int(time.time())}
        self._extras = Extras()
        self._has_begun = self._ends_with_usage = False

    def _schema(self) -> Mapping[str, Any] | None:
        """Raises `Unchecked` unless the reply is one text, in prose or JSON."""
        body = self.body
        unchecked_if(
            any(body.get(name) not in (None, 1) for name in ("n", "best_of")), "several answers"
        )
        # A plain completion asks with a count, which may be 0.
        logprobs = body.get("logprobs")
        asks = (logprobs is not None and logprobs is not False) or body.get("top_logprobs")
        unchecked_if(asks or body.get("return_token_ids"), "log-probabilities")
        form, own = body.get("response_format") or {}, body.get("structured_outputs") or {}
        schemas = body.get("json_schema"), body.get("guided_json"), own.get("json"), schema_in(form)
        schema = next((one for one in schemas if one is not None), None)
        is_other = schema is None and (own or form.get("type", "text") != "text")
        is_unread = not isinstance(schema, Mapping | None)
        unchecked_if(is_other or is_unread or any(map(body.get, _GRAMMARS)), "structured output")
        return schema

    def _choice_in(self, event: Json) -> Json:
        choice = first_choice(event)
        own = {name: event[name] for name in IDENTITY if name in event}
        self._identity |= {name: own[name] for name in own if not self._identity.get(name)}
        self._has_begun |= bool(choice)
        self._ends_with_usage |= bool(choice.get("finish_reason") and event.get("usage"))
        self._extras.take(event, choice)
        return choice

    def _shared(self, out: Out) -> list[Json]:
        match out:
            case Started():
                first, self._extras.before = self._extras.before, []
                return first
            # An empty chunk, because a comment does not reset LangChain's timer.
            case Trace(news) if news or self._has_begun:
                return [self._chunk({}) | ({"quco": news} if news else {})]
            case Failure(body):
                return [body]
            case Ending(finish, usage, verdicts):
                last = self._chunk({"finish_reason": finish}) | {"quco": verdicts}
                last |= {"usage": usage} if self._ends_with_usage else {}
                chunks = self._extras.around(self._extras.last.put_into(last)) + self._extras.after
                if self._stream_options().get("include_usage") and not self._ends_with_usage:
                    chunks.append(self._chunk({}) | {"choices": [], "usage": usage})
                return chunks
        return []

    def _chunk(self, fields: Json, kind: str = "") -> Json:
        choice = {"index": 0, **({} if kind else self.EMPTY), "finish_reason": None, **fields}
        identity = self._invented | {"model": self.body.get("model")} | self._identity
        return {**identity, "object": kind or self.CHUNK, "choices": [choice]}

    def _whole(self, kind: str, fields: Json, ending: Ending) -> list[Json]:
        whole = self._chunk(fields | {"finish_reason": ending.finish}, kind)
        self._extras.all.of_reply.pop("obfuscation", None)  # which pads a chunk
        return [self._extras.all.put_into(whole) | {"usage": ending.usage, "quco": ending.verdicts}]

    def _streamed(self, tokens_left: int) -> Json:
        """The body of the next call, but for its prompt."""
        self._extras.start_a_call()
        options = {"stream_options": self._stream_options() | {"include_usage": True}}
        return self.SPELLING.streamed(self.body, tokens_left) | options

    def _stream_options(self) -> Json:
        options = self.body.get("stream_options")
        return options if isinstance(options, dict) else {}


def first_choice(event: Json) -> Json:
    choice: Json = (event.get("choices") or [{}])[0]
    return choice
