"""QuCo as a LangChain chat model."""

from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import aclosing, closing
from typing import Any

from kb_adapter.errors import QuCoError, needs_extra
from quco.generate import Event, Finished, Released
from quco.generate.prompt import Message
from quco.rag import QuCo

with needs_extra("langchain", "The LangChain chat model"):
    from langchain_core.language_models import BaseChatModel
    from langchain_core.language_models.chat_models import (
        agenerate_from_stream,
        generate_from_stream,
    )
    from langchain_core.messages import AIMessageChunk, BaseMessage, convert_to_openai_messages
    from langchain_core.outputs import ChatGenerationChunk, ChatResult


class ChatQuCo(BaseChatModel):
    """Takes the arguments of `QuCo`; `model` may also be another LangChain chat model.

    A reply has the whole `Answer` under `response_metadata["quco"]`.
    """

    rag: QuCo

    def __init__(self, model: Any = None, **options: Any) -> None:
        own = {name: options.pop(name) for name in BaseChatModel.model_fields if name in options}
        model = _as_function(model) if isinstance(model, BaseChatModel) else model
        own["rag"] = options.pop("rag", None) or QuCo(model, **options)
        super().__init__(**own)

    @property
    def _llm_type(self) -> str:
        return "quco"

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **options: Any,
    ) -> ChatResult:
        return generate_from_stream(self._stream(messages, stop, **options))

    async def _agenerate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **options: Any,
    ) -> ChatResult:
        return await agenerate_from_stream(self._astream(messages, stop, **options))

    def _stream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **options: Any,
    ) -> Iterator[ChatGenerationChunk]:
        with closing(self.rag.events(_conversation(messages, stop, options))) as events:
            yield from filter(None, map(_chunk, events))

    async def _astream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **options: Any,
    ) -> AsyncIterator[ChatGenerationChunk]:
        async with aclosing(self.rag.aevents(_conversation(messages, stop, options))) as events:
            async for event in events:
                if chunk := _chunk(event):
                    yield chunk


def _as_function(model: BaseChatModel) -> Any:
    def reply(messages: Sequence[Message]) -> Iterator[str]:
        # Without the caller's callbacks, which would stream unchecked drafts to the app.
        chunks = model.stream([dict(message) for message in messages], {"callbacks": []})
        return (str(chunk.text) for chunk in chunks)

    return reply


def _conversation(
    messages: list[BaseMessage], stop: list[str] | None, options: dict[str, Any]
) -> list[Message]:
    if refused := [*["stop"][: bool(stop)], *options.keys() - {"stream"}]:
        raise QuCoError(f"ChatQuCo takes no '{refused[0]}'; use ChatOpenAI through the proxy")
    return list(convert_to_openai_messages(messages))


def _chunk(event: Event) -> ChatGenerationChunk | None:
    if isinstance(event, Released):
        return ChatGenerationChunk(message=AIMessageChunk(content=event.text))
    if not isinstance(event, Finished):
        return None
    answer, read, written = (
        event.answer,
        event.answer.usage.prompt_tokens,
        event.answer.usage.completion_tokens,
    )
    message = AIMessageChunk(
        content="",
        response_metadata={
            "finish_reason": answer.finish_reason,
            "quco": answer.model_dump(mode="json"),
        },
        usage_metadata={
            "input_tokens": read,
            "output_tokens": written,
            "total_tokens": read + written,
        },
    )
    return ChatGenerationChunk(message=message)
