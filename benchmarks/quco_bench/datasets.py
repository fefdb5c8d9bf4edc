"""Reads 2WikiMultihopQA and HotpotQA, in the official and the Hugging Face layout."""

from dataclasses import dataclass
from pathlib import Path

from kb_adapter.errors import QuCoError
from kb_adapter.records import Record, read_records


@dataclass(frozen=True)
class Question:
    id: str
    text: str
    answer: str
    paragraphs: tuple[tuple[str, str], ...]  # title and text


def read_questions(path: Path) -> list[Question]:
    questions: dict[str, Question] = {}
    for record in read_records(path):
        question = Question(
            record.text("_id", "id"),
            record.text("question"),
            record.text("answer"),
            _paragraphs(record),
        )
        if questions.setdefault(question.id, question) is not question:
            raise record.error(f"a second question with the id {question.id}")
    if not questions:
        raise QuCoError(f"{path}: holds no questions")
    return list(questions.values())


def _paragraphs(record: Record) -> tuple[tuple[str, str], ...]:
    context = record.fields.get("context") or []
    try:
        if isinstance(context, dict):
            context = zip(
                context["title"], context.get("sentences") or context["content"], strict=True
            )
        return tuple(
            (title.strip(), " ".join(sentence.strip() for sentence in sentences))
            for title, sentences in context
        )
    except (AttributeError, KeyError, TypeError, ValueError):
        raise record.error("'context' must pair titles with lists of sentences") from None
