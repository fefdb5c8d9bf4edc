"""The object that apps use. It puts the parts together and offers views of the loop's events."""

import os
import threading
from collections.abc import AsyncGenerator, Generator
from contextlib import aclosing, closing
from typing import Any

from kb_adapter import Retriever
from kb_adapter.opening import Location
from quco.assembly import build_guard, settings_for
from quco.concurrency import Cancellation, in_thread
from quco.extract import Extractor
from quco.generate import Event, Finished, Model, Policy, Released
from quco.generate.models import ModelFunction, named, open_model
from quco.generate.prompt import Conversation, Message, messages_of
from quco.infinigram import Corpus
from quco.results import Answer, Report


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
        **settings: Any,
    ) -> None:
        if isinstance(model, str | os.PathLike):
            settings["model"], model = model, None
        self.settings = settings_for(kb, corpus, extractor, settings)
        self._ready_model = model
        self._opened: Model | None = None
        self._loading = threading.Lock()
        self._guard = build_guard(self.settings, self._model, kb, corpus, extractor, policy)

    def events(self, question: Conversation) -> Generator[Event]:
        """All that happens on the way to an answer, for a question or a list of chat messages."""
        return self._run(messages_of(question), Cancellation())

    def aevents(self, question: Conversation) -> AsyncGenerator[Event]:
        cancellation = Cancellation()
        return in_thread(self._run(messages_of(question), cancellation), cancellation)

    def answer(self, question: Conversation) -> Answer:
        (answer,) = [e.answer for e in self.events(question) if isinstance(e, Finished)]
        return answer

    async def aanswer(self, question: Conversation) -> Answer:
        (answer,) = [e.answer async for e in self.aevents(question) if isinstance(e, Finished)]
        return answer

    def stream(self, question: Conversation) -> Generator[str]:
        """The answer's text, one checked sentence at a time."""
        with closing(self.events(question)) as events:
            yield from (event.text for event in events if isinstance(event, Released))

    async def astream(self, question: Conversation) -> AsyncGenerator[str]:
        async with aclosing(self.aevents(question)) as events:
            async for event in events:
                if isinstance(event, Released):
                    yield event.text

    def check(self, text: str, question: str | None = None) -> Report:
        """Verify a finished text. No language model is loaded, unless it is the extractor."""
        return self._guard.checker(self.settings).check(text, question or "")

    def _model(self) -> Model:
        with self._loading:
            self._opened = self._opened or open_model(self._ready_model, self.settings)
        return self._opened

    def _run(self, messages: list[Message], cancellation: Cancellation) -> Generator[Event]:
        model = self._model()
        yield from self._guard.run(model, messages, named(self.settings, model), cancellation)
