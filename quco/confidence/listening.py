"""Gathers what the model itself can tell of its answer."""

from collections.abc import Collection, Generator
from contextlib import closing
from dataclasses import dataclass, field, replace

from quco.confidence.signals import of_tokens
from quco.confidence.stated import HIGHEST, asking_to_rate, rating_in
from quco.generate import Chunk, Model, Request
from quco.generate.models.model import chunks_of
from quco.results import Signals, Usage


@dataclass
class Listener:
    """Stands in for the model during one answer."""

    model: Model
    wanted: Collection[str]  # of the `model_signals` setting
    usage: Usage = field(default_factory=Usage)  # of the call for a rating
    _request: Request | None = None
    _calls: list[list[Chunk]] = field(default_factory=list)

    def stream(self, request: Request) -> Generator[Chunk]:
        self._request = request
        self._calls.append([])
        asks = request.logprobs or "logprobs" in self.wanted
        with closing(chunks_of(self.model, replace(request, logprobs=asks))) as chunks:
            for chunk in chunks:
                if "logprobs" in self.wanted:
                    self._calls[-1].append(chunk)
                yield chunk

    def signals(self, reply: str) -> Signals:
        found = of_tokens(self._calls, reply)
        if "stated" in self.wanted and self._request:
            request = asking_to_rate(self._request.messages, reply)
            chunks = list(
                self.model.stream(replace(request, cancellation=self._request.cancellation))
            )
            self.usage = Usage(
                prompt_tokens=max((chunk.prompt_tokens or 0 for chunk in chunks), default=0),
                completion_tokens=sum(chunk.tokens for chunk in chunks),
                model_calls=1,
            )
            rating = rating_in("".join(chunk.text for chunk in chunks))
            found["stated"] = 0.5 if rating is None else rating / HIGHEST
            found["stated_malformed"] = rating is None
        return found
