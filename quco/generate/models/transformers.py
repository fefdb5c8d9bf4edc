"""A Transformers model in this process."""

import inspect
import threading
from collections import deque
from collections.abc import Generator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicLayer

from kb_adapter.base.errors import needs_extra
from quco.generate.models.sampling import Sample, SampleTree
from quco.generate.models.templates import ChatTemplate, room_to_answer
from quco.model import Chunk, ModelError, Request
from quco.results import Usage

_CACHES_KEPT = 4
_UNMATCHED = -1  # stands for a sample's token, or one read with the adapter: it matches no prompt
_SENTENCE_ENDS = (".", "!", "?", "\n")
_PREFILL_TOKENS = 512  # a step; bounds memory, and how long other calls and a cancellation wait


@dataclass(eq=False)
class _Memory:
    """A KV cache and the tokens that it has seen."""

    ids: list[int] = field(default_factory=list)
    cache: Any = None

    def shared_with(self, prompt: list[int]) -> int:
        # The prompt's last token must run again, to give the logits of the next.
        pairs = zip(self.ids, prompt[:-1], strict=False)
        different = (index for index, (seen, wanted) in enumerate(pairs) if seen != wanted)
        return next(different, min(len(self.ids), len(prompt) - 1))


def load_pretrained(name: str) -> tuple[Any, Any]:
    """A model and its tokenizer, on an accelerator if there is one."""
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    # Without instructions for it, bfloat16 is several times slower than float32 on a CPU.
    fast_bfloat16 = accelerator or getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
    try:
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        model = AutoModelForCausalLM.from_pretrained(
            name,
            dtype="auto" if fast_bfloat16 else torch.float32,
            device_map="auto" if accelerator else None,
            use_safetensors=True,  # the other format is a pickle
            trust_remote_code=False,
        )
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(f"cannot load the model '{name}': {cause}") from error
    return model, tokenizer


def cache_name_of(model: Any) -> str:
    """Transformers renamed this parameter during version 5."""
    base = model.get_base_model() if hasattr(model, "get_base_model") else model
    return "cache" if "cache" in inspect.signature(base.forward).parameters else "past_key_values"


class TransformersModel:
    """Concurrent calls take turns token by token, each with a KV cache of its own."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        self._model, self._tokenizer = model.eval(), tokenizer
        self.name: str = model.name_or_path
        self._template = ChatTemplate(tokenizer)
        self._context = getattr(model.config.get_text_config(), "max_position_embeddings", None)
        configured = model.generation_config.eos_token_id
        self._end_ids = {tokenizer.eos_token_id}
        self._end_ids.update(configured if isinstance(configured, list) else [configured])
        self._cache_name = cache_name_of(model)
        self._has_adapter = hasattr(model, "disable_adapter")
        self._lock = threading.RLock()
        self._idle: deque[_Memory] = deque(maxlen=_CACHES_KEPT)

    @classmethod
    def load(cls, name: str, adapter: str | None = None) -> Self:
        model, tokenizer = load_pretrained(name)
        if adapter:
            with needs_extra("train", "An adapter"):
                from quco.generate.models.adapters import with_adapter
            model = with_adapter(model, Path(adapter).expanduser())
        return cls(model, tokenizer)

    def stream(self, request: Request) -> Generator[Chunk]:
        with self._lock:
            prompt = self._template.token_ids(request)
            room = room_to_answer(len(prompt), self._context, request.max_tokens)
            memory = self._recall(prompt)
        pending, adapted = prompt[len(memory.ids) :], request.is_rating and self._has_adapter
        text = _Detokenizer(self._tokenizer, prompt)
        try:
            yield Chunk("", 0, prompt_tokens=len(prompt))
            if adapted and len(pending) > 1:  # an adapter begins at the prompt's last token
                self._logits(memory, pending[:-1], request, adapted=False)
                pending = pending[-1:]
            for _ in range(room):
                logits = self._logits(memory, pending, request, adapted)
                token = _choose(logits, request.temperature)
                if token in self._end_ids:
                    yield Chunk("", finish_reason="stop")
                    return
                logprob, entropy = _doubt(logits, token) if request.logprobs else (None, None)
                yield Chunk(text.add(token), logprob=logprob, entropy=entropy)
                pending = [token]
            yield Chunk("", 0, finish_reason="length")
        finally:
            with self._lock:
                self._idle.append(memory)

    def attention(self, text: str) -> tuple[list[tuple[int, int]], list[list[float]]]:
        """Each token's offsets, and its attention to each: the last layer's mean over heads."""
        with self._lock, torch.inference_mode():
            tokens = self._tokenizer(text, return_offsets_mapping=True, split_special_tokens=True)
            ids = torch.tensor([tokens["input_ids"]], device=self._model.device)
            usual = self._model.config._attn_implementation
            self._model.set_attn_implementation("eager")  # the fast ones keep no weights
            try:
                output = self._model(ids, output_attentions=True, logits_to_keep=1)
            finally:
                self._model.set_attn_implementation(usual)
        return tokens["offset_mapping"], output.attentions[-1][0].float().mean(dim=0).tolist()

    def samples(self, request: Request, count: int) -> tuple[list[Sample], Usage]:
        """Draws the next sentence `count` times, at a temperature above 0."""
        with self._lock, torch.inference_mode():
            prompt = self._template.token_ids(request)
            room = room_to_answer(len(prompt), self._context, request.max_tokens)
            memory = self._recall(prompt)
            logits = self._logits(memory, prompt[len(memory.ids) :], request, adapted=False)
            if {type(layer) for layer in getattr(memory.cache, "layers", ())} != {DynamicLayer}:
                raise ModelError("samples need full attention in every layer of the model")
            run = partial(self._model, use_cache=True, **{self._cache_name: memory.cache})
            tree = SampleTree(run, len(prompt), self._model.dtype)
            with self._weights(adapted=False):
                samples = tree.grow(logits, count, replace(request, max_tokens=room), self._is_last)
            memory.ids += [_UNMATCHED] * len(tree.cached)
            self._idle.append(memory)
        tokens = sum(len(sample.ids) for sample in samples)
        return samples, Usage(prompt_tokens=len(prompt), completion_tokens=tokens, model_calls=1)

    def _is_last(self, token: int) -> bool:
        return token in self._end_ids or self._tokenizer.decode([token]).endswith(_SENTENCE_ENDS)

    def _weights(self, adapted: bool) -> AbstractContextManager[object]:
        """Answers come from the model as it was; an adapter has only learned to rate them."""
        return self._model.disable_adapter() if self._has_adapter and not adapted else nullcontext()

    def _recall(self, prompt: list[int]) -> _Memory:
        """The idle cache that shares most with the prompt, cut back to what is shared."""
        memory = max(self._idle, key=lambda idle: idle.shared_with(prompt), default=None)
        if memory is None or not (shared := memory.shared_with(prompt)):
            return _Memory()
        self._idle.remove(memory)
        if surplus := len(memory.ids) - shared:
            try:
                memory.cache.crop(-surplus)
            except (AttributeError, RuntimeError, ValueError):
                return _Memory()  # it is recurrent, or past a sliding window
            del memory.ids[shared:]
        return memory

    def _logits(
        self, memory: _Memory, ids: list[int], request: Request, adapted: bool
    ) -> torch.Tensor:
        for start in range(0, len(ids), _PREFILL_TOKENS):
            request.cancellation.check()
            step = ids[start : start + _PREFILL_TOKENS]
            # Until the step has succeeded, the cache is not what `ids` says.
            seen, memory.ids = memory.ids, []
            with self._lock, torch.inference_mode(), self._weights(adapted):
                output = self._model(
                    input_ids=torch.tensor([step], device=self._model.device),
                    **{self._cache_name: memory.cache},
                    use_cache=True,
                    logits_to_keep=1,
                )
            seen += [_UNMATCHED] * len(step) if adapted else step
            memory.ids, memory.cache = seen, output[self._cache_name]
        logits: torch.Tensor = output.logits[0, -1].float()
        return logits


def _choose(logits: torch.Tensor, temperature: float) -> int:
    if temperature < 1e-5:
        return int(logits.argmax())
    return int(torch.multinomial(torch.softmax(logits / temperature, dim=-1), 1))


def _doubt(logits: torch.Tensor, token: int) -> tuple[float, float]:
    logprobs = torch.log_softmax(logits, dim=-1)
    return float(logprobs[token]), float(torch.special.entr(logprobs.exp()).sum())


class _Detokenizer:
    """A token's text depends on the one before, and a character may take several tokens."""

    def __init__(self, tokenizer: Any, prompt: list[int]) -> None:
        self._tokenizer = tokenizer
        self._shown, self._waiting = prompt[-4:], list[int]()

    def add(self, token: int) -> str:
        self._waiting.append(token)
        before, after = self._decode(self._shown), self._decode(self._shown + self._waiting)
        if after.endswith("\ufffd") and len(self._waiting) < 8:
            return ""
        self._shown, self._waiting = self._waiting, []
        return after[len(before) :]

    def _decode(self, ids: list[int]) -> str:
        return str(
            self._tokenizer.decode(
                ids, skip_special_tokens=True, clean_up_tokenization_spaces=False
            )
        )
