"""The baselines, as policies on the product's own loop. Each serves one question."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import fmean

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.languages import ENGLISH, STOP_WORDS
from kb_adapter.base.words import words
from quco.evaluation.comparing import NoRetrieval, RetrieveOnce
from quco.generate import Chunk, Review, Search, Turn
from quco_bench.calls import WatchedModel

#: From a text to its tokens' offsets, and for each token its attention to each.
Attention = Callable[[str], tuple[list[tuple[int, int]], list[list[float]]]]


class Unsupported(QuCoError):
    """The back end lacks what the method needs, so no question can be answered."""


class RetrieveEverySentence(RetrieveOnce):
    def review(self, sentence: str, turn: Turn) -> Review:
        return Review(search=Search((sentence,), "every sentence"))


@dataclass(frozen=True)
class RetrieveEverySpan(RetrieveOnce):
    model: WatchedModel

    def review(self, sentence: str, turn: Turn) -> Review:
        written = self.model.text.strip()
        is_last = self.model.was_cut and written.endswith(sentence)
        return Review(search=Search((written,), "every span") if is_last else None)


@dataclass(frozen=True)
class Flare(NoRetrieval):
    """Rewrites a sentence of unlikely words, after searching for its other words."""

    model: WatchedModel
    threshold: float

    def review(self, sentence: str, turn: Turn) -> Review:
        if turn.attempts:
            return Review()
        doubts = []
        for word, tokens in self.model.words_of(sentence):
            if not (known := [token.logprob for token in tokens if token.logprob is not None]):
                continue
            doubts.append((word, 1 - math.exp(fmean(known))))
        if not doubts:
            raise Unsupported("flare needs log-probabilities, which this model does not give")
        if fmean(doubt for _, doubt in doubts) <= self.threshold:
            return Review()
        query = " ".join(word for word, doubt in doubts if doubt <= self.threshold)
        return Review(search=Search((query or turn.question,), "unlikely words"), rewrite=True)


@dataclass(frozen=True)
class Dragin(NoRetrieval):
    """Rewrites at an uncertain word that later ones attend to, after searching for what that
    word itself attended to."""

    model: WatchedModel
    attention: Attention
    threshold: float
    query_words: int
    scores: list[float] = field(default_factory=list)  # of the drafts, for choosing a threshold

    def review(self, sentence: str, turn: Turn) -> Review:
        if turn.attempts:
            return Review()
        doubts = self.doubts_in(sentence)
        text = " ".join((turn.question, *(earlier.text for earlier in turn.sentences), sentence))
        all_words, paid = text.split(), self._between_words(text)
        first = len(all_words) - len(doubts)
        later = ([row[place] for row in paid[place + 1 :]] for place in range(first, len(paid)))
        received = [math.exp(max(column, default=0)) for column in later]
        scores = [
            doubt * got / fmean(received) for doubt, got in zip(doubts, received, strict=True)
        ]
        self.scores.append(max(scores))
        for place, score in enumerate(scores, first):
            if score > self.threshold:
                before = (earlier for earlier in range(place) if is_content(all_words[earlier]))
                chosen = sorted(before, key=lambda earlier: -paid[place][earlier])[
                    : self.query_words
                ]
                query = " ".join(all_words[earlier] for earlier in sorted(chosen)) or turn.question
                return Review(search=Search((query,), "an uncertain word"), rewrite=True)
        return Review()

    def doubts_in(self, sentence: str) -> list[float]:
        """One for each word."""
        own = self.model.words_of(sentence)
        return [entropy_of(tokens) if is_content(word) else 0 for word, tokens in own]

    def _between_words(self, text: str) -> list[list[float]]:
        """What each word's first token pays to all tokens of each word."""
        offsets, matrix = self.attention(text)
        tokens = [
            [
                n
                for n, (start, end) in enumerate(offsets)
                if start < word.end() and end > word.start()
            ]
            for word in re.finditer(r"\S+", text)
        ]
        return [
            [sum(matrix[own[0]][n] for n in other) if own else 0 for other in tokens]
            for own in tokens
        ]


def entropy_of(word: list[Chunk]) -> float:
    return max((token.entropy or 0 for token in word), default=0)


def is_content(word: str) -> bool:
    return not STOP_WORDS[ENGLISH].issuperset(words(word))
