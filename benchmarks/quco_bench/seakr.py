"""SeaKR (arXiv 2406.19215) retrieves where samples of the next sentence end in unlike states."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from kb_adapter import Passage
from kb_adapter.base.words import words
from quco.evaluation.comparing import NoRetrieval
from quco.generate import Plan, Request, Review, Search, Turn
from quco.grading.answers import conclusion_of
from quco.prompt import with_passages
from quco.results import Usage
from quco_bench.baselines import is_content
from quco_bench.calls import WatchedModel

if TYPE_CHECKING:
    from quco.generate.models.sampling import Sample

#: From a request and a number to that many next sentences, and what they cost.
Sampler = Callable[[Request, int], tuple[Sequence["Sample"], Usage]]

# The authors' values, but for the length of a sample, where they allow 100 tokens.
_SAMPLES, _SAMPLE_TOKENS, _TEMPERATURE = 20, 32, 1.0
_REGULARISER = 1e-3
_LEAST_LOGPROB = math.log(0.9)  # of each token of a word in the query


@dataclass
class Seakr(NoRetrieval):
    """Rewrites an uncertain sentence, with the one passage that makes the model surest of it."""

    model: WatchedModel
    sample: Sampler
    threshold: float
    scores: list[float] = field(default_factory=list)  # of the drafts, for choosing a threshold
    usage: Usage = field(default_factory=Usage)  # of the samples

    def review(self, sentence: str, turn: Turn) -> Review:
        if turn.attempts or conclusion_of(sentence):
            return Review()
        asked = self.model.request
        start = replace(asked, prefix=(asked.prefix + self.model.text_before(sentence)).rstrip())
        self.scores.append(self._spread(start))
        if self.scores[-1] <= self.threshold:
            return Review()
        plan = self._finding_the_surest(self._query(sentence, turn), start, turn)
        return Review(search=plan, rewrite=True)

    def _query(self, sentence: str, turn: Turn) -> str:
        """The content words that are likely, or that the question or the last sentence holds."""
        given = words(" ".join((turn.question, *(last.text for last in turn.sentences[-1:]))))
        sure = (
            word
            for word, tokens in self.model.words_of(sentence)
            if set(words(word)).issubset(given)
            or all((token.logprob or 0) >= _LEAST_LOGPROB for token in tokens)
        )
        return " ".join(filter(is_content, sure)) or turn.question

    def _finding_the_surest(self, query: str, start: Request, turn: Turn) -> Plan:
        def spread_with(passages: Sequence[Passage]) -> float:
            messages = with_passages(start.conversation, passages)
            return self._spread(replace(start, messages=messages))

        yield Search((query,), "unlike samples")
        kept = {passage.titled_text for passage in start.passages}
        choices = [
            [replace(found, via=None), *start.passages]
            for found in turn.retrievals[-1].passages
            if found.titled_text not in kept
        ]
        return min(choices, key=spread_with) if choices else start.passages

    def _spread(self, start: Request) -> float:
        request = replace(start, max_tokens=_SAMPLE_TOKENS, temperature=_TEMPERATURE)
        samples, usage = self.sample(request, _SAMPLES)
        self.usage += usage
        return spread_of([sample.state for sample in samples])


def spread_of(states: Sequence[Sequence[float]]) -> float:
    """The log determinant of the centred states' regularised Gram matrix, per state."""
    centred = np.array(states) - np.mean(states, axis=1, keepdims=True)
    gram = centred @ centred.T + _REGULARISER * np.eye(len(states))
    return float(np.linalg.slogdet(gram).logabsdet) / len(states)
