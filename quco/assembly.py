"""Builds the parts that the settings describe."""

import threading
from collections.abc import Callable
from functools import cache, partial
from importlib.metadata import entry_points

from kb_adapter import KnowledgeBase, Retriever
from kb_adapter.confidence import UNCONFIRMED
from kb_adapter.edition import Edition
from kb_adapter.errors import QuCoError, needs_extra
from quco.extract import Extractor, RuleExtractor
from quco.extract.names import KnownNames
from quco.generate import Model
from quco.generate.models import open_model
from quco.infinigram import Corpus
from quco.infinigram.wiki import corpus_of
from quco.settings import Settings
from quco.verify.bands import BandedVerifier
from quco.verify.checker import Checker
from quco.verify.evidence import Source
from quco.verify.published import PublishedVerifier
from quco.verify.verifier import Verifier
from quco.verify.weighing import WeighingVerifier


class Checkers:
    """Has a checker for the knowledge base as it is now. One answer keeps to one checker."""

    def __init__(
        self,
        settings: Settings,
        kb: Retriever | None,
        corpus: Corpus | None,
        extractor: Extractor | None,
        answering_model: Callable[[], Model],
    ) -> None:
        if kb is None and corpus is None:
            raise QuCoError("there is no evidence to check against: name a kb (--kb) or a corpus")
        self._settings, self._corpus = settings, corpus
        self._kb = kb if isinstance(kb, KnowledgeBase) else None
        self._extractor_knowing = (
            (lambda known: extractor) if extractor else _extractors(settings, answering_model)
        )
        self._lock = threading.Lock()
        self._edition = self._kb.current() if self._kb else None
        self._checker = self._build(self._edition)

    def current(self) -> Checker:
        with self._lock:
            if self._kb and (edition := self._kb.current()) is not self._edition:
                self._checker, self._edition = self._build(edition), edition
            return self._checker

    def _build(self, edition: Edition | None) -> Checker:
        wiki = corpus_of(edition, UNCONFIRMED) if edition else None
        known = KnownNames()
        if edition and wiki:
            known = KnownNames(edition.named, lambda phrase: wiki.count(phrase).value > 0)
        counted = self._corpus or wiki
        verifier: Verifier
        if self._settings.preset == "default":
            verifier = BandedVerifier(
                cache(partial(self._weighing, edition)),
                set(edition.bands.tolist()) if edition else (),
                edition.confidence_of if edition else lambda source: None,
            )
        elif counted:
            verifier = PublishedVerifier(counted, self._settings)
        else:
            raise QuCoError("the paper preset needs a corpus beside a retriever of your own")
        return Checker(self._extractor_knowing(known), verifier, counted, known)

    def _weighing(self, edition: Edition | None, band: float) -> WeighingVerifier:
        window = self._settings.window
        # The user's own pages need to say a thing only once.
        sources = [Source(corpus_of(edition, band), 1, window)] if edition else []
        if self._corpus:
            sources.append(Source(self._corpus, self._settings.cooccurrence_threshold, window))
        return WeighingVerifier(sources, edition.other_names if edition else lambda name: ())


def _extractors(
    settings: Settings, answering_model: Callable[[], Model]
) -> Callable[[KnownNames], Extractor]:
    """The names change with the wiki; a model loads once."""
    kind, _, name = settings.extractor.partition(":")
    if kind == "model":
        from quco.extract.model import ModelExtractor

        own = open_model(None, settings.model_copy(update={"model": name})) if name else None
        return partial(ModelExtractor, own or answering_model())
    if kind != "rules" and not name:
        installed = sorted(entry_points(group="spacy_models").names)
        name = min(installed, key=lambda model: not model.startswith("en_"), default="")
    if kind == "rules" or (kind == "auto" and not name):
        return RuleExtractor
    with needs_extra("spacy", "The spaCy extractor"):
        from quco.extract.spacy import Pipeline, SpacyExtractor
    return partial(SpacyExtractor, Pipeline(name or "en_core_web_sm"))
