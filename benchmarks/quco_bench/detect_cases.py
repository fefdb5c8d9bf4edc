"""True and false sentences to check, and the paragraphs to check them against."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.records import read_records
from kb_adapter.base.words import contains, phrase_key, unqualified
from quco.grading.questions import Question, read_questions
from quco.verify.spellings import spellings_of
from quco_bench.wordings import wordings_of

# Near misses are found by patterns of their own, not by the extractor that is being measured.
_DATE = re.compile(r"\b(?:\d{1,2} [A-Z][a-z]+|[A-Z][a-z]+ \d{1,2},) \d{4}\b")
_PERSON = re.compile(r"(?<=[a-z,] )[A-Z][a-zé]+ [A-Z][a-zé]+(?=[,.]| [a-z])")
_PLACE = re.compile(r"(?<= in )[A-Z][a-z]+(?: [A-Z][a-z]+)?\b(?! \d)")
_NEAR_MISSES = {
    **dict.fromkeys(("date of birth", "date of death"), _DATE),
    **dict.fromkeys(("place of birth", "place of death"), _PLACE),
    **dict.fromkeys(("director", "composer", "performer", "father", "mother", "spouse"), _PERSON),
}


@dataclass(frozen=True)
class Case:
    kind: str  # "true", or the way in which it is false
    text: str
    question: str = ""
    before: str = ""  # the answer's earlier sentences, which are not scored


@dataclass(frozen=True)
class Suite:
    cases: list[Case]
    paragraphs: list[tuple[str, str]]


def from_triples(data: Path, limit: int | None, held_out: bool) -> Suite:
    questions = read_questions(data)
    tails: dict[str, list[str]] = defaultdict(list)
    gold: dict[tuple[str, str], list[str]] = defaultdict(list)
    for head, relation, tail in (triple for question in questions for triple in question.triples):
        tails[relation].append(tail)
        gold[head, relation] += spellings_of(tail, lambda name: ())
    if not gold:
        raise QuCoError(f"{data}: holds no gold triples ('evidences')")
    chance, cases = random.Random(0), []
    for question in questions[:limit]:
        for head, relation, tail in question.triples:
            wording = chance.choice(wordings_of(relation, held_out))
            right = [head, *gold[head, relation]]
            pools = {
                "swapped": tails[relation],
                "near miss": list(_nearby(question, head, relation)),
            }
            values = {"true": tail}
            for kind, pool in pools.items():
                wrong = [
                    v
                    for v in pool
                    if not contains(v, *right) and not any(contains(r, v) for r in right)
                ]
                values |= {kind: chance.choice(wrong)} if wrong else {}
            cases += [Case(kind, wording.format(h=head, t=value)) for kind, value in values.items()]
    chance.shuffle(cases)  # or the cases of one triple would warm the caches for each other
    return Suite(cases, _paragraphs(questions))


def halueval(data: Path, limit: int | None) -> Suite:
    records = list(read_records(data))
    cases = [
        Case(kind, record.text(field), record.text("question"))
        for record in records[:limit]
        for kind, field in (("true", "right_answer"), ("invented", "hallucinated_answer"))
    ]
    return Suite(cases, [("", record.text("knowledge")) for record in records])


def labelled(data: Path, labels: Path, limit: int | None) -> Suite:
    """Each line has a question's `id`, a model's `text`, what it wrote `before`, and a `label`."""
    questions = {question.id: question for question in read_questions(data)}
    cases = []
    for record in islice(read_records(labels), limit):
        if record.text("id") not in questions:
            raise record.error(f"{data} has no such question")
        question = questions[record.text("id")].text
        before = record.text("before", default="")
        cases.append(Case(record.text("label"), record.text("text"), question, before))
    return Suite(cases, _paragraphs(list(questions.values())))


def _paragraphs(questions: list[Question]) -> list[tuple[str, str]]:
    return [paragraph for question in questions for paragraph in question.paragraphs]


def _nearby(question: Question, head: str, relation: str) -> Iterator[str]:
    """Values of the tail's kind in the head's own paragraph."""
    for title, text in question.paragraphs:
        names = phrase_key(title), phrase_key(unqualified(title))
        if relation in _NEAR_MISSES and phrase_key(head) in names:
            yield from _NEAR_MISSES[relation].findall(text)
