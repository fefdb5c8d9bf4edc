"""The evidence that a conversation brings: tools' results, and what stands in its messages."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from kb_adapter import Passage
from quco.evidence.documents import MAX_DOCUMENT_CHARS
from quco.evidence.prompts import announces_documents, parts_of
from quco.evidence.tool_results import passage_of
from quco.messages import ChatMessage, ToolCall

_SENDERS = {"system": "the system message", "user": "the user's message"}


@dataclass
class MessageEvidence:
    """Documents are meant as the answer's ground, so what they lack counts against it. Notes are
    loose statements: they can bear a sentence out or refute it, but their silence says nothing."""

    documents: list[Passage] = field(default_factory=list)
    notes: list[Passage] = field(default_factory=list)
    results: list[Passage] = field(default_factory=list)  # those of the documents that tools gave
    question: str = ""  # the user's last message, without its documents

    @classmethod
    def of(cls, messages: Sequence[ChatMessage]) -> "MessageEvidence":
        recent, in_messages, is_announced = list(_within_the_limit(messages))[::-1], cls(), False
        for message in recent:
            in_messages.documents += message.attached
            if not (source := _SENDERS.get(message.role)) or not message.text.strip():
                continue
            is_users = message.role == "user"
            parts = parts_of(message.text, is_users, is_announced and is_users)
            in_messages.documents += (
                replace(one, source=one.source or source) for one in parts.documents
            )
            in_messages.notes += [Passage(text=parts.loose, source=source)] if parts.loose else []
            if is_users:
                in_messages.question = parts.asking
            else:
                is_announced = not in_messages.documents and (
                    is_announced or announces_documents(message.text)
                )
        in_messages.results = _results(recent)
        in_messages.documents += in_messages.results
        return in_messages


def _results(messages: Sequence[ChatMessage]) -> list[Passage]:
    """Of the same call made twice, only the later counts. Some servers use an id again."""
    calls: dict[str, ToolCall] = {}
    latest: dict[object, tuple[str, ToolCall | None]] = {}
    for place, message in enumerate(messages):
        calls |= {call.id: call for call in message.calls}
        if message.role == "tool" and message.text.strip():
            call = calls.get(message.call_id)
            latest[(call.name, call.arguments) if call else place] = message.text, call
    return [passage_of(*result) for result in latest.values()]


def _within_the_limit(messages: Sequence[ChatMessage]) -> Iterator[ChatMessage]:
    """The latest first."""
    room = MAX_DOCUMENT_CHARS
    for message in reversed(messages):
        size = len(message.text) + sum(len(document.text) for document in message.attached)
        if size <= room:
            room -= size
            yield message
