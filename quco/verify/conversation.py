"""What was said before the answer, and the evidence in it. To repeat the rest is no invention."""

from collections.abc import Sequence
from dataclasses import dataclass

from kb_adapter import Passage
from kb_adapter.base.errors import QuCoError
from kb_adapter.base.words import contains, encodable
from quco.base.lazy import lazy
from quco.evidence.evidence import Evidence
from quco.evidence.excerpts import ParsedPassage
from quco.evidence.from_messages import MessageEvidence
from quco.extract.extractor import ANSWER
from quco.extract.json_text import asks_for_json
from quco.extract.references import overlap
from quco.extract.sentences import split_sentences
from quco.extract.statements import subject_asked_about
from quco.extract.wording import Wording, all_stems_in
from quco.messages import ChatMessage, is_message
from quco.verify.judge import Case
from quco.verify.slots import slots_of

_CHARS_READ = 100_000
_REPEATED, _REPORTED = 0.75, 0.25  # of a statement's words


@dataclass(frozen=True)
class Conversation:
    messages: Sequence[ChatMessage] = ()
    has_evidence: bool = True  # the published method reads none in it

    @classmethod
    def of(cls, question: object, history: object = None) -> "Conversation":
        """Without a question, a history that ends with the user's turn has it."""
        given = [] if history is None else history
        if not isinstance(given, list | tuple) or not all(map(is_message, given)):
            raise QuCoError("'history' must be a list of messages with 'role' and 'content'")
        if not isinstance(question, str | None):
            raise QuCoError("the question must be text; earlier messages go under 'history'")
        earlier = cls([ChatMessage.of(message) for message in given])
        if not question or question == earlier._asked:
            return earlier
        return cls([*earlier.messages, ChatMessage("user", encodable(question))])

    @lazy
    def evidence(self) -> MessageEvidence:
        return MessageEvidence.of(self.messages) if self.has_evidence else MessageEvidence()

    @property
    def brings_evidence(self) -> bool:
        return bool(self.evidence.documents or self.evidence.notes)

    @lazy
    def question(self) -> str:
        """Without any documents that came with it."""
        return self._asked and (self.evidence.question or self._asked)

    @lazy
    def turns(self) -> list[tuple[str, str]]:
        spoken = (m for m in self.messages[: self._place] if m.role in ("user", "assistant"))
        return [(message.role, message.text) for message in spoken if not message.calls]

    @property
    def history(self) -> tuple[str, ...]:
        return tuple(text for _, text in self.turns)

    @lazy
    def told(self) -> tuple[str, ...]:
        """The texts of all messages but the model's own, with the question last."""
        others = (m for n, m in enumerate(self.messages) if n != self._place)
        return (*(message.text for message in others if message.role != "assistant"), self._asked)

    @lazy
    def results(self) -> list[str]:
        """Of the tools that were called for this question."""
        turn = self.messages[self._place + 1 if self._asked else 0 :]
        return [message.text for message in turn if message.role == "tool" and self.has_evidence]

    def is_reported_by(self, evidence: Evidence) -> bool:
        """Whether the statement tells of a tool's result, which may have none of the question's
        words. A number after a tool's of its sort is meant to be that one."""
        known, wording = self._in_results, evidence.statement.wording
        sorts = self._sorts_in_results
        numbers = (one.sort for one in wording.quantities if not one.is_in_words)
        if any(sort in sorts or ("amount" in sorts and sort != "date") for sort in numbers):
            return True
        return bool(known and wording.proper_names) and evidence.share_in(known) >= _REPORTED

    @lazy
    def _in_results(self) -> frozenset[str]:
        return all_stems_in(" ".join(self.results)[-_CHARS_READ:])

    @lazy
    def _sorts_in_results(self) -> set[object]:
        latest = Wording(" ".join(self.results)[-_CHARS_READ // 10 :])
        return {quantity.sort for quantity in latest.quantities}

    @lazy
    def asks_for_json(self) -> bool:
        system = (message.text for message in self.messages if message.role == "system")
        return any(asks_for_json(text[-_CHARS_READ:]) for text in (*system, self._asked))

    @lazy
    def _place(self) -> int:
        """Of the question, which only tool calls and their results may follow."""
        for place in reversed(range(len(self.messages))):
            message = self.messages[place]
            if message.role == "user" and message.text.strip():
                return place
            if message.role == "assistant" and not message.calls:
                break
        return len(self.messages)

    @lazy
    def _asked(self) -> str:
        return "".join(message.text for message in self.messages[self._place : self._place + 1])

    @lazy
    def subject(self) -> str:
        return subject_asked_about(self.question, self.turns)

    def subjects_among(self, topics: list[str]) -> list[str]:
        """A follow-up is about one thing of the earlier turns, not about any of them."""
        own = [topic for topic in topics if overlap(self.question, topic)]
        if own == topics or not self.subject:
            return topics
        return list(dict.fromkeys((*own, self.subject.strip("`"))))

    @lazy
    def parsed(self) -> ParsedPassage:
        return ParsedPassage(Passage(text="\n".join(self._sentences)))

    def states(self, case: Case) -> bool:
        """Whether someone has said so, outside a question."""
        parsed = self._stated
        ends = [[t.tail] if t.relation == ANSWER else [t.head, t.tail] for t in case.triples]
        if ends and len(case.evidence.weights) <= 8:
            return all(contains(parsed.text, end) for pair in ends for end in pair)
        evidence = Evidence(case.statement, [parsed])
        closest = evidence.excerpts[:1]
        is_repeated = any(evidence.share_in(line.known_nearby) >= _REPEATED for line in closest)
        return is_repeated and all(slot.own for slot in slots_of(evidence))

    @lazy
    def _sentences(self) -> list[str]:
        pieces = split_sentences("\n\n".join(self.told)[-_CHARS_READ:])
        return [" ".join(piece.text.split()) for piece in pieces if piece.text]

    @lazy
    def _stated(self) -> ParsedPassage:
        # The last sentence asks, with or without its question mark.
        said = (text for text in self._sentences[:-1] if not text.endswith(("?", "？")))
        return ParsedPassage(Passage(text="\n".join(said)))
