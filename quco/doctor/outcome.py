"""What a trial of one part comes to."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from kb_adapter.base.errors import QuCoError

State = Literal["ok", "warning", "failed", "skipped"]


@dataclass(frozen=True)
class Outcome:
    state: State
    detail: str
    advice: str = ""


def attempt(trial: Callable[[], Outcome], advice: str) -> Outcome:
    """The advice is for a trial that raises."""
    try:
        return trial()
    except (QuCoError, OSError) as error:
        return Outcome("failed", str(error), advice)
