"""Asks the best-supported pages first, so that a claim rests on a weak one only if it must."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from kb_adapter import Passage
from kb_adapter.content.ratings import FACT, band_of
from quco.codes import Code
from quco.extract import Context, Triple
from quco.results import Claim
from quco.verify.rules import RuleVerifier


@dataclass(frozen=True)
class BandedVerifier:
    down_to: Callable[[float], RuleVerifier]  # one that sees the pages of a band and better
    bands: Collection[float]  # in which the wiki has pages
    confidence_of: Callable[[str], float | None]  # by a page's source

    def verdict(
        self, triple: Triple, context: Context, passages: Sequence[Passage]
    ) -> Claim | None:
        bands = {FACT, *self.bands, *(band_of(passage.confidence) for passage in passages)} - {0}
        for band in sorted(bands, reverse=True):
            shown = [passage for passage in passages if band_of(passage.confidence) >= band]
            claim, was_read = self.down_to(band).weigh(triple, context, shown)
            # A weaker page cannot overturn what a better one says.
            if claim and (was_read or claim.status == "supported" or claim.code == Code.NEAR):
                break
        if not claim:
            return None
        rated = (passage.confidence for passage in shown if passage.source == (claim.source or ""))
        confidence = next(rated, None) if claim.snippet else None
        if confidence is None and claim.source:
            confidence = self.confidence_of(claim.source)
        if claim.status == "supported" and band_of(confidence) > band:
            confidence = band  # the better pages alone did not support it
        return claim.model_copy(update={"source_confidence": confidence})
