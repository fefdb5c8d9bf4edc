"""The prompts of a training, each read once by the untrained model.

The adapter begins at a prompt's last token. So all before it is the same in every epoch and for
every sample, and no gradient passes through it.
"""

import copy
from dataclasses import dataclass
from typing import Any

import torch

from quco.generate import Request
from quco.generate.models.templates import ChatTemplate
from quco.generate.models.transformers import cache_name_of

_BYTES_KEPT = 4_000_000_000  # further prompts are read again in each epoch


@dataclass(frozen=True)
class Reading:
    model: Any
    cache: Any
    last_token: int

    def logits_after(self, tokens: torch.Tensor) -> torch.Tensor:
        """For each row, the logits of each of its tokens and of the one that would follow."""
        cache = copy.copy(self.cache)
        cache.layers = [copy.copy(layer) for layer in cache.layers]
        cache.batch_repeat_interleave(len(tokens))
        ids = torch.nn.functional.pad(tokens, (1, 0), value=self.last_token)
        logits: torch.Tensor = self.model(ids, **{cache_name_of(self.model): cache}).logits
        return logits.float()


class Readings:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        self._model, self._template = model, ChatTemplate(tokenizer)
        self._kept: dict[tuple[int, ...], Reading] = {}
        self._room = _BYTES_KEPT

    def of(self, request: Request) -> Reading:
        ids = tuple(self._template.token_ids(request))
        if ids in self._kept:
            return self._kept[ids]
        with torch.no_grad(), self._model.disable_adapter():
            prompt = torch.tensor([ids[:-1]], device=self._model.device)
            output = self._model(prompt, use_cache=True, logits_to_keep=1)
        reading = Reading(self._model, output[cache_name_of(self._model)], ids[-1])
        self._room -= sum(layer.keys.nbytes + layer.values.nbytes for layer in reading.cache.layers)
        if self._room >= 0:
            self._kept[ids] = reading
        return reading
