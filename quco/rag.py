"""The object that apps use. It puts the parts together and offers views of the loop's events."""

import asyncio
import os
import threading
from collections.abc import AsyncGenerator, Collection, Generator, Mapping, Sequence
from contextlib import aclosing, closing
from typing import Any

from kb_adapter import Retriever
from kb_adapter.base.errors import QuCoError
from kb_adapter.opening import Location
from quco.base.reach import Reach
from quco.engine.assembly import build_engine, settings_for
from quco.engine.engine import Engine, report_of
from quco.evidence.documents import Document, documents_of
from quco.extract import Extractor
from quco.generate import Event, Finished, Model, Policy, Released, Written
from quco.generate.driving import adriven, driven
from quco.generate.loop import Steps
from quco.generate.models import ModelFunction, named, open_model
from quco.generate.writing import Task
from quco.infinigram import Corpus
from quco.messages import Message, Question, messages_of
from quco.results import Answer, Report
from quco.settings import Settings
from quco.tracing.timeline import user_in
from quco.verify.conversation import Conversation
from quco.verify.judge import Judge

Given = Sequence[Document] | None
Names = Collection[str] | None
Fields = Mapping[str, Any] | None


class QuCo:
    """Wraps a model so that each sentence is checked, and repaired where evidence is missing.

    The named arguments take a name or a ready object. Other keywords are `Settings`.
    A model loads with the first answer. One instance serves any number of threads and tasks.
    """

    def __init__(
        self,
        model: Location | Model | ModelFunction | None = None,
        *,
        kb: Location | Retriever | Any = None,
        corpus: Location | list[Location] | Corpus | None = None,
        policy: Policy | None = None,
        extractor: str | Extractor | None = None,
        judge: str | Judge | None = None,
        **settings: Any,
    ) -> None:
        if isinstance(model, str | os.PathLike):
            settings["model"], model = model, None
        self.settings = settings_for(kb, corpus, extractor, judge, settings)
        self._ready_model = model
        self._opened: Model | None = None
        self._loading = threading.Lock()
        self._engine = build_engine(
            self.settings, self._model, kb, corpus, extractor, judge, policy
        )

    def events(
        self,
        question: Question,
        *,
        documents: Given = None,
        fields: Fields = None,
        kbs: Names = None,
    ) -> Generator[Event]:
        """All that happens on the way to an answer, for a question or a list of chat messages.

        `fields` go into this answer's requests to a server, as `tools` or `response_format` do.
        `kbs` names all the knowledge bases that it may read.
        """
        return self._run(*self._task(question, documents, fields, kbs, is_streamed=True))

    def aevents(
        self,
        question: Question,
        *,
        documents: Given = None,
        fields: Fields = None,
        kbs: Names = None,
    ) -> AsyncGenerator[Event]:
        return self._arun(*self._task(question, documents, fields, kbs, is_streamed=True))

    def answer(
        self,
        question: Question,
        *,
        documents: Given = None,
        fields: Fields = None,
        kbs: Names = None,
    ) -> Answer:
        events = self._run(*self._task(question, documents, fields, kbs, is_streamed=False))
        (answer,) = [event.answer for event in events if isinstance(event, Finished)]
        return answer

    async def aanswer(
        self,
        question: Question,
        *,
        documents: Given = None,
        fields: Fields = None,
        kbs: Names = None,
    ) -> Answer:
        events = self._arun(*self._task(question, documents, fields, kbs, is_streamed=False))
        (answer,) = [event.answer async for event in events if isinstance(event, Finished)]
        return answer

    def stream(
        self,
        question: Question,
        *,
        documents: Given = None,
        fields: Fields = None,
        kbs: Names = None,
    ) -> Generator[str]:
        """The answer's text, one checked sentence at a time; in monitor mode, as it is written."""
        with closing(self.events(question, documents=documents, fields=fields, kbs=kbs)) as events:
            yield from filter(None, (text_in(event, self.settings) for event in events))

    async def astream(
        self,
        question: Question,
        *,
        documents: Given = None,
        fields: Fields = None,
        kbs: Names = None,
    ) -> AsyncGenerator[str]:
        async with aclosing(
            self.aevents(question, documents=documents, fields=fields, kbs=kbs)
        ) as events:
            async for event in events:
                if text := text_in(event, self.settings):
                    yield text

    def check(
        self,
        text: str,
        question: str | None = None,
        *,
        documents: Given = None,
        history: Sequence[Message] | None = None,
        kbs: Names = None,
    ) -> Report:
        """Verify a finished text. No language model is loaded, unless it extracts or judges."""
        engine, conversation = self._within(kbs), Conversation.of(question, history)
        engine.require_evidence(documents, conversation)
        given, timeline = documents_of(documents), engine.records.timeline("library")
        return report_of(engine.checking(text, conversation, given, self.settings, timeline))

    def _task(
        self, question: Question, given: Given, fields: Fields, kbs: Names, is_streamed: bool
    ) -> tuple[Engine, Task]:
        engine, messages, documents = (
            self._within(kbs),
            messages_of(question),
            documents_of(given),
        )
        task = Task.of(
            messages, self.settings, documents, fields=fields or {}, is_streamed=is_streamed
        )
        if not task.request.fields.get("tools"):  # whose results will be the evidence
            engine.require_evidence(given, task.conversation)
        return engine, task

    def _within(self, kbs: Names) -> Engine:
        if isinstance(kbs, str) or not all(isinstance(name, str) for name in kbs or ()):
            raise QuCoError("'kbs' must be a list of names")
        return self._engine.within(Reach(kbs if kbs is None else tuple(kbs)))

    def _model(self) -> Model:
        with self._loading:
            self._opened = self._opened or open_model(self._ready_model, self.settings)
        return self._opened

    def _steps(self, engine: Engine, task: Task, model: Model) -> Steps:
        timeline = engine.records.timeline("library")
        timeline.user = user_in(task.request.fields)
        return engine.steps(task, named(self.settings, model), timeline)

    def _run(self, engine: Engine, task: Task) -> Generator[Event]:
        model = self._model()
        yield from driven(self._steps(engine, task, model), model)

    async def _arun(self, engine: Engine, task: Task) -> AsyncGenerator[Event]:
        model = self._opened or await asyncio.to_thread(self._model)
        steps, threads = self._steps(engine, task, model), self.settings.check_threads
        async with aclosing(adriven(steps, model, task.request.cancellation, threads)) as events:
            async for event in events:
                yield event


def text_in(event: Event, settings: Settings) -> str:
    """What a stream of text shows for an event."""
    if settings.mode == "monitor":
        return event.text if isinstance(event, Written) else ""
    return event.text if isinstance(event, Released) else ""
