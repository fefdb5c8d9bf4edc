"""All of QuCo but the model: the evidence, and the loop and the check that rest on it."""

import logging
from collections.abc import Callable, Collection, Generator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal, cast

from kb_adapter import Passage, Retriever
from kb_adapter.base.errors import Outage, QuCoError
from kb_adapter.search.combined import as_one
from kb_adapter.search.plugins import usable_passages
from quco.base.concurrency import Cancellation
from quco.base.reach import EVERYTHING, Reach, sources_named
from quco.confidence.model_signals import ModelSignals
from quco.confidence.rating import Rater
from quco.engine.checkers import Checkers, Extractors
from quco.engine.discretion import Discretion
from quco.engine.following import Followed
from quco.engine.links import Links
from quco.generate import Finished, Model, Policy, Released, Written
from quco.generate.driving import adriven, driven
from quco.generate.loop import Loop, Steps
from quco.generate.monitoring import monitored
from quco.generate.presets import preset_for
from quco.generate.writing import Task, Writer
from quco.infinigram import Corpus, SearchableCorpus
from quco.infinigram.combined import CombinedCorpus
from quco.log.records import Records
from quco.messages import Message
from quco.results import Answer, Report, Sentence
from quco.settings import Settings
from quco.tracing.timeline import Timeline
from quco.verify.checker import Checker
from quco.verify.conversation import Conversation
from quco.verify.judge import Judge

log = logging.getLogger(__name__)

_SCOPES_REMEMBERED = 256

LastJudges = Callable[[Settings], Sequence[Judge]]  # the models, which follow the rules


@dataclass(frozen=True)
class Shared:
    """What is the same for every caller."""

    extractors: Extractors
    records: Records
    policy: Policy | None
    judges: LastJudges
    discretion: Discretion | None


class Engine:
    """Each call brings its own settings, and keeps to one snapshot of each knowledge base."""

    def __init__(
        self,
        kbs: Sequence[Followed],
        corpora: Mapping[str, Corpus],
        shared: Shared,
        scope: tuple[str, ...] | None = None,
    ) -> None:
        self._kbs, self._corpora, self._shared, self._scope = kbs, corpora, shared, scope
        self.records = shared.records
        several = cast(list[SearchableCorpus], [*corpora.values()])
        self.corpus: Corpus | None = (
            CombinedCorpus(several) if several[1:] else next(iter(several), None)
        )
        self.kb: Retriever | None = as_one([followed.member for followed in kbs])
        #: Tells who may later see an answer.
        self.sources = sources_named((followed.member.name for followed in kbs), corpora)
        self._latest: Checkers | None = None
        self._narrowed = lru_cache(_SCOPES_REMEMBERED)(self._narrow)

    def within(self, reach: Reach) -> "Engine":
        """One that holds only these sources, and so can tell nothing of any other."""
        if reach == EVERYTHING:
            return self
        _require_known(reach.kbs, [one.member.name for one in self._kbs], "knowledge base")
        _require_known(reach.corpora, self._corpora, "corpus")
        return self._narrowed(reach)

    def without_paths(self, message: str) -> str:
        """What a caller may learn of a failure."""
        discretion = self._shared.discretion
        return discretion.message(message) if discretion else message

    def require_evidence(self, documents: object, conversation: Conversation | None = None) -> None:
        has_own = self.kb is not None or self.corpus is not None or documents is not None
        if not (has_own or (conversation and conversation.brings_evidence)):
            raise QuCoError(
                "there is no evidence to check against: name a kb (--kb) or a corpus, "
                "or give documents"
            )

    def steps(
        self, task: Task, settings: Settings, timeline: Timeline, can_be_asked: bool = True
    ) -> Steps:
        """For a driver. `can_be_asked` is for the model's log-probabilities and its own rating."""
        with timeline.stage("answer", settings.model or ""):
            is_monitored = settings.mode == "monitor"
            settings = _harmless(settings) if is_monitored else settings
            rater, (checker, checkers) = self._rater(settings), self._current(settings, timeline)
            if is_monitored:
                steps = monitored(task, checker)
            else:
                policy = self._shared.policy or preset_for(settings, self.corpus is not None)
                steps = Loop(Writer(task, policy, checkers.kb, checker)).steps()
            signals = ModelSignals(rater.model_signals if can_be_asked and not is_monitored else ())
            asked = task.conversation, task.documents, settings, self.sources
            links, gone_out = self._links(checkers, *asked[:2]), list[Released | Written]()
            try:
                for step in rater.rated(steps, task.conversation.question, signals):
                    if isinstance(step := links.in_event(step), Finished):
                        step = Finished(
                            self.records.keep(step.answer, timeline, settings.mode, *asked)
                        )
                        gone_out.clear()
                    gone_out += [step] if isinstance(step, Released | Written) else []
                    yield step
            finally:
                if gone_out and task.request.is_streamed:
                    self.records.keep_cut(gone_out, timeline, *asked)

    def answer(self, model: Model, messages: Sequence[Message], settings: Settings) -> Answer:
        """For measuring the loop."""
        settings = settings.model_copy(update={"mode": "repair"})
        events = driven(self.steps(Task.of(messages, settings), settings, Timeline()), model)
        return next(event.answer for event in events if isinstance(event, Finished))

    def checking(
        self,
        text: str,
        conversation: Conversation,
        documents: Sequence[Passage],
        settings: Settings,
        timeline: Timeline,
        mode: Literal["check", "monitor"] = "check",
    ) -> Generator[Sentence | Report]:
        """Each sentence, so that a caller can stop, and then the report."""
        with timeline.stage("text"):
            settings = _harmless(settings) if mode == "monitor" else settings
            (checker, checkers), sentences = self._current(settings, timeline), []
            links = self._links(checkers, conversation, documents)
            for sentence in checker.sentences(text, conversation, documents):
                sentences.append(links.in_sentence(sentence))
                yield sentence
            report = Report(text=text, sentences=tuple(sentences))
            asked = conversation, documents, settings, self.sources
            yield self.records.keep(report, timeline, mode, *asked)

    def search(self, query: str, k: int, settings: Settings) -> list[Passage]:
        if self.kb is None:
            raise QuCoError("there is no knowledge base to search: name one with --kb")
        checker, checkers = self._current(settings)
        if checkers.kb is None:
            raise Outage(checker.outage)
        links = self._links(checkers, Conversation(), ())
        return list(map(links.in_passage, usable_passages(checkers.kb, query, k)))

    def probe(self) -> list[str]:
        """The records that are left out as bad. Raises if any of its knowledge bases is down."""
        parts = [followed.current() for followed in self._kbs]
        for part in parts:
            part.member.search("ready", 1)
        snapshots = (part.snapshot for part in parts if part.snapshot)
        return [
            self.without_paths(str(bad)) for snapshot in snapshots for bad in snapshot.bad_records
        ]

    def checker(self, settings: Settings) -> Checker:
        return self._current(settings)[0]

    def _rater(self, settings: Settings) -> Rater:
        """A calibrator is fitted for certain knowledge bases."""
        if self._scope is not None and settings.calibrator:
            own = {name: kb for name, kb in settings.kbs.items() if name in self._scope}
            settings = settings.model_copy(update={"kbs": own, "kb": None})
        return Rater.of(settings)

    def _links(self, checkers: Checkers, said: Conversation, documents: Sequence[Passage]) -> Links:
        if not self._shared.discretion:
            return checkers.links
        given = frozenset(one.source for one in (*documents, *said.evidence.documents))
        return replace(checkers.links, discretion=self._shared.discretion, given=given)

    def _current(
        self, settings: Settings, timeline: Timeline | None = None
    ) -> tuple[Checker, Checkers]:
        parts, outage = [], ""
        for followed in self._kbs:
            try:
                parts.append(followed.current())
            except Outage as error:
                if settings.on_outage == "refuse":
                    raise
                log.warning("%s", outage := str(error))
        if not (checkers := self._latest) or checkers.parts != parts:
            checkers = self._latest = Checkers(parts, self.corpus, self._shared.extractors)
        working = settings.model_copy(update={"preset": "default"}) if outage else settings
        checker = checkers.checker(working, self._shared.judges(settings))
        return replace(checker, settings=settings, outage=outage, timeline=timeline), checkers

    def _narrow(self, reach: Reach) -> "Engine":
        kbs = [one for one in self._kbs if reach.covers([one.member.name])]
        corpora = {
            n: one for n, one in self._corpora.items() if reach.covers(sources_named((), [n]))
        }
        return Engine(kbs, corpora, self._shared, self._scope if reach.kbs is None else reach.kbs)


def _require_known(names: Sequence[str] | None, known: Collection[str], kind: str) -> None:
    if unknown := [name for name in names or () if not name or name not in known]:
        offer = ", ".join(filter(None, known)) or "none has a name"
        raise QuCoError(f"there is no {kind} '{unknown[0][:100]}' (here: {offer})")


def report_of(checking: Generator[Sentence | Report]) -> Report:
    (report,) = [step for step in checking if isinstance(step, Report)]
    return report


async def areport_of(checking: Generator[Sentence | Report], settings: Settings) -> Report:
    """On the pool, and in slices: it takes turns with other work, and ends when cancelled."""
    steps = adriven(checking, None, Cancellation(), settings.check_threads)
    (report,) = [step async for step in steps if isinstance(step, Report)]
    return report


def _harmless(settings: Settings) -> Settings:
    """Without whatever would withhold, reword or fail an answer."""
    withholding = dict.fromkeys(("calibrator", "abstain_below", "max_error_rate"))
    lenient = {"on_outage": "answer", "on_unsupported": "flag", "sources_only": False}
    return settings.model_copy(update=withholding | lenient)
