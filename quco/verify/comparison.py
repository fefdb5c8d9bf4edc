"""How a statement differs from its evidence. The rules and the fitted risk both read this."""

import re
from dataclasses import dataclass
from itertools import pairwise
from math import fsum

from kb_adapter.base.words import contains
from kb_adapter.content.ratings import band_of
from quco.base.lazy import lazy
from quco.evidence.evidence import Evidence
from quco.evidence.excerpts import Excerpt, ParsedPassage
from quco.extract.identifiers import Identifier, stands_in
from quco.extract.quantities import Quantity
from quco.extract.wording import Value
from quco.verify.denials import Denial, denial_of
from quco.verify.fields import Mismatch, mismatches_of
from quco.verify.slots import Slot, slots_of

_EXAMPLE = re.compile(
    r"\b(?:for (?:example|instance)|e\.g|such as|like|say|suppose|called|named|if you(?:r| have)"
    r"|z\. ?B|zum Beispiel)\b[^.;]{0,60}\Z",
    re.I,
)
_SUPPOSING = re.compile(r"(?:suppose|say|imagine|assume)\b", re.I)
_WORDS_SHOWN = 4
_EXCERPTS_JOINED = 3
_EXCERPTS_READ = 20


@dataclass(frozen=True)
class Comparison:
    evidence: Evidence
    conversation: ParsedPassage  # what anyone but the model has written
    novelties: tuple[float, ...] = ()  # of the answer's earlier statements

    @lazy
    def slots(self) -> list[Slot]:
        return slots_of(self.evidence)

    @lazy
    def denial(self) -> Denial | None:
        return denial_of(self.evidence)

    @lazy
    def fields(self) -> list[Mismatch]:
        return list(mismatches_of(self.evidence))

    @lazy
    def missing(self) -> list[str]:
        """The stems that no passage has, even with a neighbour as one word."""
        evidence = self.evidence
        return [stem for stem in evidence.weights if stem not in evidence.known]

    @lazy
    def novelty(self) -> float:
        return 1 - self.evidence.share_in(self.evidence.known | self.conversation.known)

    @lazy
    def covering(self) -> list[tuple[Excerpt, frozenset[str]]]:
        """A few excerpts that have most of it, each with the stems that are still open after it."""
        weights = self.evidence.weights
        chosen: list[tuple[Excerpt, frozenset[str]]] = []
        still_open = frozenset(weights)
        candidates = self.evidence.excerpts[:_EXCERPTS_READ]
        best = candidates[0] if candidates else None
        while best and len(chosen) < _EXCERPTS_JOINED and (not chosen or still_open & best.known):
            still_open -= best.known
            chosen.append((best, still_open))
            best = max(
                candidates, key=lambda e: fsum(map(weights.__getitem__, still_open & e.known))
            )
        return chosen

    @property
    def lacking(self) -> tuple[str, ...]:
        """Its rarest words that those excerpts do not have."""
        weights = self.evidence.weights
        stems = self.covering[-1][1] if self.covering else weights
        rarest = sorted(stems, key=lambda stem: (-weights[stem], stem))[:_WORDS_SHOWN]
        return tuple(dict.fromkeys(self.evidence.word_for(s) for s in weights if s in rarest))

    @lazy
    def neighbours(self) -> list[tuple[str, str]]:
        """Each two telling words that follow each other in a clause."""
        pairs = pairwise(self.evidence.terms)
        return [(one.stem, two.stem) for one, two in pairs if one.clause == two.clause]

    @lazy
    def is_quotation(self) -> bool:
        """Whether a sentence of a source is the very same."""
        statement = self.evidence.statement
        said = _bare(statement.said)
        is_short = len(said.split()) < 6 and len(self.evidence.terms) < 4
        leans = statement.about or not statement.wording.names
        needs_context = statement.subject or statement.kind == "cell" or (is_short and leans)
        best = max(
            (band_of(parsed.passage.confidence) for parsed in self.evidence.parsed_passages),
            default=0,
        )
        firm = (e for e in self.evidence.excerpts[:3] if band_of(e.confidence) == best)
        return not needs_context and any(said == _bare(e.text) for e in firm)

    def is_the_users(self, value: Value) -> bool:
        """Whether it comes from the conversation, or is given as an example."""
        said = self.evidence.statement.said
        if _SUPPOSING.match(said) or _EXAMPLE.search(said, max(value.start - 80, 0), value.start):
            return True
        if isinstance(value, Quantity):
            told = (q for line in self.conversation.excerpts for q in line.wording.quantities)
            return any(map(value.is_borne_out_by, told))
        finds = (
            stands_in if isinstance(value, Identifier) else lambda name, text: contains(text, name)
        )
        return finds(value.text, self.conversation.text)


def _bare(text: str) -> str:
    return " ".join(text.replace("`", "").lower().rstrip(".!: ").split())
