"""Wraps the parts that one question uses, to time them and to cache and watch the model's calls."""

import time
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import astuple, dataclass, field, replace
from typing import Any, cast

from kb_adapter import Passage, Retriever
from kb_adapter.base.json_cache import JsonCache
from quco.generate import Chunk, Model, Opening, Plan, Policy, Request, Review, Search, Turn
from quco.model import chunks_of


@dataclass
class Clock:
    seconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))

    @contextmanager
    def timing(self, part: str) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self.seconds[part] += time.perf_counter() - started


@dataclass(frozen=True)
class TimedRetriever:
    retriever: Retriever
    clock: Clock

    def search(self, query: str, k: int) -> Sequence[Passage]:
        with self.clock.timing("retrieval"):
            return self.retriever.search(query, k)


@dataclass(frozen=True)
class TimedPolicy:
    policy: Policy
    clock: Clock

    def start(self, turn: Turn) -> Opening:
        turn.history = ()  # the demonstrations are no conversation that a question follows up on
        with self.clock.timing("policy"):
            opening = self.policy.start(turn)
        return replace(opening, search=self._timed(opening.search))

    def review(self, sentence: str, turn: Turn) -> Review:
        with self.clock.timing("policy"):
            review = self.policy.review(sentence, turn)
        return replace(review, search=self._timed(review.search))

    def _timed(self, search: Search | Plan | None) -> Search | Plan | None:
        return search if search is None or isinstance(search, Search) else self._steps(search)

    def _steps(self, plan: Plan) -> Plan:
        """The searches between its steps are not the policy's time."""
        while True:
            try:
                with self.clock.timing("policy"):
                    step = next(plan)
            except StopIteration as end:
                return cast(Sequence[Passage] | None, end.value)
            yield step


@dataclass(frozen=True)
class CachedModel:
    """A cached call costs the time that it first took, so that the order of methods is no edge."""

    model: Model
    cache: JsonCache
    identity: object
    clock: Clock

    def stream(self, request: Request) -> Generator[Chunk]:
        key = [
            self.identity,
            request.messages,
            request.prefix,
            request.max_tokens,
            request.logprobs,
        ]
        stored: Any = None if request.temperature else self.cache.get(key)
        is_whole, steps = stored or (False, list[Any]())
        known = len(steps)
        try:
            for seconds, fields in steps[:known]:
                self.clock.seconds["model"] += seconds
                yield Chunk(*fields)
            if not is_whole:  # as where another method rejected the draft
                with closing(self._after([Chunk(*fields) for _, fields in steps], request)) as rest:
                    started = time.perf_counter()
                    for chunk in rest:
                        steps.append((time.perf_counter() - started, astuple(chunk)))
                        self.clock.seconds["model"] += steps[-1][0]
                        yield chunk
                        started = time.perf_counter()
                is_whole, known = True, -1
        finally:
            if len(steps) > known and not request.temperature:
                self.cache.set(key, [is_whole, steps])

    def _after(self, known: list[Chunk], request: Request) -> Generator[Chunk]:
        """Asks again and skips what is known. A server need not say the same twice."""
        with closing(chunks_of(self.model, request)) as chunks:
            if all(old.text == next(chunks, Chunk("")).text for old in known):
                yield from chunks
                return
        prefix, left = (
            "".join(c.text for c in known),
            request.max_tokens - sum(c.tokens for c in known),
        )
        yield from chunks_of(
            self.model, replace(request, prefix=request.prefix + prefix, max_tokens=max(left, 1))
        )


@dataclass
class WatchedModel:
    """Shows a baseline the tokens of the call that is under way, and can end it early."""

    model: Model
    logprobs: bool = False
    span: int | None = None  # tokens of one call; it goes on to the end of the word
    chunks: list[Chunk] = field(default_factory=list)
    was_cut: bool = False
    request: Request = field(init=False)

    def stream(self, request: Request) -> Generator[Chunk]:
        self.request, self.chunks, self.was_cut, tokens = request, [], False, 0
        with closing(
            chunks_of(self.model, replace(request, logprobs=self.logprobs or request.logprobs))
        ) as chunks:
            for chunk in chunks:
                if self.span and tokens >= self.span and chunk.text[:1].isspace():
                    self.was_cut = True
                    yield Chunk("", 0, finish_reason="length")
                    return
                tokens += chunk.tokens
                self.chunks.append(chunk)
                yield chunk

    @property
    def text(self) -> str:
        return "".join(chunk.text for chunk in self.chunks)

    def text_before(self, sentence: str) -> str:
        return self.text.rpartition(sentence)[0]

    def words_of(self, sentence: str) -> list[tuple[str, list[Chunk]]]:
        """Each word of a sentence that has just been written, with its tokens."""
        place, words = self.text.rfind(sentence), []
        for word in sentence.split():
            place = self.text.index(word, place)
            words.append((word, list(self._between(place, place := place + len(word)))))
        return words

    def _between(self, start: int, end: int) -> Iterator[Chunk]:
        offset = 0
        for chunk in self.chunks:
            if offset < end and (offset := offset + len(chunk.text)) > start and chunk.text:
                yield chunk
