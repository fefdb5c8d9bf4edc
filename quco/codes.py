"""Why a statement has its status. Programs read the code, and people the words made from it."""

from enum import StrEnum
from typing import Literal

Status = Literal["supported", "unsupported", "unknown", "unchecked"]


class Code(StrEnum):
    status: Status
    _words: str

    def __new__(cls, value: str, status: Status = "unknown", words: str = "") -> "Code":
        code = str.__new__(cls, value)
        code._value_, code.status, code._words = value, status, words
        return code

    def reason(self, detail: str = "") -> str:
        return self._words.format(detail).removesuffix(": ")

    STATED = "stated", "supported", "a source states it"
    ENTAILED = "entailed", "supported", "a source says it in other words"
    CO_OCCUR = "co_occur", "supported", "they co-occur"
    RIGHT_ORDER = "right_order", "supported", "the sources {}"

    OTHER_VALUE = "other_value", "unsupported", "a source says: {}"
    OTHER_ROLE = "other_role", "unsupported", "the source gives that role as: {}"
    DENIED = "denied", "unsupported", "a source denies it"
    OPPOSITE = "opposite", "unsupported", "a source states the opposite"
    CONTRADICTED = "contradicted", "unsupported", "a source contradicts this: {}"
    WRONG_ORDER = "wrong_order", "unsupported", "the sources {}"
    MISSING_VALUE = "missing_value", "unsupported", "no source has: {}"
    NOT_STATED = "not_stated", "unsupported", "no source says this: {}"
    NEVER_TOGETHER = "never_together", "unsupported", "no source has both"
    CHANCE = "chance", "unsupported", "a common tail, near the head only by chance"
    OFF_TOPIC = "off_topic", "unsupported", "no source links it to the question"
    RESTS_ON_DOUBT = "rests_on_doubt", "unsupported", "it rests on an unsupported claim"
    TOO_RARE = "too_rare", "unsupported", "too few co-occurrences"
    NO_PHRASE = "no_phrase", "unsupported", "the phrase never occurs"

    UNCONFIRMED = "unconfirmed", "unknown", "no source states it, and none speaks against it"
    NEAR = "near", "unknown", "a source has both, but may not state it"
    MAYBE_CHANCE = "maybe_chance", "unknown", "a common tail, near the head only by chance"
    UNRELATED = "unrelated", "unknown", "no source knows the subject"
    OTHER_LANGUAGE = "other_language", "unknown", "{}"
    ONLY_TOLD = "only_told", "unknown", "only the conversation says so"
    INEXACT = "inexact", "unknown", "the corpus gave no exact count"
    OUTAGE = "outage", "unknown", "{}"
    FAILED = "failed", "unknown", "{}"
    SKIPPED = "skipped", "unknown", "it was not checked: {}"

    NO_CLAIM = "no_claim", "unchecked", "it states no checkable fact"


#: A source speaks against the statement.
CONTRADICTIONS = frozenset(
    {
        Code.OTHER_VALUE,
        Code.OTHER_ROLE,
        Code.DENIED,
        Code.OPPOSITE,
        Code.CONTRADICTED,
        Code.WRONG_ORDER,
    }
)
#: The sources have nothing on it.
SILENCES = frozenset(
    {
        Code.MISSING_VALUE,
        Code.NOT_STATED,
        Code.NEVER_TOGETHER,
        Code.CHANCE,
        Code.TOO_RARE,
        Code.NO_PHRASE,
        Code.UNRELATED,
    }
)
#: The sources were not asked, or could not be.
FAILURES = frozenset({Code.OUTAGE, Code.FAILED, Code.SKIPPED})
#: It is flagged because its risk reached the threshold.
BY_RISK = frozenset({Code.NOT_STATED, Code.CONTRADICTED})


def flagged_up_to(is_flagged: bool, code: str | None, risk: float | None) -> float:
    """The highest threshold at which a statement is flagged. A rule's verdict holds at all."""
    if not is_flagged:
        return risk or 0
    return risk if code in BY_RISK and risk is not None else 1
