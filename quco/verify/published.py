"""The verdict of the published method."""

from collections.abc import Sequence
from dataclasses import dataclass

from kb_adapter import Passage
from kb_adapter.base.words import contains
from quco.codes import Code
from quco.extract import Context, Triple
from quco.extract.extractor import ANSWER
from quco.infinigram import Corpus
from quco.infinigram.combined import is_remote
from quco.results import Claim
from quco.settings import Settings
from quco.verify.counted import Counted
from quco.verify.judge import Case, Verdict
from quco.verify.relations import claims_on, verdict_of
from quco.verify.verifier import claim_of


@dataclass(frozen=True)
class PublishedJudge:
    """Supported if head and tail, as written, co-occur in the corpus."""

    corpus: Corpus
    settings: Settings

    def judge(self, case: Case, verdict: Verdict) -> Verdict:
        refuses = self.settings.on_outage == "refuse"
        claims = claims_on(case, case.evidence.shown(), self, is_remote(self.corpus), refuses)
        return verdict_of(claims) if claims else verdict

    def verdict(
        self, triple: Triple, context: Context, passages: Sequence[Passage]
    ) -> Claim | None:
        if triple.relation == ANSWER or triple.negated:
            return None
        source = Counted(self.corpus, self.settings.cooccurrence_threshold, self.settings.window)
        count = source.together(triple.head, triple.tail).value
        if count < source.threshold:
            return claim_of(triple, Code.TOO_RARE, count=count)
        if self.settings.relation_check and not self.corpus.count(_phrases(triple)).value:
            return claim_of(triple, Code.NO_PHRASE, count=count)
        names = triple.head, triple.tail
        both = [p for p in passages if all(contains(p.titled_text, name) for name in names)]
        cited = {"source": both[0].source, "source_confidence": both[0].confidence} if both else {}
        return claim_of(triple, Code.CO_OCCUR, "", count=count, **cited)


def _phrases(triple: Triple) -> list[str]:
    # Relations come without their auxiliary.
    return [f"{triple.head} {verb}{triple.relation} {triple.tail}" for verb in ("", "is ", "was ")]
