"""The object that apps use. It puts the parts together and offers views of the loop's events."""

import os
from collections.abc import AsyncGenerator, Generator
from contextlib import aclosing, closing
from typing import Any

from kb_adapter import KnowledgeBase, Retriever, open_kb
from kb_adapter.errors import QuCoError
from quco.concurrency import Cancellation, in_thread
from quco.extract import Extractor, RuleExtractor
from quco.generate import Event, Finished, Model, Policy, Released
from quco.generate.loop import Loop
from quco.generate.models import ModelFunction, open_model
from quco.generate.presets import DefaultPolicy, PaperPolicy
from quco.generate.prompt import Conversation, messages_of
from quco.infinigram import Corpus, corpus_of, open_corpus
from quco.results import Answer
from quco.settings import Settings

Location = str | os.PathLike[str]


class QuCo:
    """Wraps a model so that each sentence is checked, and repaired where evidence is missing.

    `model`, `kb` and `corpus` take a name or a ready object. Other keywords are `Settings`.
    One instance serves any number of threads and tasks at once.
    """

    def __init__(
        self,
        model: Location | Model | ModelFunction | None = None,
        *,
        kb: Location | Retriever | None = None,
        corpus: Location | list[Location] | Corpus | None = None,
        policy: Policy | None = None,
        extractor: Extractor | None = None,
        **settings: Any,
    ) -> None:
        # Names are settings like any other; ready objects bypass them.
        if isinstance(model, str | os.PathLike):
            settings["model"], model = model, None
        if isinstance(kb, str | os.PathLike):
            settings["kb"], kb = kb, None
        if not isinstance(corpus, Corpus):
            settings["corpus"], corpus = corpus, None
        self.settings = Settings.load(**settings)

        # The model loads last, so that a mistyped path does not cost a download.
        if kb is None and self.settings.kb is not None:
            kb = open_kb(self.settings.kb)
        if not isinstance(kb, Retriever | None):
            raise QuCoError("kb must be a path, or an object with search(query, k)")
        if corpus is None and self.settings.corpus:
            corpus = open_corpus(*self.settings.corpus)
        policy = policy or _preset(self.settings, kb, corpus, extractor)
        self._loop = Loop(open_model(model, self.settings), policy, kb, self.settings)

    def events(self, question: Conversation) -> Generator[Event]:
        """All that happens on the way to an answer, for a question or a list of chat messages."""
        return self._loop.run(messages_of(question), Cancellation())

    def aevents(self, question: Conversation) -> AsyncGenerator[Event]:
        cancellation = Cancellation()
        return in_thread(self._loop.run(messages_of(question), cancellation), cancellation)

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


def _preset(
    settings: Settings, kb: Retriever | None, corpus: Corpus | None, extractor: Extractor | None
) -> Policy:
    pages = kb if isinstance(kb, KnowledgeBase) else None
    extractor = extractor or RuleExtractor(pages.titles if pages else frozenset())
    if kb is None and corpus is None:
        raise QuCoError("there is no evidence to check against: name a kb (--kb) or a corpus")
    if settings.preset == "default":
        return DefaultPolicy(extractor, settings, corpus, corpus_of(pages) if pages else None)
    if corpus is None and pages is not None:
        corpus = corpus_of(pages)
    if corpus is None:
        raise QuCoError("the paper preset needs a corpus beside a retriever of your own")
    return PaperPolicy(extractor, settings, corpus)
