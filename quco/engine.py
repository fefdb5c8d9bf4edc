"""All of QuCo but the model: the evidence, and the loop and the check that rest on it."""

import logging
import threading
from collections.abc import Callable, Collection, Generator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal

from kb_adapter import Passage, Retriever
from kb_adapter.errors import Outage, QuCoError
from kb_adapter.plugins import usable_passages
from kb_adapter.several import Member, as_one
from quco.checkers import Checkers, Extractors, Part, state_of
from quco.concurrency import Cancellation
from quco.confidence.model_signals import ModelSignals
from quco.confidence.rating import Rater
from quco.generate import Finished, Model, Policy
from quco.generate.driving import adriven, driven
from quco.generate.loop import Loop, Steps
from quco.generate.monitoring import monitored
from quco.generate.presets import preset_for
from quco.generate.writing import Task, Writer
from quco.infinigram import Corpus
from quco.messages import Message
from quco.records import Records
from quco.results import Answer, Report, Sentence
from quco.settings import Settings
from quco.verify.checker import Checker
from quco.verify.conversation import Conversation
from quco.verify.judge import Judge
from quco.watching import Watch

log = logging.getLogger(__name__)

_SCOPES_REMEMBERED = 256

LastJudges = Callable[[Settings], Sequence[Judge]]  # the models, which follow the rules


@dataclass(eq=False)
class _Followed:
    """A knowledge base, with its latest state."""

    member: Member
    _latest: Part | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def current(self) -> Part:
        with self._lock:
            try:
                state = state_of(self.member)
                if not self._latest or self._latest.state is not state:
                    self._latest = Part(self.member, state)
            except QuCoError as error:
                if not self._latest:
                    raise
                raise Outage(f"the knowledge base is down: {error}") from error
            return self._latest


class Engine:
    """Each call brings its own settings, and keeps to one snapshot of each knowledge base."""

    def __init__(
        self,
        members: Sequence[Member | _Followed],
        corpus: Corpus | None,
        extractors: Extractors,
        records: Records,
        policy: Policy | None = None,
        judges: LastJudges = lambda settings: (),
        scope: tuple[str, ...] | None = None,
    ) -> None:
        self.records, self._scope = records, scope
        self._kbs = [one if isinstance(one, _Followed) else _Followed(one) for one in members]
        self.corpus, self._extractors = corpus, extractors
        self._policy, self._judges = policy, judges
        self.kb: Retriever | None = as_one([followed.member for followed in self._kbs])
        names = tuple(followed.member.name for followed in self._kbs)
        self._readable = names if all(names) else None  # tells the log who may see an answer
        self._latest: Checkers | None = None
        self._narrowed = lru_cache(_SCOPES_REMEMBERED)(self._narrow)

    def within(self, names: Collection[str] | None) -> "Engine":
        """One that holds only these knowledge bases, and so can tell nothing of any other."""
        if names is None:
            return self
        if isinstance(names, str) or not all(isinstance(name, str) for name in names):
            raise QuCoError("'kbs' must be a list of names")
        known = [name for followed in self._kbs if (name := followed.member.name)]
        if unknown := [name for name in names if name not in known]:
            offer = ", ".join(known) or "none has a name"
            raise QuCoError(f"there is no knowledge base '{unknown[0][:100]}' (here: {offer})")
        return self._narrowed(frozenset(names))

    def require_evidence(self, documents: object, conversation: Conversation | None = None) -> None:
        has_own = self.kb is not None or self.corpus is not None or documents is not None
        if not (has_own or (conversation and conversation.brings_evidence)):
            raise QuCoError(
                "there is no evidence to check against: name a kb (--kb) or a corpus, "
                "or give documents"
            )

    def steps(
        self, task: Task, settings: Settings, watch: Watch, can_be_asked: bool = True
    ) -> Steps:
        """For a driver. `can_be_asked` is for the model's log-probabilities and its own rating."""
        with watch.stage("answer", settings.model or ""):
            is_monitored = settings.mode == "monitor"
            settings = _harmless(settings) if is_monitored else settings
            rater, (checker, checkers) = self._rater(settings), self._current(settings, watch)
            if is_monitored:
                steps = monitored(task, checker)
            else:
                policy = self._policy or preset_for(settings, self.corpus is not None)
                steps = Loop(Writer(task, policy, checkers.kb, checker)).steps()
            signals = ModelSignals(rater.model_signals if can_be_asked and not is_monitored else ())
            asked = task.conversation, task.documents, settings, self._readable
            for step in rater.rated(steps, task.conversation.question, signals):
                if isinstance(step := checkers.links.in_event(step), Finished):
                    step = Finished(self.records.keep(step.answer, watch, settings.mode, *asked))
                yield step

    def answer(self, model: Model, messages: Sequence[Message], settings: Settings) -> Answer:
        """For measuring the loop."""
        settings = settings.model_copy(update={"mode": "repair"})
        events = driven(self.steps(Task.of(messages, settings), settings, Watch()), model)
        return next(event.answer for event in events if isinstance(event, Finished))

    def checking(
        self,
        text: str,
        conversation: Conversation,
        documents: Sequence[Passage],
        settings: Settings,
        watch: Watch,
        mode: Literal["check", "monitor"] = "check",
    ) -> Generator[Sentence | Report]:
        """Each sentence, so that a caller can stop, and then the report."""
        with watch.stage("text"):
            settings = _harmless(settings) if mode == "monitor" else settings
            (checker, checkers), sentences = self._current(settings, watch), []
            for sentence in checker.sentences(text, conversation, documents):
                sentences.append(checkers.links.in_sentence(sentence))
                yield sentence
            report = Report(text=text, sentences=tuple(sentences))
            asked = conversation, documents, settings, self._readable
            yield self.records.keep(report, watch, mode, *asked)

    def search(self, query: str, k: int, settings: Settings) -> list[Passage]:
        if self.kb is None:
            raise QuCoError("there is no knowledge base to search: name one with --kb")
        checker, checkers = self._current(settings)
        if checkers.kb is None:
            raise Outage(checker.outage)
        return list(map(checkers.links.in_passage, usable_passages(checkers.kb, query, k)))

    def probe(self) -> None:
        """Raises if any of its knowledge bases is down."""
        for followed in self._kbs:
            followed.current()
            followed.member.search("ready", 1)

    def checker(self, settings: Settings) -> Checker:
        return self._current(settings)[0]

    def _rater(self, settings: Settings) -> Rater:
        """A calibrator is fitted for certain knowledge bases."""
        if self._scope is not None and settings.calibrator:
            own = {name: kb for name, kb in settings.kbs.items() if name in self._scope}
            settings = settings.model_copy(update={"kbs": own, "kb": None})
        return Rater.of(settings)

    def _current(self, settings: Settings, watch: Watch | None = None) -> tuple[Checker, Checkers]:
        parts, outage = [], ""
        for followed in self._kbs:
            try:
                parts.append(followed.current())
            except Outage as error:
                if settings.on_outage == "refuse":
                    raise
                log.warning("%s", outage := str(error))
        if not (checkers := self._latest) or checkers.parts != parts:
            checkers = self._latest = Checkers(parts, self.corpus, self._extractors)
        working = settings.model_copy(update={"preset": "default"}) if outage else settings
        checker = checkers.checker(working, self._judges(settings))
        return replace(checker, settings=settings, outage=outage, watch=watch), checkers

    def _narrow(self, names: frozenset[str]) -> "Engine":
        kbs = [followed for followed in self._kbs if followed.member.name in names]
        shared = self.corpus, self._extractors, self.records, self._policy, self._judges
        return Engine(kbs, *shared, scope=tuple(sorted(names)))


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
