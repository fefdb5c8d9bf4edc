"""All of QuCo but the model: the evidence, and the loop and the check that rest on it."""

import logging
import threading
from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from functools import cache, partial

from kb_adapter import KnowledgeBase, Retriever
from kb_adapter.cluster.search import Cluster
from kb_adapter.confidence import TENTATIVE, UNCONFIRMED
from kb_adapter.edition import Edition
from kb_adapter.errors import Outage, QuCoError
from kb_adapter.plugins import usable_passages
from quco.concurrency import Cancellation
from quco.confidence.listening import Listener
from quco.confidence.rating import Rater
from quco.extract import Extractor
from quco.extract.names import KnownNames
from quco.generate import Event, Model, Policy
from quco.generate.loop import Loop
from quco.generate.presets import preset_for
from quco.generate.prompt import Message, text_of
from quco.infinigram import Corpus
from quco.infinigram.cluster import ClusterCorpus
from quco.infinigram.wiki import corpus_of
from quco.settings import Settings
from quco.verify.bands import BandedVerifier
from quco.verify.checker import Checker
from quco.verify.evidence import Source
from quco.verify.published import PublishedVerifier
from quco.verify.verifier import Verifier
from quco.verify.weighing import WeighingVerifier

log = logging.getLogger(__name__)

Extractors = Callable[[KnownNames], Extractor]  # the names change with the wiki


class Guard:
    """Each call brings its own settings, and keeps to one edition of the knowledge base."""

    def __init__(
        self,
        kb: Retriever | None,
        corpus: Corpus | None,
        extractors: Extractors,
        policy: Policy | None = None,
    ) -> None:
        if kb is None and corpus is None:
            raise QuCoError("there is no evidence to check against: name a kb (--kb) or a corpus")
        self.kb, self.corpus, self._extractors, self._policy = kb, corpus, extractors, policy
        self._lock = threading.Lock()
        self._latest: _Evidence | None = None

    def run(
        self,
        model: Model,
        messages: Sequence[Message],
        settings: Settings,
        cancellation: Cancellation,
        can_be_asked: bool = True,  # for its log-probabilities and its own confidence
    ) -> Generator[Event]:
        policy = self._policy or preset_for(self.checker(settings), settings)
        rater = Rater.of(settings)
        listener = Listener(model, rater.model_signals if can_be_asked else ())
        events = Loop(listener, policy, self.kb, settings).run(messages, cancellation)
        return rater.rated(events, text_of(messages[-1]), listener)

    def checker(self, settings: Settings) -> Checker:
        try:
            checker = self._current().checker(settings)
        except Outage as outage:
            if settings.on_outage == "refuse":
                raise
            log.warning("%s", outage)
            without = _Evidence(None, self.corpus, self._extractors)
            checker = without.checker(settings.model_copy(update={"preset": "default"}))
            return replace(checker, outage=str(outage))
        is_counted = isinstance(self.kb, KnowledgeBase | Cluster) or settings.preset == "paper"
        if self.kb is None or is_counted:
            return checker
        return replace(checker, find=partial(usable_passages, self.kb, k=settings.top_k))

    def _current(self) -> "_Evidence":
        with self._lock:
            try:
                edition = self.kb.current() if isinstance(self.kb, KnowledgeBase) else None
                if not self._latest or self._latest.edition is not edition:
                    self._latest = _Evidence(edition, self.corpus, self._extractors)
                    if isinstance(self.kb, Cluster):
                        self._latest.count_in(self.kb)
            except QuCoError as error:
                if not self._latest:
                    raise
                raise Outage(f"the knowledge base is down: {error}") from error
            return self._latest


class _Evidence:
    def __init__(
        self, edition: Edition | None, corpus: Corpus | None, extractors: Extractors
    ) -> None:
        self.edition, self._corpus = edition, corpus
        self._wiki: Callable[[float], Corpus | None] = lambda band: None
        self._bands: set[float] = set()
        self._known = KnownNames()
        if edition:
            self._wiki = wiki = cache(partial(corpus_of, edition))
            self._bands, whole = set(edition.bands.tolist()), wiki(UNCONFIRMED)
            self._known = KnownNames(edition.named, lambda phrase: whole.count(phrase).value > 0)
        self._extractor = extractors(self._known)

    def count_in(self, cluster: Cluster) -> None:
        self._wiki = partial(ClusterCorpus, cluster)
        self._bands = {TENTATIVE, UNCONFIRMED} if cluster.is_rated else set()

    def checker(self, settings: Settings) -> Checker:
        counted = self._corpus or self._wiki(UNCONFIRMED)
        verifier: Verifier
        if settings.preset == "default":
            confidence_of = self.edition.confidence_of if self.edition else lambda source: None
            verifier = BandedVerifier(partial(self._weighing, settings), self._bands, confidence_of)
        elif counted:
            verifier = PublishedVerifier(counted, settings)
        else:
            raise QuCoError("the paper preset needs a corpus beside a retriever of your own")
        refuses = settings.on_outage == "refuse"
        return Checker(self._extractor, verifier, counted, self._known, refuses)

    def _weighing(self, settings: Settings, band: float) -> WeighingVerifier:
        # The user's own pages need to say a thing only once.
        parts = (self._wiki(band), 1), (self._corpus, settings.cooccurrence_threshold)
        sources = [Source(part, threshold, settings.window) for part, threshold in parts if part]
        return WeighingVerifier(sources, self.edition.other_names if self.edition else lambda _: ())
