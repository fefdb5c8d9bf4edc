"""`/completions`"""

from collections.abc import Iterator
from typing import ClassVar

from kb_adapter.base.words import encodable
from quco.messages import ChatMessage
from quco.model import Request
from quco.prompt import evidence_for, transcript
from quco.settings.groups import Continuation
from quco.wire.choices import LIMITS, USAGE, WithChoices
from quco.wire.dialect import Asked, Ending, Out, Part, Spelling, Text, unchecked_if
from quco.wire.http import Json

_QUESTION_CHARS = 600


class Completions(WithChoices):
    SPELLING: ClassVar[Spelling] = Spelling(
        "a completion", LIMITS, USAGE, can_prefill=False, has_template=False, names_events=False
    )
    CHUNK = "text_completion"
    EMPTY: ClassVar[Json] = {"text": ""}

    def __init__(self, body: Json) -> None:
        super().__init__(body)
        self._said: list[str] = []

    def parse(self) -> Asked:
        schema, prompt = self._schema(), self.body["prompt"]
        is_many = isinstance(prompt, list) and (len(prompt) > 1 or not isinstance(prompt[0], str))
        unchecked_if(is_many, "several prompts, or tokens")
        unchecked_if(self.body.get("echo") or self.body.get("suffix"), "an echo or a suffix")
        said = self.conversation()
        return Asked([{"role": "user", "content": said[-1].text}], said, schema)

    def conversation(self) -> list[ChatMessage]:
        """A prompt has no roles, so its end is taken for the question."""
        text = encodable(self._prompt().rstrip())
        earlier, asked = text[:-_QUESTION_CHARS], text[-_QUESTION_CHARS:]
        return [ChatMessage("system", earlier), ChatMessage("user", asked)]

    def ask(self, request: Request, continuation: Continuation) -> Json:
        """Passages go first, for the model goes on from the prompt's last word."""
        prompt = evidence_for(request.passages, request.note) + self._prompt() + request.prefix
        prompt = prompt if request.conversation else transcript(request.messages)
        return self._streamed(request.max_tokens) | {"prompt": prompt}

    def decode(self, event: Json) -> Iterator[Part]:
        choice = self._choice_in(event)
        finish = choice.get("finish_reason") or None
        yield Part(choice.get("text") or "", finish=finish, usage=event.get("usage"))

    def encode(self, out: Out) -> list[Json]:
        if isinstance(out, Text):
            self._said.append(out.text)
            return self._extras.around(self._chunk({"text": out.text}))
        if isinstance(out, Ending) and not self.body.get("stream"):
            return self._whole(self.CHUNK, {"text": "".join(self._said)}, out)
        return self._shared(out)

    def _prompt(self) -> str:
        prompt = self.body["prompt"]
        return "".join(prompt) if isinstance(prompt, list) else "" + prompt
