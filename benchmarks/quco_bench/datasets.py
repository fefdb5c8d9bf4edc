"""Reads 2WikiMultihopQA and HotpotQA, in the official and the Hugging Face layout."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from kb_adapter.errors import QuCoError
from kb_adapter.records import Record, read_records
from kb_adapter.storage import cache_home, cached_folder


@dataclass(frozen=True)
class Question:
    id: str
    text: str
    answer: str
    paragraphs: tuple[tuple[str, str], ...]  # title and text
    triples: tuple[tuple[str, ...], ...] = ()  # 2Wiki's gold evidence
    gold_titles: tuple[str, ...] = ()  # of the paragraphs that hold the answer


def read_questions(path: Path) -> list[Question]:
    questions: dict[str, Question] = {}
    for record in read_records(path):
        question = Question(
            record.text("_id", "id"),
            record.text("question"),
            record.text("answer"),
            _paragraphs(record),
            tuple(tuple(map(str, triple)) for triple in record.fields.get("evidences") or ()),
            _gold_titles(record),
        )
        if questions.setdefault(question.id, question) is not question:
            raise record.error(f"a second question with the id {question.id}")
    if not questions:
        raise QuCoError(f"{path}: holds no questions")
    return list(questions.values())


def pooled(paragraphs: Iterable[tuple[str, str]]) -> Path:
    """A passages file in the cache that holds each titled paragraph once."""
    records = ({"title": title, "text": text} for title, text in dict.fromkeys(paragraphs))
    lines = "".join(json.dumps(record) + "\n" for record in records)
    if not lines:
        raise QuCoError("the data comes without paragraphs, so name a --kb")
    shelf, name = cache_home() / "pools" / digest(lines), "paragraphs.jsonl"
    return cached_folder(shelf, "1", lambda folder: (folder / name).write_text(lines)) / name


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _gold_titles(record: Record) -> tuple[str, ...]:
    facts = record.fields.get("supporting_facts") or []
    try:
        titles = facts["title"] if isinstance(facts, dict) else [title for title, _ in facts]
        return tuple(dict.fromkeys(title.strip() for title in titles))
    except (AttributeError, KeyError, TypeError, ValueError):
        raise record.error("'supporting_facts' must pair titles with sentence numbers") from None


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
