"""The sources of evidence for one claim, as one: the prompt's passages, the wiki, the corpus."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from kb_adapter import Passage
from kb_adapter.base.words import contains
from quco.infinigram import Corpus, Count, Match, Term
from quco.infinigram.combined import is_remote
from quco.infinigram.corpus import StopsEarly, cooccur_up_to
from quco.infinigram.local import LocalCorpus
from quco.results import COUNTED_UP_TO

Names = Sequence[str]

_DOCUMENTS_READ = 4
_WORDS_AROUND = 80


@dataclass(frozen=True)
class Counted:
    corpus: Corpus
    threshold: int  # the co-occurrences that support a claim
    window: int

    def together(self, head: Term, tail: Term) -> Count:
        """Far enough for the threshold and for a reader. Two frequent names take long to count."""
        return cooccur_up_to(self.corpus, head, tail, self.window, self._enough)

    def exceeds(self, limit: float, together: int, head: Term, tail: Term) -> bool:
        """Whether a pair's whole count is over the limit, given what `together` found."""
        if self._enough <= together <= limit and isinstance(self.corpus, StopsEarly):
            together = self.corpus.cooccur_up_to(head, tail, self.window, int(limit) + 1).value
        return together > limit

    @property
    def _enough(self) -> int:
        return max(self.threshold, COUNTED_UP_TO)

    def documents(self, *terms: Names, window: int | None = None) -> Iterable[Match]:
        """A corpus that only counts has none. A local one makes each snippet when it is wanted."""
        reach = min(window or self.window, self.window)
        if isinstance(self.corpus, LocalCorpus):
            return islice(self.corpus.each_match(terms, reach, _WORDS_AROUND), _DOCUMENTS_READ)
        if search := getattr(self.corpus, "matches", None):
            return list(search(*terms, window=reach, limit=_DOCUMENTS_READ, context=_WORDS_AROUND))
        return []

    def documents_of_pair(self, owner: Names, value: Names, cues: Names) -> Iterator[Match]:
        """Those that are likeliest to state the relation come too, however many there are."""
        read = 0
        for document in self.documents(owner, value):
            read += 1
            yield document
        if read == _DOCUMENTS_READ:
            cues = cues[:4] if is_remote(self.corpus) else cues
            yield from self.documents(owner, value, *[cues][: bool(cues)], window=30)


def passages_with(passages: Sequence[Passage], *terms: Names) -> list[Match]:
    return [
        Match(passage.title, passage.source, passage.text)
        for passage in passages
        if all(contains(passage.titled_text, *term) for term in terms)
    ]
