"""Draws queries of each kind from a corpus, the same ones on every run."""

import random
from collections.abc import Sequence

from kb_adapter.base.words import phrase_key
from quco.extract import RuleExtractor
from quco.extract.language import lexicon
from quco.extract.sentences import split_sentences
from quco.infinigram import Corpus
from quco_bench.index_text import RARE, Article

QUERIES_PER_KIND = 200
FREQUENT = 2000  # occurrences, at least
_PAGES_SAMPLED, _CHARS_PER_PAGE = 400, 4000

_STOP_WORD_PHRASES = (
    *("the", "of the", "in the", "to the", "and the", "it is", "as a", "that the", "it was a"),
    *("one of the", "as well as", "in order to", "one of the most", "at the end of the"),
    *("for the first time", "to be or not to be", "such as the", "there is no"),
)

Query = tuple[str, ...]  # one phrase to count, or two to find together


def draw_queries(
    articles: Sequence[Article], whole: Corpus, largest: Corpus
) -> dict[str, list[Query]]:
    """A rare name is rare even in the largest text. A frequent one is so in the whole file."""
    chance, extractor = random.Random(0), RuleExtractor()
    texts = [text[:_CHARS_PER_PAGE] for _, text in articles]
    texts = chance.sample(texts, min(len(texts), _PAGES_SAMPLED))
    sentences = [piece.text for text in texts for piece in split_sentences(text)]

    names = [extractor.entities(sentence) for sentence in sentences]
    names = [list(filter(_is_proper_name, found)) for found in names]
    distinct = dict.fromkeys(name for found in names for name in found)
    rare = [name for name in distinct if largest.count(name).value <= RARE]
    frequent = [name for name in distinct if whole.count(name).value >= FREQUENT]

    def draw(*pools: list[str]) -> list[Query]:
        drawn = (tuple(map(chance.choice, pools)) for _ in range(2 * QUERIES_PER_KIND * all(pools)))
        return [*filter(_has_no_name_twice, drawn)][:QUERIES_PER_KIND]

    together = [(found[0], found[-1]) for found in names if len(found) > 1]
    together = [*filter(_has_no_name_twice, together)]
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


def _has_no_name_twice(query: Query) -> bool:
    return len({*map(phrase_key, query)}) == len(query)


def _is_proper_name(name: str) -> bool:
    return name[0].isupper() and not lexicon.FUNCTION_WORDS.issuperset(name.lower().split())
