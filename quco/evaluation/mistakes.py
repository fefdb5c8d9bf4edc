"""The errors that the check missed and its false alarms, with the part that failed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from kb_adapter import Passage
from quco.codes import Code
from quco.evaluation.checking import Checked
from quco.evaluation.scores import is_caught
from quco.extract.wording import Wording, all_stems_in, share_of
from quco.results import Sentence

_FOUND = 0.5  # of a true sentence's words, by their rarity


@dataclass(frozen=True)
class Mistake:
    kind: Literal["missed", "false alarm"]
    id: str
    question: str
    sentence: str
    status: str
    risk: float | None
    reason: str
    evidence: list[dict[str, str]]
    failed: Literal["search", "judge"]


def mistakes_in(results: Sequence[Checked]) -> Iterator[Mistake]:
    for result in results:
        answer = result.answer
        if not answer.is_faulty:
            chosen = [one for one in result.sentences if one.status == "unsupported"]
        elif is_caught(result):
            continue
        else:
            chosen = sorted(result.of_the_error, key=lambda one: -(one.risk or 0))[:1]
        for sentence, evidence in zip(result.sentences, result.evidence, strict=True):
            if sentence in chosen:
                reasons = (c.reason for c in sentence.claims if c.status == sentence.status)
                yield Mistake(
                    "missed" if answer.is_faulty else "false alarm",
                    answer.record.text("id", default=f"line {answer.record.line}"),
                    answer.question,
                    sentence.text,
                    sentence.status,
                    sentence.risk,
                    next(reasons, Code.NO_CLAIM.reason()),
                    [{"source": one.source or one.title, "text": one.text} for one in evidence],
                    "judge" if _was_found(result, sentence, evidence) else "search",
                )


def _was_found(result: Checked, sentence: Sentence, evidence: Sequence[Passage]) -> bool:
    """Whether the judge had what it needed."""
    pages, is_faulty = result.answer.pages, result.answer.is_faulty
    if sentence.status == "unchecked" or (is_faulty and sentence.status == "supported"):
        return True
    if pages:
        return any(one.source.partition("#")[0].endswith(pages) for one in evidence)
    if is_faulty:  # an invention needs no evidence to be flagged
        return all(claim.code != Code.UNRELATED for claim in sentence.claims)
    read = all_stems_in(" ".join(one.titled_text for one in evidence))
    return share_of(Wording(sentence.text).stems, read) >= _FOUND
