"""For each term, the chunks that hold it and how often."""

from array import array
from collections.abc import Callable, Iterable
from hashlib import blake2b
from itertools import chain, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kb_adapter.base.languages import STOP_WORDS, language_of, stemmer_for, without_particles
from kb_adapter.base.words import words, words_and_parts
from kb_adapter.content.pages import Page
from kb_adapter.content.ratings import texts_in
from kb_adapter.index.keys import link_term, section_terms, word_term
from kb_adapter.index.rows import mapped_array

Numbers = NDArray[np.int64]

_ARRAYS = {"hashes": "<u8", "starts": "<i8", "chunks": "<i4", "counts": "u1", "lengths": "<i4"}
_STOP = 0  # the id of every stop word


def hashes_of(terms: Iterable[str]) -> NDArray[np.uint64]:
    digests = (blake2b(term.encode(errors="replace"), digest_size=8).digest() for term in terms)
    return np.frombuffer(b"".join(digests), "<u8")


class Postings:
    def __init__(self, folder: Path) -> None:
        self._hashes, self._starts, self._chunks, self._counts, self.lengths = (
            mapped_array(folder / f"{name}.bin", kind) for name, kind in _ARRAYS.items()
        )

    def of(self, term_hash: np.uint64) -> tuple[NDArray[np.int32], NDArray[np.uint8]] | None:
        place = int(self._hashes.searchsorted(term_hash))
        if place == len(self._hashes) or self._hashes[place] != term_hash:
            return None
        span = slice(*self._starts[place : place + 2].tolist())
        return self._chunks[span], self._counts[span]


class PostingsWriter:
    def __init__(self) -> None:
        self._ids = _Memo(lambda term: len(self._ids))
        self._ids[""] = _STOP
        self._word_ids = {language: self._memo_for(language) for language in STOP_WORDS}
        self._tokens, self._sizes, self._lengths = array("i"), array("i"), array("i")

    def add(self, page: Page) -> str:
        """Returns the page's language."""
        texts = (words_and_parts(f"{chunk.heading}\n{chunk.text}") for chunk in page.sections)
        opening = list(islice(texts, 5))
        language = language_of(list(chain.from_iterable(opening)))
        id_of = self._word_ids[language].__getitem__
        # The title counts twice: a page about a subject beats one that mentions it.
        names = page.title, page.title, *page.aliases, page.file_name
        in_every_chunk = list(map(id_of, words("\n".join(names))))
        in_first = list(map(id_of, words("\n".join(texts_in(page.fields.get("tags"))))))
        links = page.links
        for chunk, text in zip(page.sections, chain(opening, texts), strict=True):
            ids = [*filter(None, chain(in_every_chunk, in_first, map(id_of, text)))]
            self._lengths.append(len(ids))
            targets = (link_term(link.target) for link in links + chunk.links if link.target)
            ids += map(self._ids.__getitem__, chain(targets, section_terms(chunk)))
            self._tokens.extend(ids)
            self._sizes.append(len(ids))
            in_first, links = [], ()
        return language

    def write(self, folder: Path) -> None:
        hashes = hashes_of(self._ids)
        order = np.argsort(hashes)
        pairs = (np.argsort(order) << 32)[np.array(self._tokens)]
        pairs |= np.repeat(np.arange(len(self._sizes), dtype=np.int32), self._sizes)
        pairs, counts = np.unique(pairs, return_counts=True)
        starts = pairs.searchsorted(np.arange(len(hashes) + 1) << 32)
        arrays = hashes[order], starts, pairs, counts.clip(max=255), np.array(self._lengths)
        for (name, kind), values in zip(_ARRAYS.items(), arrays, strict=True):
            values.astype(kind).tofile(folder / f"{name}.bin")

    def _memo_for(self, language: str) -> "_Memo":
        stem = stemmer_for(language).stemWord
        memo = _Memo(lambda word: self._ids[word_term(language, stem(without_particles(word)))])
        memo.update(dict.fromkeys(STOP_WORDS[language], _STOP))
        return memo


class _Memo(dict[str, int]):
    def __init__(self, compute: Callable[[str], int]) -> None:
        self._compute = compute

    def __missing__(self, key: str) -> int:
        self[key] = value = self._compute(key)
        return value
