"""The two built-in policies: the published method, and ours."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import TypeVar

from kb_adapter.words import contains
from quco.concurrency import side_by_side
from quco.evidence import frequency, published_verdict, weighed_verdict
from quco.extract import Context, Extractor, Triple
from quco.extract.extractor import ANSWER
from quco.generate.policy import Opening, Review, Search, Turn
from quco.infinigram import Corpus
from quco.infinigram.combined import is_remote
from quco.results import Claim, Entity, worst
from quco.settings import Settings

log = logging.getLogger(__name__)

_SENTENCES_REMEMBERED = 8

T = TypeVar("T")
U = TypeVar("U")


class _TwoStages(ABC):
    """Retrieve if the question's entities are rare, and again if a claim lacks evidence."""

    def __init__(self, extractor: Extractor, settings: Settings, corpus: Corpus | None) -> None:
        self._extractor, self._settings, self._corpus = extractor, settings, corpus

    def start(self, turn: Turn) -> Opening:
        names = self._extractor.entities(turn.question, turn.history)
        entities = tuple(
            self._each(lambda name: Entity(name=name, count=frequency(self._corpus, name)), names)
        )
        counts = [entity.count for entity in entities if entity.count is not None]
        rare = fmean(counts) < self._settings.entity_threshold if counts else None
        reason = self._reason_to_start_with_passages(rare)
        if reason is None:
            return Opening(entities)
        # "Where does she work?" finds nothing without the names from earlier turns.
        carried = [name for name in names if not contains(turn.question, name)]
        queries = dict.fromkeys((" ".join((turn.question, *carried)), turn.question))
        return Opening(entities, Search(tuple(queries), reason))

    def review(self, sentence: str, turn: Turn) -> Review:
        context = _context(turn)
        try:
            triples = self._extractor.claims(sentence, context)
        except Exception as error:  # any extractor may fail, and that is no pass
            log.warning("The extractor failed with %s", type(error).__name__)
            return Review("unknown")
        verdicts = self._each(lambda triple: self._verdict(triple, context, turn), triples)
        claims = tuple(filter(None, verdicts))
        failed = [claim for claim in claims if claim.status == "unsupported"]
        search = self._repair(sentence, failed, turn) if failed else None
        return Review(worst(claim.status for claim in claims), claims, search, rewrite=True)

    def _each(self, look_up: Callable[[U], T], items: Sequence[U]) -> list[T]:
        return side_by_side(look_up, items) if is_remote(self._corpus) else [*map(look_up, items)]

    def _reason_to_start_with_passages(self, rare: bool | None) -> str | None:
        """`rare` is None where there was nothing to count."""
        return "rare entities" if rare else None

    @abstractmethod
    def _verdict(self, triple: Triple, context: Context, turn: Turn) -> Claim | None: ...

    @abstractmethod
    def _repair(self, sentence: str, failed: list[Claim], turn: Turn) -> Search | None: ...


class PaperPolicy(_TwoStages):
    """Evidence is co-occurrence in the corpus, and passages serve one model call."""

    def _verdict(self, triple: Triple, context: Context, turn: Turn) -> Claim | None:
        if triple.relation == ANSWER or self._corpus is None:
            return None
        return published_verdict(triple, self._corpus, turn.passages, self._settings)

    def _repair(self, sentence: str, failed: list[Claim], turn: Turn) -> Search | None:
        if turn.attempts:  # the rewritten sentence stands, whatever its verdict
            return None
        queries = dict.fromkeys(f"{claim.head} {claim.relation}".strip() for claim in failed)
        return Search(tuple(queries), "unsupported claim")


class DefaultPolicy(_TwoStages):
    """The knowledge base is evidence too, passages add up, and nothing escapes the check."""

    MAX_ATTEMPTS = 2

    def __init__(
        self, extractor: Extractor, settings: Settings, corpus: Corpus | None, kb: Corpus | None
    ) -> None:
        super().__init__(extractor, settings, corpus or kb)
        self._public, self._kb = corpus, kb

    def _reason_to_start_with_passages(self, rare: bool | None) -> str | None:
        if rare is None:
            return "no entity counts"  # nothing says that the model knows the subject
        return super()._reason_to_start_with_passages(rare)

    def _verdict(self, triple: Triple, context: Context, turn: Turn) -> Claim:
        return weighed_verdict(
            triple, context, self._public, self._kb, turn.passages, self._settings
        )

    def _repair(self, sentence: str, failed: list[Claim], turn: Turn) -> Search | None:
        insists = any(attempt.text == sentence for attempt in turn.attempts)
        if insists or len(turn.attempts) >= self.MAX_ATTEMPTS:
            return None
        queries = dict.fromkeys(_query(claim, turn) for claim in failed)
        return Search(tuple(queries), "unsupported claim", keep_passages=True)


def _query(claim: Claim, turn: Turn) -> str:
    """Asks about the part of the claim that is not in doubt."""
    if claim.relation == ANSWER:
        return turn.question
    invented_head = contains(turn.question, claim.tail) and not contains(turn.question, claim.head)
    return f"{claim.tail if invented_head else claim.head} {claim.relation}".strip()


def _context(turn: Turn) -> Context:
    earlier = tuple(
        Triple(claim.head, claim.relation, claim.tail)
        for sentence in turn.sentences[-_SENTENCES_REMEMBERED:]
        for claim in sentence.claims
    )
    return Context(turn.question, tuple(entity.name for entity in turn.entities), earlier)
