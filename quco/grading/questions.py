"""Reads questions in the layouts of the data sets' makers, Hugging Face and FlashRAG."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.records import Record, read_records

_SEVERAL = "all_answers"  # different ones, and not spellings of one
_ANSWERS = (
    *("golden_answers", "possible_answers", "answer", "answers", "gold_answer"),
    *("final_decision", "aliases", "answer_aliases", _SEVERAL),
)
_IDS = "_id", "id", "qid", "question_id", "questionid", "sample_id", "pubid"
_WHOLE_NUMBER = re.compile(r"\A(\d+)\.0\Z")  # as a data frame writes it
_QUESTIONS = "question", "ambiguous_question"


@dataclass(frozen=True)
class Question:
    id: str
    text: str
    answers: tuple[str, ...]  # any of them is right
    kind: str = ""
    paragraphs: tuple[tuple[str, str], ...] = ()  # title and text
    gold_titles: tuple[str, ...] = ()  # of the paragraphs that hold the answer
    triples: tuple[tuple[str, ...], ...] = ()  # 2Wiki's gold evidence
    readings: tuple[
        tuple[str, ...], ...
    ] = ()  # of a question with several answers, each one's spellings


def read_questions(path: Path, aliases: Path | None = None) -> list[Question]:
    """2Wiki's `id_aliases.json` is used if it is named, or lies beside the file."""
    aliases = aliases or next(path.parent.glob("id_aliases.json"), None)
    other_names = {
        record.text("q_id"): _texts([record.fields.get("aliases"), record.fields.get("demonyms")])
        for record in (read_records(aliases) if aliases else ())
    }
    questions: dict[str, Question] = {}
    for number, record in enumerate(question_records(path), 1):
        try:
            question = _question(record, number)
        except (AttributeError, KeyError, TypeError, ValueError):
            raise record.error("its context, facts or answers have no known layout") from None
        more = other_names.get(record.text("answer_id", default=""), ())
        question = replace(question, answers=question.answers + more)
        if not (question.answers and question.text):
            raise record.error("needs a 'question' and an 'answer'")
        if questions.setdefault(question.id, question) is not question:
            raise record.error(f"a second question with the id {question.id}")
    if not questions:
        raise QuCoError(f"{path}: holds no questions")
    return list(questions.values())


def question_records(path: Path) -> Iterator[Record]:
    for record in read_records(path):
        fields = record.fields
        # TriviaQA wraps its list; PubMedQA and ASQA are one object, keyed by id.
        inner: Any = fields.get("data") or fields.get("dev") or fields
        items: list[Any]
        if not fields.keys().isdisjoint(_QUESTIONS):
            items = [{**_decoded(fields.get("metadata") or {}), **fields}]
        elif isinstance(inner, list):
            items = inner
        elif inner and all(isinstance(item, dict) for item in inner.values()):
            items = [{"id": key, **item} for key, item in inner.items()]
        else:
            items = [fields]
        for item in items:
            if not isinstance(item, Mapping):
                raise record.error("expected an object for each question")
            yield replace(record, fields={name.lower(): value for name, value in item.items()})


def paragraphs_of(record: Record) -> Iterator[tuple[str, str]]:
    fields = record.fields
    context = _decoded(fields.get("context") or fields.get("paragraphs") or ())
    if isinstance(context, str):
        yield "", context
    elif abstract := fields.get("contexts") or (
        isinstance(context, dict) and context.get("contexts")
    ):
        yield "", " ".join(abstract)
    elif isinstance(context, dict):
        bodies = context.get("sentences") or context["content"]
        yield from (_joined(*pair) for pair in zip(context["title"], bodies, strict=True))
    else:
        for item in context:
            if isinstance(item, dict):
                item = item["title"], [item.get("paragraph_text") or item["text"]]
            yield _joined(*item)
    for annotation in fields.get("annotations") or ():
        known = annotation.get("knowledge") or ()
        yield from ((item["wikipage"] or "", item["content"]) for item in known if item["content"])


def _question(record: Record, number: int) -> Question:
    fields = record.fields
    long_answers = [annotation["long_answer"] for annotation in fields.get("annotations") or ()]
    facts = _decoded(fields.get("supporting_facts") or ())
    titles = facts["title"] if isinstance(facts, dict) else [title for title, _ in facts]
    flagged = (p["title"] for p in fields.get("paragraphs") or () if p.get("is_supporting"))
    return Question(
        id=_WHOLE_NUMBER.sub(r"\1", record.text(*_IDS, default="").strip()) or str(number),
        text=record.text(*_QUESTIONS).strip(),
        answers=_texts(long_answers or [_answer_field(fields, name) for name in _ANSWERS]),
        kind=record.text("type", "prop", default=""),
        paragraphs=tuple(paragraphs_of(record)),
        gold_titles=tuple(dict.fromkeys(title.strip() for title in (*titles, *flagged))),
        triples=tuple(tuple(map(str, t)) for t in _decoded(fields.get("evidences") or ())),
        readings=tuple(_texts(pair["short_answers"]) for pair in fields.get("qa_pairs") or ())
        or tuple((answer,) for answer in _texts(_answer_field(fields, _SEVERAL))),
    )


def _answer_field(fields: Mapping[str, Any], name: str) -> Any:
    value = fields.get(name)
    if isinstance(value, dict):  # TriviaQA's
        return [item for key, item in value.items() if key.lower() in ("value", "aliases")]
    if name.endswith("s") and isinstance(value := _decoded(value), str):
        return value.split("|")  # in a table's cell
    if isinstance(value, str | float) and (whole := _WHOLE_NUMBER.match(str(value))):
        return [value, whole[1]]
    return value


def _decoded(value: Any) -> Any:
    """Tables and some Parquet files keep a list or an object as its JSON."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        try:
            return json.loads(value)
        except (RecursionError, ValueError):
            pass
    return value


def _texts(value: Any) -> tuple[str, ...]:
    if isinstance(value, list):
        return tuple(dict.fromkeys(text for item in value for text in _texts(item)))
    return (text,) if value is not None and (text := str(value).strip()) else ()


def _joined(title: str, sentences: list[str]) -> tuple[str, str]:
    return title.strip(), " ".join(sentence.strip() for sentence in sentences)
