"""Renders a request with a model's own chat template, for the back ends that run in process."""

import re
from typing import Any

from jinja2 import TemplateError

from quco.messages import text_of
from quco.model import ModelError, Request, require_no_tools
from quco.prompt import transcript


class ChatTemplate:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        added = getattr(tokenizer, "added_tokens_decoder", {}).values()
        controls = {
            *tokenizer.all_special_tokens,
            *(str(token) for token in added if token.special),
        }
        self._controls = re.compile("|".join(map(re.escape, controls)) or "(?!)")

    def token_ids(self, request: Request) -> list[int]:
        require_no_tools(request, "a model in this process")
        messages = [
            {"role": message["role"], "content": self._as_text(text_of(message))}
            for message in request.messages
        ]
        if "Mistral" in type(self._tokenizer).__name__ and not getattr(
            self._tokenizer, "chat_template", None
        ):
            return self._by_mistrals_own(messages, request.prefix)
        templated = bool(getattr(self._tokenizer, "chat_template", None))
        prompt = self._render(messages) if templated else transcript(messages)
        if prompt.rstrip().endswith("<think>"):  # this template always thinks
            prompt += "\n</think>\n\n"
        # Appended by hand, because a template may trim or close an assistant message.
        prompt += self._as_text(request.prefix)
        return list(self._tokenizer.encode(prompt, add_special_tokens=not templated))

    def _by_mistrals_own(self, messages: list[dict[str, str]], prefix: str) -> list[int]:
        """Its format is code and no template, and its control tokens cannot be read from text."""
        ids = self._tokenizer.apply_chat_template(messages, tokenize=True, return_dict=False)
        return [*ids, *self._tokenizer.encode(prefix, add_special_tokens=False)]

    def _render(self, messages: list[dict[str, str]]) -> str:
        try:
            return str(
                self._tokenizer.apply_chat_template(
                    messages, tokenize=False, add_generation_prompt=True, enable_thinking=False
                )
            )
        except TemplateError as error:
            raise ModelError(f"the model's chat template refuses the messages: {error}") from error

    def _as_text(self, text: str) -> str:
        """A zero-width space keeps a user's `<|endoftext|>` from becoming a control token."""
        return self._controls.sub(lambda token: f"{token[0][0]}\u200b{token[0][1:]}", text)


def room_to_answer(prompt_tokens: int, context: int | None, wanted: int) -> int:
    if context is None:
        return wanted
    if prompt_tokens >= context:
        raise ModelError(
            f"the prompt has {prompt_tokens:,} tokens, but the model's context holds {context:,}: "
            "shorten the conversation or lower max_passages"
        )
    return min(wanted, context - prompt_tokens)
