"""A tool's result as a document.

A bare "200 MB" means something only beside what was asked for. But the call is the model's own
doing: its words must not pass for the tool's.
"""

import json
import re
from contextlib import suppress

from kb_adapter import Passage
from kb_adapter.base.words import encodable
from quco.extract.json_text import words_of_key
from quco.messages import ToolCall

_HAS_NOTHING = re.compile(
    r"\b(?:error|exception|fail\w*|denied|reject\w*|refus\w*|invalid|unable|cannot|not?|none|null"
    r"|false|empty|unknown|pending)\b|n't\b|\[\s*\]|\A\W*\Z",
    re.I,
)
_SHORT_CHARS, _NAME_WORDS = 200, 4


def passage_of(text: str, call: ToolCall | None) -> Passage:
    with suppress(RecursionError, ValueError):  # a client may send a text as a JSON string
        text = encodable(json.loads(text)) if text.startswith('"') else text
    if not call:
        return Passage(source="a tool", text=text)
    source, arguments = encodable(f"tool {call.name}"), _texts_in(call.arguments)
    for said in arguments.values():  # a search may give its query back as a field
        if len(said.split()) > _NAME_WORDS:
            text = text.replace(json.dumps(said), '""').replace(f'"{said}"', '""')
    if _HAS_NOTHING.search(text[:_SHORT_CHARS]):
        return Passage(source=source, text=text)
    # That `send_mail` was called does not say that any was sent.
    has_a_number = any(map(str.isdigit, text[:_SHORT_CHARS]))
    title = " ".join(words_of_key(call.name).split()[not has_a_number :])
    section = _subject_among(arguments) if len(text) <= _SHORT_CHARS else ""
    return Passage(title=title, section=section, source=source, text=text)


def _texts_in(arguments: str) -> dict[str, str]:
    with suppress(AttributeError, RecursionError, ValueError):
        return {key: one for key, one in json.loads(arguments).items() if isinstance(one, str)}
    return {}


def _subject_among(arguments: dict[str, str]) -> str:
    """Only a sole name. Of several arguments, one may be the model's guess at the answer."""
    if len(arguments) != 1:
        return ""
    ((key, name),) = arguments.items()
    is_a_name = name[:1].isalpha() and len(name.split()) <= _NAME_WORDS
    return encodable(f"{name[:_SHORT_CHARS]} {words_of_key(key)}") * is_a_name
