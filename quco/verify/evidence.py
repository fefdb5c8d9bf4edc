"""The sources of evidence for one claim, as one: the prompt's passages, the wiki, the corpus."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from kb_adapter import Passage
from kb_adapter.words import contains
from quco.infinigram import Corpus, CorpusUnavailable, Match
from quco.infinigram.combined import is_remote

Names = Sequence[str]

_DOCUMENTS_READ = 4
_WORDS_AROUND = 80


@dataclass(frozen=True)
class Source:
    corpus: Corpus
    threshold: int  # the co-occurrences that support a claim
    window: int

    def documents(self, *terms: Names, window: int | None = None) -> list[Match]:
        """A corpus that only counts has none."""
        if search := getattr(self.corpus, "matches", None):
            with suppress(CorpusUnavailable):  # the count stands without them
                reach = min(window or self.window, self.window)
                return list(
                    search(*terms, window=reach, limit=_DOCUMENTS_READ, context=_WORDS_AROUND)
                )
        return []

    def documents_of_pair(self, owner: Names, value: Names, cues: Names) -> Iterator[Match]:
        """Those that are likeliest to state the relation come too, however many there are."""
        found = self.documents(owner, value)
        yield from found
        if len(found) == _DOCUMENTS_READ:
            cues = cues[:4] if is_remote(self.corpus) else cues
            yield from self.documents(owner, value, *[cues][: bool(cues)], window=30)


def passages_with(passages: Sequence[Passage], *terms: Names) -> list[Match]:
    return [
        Match(passage.title, passage.source, passage.text)
        for passage in passages
        if all(contains(passage.titled_text, *term) for term in terms)
    ]
