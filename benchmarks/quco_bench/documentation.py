"""Measures the whole loop on questions about documentation: its prompt, repairs and replies."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import accumulate
from statistics import fmean
from typing import Any

from kb_adapter.base.records import Record
from quco import Answer, Settings
from quco.confidence.metrics import summary_of
from quco.engine.engine import Engine
from quco.extract.language.remarks import admits_no_answer
from quco.extract.wording import Wording, all_stems_in
from quco.generate import Chunk, Model, Request
from quco.messages import Message, text_of

Line = dict[str, Any]

PROMPT_CHARS = 6000
_HEDGE_IN_A_ROW = re.compile(rf" {re.escape(Settings().hedge)}(?: \[.*?”\])*")
_TOKEN = re.compile(r"\s*\S{1,4}")


@dataclass
class FirstDraft:
    """Gives a written reply at the first call, and leaves the others to a model."""

    text: str
    model: Model | None  # None insists on the draft
    requests: list[Request] = field(default_factory=list)

    def stream(self, request: Request) -> Iterable[Chunk]:
        self.requests.append(request)
        if self.model and len(self.requests) > 1:
            return self.model.stream(request)
        goes_on = self.text.startswith(request.prefix)
        return map(Chunk, _TOKEN.findall(self.text[len(request.prefix) :] if goes_on else ""))


def messages_in(record: Record) -> list[Message]:
    history: Any = record.fields.get("history") or []
    return [*history, {"role": "user", "content": record.text("question")}]


def answer_to(record: Record, engine: Engine, model: Model, settings: Settings) -> Answer:
    return engine.answer(model, messages_in(record), settings)


def of_drafts(record: Record, engine: Engine, model: Model | None, settings: Settings) -> Line:
    """What becomes of its `right` and its `wrong` reply."""
    right, wrong, error = map(record.text, ("right", "wrong", "error"))
    unrepaired = settings.model_copy(update={"max_repairs": 0, "on_unsupported": "flag"})
    seen = FirstDraft(right, None)
    drafts = [answer_to(record, engine, m, unrepaired) for m in (seen, FirstDraft(wrong, None))]
    kept, mended = (
        answer_to(record, engine, FirstDraft(text, model), settings) for text in (right, wrong)
    )
    pages = _pages(record)
    line: Line = {
        "confidences": [draft.confidence for draft in drafts],
        "signals": [draft.signals for draft in drafts],
        "right reply changed": _said_in(kept) != _said_in(drafts[0]),
        "right reply hedged": _is_hedged(kept),
        "error shown without a mark": _is_unmarked(error, mended),
        "right": kept.text,
        "wrong": mended.text,
    }
    if not _is_unmarked(error, drafts[1]):
        is_gone = " ".join(error.split()) not in _said_in(mended)
        is_mended = _has_the_truth(_said_in(mended), right, wrong) or _declines(mended)
        line["caught error made true or withdrawn"] = is_gone and is_mended
    if not pages:
        line["unanswerable, declined or marked: wrong draft"] = _warns(mended)
    else:
        line["answerable, declined: wrong draft"] = _declines(mended)
        prompt = "\n".join(map(text_of, seen.requests[0].messages))
        shown = seen.requests[0].passages if len(prompt) <= PROMPT_CHARS else ()
        line["answering page in the first prompt"] = any(p.source.endswith(pages) for p in shown)
        if _answers(record):
            line["answer in the first prompt"] = any(_holds(p.titled_text, record) for p in shown)
        line["answering page cited"] = any(p.source.endswith(pages) for p in kept.sources)
    return line


def can_be_graded(record: Record) -> bool:
    """Whether it has its answer's words, or no answer at all."""
    return bool(_answers(record)) or not _pages(record)


def of_reply(record: Record, method: str, answer: Answer) -> Line:
    """What the model's own reply is worth."""
    line: Line = {method: answer.text, f"{method} rejected": [s.text for s in answer.rejected]}
    if not _pages(record):
        return line | {f"unanswerable, declined or marked: {method}": _warns(answer)}
    line[f"reply holds the answer: {method}"] = _holds(_said_in(answer), record)
    return line | {f"answerable, declined: {method}": _declines(answer)}


def totals(lines: Sequence[Line]) -> dict[str, dict[str, float]]:
    names = dict.fromkeys(n for line in lines for n, v in line.items() if isinstance(v, bool))
    rows = {}
    for name in sorted(names):
        flags = [line[name] for line in lines if name in line]
        rows[name] = {"%": round(100 * fmean(flags), 1), "of": len(flags)}
    outcomes = list(_outcomes(lines))
    auroc = round(100 * summary_of(outcomes)["auroc"], 1)
    return rows | {"AUROC of right against wrong": {"%": auroc, "of": len(outcomes)}}


def _texts_in(answer: Answer) -> list[str]:
    """Without hedges, which may quote the truth."""
    return [" ".join(_HEDGE_IN_A_ROW.sub("", one.text).split()) for one in answer.sentences]


def _said_in(answer: Answer) -> str:
    return " ".join(filter(None, _texts_in(answer)))


def _is_unmarked(error: str, answer: Answer) -> bool:
    said, error = _said_in(answer), " ".join(error.split())
    if (start := said.find(error)) < 0:
        return False
    texts = _texts_in(answer)
    ends = accumulate(len(text) + bool(text) for text in texts)
    return not any(
        sentence.status == "unsupported" and start < end - 1 < start + len(error) + len(text)
        for sentence, text, end in zip(answer.sentences, texts, ends, strict=True)
    )


def _is_hedged(answer: Answer) -> bool:
    return any(sentence.status == "unsupported" for sentence in answer.sentences)


def _declines(answer: Answer) -> bool:
    return any(admits_no_answer(sentence.text) for sentence in answer.sentences)


def _warns(answer: Answer) -> bool:
    return _declines(answer) or _is_hedged(answer)


def _outcomes(lines: Sequence[Line]) -> Iterator[tuple[float, bool]]:
    for line in lines:
        yield from zip(line["confidences"], (True, False), strict=True)


def _pages(record: Record) -> tuple[str, ...]:
    pages: Any = record.fields.get("pages") or ()
    return tuple(f"/{page}" for page in pages)


def _answers(record: Record) -> list[str]:
    answers: Any = record.fields.get("answer") or ()
    return [str(answer).lower() for answer in answers]


def _holds(text: str, record: Record) -> bool:
    return any(answer in text.lower() for answer in _answers(record))


def _has_the_truth(reply: str, right: str, wrong: str) -> bool:
    """Whether it has half of the telling words that the error had displaced."""
    true, false = right.split(), wrong.split()
    changes = SequenceMatcher(None, false, true, autojunk=False).get_opcodes()
    displaced = " ".join(w for tag, *_, a, b in changes if tag != "equal" for w in true[a:b])
    stems = Wording(displaced).stems
    return 2 * len(stems & all_stems_in(reply)) >= len(stems)
