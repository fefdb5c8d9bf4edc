"""Builds the checker that the settings describe."""

from collections.abc import Callable
from importlib.metadata import entry_points

from kb_adapter import KnowledgeBase, Retriever
from kb_adapter.errors import QuCoError, needs_extra
from quco.extract import Extractor, RuleExtractor
from quco.extract.names import KnownNames
from quco.generate import Model
from quco.generate.models import open_model
from quco.infinigram import Corpus, corpus_of
from quco.settings import Settings
from quco.verify.checker import Checker
from quco.verify.evidence import Source
from quco.verify.published import PublishedVerifier
from quco.verify.verifier import Verifier
from quco.verify.weighing import WeighingVerifier


def build_checker(
    settings: Settings,
    kb: Retriever | None,
    corpus: Corpus | None,
    extractor: Extractor | None,
    answering_model: Callable[[], Model],
) -> Checker:
    if kb is None and corpus is None:
        raise QuCoError("there is no evidence to check against: name a kb (--kb) or a corpus")
    pages = kb if isinstance(kb, KnowledgeBase) else None
    wiki = corpus_of(pages) if pages else None
    known = KnownNames()
    if pages and wiki:
        known = KnownNames(pages.titles, lambda phrase: wiki.count(phrase).value > 0)

    verifier: Verifier
    if settings.preset == "default":
        # The user's own pages need to say a thing only once.
        candidates = (wiki, 1), (corpus, settings.cooccurrence_threshold)
        sources = [
            Source(part, threshold, settings.window) for part, threshold in candidates if part
        ]
        verifier = WeighingVerifier(sources, pages.other_names if pages else lambda name: ())
    elif counted := corpus or wiki:
        verifier = PublishedVerifier(counted, settings)
    else:
        raise QuCoError("the paper preset needs a corpus beside a retriever of your own")
    extractor = extractor or _open_extractor(settings, known, answering_model)
    return Checker(extractor, verifier, corpus or wiki, known)


def _open_extractor(
    settings: Settings, known: KnownNames, answering_model: Callable[[], Model]
) -> Extractor:
    kind, _, name = settings.extractor.partition(":")
    if kind == "model":
        from quco.extract.model import ModelExtractor

        own = open_model(None, settings.model_copy(update={"model": name})) if name else None
        return ModelExtractor(own or answering_model(), known)
    if kind != "rules" and not name:
        installed = sorted(entry_points(group="spacy_models").names)
        name = min(installed, key=lambda model: not model.startswith("en_"), default="")
    if kind == "rules" or (kind == "auto" and not name):
        return RuleExtractor(known)
    with needs_extra("spacy", "The spaCy extractor"):
        from quco.extract.spacy import SpacyExtractor
    return SpacyExtractor(name or "en_core_web_sm", known)
