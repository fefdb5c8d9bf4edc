"""The verdict of the published method."""

from collections.abc import Sequence
from dataclasses import dataclass

from kb_adapter import Passage
from kb_adapter.words import contains
from quco.extract import Context, Triple
from quco.extract.extractor import ANSWER
from quco.infinigram import Corpus
from quco.results import Claim
from quco.settings import Settings
from quco.verify.verifier import claim_of


@dataclass(frozen=True)
class PublishedVerifier:
    """Supported if head and tail, as written, co-occur in the corpus."""

    corpus: Corpus
    settings: Settings

    def verdict(
        self, triple: Triple, context: Context, passages: Sequence[Passage]
    ) -> Claim | None:
        if triple.relation == ANSWER or triple.negated:
            return None
        count = self.corpus.cooccur(triple.head, triple.tail, self.settings.window).value
        if count < self.settings.cooccurrence_threshold:
            return claim_of(triple, "unsupported", "too few co-occurrences", count=count)
        if self.settings.relation_check and not self.corpus.count(_phrases(triple)).value:
            return claim_of(triple, "unsupported", "the phrase never occurs", count=count)
        names = triple.head, triple.tail
        both = [p for p in passages if all(contains(p.titled_text, name) for name in names)]
        cited = {"source": both[0].source, "source_confidence": both[0].confidence} if both else {}
        return claim_of(triple, "supported", "they co-occur", count=count, **cited)


def _phrases(triple: Triple) -> list[str]:
    # Relations come without their auxiliary.
    return [f"{triple.head} {verb}{triple.relation} {triple.tail}" for verb in ("", "is ", "was ")]
