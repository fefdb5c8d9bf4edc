"""What was said before the answer. It is no evidence, but repeating it is no invention either."""

from collections.abc import Sequence
from dataclasses import dataclass

from kb_adapter import Passage
from kb_adapter.errors import QuCoError
from kb_adapter.words import contains
from quco.evidence.evidence import Evidence
from quco.evidence.excerpts import Sheet
from quco.extract.extractor import ANSWER
from quco.extract.references import overlap
from quco.extract.sentences import split_sentences
from quco.extract.statements import subject_asked_about
from quco.generate.prompt import Message, is_message, text_of
from quco.lazy import lazy
from quco.verify.judge import Case
from quco.verify.slots import slots_of

_CHARS_READ = 100_000
_REPEATED = 0.75  # of a statement's words


@dataclass(frozen=True)
class Conversation:
    question: str = ""
    earlier: Sequence[Message] = ()

    @classmethod
    def of(cls, question: str | None, history: object) -> "Conversation":
        """Without a question, a history that ends with the user's message has it."""
        earlier = [] if history is None else history
        if not isinstance(earlier, list | tuple) or not all(map(is_message, earlier)):
            raise QuCoError("'history' must be a list of messages with 'role' and 'content'")
        if (
            earlier
            and earlier[-1]["role"] == "user"
            and question in (None, "", text_of(earlier[-1]))
        ):
            return cls(text_of(earlier[-1]), earlier[:-1])
        return cls(question or "", earlier)

    @lazy
    def turns(self) -> list[tuple[str, str]]:
        spoken = (message for message in self.earlier if message["role"] in ("user", "assistant"))
        return [(message["role"], text_of(message)) for message in spoken]

    @property
    def history(self) -> tuple[str, ...]:
        return tuple(text for _, text in self.turns)

    @lazy
    def told(self) -> tuple[str, ...]:
        """The texts of all messages but the model's own, up to the question."""
        others = (text_of(message) for message in self.earlier if message["role"] != "assistant")
        return (*others, self.question)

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
    def sheet(self) -> Sheet:
        return Sheet(Passage(text="\n".join(self._sentences)))

    def states(self, case: Case) -> bool:
        """Whether someone has said so, outside a question."""
        sheet = self._stated
        ends = [[t.tail] if t.relation == ANSWER else [t.head, t.tail] for t in case.triples]
        if ends and len(case.evidence.weights) <= 8:
            return all(contains(sheet.text, end) for pair in ends for end in pair)
        evidence = Evidence(case.statement, [sheet])
        closest = evidence.excerpts[:1]
        is_repeated = any(evidence.share_in(line.known_nearby) >= _REPEATED for line in closest)
        return is_repeated and all(slot.own for slot in slots_of(evidence))

    @lazy
    def _sentences(self) -> list[str]:
        pieces = split_sentences("\n\n".join(self.told)[-_CHARS_READ:])
        return [" ".join(piece.text.split()) for piece in pieces if piece.text]

    @lazy
    def _stated(self) -> Sheet:
        # The last sentence asks, with or without its question mark.
        said = (text for text in self._sentences[:-1] if not text.endswith(("?", "？")))
        return Sheet(Passage(text="\n".join(said)))
