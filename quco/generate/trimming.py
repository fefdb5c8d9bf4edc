"""Cuts passages down to the sentences that bear on a question. Small models drown in the rest."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from kb_adapter import Passage
from kb_adapter.base.languages import STOP_WORDS, language_of, stemmer_for
from kb_adapter.base.words import WORD, contains, phrase_key, unqualified, words
from quco.extract.language.roles import CUES, FAMILY, meaning_of
from quco.extract.sentences import split_sentences

Terms = Callable[[str], frozenset[str]]

# Chosen on the train files of both benchmarks.
_ALWAYS_KEPT = 2  # passages of each search
_LEAST_SHARE = 0.55  # of the best score, for the others
_ASKED_LINK = 0.3  # added to the share of a page that is linked in the role that was asked for
_WORDS_BEFORE_LINK = 4
_OPEN_TERMS = 2
_FURTHER_SENTENCES = 2  # beside the first, which says what the passage is about
_ALREADY_SAID = 0.4  # what is left of a word that the first sentence has too
_NAMES_A_PASSAGE = 3.0

# A question that wants an account, and not one fact, needs whole passages.
_WANTS_ACCOUNT = frozenset(
    words(
        """why explain describe summarise summarize list tell compare write give show steps
        warum wieso erkläre beschreibe wie"""
    )
)
_AMOUNTS = "how many", "how much", "how old", "how long", "how often", "how far"
_MAX_QUESTION_WORDS = 80


def asks_for_one_fact(question: str) -> bool:
    said = words(question)
    asks_how = "how" in said and not contains(question, *_AMOUNTS)
    defines = said[:2] in (["what", "is"], ["what", "are"], ["who", "is"]) and len(said) <= 5
    return not (
        asks_how or defines or _WANTS_ACCOUNT.intersection(said[:3]) or said[_MAX_QUESTION_WORDS:]
    )


def worth_showing(query: str, ranking: Sequence[Passage], subject: str = "") -> list[Passage]:
    """One search's passages without its stragglers, in the order in which to read them.

    A small model takes its answer from what it read last. That is made the best page that the
    query does not name, since an answer is more often where a named page leads than on it.
    """
    # Another retriever's scores may be distances, or missing.
    if not (ranking and ranking[0].why and ranking[0].score > 0):
        return list(ranking)[::-1]
    terms, best = _terms_in_language_of(query), ranking[0]
    asked = [passage for passage in ranking if _is_linked_as_asked(passage, query, terms)]

    def share(passage: Passage) -> float:
        return min(passage.score / best.score + _ASKED_LINK * (passage in asked), 1)

    ranked = sorted(ranking, key=share, reverse=True)
    if subject and contains(best.title, unqualified(subject)):
        own = [passage for passage in ranked if _name(passage) == _name(best)][:_ALWAYS_KEPT]
        kept = [passage for passage in ranked if passage in own or passage in asked]
    else:
        kept = [p for n, p in enumerate(ranked) if n < _ALWAYS_KEPT or share(p) >= _LEAST_SHARE]
    named = [passage for passage in kept if contains(query, _name(passage))]
    others = [passage for passage in kept if passage not in named]
    return [*others[:0:-1], *named[::-1], *others[:1]]


def query_for_the_rest(question: str, shown: Sequence[Passage]) -> str | None:
    """If the passages leave some of the question's words open, the next page is missing. It is
    sought by the best page's name, and what the question says beyond that page."""
    terms = _terms_in_language_of(question)
    ours = [passage for passage in shown if passage.why]
    if not ours or len(_open_terms(question, shown, terms)) < _OPEN_TERMS:
        return None
    best = max(ours, key=lambda passage: passage.score)
    beyond = (word for word in WORD.findall(question) if terms(word) - terms(best.titled_text))
    return " ".join((_name(best), *beyond)).strip()


def with_the_rest(question: str, shown: list[Passage], found: Sequence[Passage]) -> list[Passage]:
    terms = _terms_in_language_of(question)
    missing = _open_terms(question, shown, terms)
    adding = [passage for passage in found if terms(passage.titled_text) & missing]
    return [*shown[:-1], *adding[:1], *shown[-1:]]


def excerpts(question: str, passages: Sequence[Passage]) -> list[Passage]:
    terms = _terms_in_language_of(question)
    sentences = [_sentences_of(passage) for passage in passages]
    counts = Counter(term for own in sentences for sentence in own for term in terms(sentence))
    total, asked = sum(map(len, sentences)), terms(question)
    asked |= FAMILY if "relative" in asked else frozenset()  # an uncle is a parent's brother

    def excerpt(passage: Passage, own: list[str]) -> Passage:
        wanted, opening = asked - terms(passage.title), terms(own[0])
        names = {_name(other) for other in passages if other.title}
        others = [name for name in names if not contains(f"{passage.title} {own[0]}", name)]

        def worth(place: int) -> float:
            return _NAMES_A_PASSAGE * contains(own[place], *others) + sum(
                math.log1p(total / counts[term]) * (_ALREADY_SAID if term in opening else 1)
                for term in terms(own[place]) & wanted
            )

        best = sorted(filter(worth, range(1, len(own))), key=worth, reverse=True)
        kept = sorted([0, *best[:_FURTHER_SENTENCES]])
        return replace(passage, text=" ".join(own[place] for place in kept))

    return [excerpt(p, own) if own else p for p, own in zip(passages, sentences, strict=True)]


def _open_terms(question: str, shown: Sequence[Passage], terms: Terms) -> frozenset[str]:
    return terms(question).difference(*(terms(passage.titled_text) for passage in shown))


def _name(passage: Passage) -> str:
    return unqualified(passage.title)


def _sentences_of(passage: Passage) -> list[str]:
    """None of a list, a table or code, whose lines mean little apart."""
    if "\n" in passage.text.strip() or not passage.why:
        return []
    return [piece.text for piece in split_sentences(passage.text) if piece.text]


def _is_linked_as_asked(passage: Passage, query: str, terms: Terms) -> bool:
    """As in "directed by [[Ada]]", where the director was asked for."""
    if not passage.via:
        return False
    before, found, _ = phrase_key(passage.via.text).partition(phrase_key(_name(passage)) or "?")
    cues = terms(" ".join(before.split()[-_WORDS_BEFORE_LINK:]))
    return bool(found and cues & (terms(query) - terms(f"{passage.via.title} {passage.title}")))


def _terms_in_language_of(question: str) -> Terms:
    language = language_of(words(question))
    stemmer = stemmer_for(language)

    @cache
    def terms(text: str) -> frozenset[str]:
        """Stems, but one term for all words of a role, such as "born" and "birthplace"."""
        found = set[str]()
        for word in set(words(text)) - STOP_WORDS[language]:
            roles = meaning_of(word).roles if word in CUES else None
            found |= roles or {stemmer.stemWord(word)}
        return frozenset(found)

    return terms
