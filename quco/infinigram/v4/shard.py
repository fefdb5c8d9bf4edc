"""Answers queries from one infini-gram shard, by walking its suffix array like a trie."""

from collections.abc import Iterator

import numpy as np

from quco.infinigram.corpus import Count, Phrases
from quco.infinigram.remote.protocol import title_and_source
from quco.infinigram.spans import NOWHERE, Positions, Spans, merged
from quco.infinigram.v4.files import ShardFiles
from quco.infinigram.v4.speller import Speller

MAX_LISTED = 200_000  # each listed occurrence costs a read at a random place
_SAMPLE_SIZE = 5000
_MAX_SEPARATORS_IN_A_ROW = 3

Spellings = dict[tuple[int, ...], range]  # the ranks of each run of tokens that occurs


class V4Shard:
    def __init__(self, files: ShardFiles, speller: Speller) -> None:
        self._files, self._speller = files, speller
        self.documents = files.documents
        self.size = len(files.tokens) - (len(files.documents) - 1)

    def count(self, phrases: Phrases) -> Count:
        spans = self.find(phrases)
        return Count(len(spans.starts) + spans.unlisted, exact=not spans.unlisted)

    def find(self, phrases: Phrases, around: Positions | None = None, window: int = 0) -> Spans:
        spellings: Spellings = {}
        for text in phrases.values():
            spellings |= self._spellings(text)
        if around is not None:
            return merged(list(self._scan(spellings, around, window)))
        occurrences = sum(map(len, spellings.values()))
        step = 1 if occurrences <= MAX_LISTED else max(occurrences // _SAMPLE_SIZE, 2)
        found = [
            self._whole_words(tokens, self._files.positions(ranks[::step]))
            for tokens, ranks in spellings.items()
        ]
        listed = merged(found)
        return listed._replace(unlisted=(step - 1) * max(len(listed.starts), 1))

    def text(self, start: int, stop: int) -> str:
        tokens = self._files.tokens[start:stop]
        return self._speller.tokenizer.decode(tokens[tokens != self._files.separator].tolist())

    def title_and_source(self, document: int) -> tuple[str, str]:
        return title_and_source(self._files.metadata(document))

    def _spellings(self, text: str) -> Spellings:
        steps = self._speller.steps(text)
        found: Spellings = {}
        trail: list[tuple[tuple[int, ...], range, int, int]]
        trail = [((), range(len(self._files.tokens)), 0, 0)]
        seen = set()
        while trail:
            tokens, ranks, offset, idle = trail.pop()
            for step in steps[offset]:
                longer, stalls = tokens + step.tokens, idle + 1 if step.reached == offset else 0
                if stalls >= _MAX_SEPARATORS_IN_A_ROW or (longer, step.reached) in seen:
                    continue
                if narrower := self._files.narrow(ranks, len(tokens), step.tokens):
                    seen.add((longer, step.reached))
                    if step.reached == len(steps):
                        found[longer] = narrower
                    else:
                        trail.append((longer, narrower, step.reached, stalls))
        return found

    def _whole_words(self, tokens: tuple[int, ...], starts: Positions) -> Spans:
        """Leaves out the "Bern" in "Bernoulli"."""
        text, opens, closes = (
            self._files.tokens,
            self._speller.opens_word,
            self._speller.closes_word,
        )
        if not opens[tokens[0]]:
            starts = starts[closes.take(text[starts - 1], mode="clip")]
        if not closes[tokens[-1]]:
            # Past the end is the first token again, which is a separator.
            following = text.take(starts + len(tokens), mode="wrap")
            starts = starts[opens.take(following, mode="clip")]
        return Spans(starts, len(tokens))

    def _scan(self, spellings: Spellings, around: Positions, window: int) -> Iterator[Spans]:
        """Reads the text around the anchors, for a phrase that is too common to list."""
        text = self._files.tokens
        following = self.documents.searchsorted(around, "right")
        firsts = np.maximum(around - window, self.documents[following - 1]).tolist()
        pasts = np.minimum(around + window + 1, self.documents[following]).tolist()
        opens_spelling = np.zeros(len(self._speller.opens_word), bool)
        opens_spelling[[tokens[0] for tokens in spellings]] = True
        candidates, done = [NOWHERE], 0
        for first, past in zip(firsts, pasts, strict=True):
            first, done = max(first, done), past
            candidates.append(
                np.flatnonzero(opens_spelling.take(text[first:past], mode="clip")) + first
            )
        places = np.concatenate(candidates)
        for tokens in spellings:
            starts = places
            for offset, token in enumerate(tokens):
                starts = starts[text.take(starts + offset, mode="wrap") == token]
            yield self._whole_words(tokens, starts)
