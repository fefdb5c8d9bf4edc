"""Draws queries of each kind from a corpus, the same ones on every run."""

import random
from pathlib import Path

from kb_adapter.readers import read_pages
from quco.extract import RuleExtractor, lexicon
from quco.extract.sentences import split_sentences
from quco.infinigram import Corpus

QUERIES_PER_KIND = 200
RARE, FREQUENT = 100, 2000  # occurrences: at most, at least
_PAGES_SAMPLED, _CHARS_PER_PAGE = 400, 4000

_STOP_WORD_PHRASES = (
    *("the", "of the", "in the", "to the", "and the", "it is", "as a", "that the", "it was a"),
    *("one of the", "as well as", "in order to", "one of the most", "at the end of the"),
    *("for the first time", "to be or not to be", "such as the", "there is no"),
)

Query = tuple[str, ...]  # one phrase to count, or two to find together


def draw_queries(data: Path, corpus: Corpus) -> dict[str, list[Query]]:
    chance, extractor = random.Random(0), RuleExtractor()
    texts = [page.sections[0].text[:_CHARS_PER_PAGE] for page in read_pages(data)]
    texts = chance.sample(texts, min(len(texts), _PAGES_SAMPLED))
    sentences = [piece.text for text in texts for piece in split_sentences(text)]

    names = [extractor.entities(sentence) for sentence in sentences]
    names = [list(filter(_is_proper_name, found)) for found in names]
    counts = {name: corpus.count(name).value for found in names for name in found}
    rare = [name for name, count in counts.items() if count <= RARE]
    frequent = [name for name, count in counts.items() if count >= FREQUENT]

    def draw(*pools: list[str]) -> list[Query]:
        return [tuple(map(chance.choice, pools)) for _ in range(QUERIES_PER_KIND * all(pools))]

    together = [(found[0], found[-1]) for found in names if len(found) > 1]
    openings = [" ".join(text.split()[:12]) for text in sentences if text.count(" ") > 12]
    kinds: dict[str, list[Query]] = {
        "count, rare entity": draw(rare),
        "count, frequent entity": draw(frequent),
        "count, stop-word phrase": draw(list(_STOP_WORD_PHRASES)),
        "count, 12 words": draw(openings),
        "pair, from one sentence": chance.sample(together, min(len(together), QUERIES_PER_KIND)),
        "pair, rare and rare": draw(rare, rare),
        "pair, rare and frequent": draw(rare, frequent),
        "pair, frequent and frequent": draw(frequent, frequent),
    }
    return {kind: queries for kind, queries in kinds.items() if queries}


def _is_proper_name(name: str) -> bool:
    return name[0].isupper() and not lexicon.FUNCTION_WORDS.issuperset(name.lower().split())
