"""QuCo as a LangChain chat model."""

from collections.abc import AsyncIterator, Generator, Iterator, Sequence
from contextlib import aclosing, closing
from typing import Any

from kb_adapter.base.errors import QuCoError, needs_extra
from quco.generate import Chunk, Event, Finished, Request
from quco.generate.models.function import Words
from quco.messages import ToolCall, arguments_of
from quco.prompt import asking_to_continue
from quco.rag import QuCo, text_in

with needs_extra("langchain", "The LangChain chat model"):
    from langchain_core.language_models import BaseChatModel, LanguageModelInput
    from langchain_core.language_models.chat_models import (
        agenerate_from_stream,
        generate_from_stream,
    )
    from langchain_core.messages import (
        AIMessage,
        AIMessageChunk,
        BaseMessage,
        convert_to_openai_messages,
    )
    from langchain_core.messages.tool import tool_call_chunk
    from langchain_core.outputs import ChatGenerationChunk, ChatResult
    from langchain_core.runnables import Runnable, RunnableBinding
    from langchain_core.utils.function_calling import convert_to_openai_tool

_FIELDS = "tools", "tool_choice", "parallel_tool_calls", "response_format"
_OF_LANGCHAIN = "stream", "ls_structured_output_format"


class ChatQuCo(BaseChatModel):
    """Takes the arguments of `QuCo`; `model` may also be another LangChain chat model.

    A reply has the whole `Answer` under `response_metadata["quco"]`.
    """

    rag: QuCo

    def __init__(self, model: Any = None, **options: Any) -> None:
        own = {name: options.pop(name) for name in BaseChatModel.model_fields if name in options}
        model = _Inner(model) if isinstance(model, BaseChatModel) else model
        own["rag"] = options.pop("rag", None) or QuCo(model, **options)
        super().__init__(**own)

    def bind_tools(
        self, tools: Sequence[Any], *, tool_choice: Any = None, **options: Any
    ) -> Runnable[LanguageModelInput, AIMessage]:
        """The results of their calls are evidence for the answer that follows."""
        strict = options.pop("strict", None)
        spelled = [convert_to_openai_tool(tool, strict=strict) for tool in tools]
        if tool_choice in ("any", True):
            tool_choice = "required"
        elif isinstance(tool_choice, str) and tool_choice not in ("auto", "none", "required"):
            tool_choice = {"type": "function", "function": {"name": tool_choice}}
        return self.bind(
            tools=spelled, **({"tool_choice": tool_choice} if tool_choice else {}), **options
        )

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
        fields = _fields(stop, options)
        with closing(
            self.rag.events(convert_to_openai_messages(messages), fields=fields)
        ) as events:
            yield from filter(None, (_chunk(event, self.rag) for event in events))

    async def _astream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **options: Any,
    ) -> AsyncIterator[ChatGenerationChunk]:
        said, fields = convert_to_openai_messages(messages), _fields(stop, options)
        async with aclosing(self.rag.aevents(said, fields=fields)) as events:
            async for event in events:
                if chunk := _chunk(event, self.rag):
                    yield chunk


class _Inner:
    """Another chat model, which is instructed to continue after a repair."""

    def __init__(self, model: BaseChatModel) -> None:
        self._model = model

    def stream(self, request: Request) -> Generator[Chunk]:
        fields = dict(request.fields)
        tools = fields.pop("tools", None)
        model: Any = self._model.bind_tools(tools, **fields) if tools else self._model
        if isinstance(model, RunnableBinding):  # which would bring the callbacks back in
            model, fields = model.bound, dict(model.kwargs)
        messages = [dict(one) for one in asking_to_continue(request.messages, request.prefix)]
        calls, words = AIMessageChunk(content=""), Words()
        whole: list[Any] = []  # from a model that does not stream
        # Without the caller's callbacks, which would stream unchecked drafts to the app.
        for chunk in model.stream(messages, {"callbacks": []}, **fields):
            yield from words.of(str(chunk.text))
            if not isinstance(chunk, AIMessageChunk):
                whole += ({**call, "args": arguments_of(call["args"])} for call in chunk.tool_calls)
            elif chunk.tool_call_chunks:
                calls += AIMessageChunk(content="", tool_call_chunks=chunk.tool_call_chunks)
        for call in (*whole, *calls.tool_call_chunks):
            made = ToolCall(call["id"] or "", call["name"] or "", call["args"] or "")
            yield Chunk("", 0, finish_reason="tool_calls", aside=made)


def _fields(stop: list[str] | None, options: dict[str, Any]) -> dict[str, Any]:
    fields = {name: value for name, value in options.items() if name in _FIELDS}
    if refused := [*["stop"][: bool(stop)], *options.keys() - {*_FIELDS, *_OF_LANGCHAIN}]:
        raise QuCoError(f"ChatQuCo takes no '{refused[0]}'; use ChatOpenAI through the proxy")
    return fields


def _chunk(event: Event, rag: QuCo) -> ChatGenerationChunk | None:
    if text := text_in(event, rag.settings):
        return ChatGenerationChunk(message=AIMessageChunk(content=text))
    if not isinstance(event, Finished):
        return None
    answer, read, written = (
        event.answer,
        event.answer.usage.prompt_tokens,
        event.answer.usage.completion_tokens,
    )
    message = AIMessageChunk(
        content="",
        tool_call_chunks=[
            tool_call_chunk(name=call.name, args=call.arguments, id=call.id, index=index)
            for index, call in enumerate(answer.tool_calls)
        ],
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
