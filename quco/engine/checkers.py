"""The knowledge bases as they stand at one moment, and the checker that is made of them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain

from kb_adapter import KnowledgeBase, Retriever
from kb_adapter.base.errors import QuCoError
from kb_adapter.cluster.search import Cluster
from kb_adapter.content.ratings import TENTATIVE, UNCONFIRMED
from kb_adapter.search.combined import Member, as_one
from kb_adapter.search.ranking import Searcher
from quco.engine.links import Links, Place
from quco.evidence.sources import Retrieved, Wiki
from quco.extract import Extractor
from quco.extract.names import KnownNames
from quco.infinigram import Corpus, SearchableCorpus
from quco.infinigram.cluster import ClusterCorpus
from quco.infinigram.combined import CombinedCorpus, is_remote
from quco.infinigram.wiki import corpus_of
from quco.settings import Settings
from quco.verify.bands import BandedVerifier
from quco.verify.checker import Checker
from quco.verify.counted import Counted
from quco.verify.exact import ExactJudge
from quco.verify.judge import Judge
from quco.verify.order import OrderJudge
from quco.verify.published import PublishedJudge
from quco.verify.relations import RelationJudge
from quco.verify.risk import RiskJudge
from quco.verify.rules import RuleVerifier
from quco.verify.weights import Weights

Extractors = Callable[[KnownNames], Extractor]  # the names change with the wiki
State = Searcher | Retriever


def state_of(member: Member) -> State:
    """It is the same object until the knowledge base changes."""
    with member.discreet():
        return member.kb.searcher() if isinstance(member.kb, KnowledgeBase) else member.kb


class Part:
    """One knowledge base. It knows nothing of the others, so all who may read it can share it."""

    def __init__(self, member: Member, state: State) -> None:
        self.state = state
        self.snapshot = snapshot = state.snapshot if isinstance(state, Searcher) else None
        self.source = Wiki(state) if isinstance(state, Searcher) else Retrieved(member)
        self.place = Place(member, snapshot)
        self.member = replace(member, kb=state)  # which searches this state, and no later one
        self.corpus_from: Callable[[float], SearchableCorpus | None] = lambda band: None
        self.bands: set[float] = set()
        if snapshot:
            self.corpus_from, self.bands = (
                cache(partial(corpus_of, snapshot)),
                {*snapshot.bands.tolist()},
            )
            self.corpus_from(UNCONFIRMED)
        elif isinstance(state, Cluster):
            self.corpus_from = partial(ClusterCorpus, state, guard=member.discreet)
            self.bands = {TENTATIVE, UNCONFIRMED} if state.is_rated else set()


class Checkers:
    def __init__(
        self, parts: Sequence[Part], corpus: Corpus | None, extractors: Extractors
    ) -> None:
        self.parts, self._corpus = parts, corpus
        self.kb = as_one([part.member for part in parts])
        self.links = Links([part.place for part in parts])
        self._snapshots = [part.snapshot for part in parts if part.snapshot]
        local = _joined([part for part in parts if part.snapshot], UNCONFIRMED)
        titles = chain.from_iterable(snapshot.named for snapshot in self._snapshots)
        occurs = (lambda phrase: local.count(phrase).value > 0) if local else None
        self._known = KnownNames(set(titles), occurs)
        self._extractor = extractors(self._known)

    def checker(self, settings: Settings, last_judges: Sequence[Judge]) -> Checker:
        counted = self._corpus or _joined(self.parts, UNCONFIRMED)
        judges: list[Judge]
        if settings.preset == "default":
            risk = RiskJudge(Weights.of(settings.risk_weights))
            judges = [OrderJudge(), self._relations(settings, counted), ExactJudge(), risk]
            judges += last_judges
        elif counted:
            judges = [PublishedJudge(counted, settings)]
        else:
            raise QuCoError("the paper preset needs a corpus, or a knowledge base of QuCo's own")
        sources = [part.source for part in self.parts]
        has_corpus = self._corpus is not None
        return Checker(self._extractor, judges, sources, counted, self._known, settings, has_corpus)

    def _relations(self, settings: Settings, counted: Corpus | None) -> RelationJudge:
        window = settings.window
        far = (
            [Counted(self._corpus, settings.cooccurrence_threshold, window)] if self._corpus else []
        )

        def down_to(band: float) -> RuleVerifier:
            # The user's own pages need to say a thing only once.
            near = [
                Counted(own, 1, window) for part in self.parts if (own := part.corpus_from(band))
            ]
            return RuleVerifier(near + far, self._other_names)

        bands = set[float]().union(*(part.bands for part in self.parts))
        of_corpora = BandedVerifier(
            lambda _: RuleVerifier(far, lambda _: ()), (), self._confidence_of
        )
        return RelationJudge(
            BandedVerifier(down_to, bands, self._confidence_of),
            of_corpora if far else None,
            is_remote(counted),
            settings.on_outage == "refuse",
        )

    def _other_names(self, name: str) -> Sequence[str]:
        return next(filter(None, (snapshot.other_names(name) for snapshot in self._snapshots)), ())

    def _confidence_of(self, source: str) -> float | None:
        rated = (snapshot.confidence_of(source) for snapshot in self._snapshots)
        return next((value for value in rated if value is not None), None)


def _joined(parts: Sequence[Part], band: float) -> SearchableCorpus | None:
    corpora = [corpus for part in parts if (corpus := part.corpus_from(band))]
    return CombinedCorpus(corpora) if corpora[1:] else next(iter(corpora), None)
