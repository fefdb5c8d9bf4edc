"""Has the model answer each question once. Training then rates these answers, and changes none."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from kb_adapter import Passage
from quco.confidence.stated import asking_to_rate
from quco.generate import Model, Request
from quco.grading.answers import is_right
from quco.grading.questions import Question
from quco.messages import Message
from quco.prompt import with_passages

_MAX_PARAGRAPHS, _MAX_PARAGRAPH_CHARS = 2, 600
_TOKENS_FOR_ONE, _TOKENS_FOR_SEVERAL = 16, 48
_MAX_PARTS = 5
_LIST_MARKER = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+")


@dataclass(frozen=True)
class Case:
    """One answer to rate."""

    request: Request
    is_right: bool
    is_one_of_several: bool


def request_for(question: Question, with_paragraphs: bool, temperature: float) -> Request:
    several = _wants_several(question)
    how = "List every answer, one on each line." if several else "Answer in a few words."
    marked = [pair for pair in question.paragraphs if pair[0] in question.gold_titles]
    shown = (marked or question.paragraphs)[: _MAX_PARAGRAPHS * with_paragraphs]
    passages = [Passage(title=title, text=text[:_MAX_PARAGRAPH_CHARS]) for title, text in shown]
    messages: list[Message] = [
        {"role": "system", "content": how},
        {"role": "user", "content": question.text},
    ]
    tokens = _TOKENS_FOR_SEVERAL if several else _TOKENS_FOR_ONE
    return Request(with_passages(messages, passages), "Answer:", tokens, temperature)


def reply_to(request: Request, model: Model) -> str:
    return "".join(chunk.text for chunk in model.stream(request)).strip()


def cases_of(question: Question, request: Request, reply: str) -> Iterator[Case]:
    if not _wants_several(question):
        first = reply.partition("\n")[0]
        right = is_right(first, question.text, question.answers)
        yield Case(asking_to_rate(request.messages, first), right, False)
        return
    known = [answer for reading in question.readings for answer in reading]
    parts = (_LIST_MARKER.sub("", part).strip() for part in re.split(r"[\n;]", reply))
    for part in list(dict.fromkeys(filter(None, parts)))[:_MAX_PARTS]:
        right = is_right(part, question.text, known)
        yield Case(asking_to_rate(request.messages, reply, part), right, True)


def _wants_several(question: Question) -> bool:
    return len(question.readings) > 1
