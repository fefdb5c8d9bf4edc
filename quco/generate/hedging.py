"""The note that follows a sentence which has no support, or only that of a weak page."""

import re
from collections.abc import Sequence

from kb_adapter import Passage
from kb_adapter.base.languages import STOP_WORDS, language_of
from kb_adapter.base.words import words
from kb_adapter.content.pages import HEADING_SEPARATOR
from kb_adapter.content.ratings import FACT, TENTATIVE, band_of
from quco.codes import CONTRADICTIONS
from quco.generate.policy import Review
from quco.results import Claim, Sentence, weakest_support
from quco.settings import Settings

_ECHOED_SHARE, _ECHOED_WORDS = 0.6, 3
_MARKUP = re.compile(r"[\\`<*\[\]]")


def source_confidence(text: str, review: Review, passages: Sequence[Passage]) -> float | None:
    """That of the weakest page on which the sentence rests."""
    if any(claim.status != "unknown" for claim in review.claims):
        return weakest_support(review.claims)
    return _of_echoed(text, passages)


def note_for(sentence: Sentence, settings: Settings) -> str:
    if sentence.status == "unsupported" and settings.on_unsupported != "flag":
        return hedge_for([sentence], settings.hedge)
    band = band_of(sentence.source_confidence)
    return "" if band == FACT else settings.tentative if band == TENTATIVE else settings.unconfirmed


def hedge_for(sentences: Sequence[Sentence], hedge: str) -> str:
    """With the words of each source that contradicts them."""
    claims = (claim for sentence in sentences for claim in sentence.claims)
    quotations = (_quotation(c) for c in claims if c.code in CONTRADICTIONS and c.snippet)
    return hedge and " ".join((hedge, *dict.fromkeys(quotations)))


def _quotation(claim: Claim) -> str:
    heading = claim.section.rpartition(HEADING_SEPARATOR)[2]
    page = ", ".join(dict.fromkeys(filter(None, (claim.title, heading))))
    quoted = " ".join(f"{page}{': ' * bool(page)}“{claim.snippet}”".split())
    return "[" + _MARKUP.sub(r"\\\g<0>", quoted) + "]"


def _of_echoed(text: str, passages: Sequence[Passage]) -> float | None:
    """A sentence with no name or number to check may still repeat a weak page."""
    if all(band_of(passage.confidence) == FACT for passage in passages):
        return None
    folded = words(text)
    said = set(folded) - STOP_WORDS[language_of(folded)]
    shared, _, closest = max(
        (len(said.intersection(words(passage.titled_text))), band_of(passage.confidence), number)
        for number, passage in enumerate(passages)
    )
    is_echo = shared >= max(_ECHOED_WORDS, _ECHOED_SHARE * len(said))
    return passages[closest].confidence if is_echo else None
