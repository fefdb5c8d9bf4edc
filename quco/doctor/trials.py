"""The order of the trials, and those of the evidence, the checker and the files."""

import os
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.problems import collecting
from kb_adapter.base.web import printable_url
from kb_adapter.search.combined import CombinedKb
from quco.codes import FAILURES
from quco.doctor.outcome import Outcome, attempt
from quco.doctor.upstream import upstream_trials
from quco.engine.assembly import build_engine
from quco.evidence.documents import documents_of
from quco.generate.models import open_model
from quco.infinigram import open_corpus
from quco.log.file import opened
from quco.proxy.access import Access
from quco.results import Sentence
from quco.settings import Settings
from quco.settings.opening import open_combined
from quco.tracing.spans import Tracer
from quco.verify.conversation import Conversation

TIMEOUT_SECONDS = 60  # unless one is set; a person is waiting

# The rules can settle neither statement, so a judge is asked.
_DOCUMENT = "The ferry runs all year. Passengers are not allowed to bring dogs on the ferry."
_RIGHT, _WRONG = "Dogs are banned from the ferry.", "Dogs are welcome on the ferry."

_NO_EVIDENCE: dict[str, Any] = {
    "kb": None,
    "kbs": {},
    "corpus": (),
    "corpora": {},
    "preset": "default",
}
_NO_RECORDS: dict[str, Any] = {"verdict_log": None, "otlp_endpoint": None}
_FOR_FOLDERS = "as_of", "retriever", "embedding_model", "reranker"


def examine(flags: dict[str, Any]) -> Iterator[tuple[str, Outcome]]:
    """Each part's name with its outcome. One that fails does not keep the next from its trial."""
    try:
        settings = Settings.load(**flags)
    except QuCoError as error:
        yield "settings", Outcome("failed", str(error), "Correct it, and run this again.")
        return
    if settings.timeout == Settings().timeout:
        settings = settings.model_copy(update={"timeout": TIMEOUT_SECONDS})
    yield "settings", attempt(partial(_keys, settings), "Correct the key's table or its variable.")
    yield from upstream_trials(settings)
    for name in settings.kb_places:
        advice = "Correct its path or login, or start its server."
        yield f"kb {name}", attempt(partial(_kb, name, settings), advice)
    if not settings.kb_places:
        yield "kb", Outcome("skipped", "none is named, so each request must bring its documents")
    for place in (one for several in settings.corpus_places.values() for one in several):
        name = printable_url(place) if "://" in place else place
        advice = "Correct --corpus, or start its server."
        yield f"corpus {name}", attempt(partial(_corpus, place, settings), advice)
    advice = "Correct the extractor, the calibrator or the risk weights."
    yield "checker", (checker := attempt(partial(_checker, settings), advice))
    has_judge = settings.judge != "none" and (
        settings.preset != "paper" or not settings.judge.startswith("detector")
    )
    if has_judge and checker.state == "ok":
        advice = (
            "Correct --judge or --detector-dir, or give a model more time with --judge-timeout."
        )
        yield "judge", attempt(partial(_judge, settings), advice)
    elif has_judge:
        yield "judge", Outcome("skipped", "it needs the checker")
    if settings.verdict_log:
        advice = "Name a new file, or a log of QuCo's, in a folder that this user may write to."
        yield "verdict log", attempt(partial(_log, Path(settings.verdict_log).expanduser()), advice)
    if settings.otlp_endpoint:
        advice = "Correct --otlp-endpoint, or leave it out."
        yield "spans", attempt(partial(_spans, settings.otlp_endpoint), advice)


def _keys(settings: Settings) -> Outcome:
    has_keys = Access(settings).has_keys
    return Outcome("ok", f"they are valid, and clients need {'a' if has_keys else 'no'} key")


def _kb(name: str, settings: Settings) -> Outcome:
    places = settings.kb_places
    alone: dict[str, Any] = {
        "kb": name,
        "kbs": {name: places[name]} if name in settings.kbs else {},
    }
    if "://" in places[name].path and len(places) > 1:  # these are meant for the others
        alone |= {option: Settings.model_fields[option].default for option in _FOR_FOLDERS}
    with collecting():
        kb = open_combined(settings.model_copy(update=alone))
        assert not isinstance(kb, CombinedKb)
        kb.search(_RIGHT, 1)
        info = kb.info()
    if not info.pages:
        return Outcome("failed", "it has no pages", "Load your documents into it.")
    size = f"{info.pages:,} page{'s' * (info.pages != 1)} can be searched"
    if info.skipped:
        detail = f"{size}, but {len(info.skipped):,} more could not be read: {info.skipped[0]}"
        return Outcome("warning", detail, "'quco kb info' lists each file with the reason.")
    return Outcome("ok", size)


def _corpus(place: str, settings: Settings) -> Outcome:
    corpus = open_corpus(place, timeout=settings.corpus_timeout)
    corpus.count("ferry")
    return Outcome("ok", f"{corpus.size():,} tokens can be counted")


def _checker(settings: Settings) -> Outcome:
    _checked(_RIGHT, settings.model_copy(update={"judge": "none"}))
    return Outcome("ok", "it checked a sample sentence")


def _judge(settings: Settings) -> Outcome:
    if settings.preset == "paper":
        return Outcome("warning", "the paper preset asks no judge", "Leave out one of the two.")
    right, wrong = _checked(f"{_RIGHT} {_WRONG}", settings)
    if right.status == "unsupported" or wrong.status != "unsupported":
        detail = f"it calls a right sample {right.status}, and a wrong one {wrong.status}"
        return Outcome("warning", detail, "Try it on your own answers, or choose another model.")
    return Outcome("ok", f"{settings.judge} told a right sample from a wrong one")


def _checked(text: str, settings: Settings) -> list[Sentence]:
    """Against a fixed document alone, so that a broken knowledge base is not blamed twice."""
    settings = settings.model_copy(update=_NO_EVIDENCE | _NO_RECORDS)
    engine = build_engine(settings, partial(open_model, None, settings))
    question, documents = Conversation.of("", None), documents_of([_DOCUMENT])
    sentences = list(engine.checker(settings).sentences(text, question, documents))
    for claim in (claim for sentence in sentences for claim in sentence.claims):
        if claim.code in FAILURES:
            raise QuCoError(claim.reason)
    return sentences


def _spans(endpoint: str) -> Outcome:
    Tracer(endpoint)
    return Outcome("skipped", "the exporter loads, but no span was sent to the collector")


def _log(path: Path) -> Outcome:
    """It makes neither the log nor its folder, which would then belong to whoever ran this."""
    folder = next(folder for folder in path.absolute().parents if folder.exists())
    try:
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            file.write(b"\0")
    except OSError as error:
        raise QuCoError(f"nothing can be written in {folder}: {error.strerror}") from error
    if not (path.exists() and (path.is_dir() or path.stat().st_size)):
        return Outcome("ok", f"{path} can be made")
    if not os.access(path, os.R_OK | os.W_OK):
        raise QuCoError(f"{path}: this user may not write to it")
    with opened(path):
        return Outcome("ok", f"{path} opens, and can be written")
