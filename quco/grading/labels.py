"""Answers whose errors are known, for fitting the risk and for measuring the check."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kb_adapter.base.records import Record, read_records
from quco.results import Sentence

_FAULTY = {"1", "true", "yes", "wrong", "unsupported"}
_SOUND = {"0", "false", "no", "right", "supported"}


@dataclass(frozen=True)
class Labelled:
    record: Record
    text: str
    is_faulty: bool
    spans: tuple[tuple[int, int], ...] = ()  # of its errors, where they are marked

    @property
    def question(self) -> str:
        return self.record.text("question", default="")

    @property
    def history(self) -> Any:
        turns = self.record.fields.get("history") or None
        if not (
            isinstance(turns, list) and all(isinstance(t, dict) and "speaker" in t for t in turns)
        ):
            return turns
        roles = ("user" if turn["speaker"] == "user" else "assistant" for turn in turns)  # MTRAG's
        return [
            {"role": role, "content": t.get("text")} for role, t in zip(roles, turns, strict=True)
        ]

    @property
    def documents(self) -> Any:
        return self.record.fields.get("documents")

    @property
    def pages(self) -> tuple[str, ...]:
        """The ends of the paths of those that hold the answer."""
        pages = self.record.fields.get("pages") or ()
        return tuple(map(str, pages)) if isinstance(pages, list | tuple) else (str(pages),)

    @property
    def has_a_twin(self) -> bool:
        """Whether the same reply is there without its error."""
        return "wrong" in self.record.fields

    def fold(self, folds: int) -> int:
        """Answers from one source share a fold."""
        key = self.record.text("source_id", "case_id", "id", default=str(self.record.line))
        return zlib.crc32(key.encode()) % folds

    def tells_of(self, sentence: Sentence) -> bool:
        """With `only`, nobody has read the rest of the text."""
        if self.record.fields.get("only") is None:
            return True
        return _overlaps(_spans(self.record, "only"), sentence)

    def is_wrong_in(self, sentence: Sentence) -> bool:
        return _overlaps(self.spans, sentence)


def read_labelled(path: Path) -> Iterator[Labelled]:
    return labelled_in(read_records(path))


def labelled_in(records: Iterable[Record]) -> Iterator[Labelled]:
    """A line has `text` with `spans` or `label`; or `right`, `wrong` and its `error`."""
    for record in records:
        if "wrong" in record.fields:
            yield Labelled(record, record.text("right"), is_faulty=False)
            yield _with_error(Labelled(record, record.text("wrong"), is_faulty=True))
        elif record.fields.get("spans") is not None:
            spans = _spans(record, "spans")
            yield Labelled(record, record.text("text"), bool(spans), spans)
        elif (label := record.text("label").strip().lower().removesuffix(".0")) in _FAULTY | _SOUND:
            yield Labelled(record, record.text("text"), label in _FAULTY)
        else:
            raise record.error(
                f"'label' must be 1 for an answer with an error, or 0; not '{label[:20]}'"
            )


def _with_error(answer: Labelled) -> Labelled:
    error = answer.record.text("error")
    if not error or (start := answer.text.find(error)) < 0:
        raise answer.record.error("'error' must be a part of 'wrong'")
    return replace(answer, spans=((start, start + len(error)),))


def _overlaps(spans: tuple[tuple[int, int], ...], sentence: Sentence) -> bool:
    return any(start < sentence.end and sentence.start < end for start, end in spans)


def _spans(record: Record, name: str) -> tuple[tuple[int, int], ...]:
    try:
        return tuple((int(span["start"]), int(span["end"])) for span in record.fields[name])
    except (KeyError, TypeError, ValueError):
        raise record.error(f"'{name}' must be a list of objects with 'start' and 'end'") from None
