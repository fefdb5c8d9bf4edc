"""Asks a model how sure it is of an answer that it has given. Training uses the same words."""

import re
from collections.abc import Sequence

from quco.messages import Message
from quco.model import Request

HIGHEST = 10
MAX_TOKENS = 5

_RATING = re.compile(r"\s*(?:confidence:?\s*)?\**(10|\d)(?![\d%]|[.,]\d)", re.IGNORECASE)


def asking_to_rate(messages: Sequence[Message], reply: str, part: str = "") -> Request:
    """A further turn, so that a server still has all before it cached. `part` is one of several
    answers in the reply."""
    subject = f'"{part}"' if part else "your answer"
    question = (
        f"How sure are you that {subject} is right? "
        f"Give a whole number from 0 (surely wrong) to {HIGHEST} (surely right)."
    )
    turns = {"role": "assistant", "content": reply}, {"role": "user", "content": question}
    return Request([*messages, *turns], "Confidence:", MAX_TOKENS, is_rating=True)


def rating_in(text: str) -> int | None:
    """None for any other form, such as 85% or 0.9."""
    found = _RATING.match(text)
    return int(found[1]) if found else None
