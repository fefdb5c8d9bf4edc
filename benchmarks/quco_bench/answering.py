"""Answers one question with one method, and records what that took."""

import time
from dataclasses import dataclass
from typing import Any

from quco import Answer, QuCo, QuCoError
from quco.extract.sentences import split_sentences
from quco.generate import Model, Request
from quco.generate.prompt import Message
from quco_bench.datasets import Question
from quco_bench.prompt import CONCLUSION, messages_for, short_answer

_CONCLUSION_TOKENS = 24


@dataclass(frozen=True)
class Answerer:
    rag: QuCo
    model: Model

    def predict(self, question: Question) -> dict[str, Any]:
        """A line of the predictions file. It holds no text of the data set."""
        started, messages = time.perf_counter(), messages_for(question.text)
        try:
            reply = self.rag.answer(messages)
            answer = _first_answer(reply.text)
            forced_tokens = 0
            if forced := answer is None:
                answer, forced_tokens = self._conclude(messages, reply)
        except QuCoError as error:
            return {"id": question.id, "answer": None, "error": str(error)}
        return {
            "id": question.id,
            "answer": answer,
            "text": reply.text,
            "rejected": [draft.text for draft in reply.rejected],
            "retrievals": len(reply.retrievals),
            "model_calls": reply.usage.model_calls + forced,
            "tokens": reply.usage.completion_tokens + forced_tokens,
            "seconds": round(time.perf_counter() - started, 2),
        }

    def _conclude(self, messages: list[Message], reply: Answer) -> tuple[str, int]:
        """Make a model that gave no short answer draw one from its own reasoning."""
        prefix = f"{reply.text.strip()} {CONCLUSION}".lstrip()
        request = Request(messages, prefix, _CONCLUSION_TOKENS, self.rag.settings.temperature)
        chunks = list(self.model.stream(request))
        text = "".join(chunk.text for chunk in chunks)
        answer = _first_answer(text) or _first_answer(f"{CONCLUSION} {text.strip()}")
        return answer or "", sum(chunk.tokens for chunk in chunks)


def _first_answer(text: str) -> str | None:
    return next(filter(None, (short_answer(piece.text) for piece in split_sentences(text))), None)
