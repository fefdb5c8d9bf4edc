"""Samples many continuations of one prompt at once, for their hidden states.

They form a tree in a single KV cache, where each token sees the prompt and its own branch.
A batch would hold a copy of the prompt for each sample, and read them all at every step.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from quco.model import Request

_TOP_K, _TOP_P = 50, 0.9

_Branch = tuple[int, ...]  # the tokens after the prompt


@dataclass(frozen=True)
class Sample:
    ids: _Branch
    state: list[float]  # the middle layer's output at the last token


class SampleTree:
    def __init__(self, run: Callable[..., Any], prompt_tokens: int, dtype: torch.dtype) -> None:
        """`run` calls the model with a cache that holds the prompt."""
        self._run, self._prompt_tokens, self._dtype = run, prompt_tokens, dtype
        self._random = torch.Generator().manual_seed(0)  # a run can be repeated
        self.cached: list[_Branch] = []  # for each token after the prompt, the branch that it ends

    def grow(
        self, logits: torch.Tensor, count: int, request: Request, is_last: Callable[[int], bool]
    ) -> list[Sample]:
        """`logits` are those after the prompt."""
        branches: list[_Branch] = [()] * count
        growing: dict[_Branch, torch.Tensor] = {(): logits}
        states: dict[_Branch, torch.Tensor] = {}
        while growing:
            request.cancellation.check()
            branches = [
                (*one, self._draw(growing[one] / request.temperature)) if one in growing else one
                for one in branches
            ]
            tips = [one for one in dict.fromkeys(branches) if one not in states]
            output = self._read(tips, logits.device)
            middle = output.hidden_states[len(output.hidden_states) // 2]
            states.update(zip(tips, middle[0], strict=True))
            growing = {
                tip: following
                for tip, following in zip(tips, output.logits[0], strict=True)
                if len(tip) < request.max_tokens and not is_last(tip[-1])
            }
        return [Sample(one, states[one].float().tolist()) for one in branches]

    def _read(self, tips: list[_Branch], device: torch.device) -> Any:
        self.cached += tips
        foreign = torch.tensor([[tip[: len(one)] != one for one in self.cached] for tip in tips])
        mask = torch.zeros(len(tips), self._prompt_tokens + len(self.cached), dtype=self._dtype)
        mask[:, self._prompt_tokens :][foreign] = torch.finfo(self._dtype).min
        places = [self._prompt_tokens + len(tip) - 1 for tip in tips]
        return self._run(
            input_ids=torch.tensor([[tip[-1] for tip in tips]], device=device),
            position_ids=torch.tensor([places], device=device),
            attention_mask=mask[None, None].to(device),
            output_hidden_states=True,
        )

    def _draw(self, logits: torch.Tensor) -> int:
        best, tokens = logits.float().topk(_TOP_K)
        chances = best.softmax(dim=-1).cpu()
        chances[chances.cumsum(dim=-1) - chances >= _TOP_P] = 0
        return int(tokens[int(torch.multinomial(chances, 1, generator=self._random))])
