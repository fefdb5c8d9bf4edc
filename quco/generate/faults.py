"""What is wrong with a draft, and whether the model's rewrite may replace it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from kb_adapter.base.words import contains
from quco.base.lazy import lazy
from quco.codes import CONTRADICTIONS, Code
from quco.evidence.excerpts import Excerpt
from quco.extract.identifiers import Identifier, stands_in
from quco.extract.language.remarks import admits_no_answer, plain
from quco.extract.quantities import Quantity
from quco.extract.references import overlap
from quco.extract.rules import FINAL_ANSWER
from quco.extract.sentences import Piece
from quco.extract.statements import CELL_END
from quco.extract.wording import Name, Value, Wording, all_stems_in, share_of
from quco.generate.layout import is_lead_in, is_row, opening_of
from quco.messages import ToolCall
from quco.prompt import GAP
from quco.results import Claim, worst
from quco.verify.findings import Finding, Judged
from quco.verify.slots import Slot
from quco.verify.spellings import kind_of_value

_CONCLUDES = re.compile(r"(?:So|Therefore|Thus|Hence|Daher|Also ist)\b")
_OF_ITS_POINT, _MOST_OF_ITS_POINT = 0.4, 0.6  # shares of words, by their rarity
_WRONG_VALUE = 0.2  # by how much another must fit better
_EXCERPTS_SHOWN = 3
_LIKELY_WRONG, _SURELY_WRONG = 0.5, 0.8  # risks
_LACKS = Code.NOT_STATED, Code.MISSING_VALUE


def doubted_end(claim: Claim, question: str) -> str:
    """Mostly the tail. Asked who runs X, a model may invent the head."""
    is_asked = contains(question, claim.tail) and kind_of_value(claim.tail) == "name"
    return claim.head if is_asked and not contains(question, claim.head) else claim.tail


def withdraws(piece: Piece, finding: Finding) -> bool:
    """Whether it says that the sources have no answer, and makes no claim beside that."""
    return piece.prose and finding.status == "unchecked" and admits_no_answer(plain(piece.text))


@dataclass(frozen=True)
class Fault:
    piece: Piece
    finding: Finding
    question: str
    elsewhere: frozenset[str]  # the answer's other sentences and lines of code

    @lazy
    def claims(self) -> list[Claim]:
        return [claim for claim in self.finding.claims if claim.status == "unsupported"]

    @lazy
    def doubted(self) -> list[str]:
        """The words that no source bears out."""
        ends = (doubted_end(c, self.question) for c in self.claims if c.relation and not c.doubted)
        return list(dict.fromkeys((*(words for c in self.claims for words in c.doubted), *ends)))

    @lazy
    def excerpts(self) -> list[Excerpt]:
        """Those that speak against it, and then the closest."""
        closest = (excerpt for case, _ in self._failed for excerpt in case.excerpts)
        return list(dict.fromkeys((*self._against, *closest)))[:_EXCERPTS_SHOWN]

    @property
    def is_as_likely_true(self) -> bool:
        """A model gives in to a false alarm, and the check that raised it may pass the result."""
        is_unsure = all(
            verdict.status == "unsupported" and (verdict.risk or 1) < _LIKELY_WRONG
            for _, verdict in self._failed
        )
        # An answer that opens with what no source has is mostly an invention, whatever its risk.
        is_first = not any(case.comparison.novelties for case, _ in self._failed)
        is_an_opening = self._is_unstated and is_first and not self._answer_declines
        return bool(self._failed) and is_unsure and not is_an_opening

    @property
    def is_surely_wrong(self) -> bool:
        return all((verdict.risk or 1) >= _SURELY_WRONG for _, verdict in self._failed)

    @property
    def is_invented(self) -> bool:
        """Whether the sources lack its point, or the flag or setting that it names."""
        # Names that no page has together may still be joined by two pages.
        is_lacking = all(verdict.code in _LACKS for _, verdict in self._failed)
        is_unheard_of = any(not slot.own for slot in self._doubted_identifiers)
        is_open = self._may_be_withdrawn and not self._answer_declines
        return (is_lacking or is_unheard_of) and is_open

    @property
    def with_a_gap(self) -> str:
        """From its first doubted word to its last. Empty where no source could fill that."""
        text = self.piece.text
        spans = [match.span() for words in self.doubted if (match := _verbatim(words, text))]
        if not spans or (self._is_unstated and not self._doubted_values):
            return ""
        return text[: min(spans)[0]] + GAP + text[max(end for _, end in spans) :]

    def is_built_on_by(self, later: Piece) -> bool:
        """Whether a later sentence draws a conclusion, or goes on about a name that is in doubt."""
        names = [value.text for value in self._doubted_values if isinstance(value, Name)]
        concludes = FINAL_ANSWER.search(later.text) or _CONCLUDES.match(later.text)
        return later.prose and bool(concludes or contains(later.text, *names))

    def is_passed_on_in(self, calls: Sequence[ToolCall]) -> bool:
        """Whether their arguments hold the value that is in doubt."""
        values = (v.digits if isinstance(v, Quantity) else v.text for v in self._doubted_values)
        return contains("".join(call.arguments for call in calls), *values)

    def in_its_place(self, text: str) -> Piece:
        """With the draft's list marker and label."""
        own, other = opening_of(self.piece.text), opening_of(text)
        opening = other[0] if own["bullet"] == other["bullet"] and "**" in other[0] else own[0]
        return replace(self.piece, text=opening + text[other.end() :])

    def is_repeated_by(self, rewrite: Piece) -> bool:
        return bool(_verbatim(self.piece.text.rstrip("."), rewrite.text))

    def is_mended_by(self, rewrite: Piece, finding: Finding) -> bool:
        if withdraws(rewrite, finding):
            return self._may_be_withdrawn
        return finding.status == "supported" and self.job_is_done_by(rewrite, finding)

    def job_is_done_by(self, rewrite: Piece, finding: Finding) -> bool:
        said, drafted = plain(rewrite.text), plain(self.piece.text)
        headings = [f"{one.title}:" for one in self.excerpts if one.title]  # as they were shown
        return (
            _shape(rewrite) == _shape(self.piece)
            and rewrite.text.count(GAP[:2]) <= self.piece.text.count(GAP[:2])  # as in `__name__`
            and all(one in drafted for one in headings if one in said)
            and all(_has(said, value) for value in self._sound_values)
            and self._is_to_the_point(all_stems_in(said), finding)
        )

    def _is_to_the_point(self, said: frozenset[str], finding: Finding) -> bool:
        """A model may recite any true sentence that it was shown."""
        if self._is_beside_the_question:
            return True
        values = all_stems_in(" ".join(value.text for value in self._values))
        own = frozenset[str]().union(*(case.statement.wording.stems for case, _ in self._failed))
        asked, point = Wording(self.question).stems - values, own - values
        if not self.is_surely_wrong:  # the draft may be true, and its point must then survive
            sound = point - all_stems_in(" ".join(self.doubted))
            return share_of(sound or point, said) >= _MOST_OF_ITS_POINT
        return (
            any(verdict.excerpt in self._against for _, verdict in finding.judged)
            or share_of(point, said) >= _OF_ITS_POINT
            or (bool(asked) and share_of(asked, said) >= _OF_ITS_POINT)
        )

    @lazy
    def _failed(self) -> list[Judged]:
        status = worst(verdict.status for _, verdict in self.finding.judged)
        return [one for one in self.finding.judged if one.verdict.status == status]

    @lazy
    def _against(self) -> list[Excerpt]:
        snippets = {claim.snippet for claim in self.claims}
        cited = (e for case, _ in self._failed for e in case.excerpts if e.text in snippets)
        return [*(verdict.excerpt for _, verdict in self._failed if verdict.excerpt), *cited]

    @lazy
    def _is_beside_the_question(self) -> bool:
        return any(claim.code == Code.OFF_TOPIC for claim in self.claims)

    @lazy
    def _values(self) -> list[Value]:
        return [slot.value for case, _ in self.finding.judged for slot in case.comparison.slots]

    @lazy
    def _doubted_values(self) -> list[Value]:
        return [
            slot.value
            for case, _ in self._failed
            for slot in case.comparison.slots
            if any(overlap(words, slot.value.text) for words in self.doubted)
            or slot.margin > _WRONG_VALUE
            or not (slot.own or case.comparison.is_the_users(slot.value))
        ]

    @property
    def _is_unstated(self) -> bool:
        return not any(claim.code in CONTRADICTIONS for claim in self.claims)

    @lazy
    def _answer_declines(self) -> bool:
        """What it then adds is seldom the invented answer, and mostly a true remark beside it."""
        return any(admits_no_answer(plain(other)) for other in self.elsewhere)

    @property
    def _may_be_withdrawn(self) -> bool:
        """A row would take its sound cells with it."""
        return not (is_row(self.piece) or (self._is_unstated and self._doubts_a_known_identifier))

    @property
    def _doubts_a_known_identifier(self) -> bool:
        """It would be false to say that a flag or file of the sources or the answer is nowhere."""
        return any(
            slot.own or any(stands_in(slot.value.text, other) for other in self.elsewhere)
            for slot in self._doubted_identifiers
        )

    @property
    def _doubted_identifiers(self) -> list[Slot]:
        slots = (slot for case, _ in self._failed for slot in case.comparison.slots)
        doubted = (slot for slot in slots if slot.value in self._doubted_values)
        return [slot for slot in doubted if isinstance(slot.value, Identifier)]

    @lazy
    def _sound_values(self) -> list[Value]:
        values = () if self._is_beside_the_question else self._values
        return [value for value in values if value not in self._doubted_values]


def _verbatim(words: str, text: str) -> re.Match[str] | None:
    return re.search(rf"(?<!\w){re.escape(words)}(?!\w)", text)


def _has(said: str, value: Value) -> bool:
    if isinstance(value, Quantity):
        return any(map(value.is_borne_out_by, Wording(said).quantities))
    return contains(said, value.text) if isinstance(value, Name) else stands_in(value.text, said)


def _shape(piece: Piece) -> tuple[int, bool]:
    """A row keeps its cells, and a lead-in its colon."""
    return len(CELL_END.split(piece.text)) * is_row(piece), is_lead_in(piece)
