"""The object that apps use. It puts the parts together and offers views of the loop's events."""

import os
import threading
from collections.abc import AsyncGenerator, Generator, Sequence
from contextlib import aclosing, closing
from typing import Any

from kb_adapter import Retriever
from kb_adapter.opening import Location
from quco.assembly import build_guard, settings_for
from quco.concurrency import Cancellation, in_thread
from quco.evidence.documents import Document
from quco.evidence.sources import Documents
from quco.extract import Extractor
from quco.generate import Event, Finished, Model, Policy, Released
from quco.generate.models import ModelFunction, named, open_model
from quco.generate.prompt import Message, Question, messages_of
from quco.infinigram import Corpus
from quco.results import Answer, Report
from quco.verify.conversation import Conversation
from quco.verify.judge import Judge

Given = Sequence[Document] | None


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
        self._guard = build_guard(self.settings, self._model, kb, corpus, extractor, judge, policy)

    def events(self, question: Question, *, documents: Given = None) -> Generator[Event]:
        """All that happens on the way to an answer, for a question or a list of chat messages."""
        return self._run(messages_of(question), self._documents(documents), Cancellation())

    def aevents(self, question: Question, *, documents: Given = None) -> AsyncGenerator[Event]:
        cancellation = Cancellation()
        events = self._run(messages_of(question), self._documents(documents), cancellation)
        return in_thread(events, cancellation)

    def answer(self, question: Question, *, documents: Given = None) -> Answer:
        events = self.events(question, documents=documents)
        (answer,) = [event.answer for event in events if isinstance(event, Finished)]
        return answer

    async def aanswer(self, question: Question, *, documents: Given = None) -> Answer:
        events = self.aevents(question, documents=documents)
        (answer,) = [event.answer async for event in events if isinstance(event, Finished)]
        return answer

    def stream(self, question: Question, *, documents: Given = None) -> Generator[str]:
        """The answer's text, one checked sentence at a time."""
        with closing(self.events(question, documents=documents)) as events:
            yield from (event.text for event in events if isinstance(event, Released))

    async def astream(self, question: Question, *, documents: Given = None) -> AsyncGenerator[str]:
        async with aclosing(self.aevents(question, documents=documents)) as events:
            async for event in events:
                if isinstance(event, Released):
                    yield event.text

    def check(
        self,
        text: str,
        question: str | None = None,
        *,
        documents: Given = None,
        history: Sequence[Message] | None = None,
    ) -> Report:
        """Verify a finished text. No language model is loaded, unless it extracts or judges."""
        conversation, given = Conversation.of(question, history), self._documents(documents)
        return self._guard.checker(self.settings).check(text, conversation, given)

    def _documents(self, given: Given) -> Documents | None:
        self._guard.require_evidence(given)
        return Documents.of(given)

    def _model(self) -> Model:
        with self._loading:
            self._opened = self._opened or open_model(self._ready_model, self.settings)
        return self._opened

    def _run(
        self, messages: list[Message], documents: Documents | None, cancellation: Cancellation
    ) -> Generator[Event]:
        model = self._model()
        settings = named(self.settings, model)
        yield from self._guard.run(model, messages, settings, cancellation, documents)
