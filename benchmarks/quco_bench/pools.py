"""Makes a knowledge base of the paragraphs that come with questions."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.storage import cache_home, cached_folder
from kb_adapter.readers import page_of
from quco.grading.questions import Question, paragraphs_of, question_records


def pool_for(questions: Sequence[Question], distractors: Sequence[Path] = ()) -> Path:
    """`distractors` are files of passages, or of other questions."""
    paragraphs = [paragraph for question in questions for paragraph in question.paragraphs]
    for path in distractors:
        # Another copy of a gold paragraph would give it two chances.
        taken = {title for title, _ in paragraphs} - {""}
        paragraphs += (paragraph for paragraph in _paragraphs_in(path) if paragraph[0] not in taken)
    return pooled(paragraphs)


def pooled(paragraphs: Iterable[tuple[str, str]]) -> Path:
    """A passages file in the cache that holds each titled paragraph once."""
    records = ({"title": title, "text": text} for title, text in dict.fromkeys(paragraphs))
    lines = "".join(json.dumps(record) + "\n" for record in records)
    if not lines:
        raise QuCoError("the data comes without paragraphs, so name a --kb")
    parent, name = cache_home() / "pools" / digest(lines), "paragraphs.jsonl"
    return cached_folder(parent, "1", lambda folder: (folder / name).write_text(lines)) / name


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _paragraphs_in(path: Path) -> Iterator[tuple[str, str]]:
    for record in question_records(path):
        if "question" in record.fields:
            yield from paragraphs_of(record)
        else:
            page = page_of(record)
            yield page.title, page.sections[0].text
