"""Corpus statistics: how often phrases occur, and how often near each other."""

from quco.infinigram.corpus import Corpus, CorpusUnavailable, Count, Match, SearchableCorpus, Term
from quco.infinigram.opening import open_corpus

__all__ = [
    "Corpus",
    "CorpusUnavailable",
    "Count",
    "Match",
    "SearchableCorpus",
    "Term",
    "open_corpus",
]
