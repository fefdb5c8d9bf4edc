"""Builds the parts that the settings describe."""

from collections.abc import Callable
from functools import partial
from importlib.metadata import entry_points
from os import PathLike
from typing import Any

from kb_adapter import KnowledgeBase, as_retriever
from kb_adapter.cluster.search import Cluster
from kb_adapter.errors import needs_extra
from quco.confidence.rating import Rater
from quco.extract import Extractor, RuleExtractor
from quco.generate import Model, Policy
from quco.generate.models import open_model
from quco.guard import Extractors, Guard
from quco.infinigram import Corpus, open_corpus
from quco.settings import Settings


def settings_for(kb: Any, corpus: Any, extractor: Any, given: dict[str, Any]) -> Settings:
    """Names are settings like any other; ready objects bypass them."""
    names = {
        "kb": kb if isinstance(kb, str | PathLike) else None,
        "corpus": None if isinstance(corpus, Corpus) else corpus,
        "extractor": extractor if isinstance(extractor, str) else None,
    }
    return Settings.load(**given | names)


def build_guard(
    settings: Settings,
    answering_model: Callable[[], Model],
    kb: Any = None,
    corpus: Any = None,
    extractor: str | Extractor | None = None,
    policy: Policy | None = None,
) -> Guard:
    if kb is None or isinstance(kb, str | PathLike):
        kb = None if settings.kb is None else settings.open_kb()
    elif not isinstance(kb, KnowledgeBase | Cluster):
        kb = as_retriever(kb)
    if not isinstance(corpus, Corpus):
        corpus = open_corpus(*settings.corpus) if settings.corpus else None
    if extractor is None or isinstance(extractor, str):
        guard = Guard(kb, corpus, _extractors(settings, answering_model), policy)
    else:
        guard = Guard(kb, corpus, lambda known: extractor, policy)
    Rater.of(settings)
    guard.checker(settings)  # builds the indexes, and finds a mistake before the first question
    return guard


def _extractors(settings: Settings, answering_model: Callable[[], Model]) -> Extractors:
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
