"""Verdicts on single claims."""

import logging
from collections.abc import Sequence

from kb_adapter import Passage
from kb_adapter.words import contains
from quco.extract import Context, Triple
from quco.extract.dates import date_spellings
from quco.infinigram import Corpus, CorpusUnavailable, Term
from quco.infinigram.corpus import spellings_in
from quco.results import Claim, Status
from quco.settings import Settings

log = logging.getLogger(__name__)

# In a corpus of this many tokens, a subject that never occurs was probably made up.
COMPREHENSIVE_SIZE = 1_000_000_000


def frequency(corpus: Corpus | None, name: str) -> int | None:
    try:
        return corpus.count(name).value if corpus else None
    except CorpusUnavailable as error:
        log.warning("%s", error)
        return None


def published_verdict(
    triple: Triple, corpus: Corpus, passages: Sequence[Passage], settings: Settings
) -> Claim:
    """Supported if head and tail, as written, co-occur in the corpus."""
    try:
        count = corpus.cooccur(triple.head, triple.tail, settings.window).value
    except CorpusUnavailable as error:
        log.warning("%s", error)
        return _claim(triple, "unknown")
    if count < settings.cooccurrence_threshold:
        return _claim(triple, "unsupported", count)
    return _claim(triple, "supported", count, _holding(passages, triple.head, triple.tail))


def weighed_verdict(
    triple: Triple,
    context: Context,
    corpus: Corpus | None,
    kb: Corpus | None,
    passages: Sequence[Passage],
    settings: Settings,
) -> Claim:
    """Accepts any evidence, and calls a claim unsupported only where some should exist."""
    heads = [spelling for head in (triple.head, *triple.other_heads) for spelling in _forms(head)]
    tails = _forms(triple.tail)
    passage = _holding(passages, heads, tails)
    # The user's own pages need to say a thing only once.
    count = kb.cooccur(heads, tails, settings.window).value if kb else 0
    if count or passage:
        return _claim(triple, "supported", count or 1, passage)

    # Asked who runs X, a model may invent the head; the subject is X all the same.
    asked_about_tail = any(contains(triple.tail, topic) for topic in context.topics)
    invented_head = asked_about_tail and not contains(context.question, triple.head)
    subjects = [*heads, *tails] if invented_head else heads
    known = bool(_holding(passages, subjects) or (kb and kb.count(subjects).value))
    if corpus:
        try:
            found = corpus.cooccur(heads, tails, settings.window)
            count = found.value
            if count >= settings.cooccurrence_threshold:
                return _claim(triple, "supported", count)
            comprehensive = corpus.size() >= COMPREHENSIVE_SIZE
            known = known or (found.exact and (comprehensive or corpus.count(subjects).value > 0))
        except CorpusUnavailable as error:
            log.warning("%s", error)
            return _claim(triple, "unknown")
    return _claim(triple, "unsupported" if known else "unknown", count)


def _forms(name: str) -> list[str]:
    """Other spellings that are no other claim: of a date, a number, or "on Fridays"."""
    if dates := date_spellings(name):
        return [name, *dates]
    if name[0].isdigit():
        return list(dict.fromkeys((name, name.replace(",", ""))))
    if name.endswith(("day", "days")):
        return [name.removesuffix("s"), name.removesuffix("s") + "s"]
    return [name]


def _holding(passages: Sequence[Passage], *terms: Term) -> Passage | None:
    """The first passage that has all the terms."""
    for passage in passages:
        if all(contains(passage.titled_text, *spellings_in(term)) for term in terms):
            return passage
    return None


def _claim(
    triple: Triple, status: Status, count: int | None = None, passage: Passage | None = None
) -> Claim:
    return Claim(
        head=triple.head,
        relation=triple.relation,
        tail=triple.tail,
        status=status,
        count=count,
        source=passage.source if passage else None,
    )
