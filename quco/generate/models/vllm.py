"""A vLLM engine in this process. It batches concurrent calls and caches their prefixes."""

import threading
import uuid
from collections.abc import Generator
from contextlib import closing
from statistics import fmean
from typing import Any, Self

from vllm import AsyncEngineArgs, SamplingParams
from vllm.exceptions import VLLMError
from vllm.inputs import tokens_input
from vllm.sampling_params import RequestOutputKind
from vllm.v1.engine.async_llm import AsyncLLM

from quco.base.concurrency import blocking
from quco.generate.models.templates import ChatTemplate, room_to_answer
from quco.model import Chunk, ModelError, Request


class VLLMModel:
    def __init__(self, engine: Any) -> None:
        self._engine = engine
        self._template = ChatTemplate(engine.get_tokenizer())
        self._tokenizing = threading.Lock()

    @classmethod
    def load(cls, name: str, **engine_args: Any) -> Self:
        """`engine_args` are those of vLLM's `AsyncEngineArgs`."""
        try:
            return cls(AsyncLLM.from_engine_args(AsyncEngineArgs(model=name, **engine_args)))
        except (OSError, RuntimeError, ValueError, VLLMError) as error:
            raise ModelError(f"vLLM cannot load '{name}': {error}") from error

    def stream(self, request: Request) -> Generator[Chunk]:
        with self._tokenizing:
            prompt = self._template.token_ids(request)
        context = self._engine.model_config.max_model_len
        sampling = SamplingParams(
            temperature=request.temperature,
            max_tokens=room_to_answer(len(prompt), context, request.max_tokens),
            output_kind=RequestOutputKind.DELTA,
            logprobs=0 if request.logprobs else None,  # of the chosen token, and no other
        )
        # Closing the engine's generator is what aborts the request.
        generation = self._engine.generate(tokens_input(prompt), sampling, uuid.uuid4().hex)
        try:
            with closing(blocking(generation, request.cancellation)) as results:
                for result in results:
                    new = result.outputs[0]
                    if new.finish_reason in ("abort", "error"):
                        raise ModelError(f"vLLM ended the answer with '{new.finish_reason}'")
                    logprob = _mean_logprob(new) if request.logprobs else None
                    tokens = len(new.token_ids)
                    yield Chunk(new.text, tokens, len(prompt), new.finish_reason, logprob=logprob)
        except VLLMError as error:
            raise ModelError(f"vLLM failed while answering: {error.__cause__ or error}") from error


def _mean_logprob(output: Any) -> float | None:
    pairs = zip(output.token_ids, output.logprobs or (), strict=False)
    chosen = [ranked[token].logprob for token, ranked in pairs]
    return fmean(chosen) if chosen else None
