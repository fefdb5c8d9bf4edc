"""Builds the parts that the settings describe."""

from collections.abc import Callable
from functools import cache, partial
from importlib.metadata import entry_points
from os import PathLike
from typing import Any

from kb_adapter import KnowledgeBase, as_retriever
from kb_adapter.base.errors import needs_extra
from kb_adapter.cluster.search import Cluster
from kb_adapter.search.combined import CombinedKb, Member
from quco.confidence.rating import Rater
from quco.engine.checkers import Extractors
from quco.engine.discretion import Discretion
from quco.engine.engine import Engine, LastJudges, Shared
from quco.engine.following import Followed
from quco.extract import Extractor, RuleExtractor
from quco.generate import Model, Policy
from quco.generate.models import open_model
from quco.infinigram import Corpus, open_corpus
from quco.log.records import Records
from quco.settings import Settings
from quco.settings.opening import open_members
from quco.verify.asking import ModelJudge
from quco.verify.deadline import WithDeadline
from quco.verify.detector.judge import DetectorJudge
from quco.verify.detector.loading import detector_for
from quco.verify.judge import Judge
from quco.verify.weights import Weights


def settings_for(
    kb: Any, corpus: Any, extractor: Any, judge: Any, given: dict[str, Any]
) -> Settings:
    """Names are settings like any other; ready objects bypass them."""
    names = {
        "kb": [one for one in _listed(kb) if isinstance(one, str | PathLike)] or None,
        "corpus": None if isinstance(corpus, Corpus) else corpus,
        "extractor": extractor if isinstance(extractor, str) else None,
        "judge": judge if isinstance(judge, str) else None,
    }
    return Settings.load(**given | names)


def build_engine(
    settings: Settings,
    answering_model: Callable[[], Model],
    kb: Any = None,
    corpus: Any = None,
    extractor: str | Extractor | None = None,
    judge: str | Judge | None = None,
    policy: Policy | None = None,
    is_served: bool = False,
) -> Engine:
    """The callers of one that `is_served` learn no path of ours, and wait for no large index."""
    kbs = [Followed(member, is_served) for member in _members(settings, kb)]
    corpora = {"": corpus} if isinstance(corpus, Corpus) else _corpora(settings)
    judges = _judges(settings, answering_model, None if isinstance(judge, str) else judge)
    if extractor is None or isinstance(extractor, str):
        extractors = _extractors(settings, answering_model)
    else:
        extractors = lambda known: extractor  # noqa: E731
    discretion = Discretion(settings) if is_served else None
    engine = Engine(kbs, corpora, Shared(extractors, Records(settings), policy, judges, discretion))
    Rater.of(settings)
    engine.checker(settings)  # builds the indexes, and finds a mistake before the first question
    return engine


def _corpora(settings: Settings) -> dict[str, Corpus]:
    timeout, documents = settings.corpus_timeout, settings.hosted_documents
    return {
        name: open_corpus(*places, timeout=timeout, hosted_documents=documents)
        for name, places in settings.corpus_places.items()
    }


def _members(settings: Settings, kb: Any) -> list[Member]:
    """Ready retrievers alone take the place of all that the settings name."""
    if isinstance(kb, CombinedKb | Member):  # another engine's
        return [*kb.members] if isinstance(kb, CombinedKb) else [kb]
    ready = [one for one in _listed(kb) if not isinstance(one, str | PathLike)]
    named = open_members(settings) if kb is None or len(ready) < len(_listed(kb)) else []
    own = (one if isinstance(one, KnowledgeBase | Cluster) else as_retriever(one) for one in ready)
    return [*named, *map(Member, own)]


def _listed(kb: Any) -> list[Any]:
    return [*kb] if isinstance(kb, list | tuple) else [] if kb is None else [kb]


def _judges(
    settings: Settings, answering_model: Callable[[], Model], own: Judge | None
) -> LastJudges:
    kind, _, name = settings.judge.partition(":")
    others: list[Judge] = [own] if own else []
    if kind == "model":
        others.insert(0, ModelJudge(_model_named(name, settings) or answering_model()))
    detector = cache(partial(detector_for, settings))  # under `paper`, it is never fetched

    def for_call(call: Settings) -> list[Judge]:
        judges: list[Judge] = [WithDeadline(judge, call.judge_timeout) for judge in others]
        if kind == "detector" and call.preset == "default":
            judges.insert(0, DetectorJudge(detector(), Weights.of(call.risk_weights)))
        return judges

    return for_call


def _extractors(settings: Settings, answering_model: Callable[[], Model]) -> Extractors:
    kind, _, name = settings.extractor.partition(":")
    if kind == "rules":
        return RuleExtractor
    if kind == "model":
        from quco.extract.model import ModelExtractor

        return partial(ModelExtractor, _model_named(name, settings) or answering_model())
    installed = sorted(entry_points(group="spacy_models").names)
    name = name or min(installed, key=lambda model: not model.startswith("en_"), default="")
    with needs_extra("spacy", "The spaCy extractor"):
        from quco.extract.spacy import Pipeline, SpacyExtractor
    return partial(SpacyExtractor, Pipeline(name or "en_core_web_sm"))


def _model_named(name: str, settings: Settings) -> Model | None:
    return open_model(None, settings.model_copy(update={"model": name})) if name else None
