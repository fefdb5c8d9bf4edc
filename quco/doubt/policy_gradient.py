"""One step of RLOO, the relative of PPO that needs no value model.

TRL's trainers run the prompt once for each sample. Here a prompt is a hundred times as long as a
sample, so it runs once, and all samples share its KV cache.
"""

import copy
import math
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

from quco.confidence.stated import MAX_TOKENS, rating_in
from quco.doubt.answering import Case
from quco.doubt.reward import reward_for
from quco.generate.models.templates import ChatTemplate
from quco.generate.models.transformers import cache_name_of

_UNFINISHED = re.compile(r"\s*\**(?:\d{1,2}[.,]?)?")


class Outcome(NamedTuple):
    reward: float
    malformed: float  # the share of the samples


@dataclass(frozen=True)
class Learner:
    model: Any
    tokenizer: Any
    samples: int
    kl_weight: float
    entropy_weight: float

    def learn_from(self, case: Case) -> Outcome:
        """Adds the case's gradient. Only the tokens of the sampled ratings are in the loss."""
        ids = ChatTemplate(self.tokenizer).token_ids(case.request)
        prompt = torch.tensor([ids], device=self.model.device)
        with torch.no_grad(), self.model.disable_adapter():
            untrained = self._read(prompt)
        trained = self._read(prompt)
        tokens, counted = self._sample(*trained)
        texts = self._texts(tokens, counted)
        ratings = [rating_in(text) for text in texts]
        earned = [reward_for(r, case.is_right, case.is_one_of_several) for r in ratings]
        logprobs = self._logprobs(*trained, tokens, counted)
        with torch.no_grad(), self.model.disable_adapter():
            drift = logprobs - self._logprobs(*untrained, tokens, counted)
        # A rating that is no longer drawn gets no gradient, so rare ones earn a bonus.
        bonus = [-self.entropy_weight * math.log(ratings.count(r) / self.samples) for r in ratings]
        rewards = drift.new_tensor(earned) + drift.new_tensor(bonus) - self.kl_weight * drift
        # Not divided by their spread, which would reward overconfidence.
        advantages = (rewards - rewards.mean()) * self.samples / (self.samples - 1)
        (-(advantages * logprobs).mean()).backward()  # type: ignore[no-untyped-call]
        return Outcome(sum(earned) / self.samples, ratings.count(None) / self.samples)

    def _read(self, prompt: torch.Tensor) -> tuple[torch.Tensor, Any]:
        output = self.model(input_ids=prompt, use_cache=True, logits_to_keep=1)
        return output.logits[:, -1].float(), output[cache_name_of(self.model)]

    def _after(self, cache: Any, tokens: torch.Tensor) -> torch.Tensor:
        output = self.model(input_ids=tokens, **{cache_name_of(self.model): cache})
        logits: torch.Tensor = output.logits.float()
        return logits

    @torch.no_grad()
    def _sample(self, logits: torch.Tensor, cache: Any) -> tuple[torch.Tensor, torch.Tensor]:
        """The tokens, and which of them come before the rating's end is plain."""
        cache, logits = _repeated(cache, self.samples), logits.expand(self.samples, -1)
        columns: list[torch.Tensor] = []
        counted = [torch.ones(self.samples, 1, dtype=torch.bool, device=logits.device)]
        while True:
            columns.append(torch.multinomial(logits.softmax(dim=-1), 1))
            tokens, mask = torch.cat(columns, dim=1), torch.cat(counted, dim=1)
            is_open = [[bool(_UNFINISHED.fullmatch(text))] for text in self._texts(tokens, mask)]
            counted.append(counted[-1] & torch.tensor(is_open, device=logits.device))
            if len(columns) == MAX_TOKENS or not counted[-1].any():
                return tokens, mask
            logits = self._after(cache, columns[-1])[:, -1]

    def _texts(self, tokens: torch.Tensor, counted: torch.Tensor) -> list[str]:
        return [self.tokenizer.decode(row[mask]) for row, mask in zip(tokens, counted, strict=True)]

    def _logprobs(
        self, first: torch.Tensor, cache: Any, tokens: torch.Tensor, counted: torch.Tensor
    ) -> torch.Tensor:
        """Of each whole sample. Equal ones, which are most, are run once."""
        distinct, places = torch.unique(tokens * counted, dim=0, return_inverse=True)
        logits = first.expand(len(distinct), -1)[:, None]
        if distinct.shape[1] > 1:
            later = self._after(_repeated(cache, len(distinct)), distinct[:, :-1])
            logits = torch.cat([logits, later], dim=1)
        each = logits.log_softmax(dim=-1).gather(-1, distinct[..., None])[..., 0]
        whole: torch.Tensor = (each[places] * counted).sum(dim=1)
        return whole


def _repeated(cache: Any, times: int) -> Any:
    """A copy, through which gradients still reach the prompt."""
    twin = copy.copy(cache)
    twin.layers = [copy.copy(layer) for layer in cache.layers]
    twin.batch_repeat_interleave(times)
    return twin
