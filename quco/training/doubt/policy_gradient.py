"""One step of RLOO, the relative of PPO that needs no value model.

TRL's trainers run the prompt once for each sample. Here a prompt is a hundred times as long as a
sample, so all samples share its reading.
"""

import math
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

from quco.confidence.stated import MAX_TOKENS, rating_in
from quco.training.doubt.answering import Case
from quco.training.doubt.readings import Reading
from quco.training.doubt.reward import reward_for

_UNFINISHED = re.compile(r"\s*\**(?:\d{1,2}[.,]?)?")

Sample = tuple[int, ...]


class Outcome(NamedTuple):
    reward: float
    malformed: float  # the share of the samples


@dataclass(frozen=True)
class Learner:
    tokenizer: Any
    samples: int
    kl_weight: float
    entropy_weight: float

    def learn_from(self, case: Case, reading: Reading) -> Outcome:
        """Adds the case's gradient. Only the tokens of the sampled ratings are in the loss."""
        samples = self._sample(reading)
        ratings = [rating_in(self.tokenizer.decode(sample)) for sample in samples]
        earned = [reward_for(r, case.is_right, case.is_one_of_several) for r in ratings]
        # A rating that is no longer drawn gets no gradient, so rare ones earn a bonus.
        bonus = [-self.entropy_weight * math.log(ratings.count(r) / self.samples) for r in ratings]
        rewards = torch.tensor(earned) + torch.tensor(bonus)
        if self.kl_weight:
            with torch.no_grad(), reading.model.disable_adapter():
                rewards += self.kl_weight * _logprobs(reading, samples)
        logprobs = _logprobs(reading, samples)
        rewards -= self.kl_weight * logprobs.detach()
        # Not divided by their spread, which would reward overconfidence.
        advantages = (rewards - rewards.mean()) * self.samples / (self.samples - 1)
        (-(advantages * logprobs).mean()).backward()  # type: ignore[no-untyped-call]
        return Outcome(sum(earned) / self.samples, ratings.count(None) / self.samples)

    @torch.no_grad()
    def _sample(self, reading: Reading) -> list[Sample]:
        """Each ends as soon as its rating is plain. Equal ones, which are most, are run once."""
        samples: list[Sample] = [()] * self.samples
        for _ in range(MAX_TOKENS):
            distinct = dict.fromkeys(samples)
            growing = [s for s in distinct if _UNFINISHED.fullmatch(self.tokenizer.decode(s))]
            if not growing:
                break
            chances = reading.logits_after(_padded(growing, reading))[:, -1].softmax(dim=-1)
            draws = torch.multinomial(chances, self.samples, replacement=True).tolist()
            drawn = dict(zip(growing, draws, strict=True))
            samples = [(*s, drawn[s][at]) if s in drawn else s for at, s in enumerate(samples)]
        return samples


def _logprobs(reading: Reading, samples: list[Sample]) -> torch.Tensor:
    """Of each whole sample."""
    stems = list(dict.fromkeys(sample[:-1] for sample in samples))
    each = reading.logits_after(_padded(stems, reading)).log_softmax(dim=-1)
    places = [
        (number, stems.index(sample[:-1]), position, token)
        for number, sample in enumerate(samples)
        for position, token in enumerate(sample)
    ]
    numbers, *where = torch.tensor(places).T
    return torch.zeros(len(samples)).index_add(0, numbers, each[tuple(where)].cpu())


def _padded(rows: list[Sample], reading: Reading) -> torch.Tensor:
    width = max(map(len, rows))
    filled = [[*row, *[0] * (width - len(row))] for row in rows]
    return torch.tensor(filled, dtype=torch.long, device=reading.model.device)
