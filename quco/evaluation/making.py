"""Has a model write a first set of labelled answers from a knowledge base's own pages."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import chain, zip_longest
from random import Random
from typing import Any

from kb_adapter import KnowledgeBase, Passage
from kb_adapter.base.errors import QuCoError
from kb_adapter.index.snapshot import Snapshot
from quco.evaluation.checking import resumable
from quco.extract.json_text import JsonText
from quco.generate import Model, Request
from quco.generate.models import named, open_model
from quco.prompt import quoted
from quco.settings import Settings
from quco.settings.opening import open_members

Line = dict[str, Any]

_LEAST_WORDS = 12  # of a passage
_TRIES = 3  # passages for each line
_KEYS = "question", "right", "wrong"
_ERRORS = (
    "a changed number, date or name",
    "a condition or exception that is left out or reversed",
    "a plausible detail that the text does not have",
    'a "not" that is added or left out',
)
_TASK = """Write a test case from this text, as a JSON object with three strings.
"question": what a reader might ask, which the text answers.
"right": a true answer of one to three whole sentences, in your own words.
"wrong": the same answer word for word, but for one error: {error}.
Reply with the JSON alone."""


def made(count: int, settings: Settings) -> Iterator[Line]:
    """Fewer, if the pages run out or the model's replies are of no use."""
    kbs = [one.kb for one in open_members(settings) if isinstance(one.kb, KnowledgeBase)]
    if not kbs:
        raise QuCoError("--make needs a knowledge base on disk: name it with --kb")
    model, lines = open_model(None, settings), 0
    label = f"model-labelled, by {named(settings, model).model or 'an unnamed model'}"
    passages = list(_spread([kb.current() for kb in kbs], _TRIES * count))
    with resumable(settings) as remembered:
        for number, passage in enumerate(passages):
            error = _ERRORS[number % len(_ERRORS)]
            asked = f"{quoted([passage])}\n\n{_TASK.format(error=error)}"
            reply = remembered(asked, lambda: _reply(model, asked, settings))  # noqa: B023
            if line := _line_in(reply):
                lines += 1
                about = {"pages": [passage.id.rpartition("#")[0]], "kind": error, "labels": label}
                yield {"id": f"made-{lines}", **line, **about}
            if lines == count:
                break


def _spread(snapshots: Sequence[Snapshot], count: int) -> Iterator[Passage]:
    """One of each page before a second of any, and the same ones on every run."""
    chance = Random(0)
    pages = [(one, page) for one in snapshots for page in one.live if one.bands[page]]
    by_page = []
    for snapshot, page in chance.sample(pages, min(len(pages), _TRIES * count)):
        chunks = snapshot.chunks_of(page).tolist()
        passages = map(snapshot.passage, chance.sample(chunks, min(len(chunks), count)))
        by_page.append([one for one in passages if len(one.text.split()) >= _LEAST_WORDS])
    yield from [one for one in chain.from_iterable(zip_longest(*by_page)) if one][:count]


def _reply(model: Model, asked: str, settings: Settings) -> str:
    request = Request([{"role": "user", "content": asked}], max_tokens=settings.max_tokens)
    return "".join(chunk.text for chunk in model.stream(request))


def _line_in(reply: str) -> Line | None:
    found = JsonText.within(reply.rpartition("</think>")[2], is_asked_for=True)
    fields = found.value if found and isinstance(found.value, dict) else {}
    if not all(isinstance(fields.get(key), str) and fields[key].strip() for key in _KEYS):
        return None
    question, right, wrong = (" ".join(fields[key].split()) for key in _KEYS)
    if right == wrong:
        return None
    error = _difference(right.split(), wrong.split())
    return {"question": question, "right": right, "wrong": wrong, "error": error}


def _difference(right: list[str], wrong: list[str]) -> str:
    """With a word on either side, which also marks where something was left out."""
    steps = SequenceMatcher(None, wrong, right, autojunk=False).get_opcodes()
    places = [place for kind, *ends in steps if kind != "equal" for place in ends[:2]]
    start, end = places[0], places[-1]
    changed = wrong[start:end]
    is_unique = changed and " ".join(wrong).count(" ".join(changed)) == 1
    return " ".join(changed if is_unique else wrong[max(start - 1, 0) : end + 1])
