"""One finished answer or check, as it is handed to the log."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from kb_adapter import Passage
from quco.base.reach import UNNAMED
from quco.results import Report


@dataclass(frozen=True)
class Entry:
    id: str
    time: float  # of its start, in seconds since the epoch
    via: Literal["library", "proxy", "mcp"]
    mode: Literal["repair", "monitor", "check"]  # `check` is of a text that came finished
    key: str  # the name of the caller's key; empty without keys
    model: str
    question: str
    report: Report  # an `Answer` in repair mode
    documents: Sequence[Passage]  # the evidence that came with the call
    risk_threshold: float
    seconds: Mapping[str, float]  # "total", and of that "retrieval", "check" and "repair"
    sources: tuple[str, ...] = (UNNAMED,)  # the knowledge bases and corpora that it could read
    no_answer: str = ""  # the setting, by which a declined answer is known
    user: str = ""  # as the request names them
    subject: str = ""  # of a follow-up, from the turns before it
    keeps_personal_data: bool = False
