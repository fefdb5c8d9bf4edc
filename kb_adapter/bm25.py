"""A BM25 store of passages, memory-mapped from a folder."""

import json
from collections.abc import Iterable
from pathlib import Path

import bm25s
import numpy as np
import Stemmer
from bm25s.stopwords import STOPWORDS_EN_PLUS

from kb_adapter.passages import Passage
from kb_adapter.words import words

_STOP_WORDS = frozenset(STOPWORDS_EN_PLUS)


def _terms(text: str) -> list[str]:
    kept = [word for word in words(text) if word not in _STOP_WORDS]
    # A stemmer may not be shared between threads, and costs little to make.
    stems: list[str] = Stemmer.Stemmer("english", 0).stemWords(kept)
    return stems


def write_store(passages: Iterable[Passage], folder: Path) -> None:
    # The title counts twice: a page about a subject beats one that mentions it.
    vocabulary: dict[str, int] = {"": 0}
    term_ids, offsets = [], [0]
    with (folder / "passages.jsonl").open("wb") as file:
        for passage in passages:
            terms = _terms(f"{passage.title}\n{passage.titled_text}") or [""]
            term_ids.append([vocabulary.setdefault(term, len(vocabulary)) for term in terms])
            offsets.append(offsets[-1] + file.write(json.dumps(vars(passage)).encode() + b"\n"))
    np.save(folder / "offsets.npy", offsets)
    ranker = bm25s.BM25()
    ranker.index((term_ids, vocabulary), show_progress=False)
    ranker.save(folder, show_progress=False)


class BM25Store:
    def __init__(self, folder: Path) -> None:
        self._ranker = bm25s.BM25.load(folder, mmap=True, allow_pickle=False)
        self._offsets = np.load(folder / "offsets.npy", mmap_mode="r")
        self._passages = np.memmap(
            folder / "passages.jsonl", np.uint8, "r", shape=self._offsets[-1]
        )

    def search(self, query: str, k: int) -> list[Passage]:
        terms = list(dict.fromkeys(_terms(query)))
        if not terms:
            return []
        scores = self._ranker.get_scores(terms)
        matches = np.flatnonzero(scores > 0)
        best = matches[np.argsort(-scores[matches], kind="stable")[:k]]
        return [self._passage(number, float(scores[number])) for number in best]

    def _passage(self, number: int, score: float) -> Passage:
        line = self._passages[self._offsets[number] : self._offsets[number + 1]]
        return Passage(**json.loads(line.tobytes()) | {"score": round(score, 4)})
