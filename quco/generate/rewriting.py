"""Has the model rewrite a faulty sentence. QuCo writes no facts of its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from quco.extract.language.remarks import admits_no_answer
from quco.extract.sentences import Piece
from quco.extract.wording import Wording
from quco.generate.drafting import Draft
from quco.generate.driving import Reading
from quco.generate.faults import Fault, withdraws
from quco.messages import Message
from quco.prompt import asking_to_fill, asking_to_withdraw, note_on
from quco.verify.findings import Finding

Asking = Callable[[Sequence[Message]], list[Message]]  # makes a prompt, given the app's messages

MAX_REWRITES = 2  # of one sentence
_SENTENCES_READ = 2  # of a rewrite, which may open with an apology


@dataclass(frozen=True)
class Mended:
    piece: Piece
    finding: Finding
    rest: Draft | None = None  # with which the model goes on after its rewrite


@dataclass
class Rewriter:
    """Serves one fault."""

    fault: Fault
    check: Callable[[Piece], Finding]
    write: Callable[[str], Draft | None]  # from a note; None if the budget is spent
    fits: Callable[[Piece], bool] = bool  # whether the answer's format allows it
    ask: Callable[[Asking], Draft | None] = lambda asking: None  # about the sentence on its own
    failed: list[tuple[Piece, Finding]] = field(default_factory=list)  # rewrites
    _may_have_an_answer: bool = False  # the model gave the draft's words, or others not in doubt

    def mended(self) -> Reading[Mended | None]:
        fault = self.fault
        for _ in range(MAX_REWRITES):
            note = note_on(fault.piece.text, fault.doubted, map(str, fault.excerpts))
            if not (draft := self.write(note)):
                break
            tried = len(self.failed)
            if found := (yield from self._among(draft)):
                return found
            if draft.finish_reason == "length":
                return None
            draft.close()
            # Only a model that tried another value may do better the next time.
            if len(self.failed) == tried:
                break
            fault = Fault(*self.failed[-1], fault.question, fault.elsewhere)
        return (yield from self._on_its_own()) if self.fault.is_surely_wrong else None

    def _on_its_own(self) -> Reading[Mended | None]:
        """The model fills a gap in place of the doubted words, or else withdraws the sentence."""
        fault, excerpts = self.fault, [str(excerpt) for excerpt in self.fault.excerpts]
        self._may_have_an_answer = False
        if gapped := fault.with_a_gap:
            found = yield from self._reply(lambda said: asking_to_fill(said, gapped, excerpts))
            if found and _fills_the_gap(found, fault.piece):
                return found
        if self._may_have_an_answer or not fault.is_invented:
            return None
        about = fault.piece.text, fault.doubted, excerpts
        found = yield from self._reply(lambda said: asking_to_withdraw(said, *about))
        if found and withdraws(found.piece, found.finding):
            return replace(found, piece=_bare(found.piece))
        return None

    def _reply(self, asking: Asking) -> Reading[Mended | None]:
        if not (draft := self.ask(asking)):
            return None
        found = yield from self._among(draft)
        draft.close()
        return found and replace(found, rest=None)

    def _among(self, draft: Draft) -> Reading[Mended | None]:
        fault = self.fault
        for _ in range(_SENTENCES_READ):
            if not (written := (yield from draft.next_prose())):
                break
            piece = fault.in_its_place(_unquoted(written.text))
            if fault.is_repeated_by(piece) or written.text in fault.elsewhere:
                self._may_have_an_answer = True
                break
            finding = self.check(piece)
            if fault.is_mended_by(piece, finding) and self.fits(piece):
                return Mended(piece, finding, draft)
            does_its_job = fault.job_is_done_by(piece, finding)
            self._may_have_an_answer |= does_its_job and finding.status == "unknown"
            if does_its_job and finding.status == "unsupported":
                self.failed.append((piece, finding))
                break
        return None


def _fills_the_gap(found: Mended, draft: Piece) -> bool:
    """A withdrawal would speak of a gap that the reader never saw. And for want of a better
    value, a model takes one from the same sentence, which the check easily passes."""
    is_borrowed = _values_repeated(found.piece) > _values_repeated(draft)
    return not (is_borrowed or withdraws(found.piece, found.finding))


def _values_repeated(piece: Piece) -> int:
    wording = Wording(piece.text)
    values = [code.text for code in wording.code] + [one.text for one in wording.quantities]
    return len(values) - len(set(values))


def _bare(piece: Piece) -> Piece:
    """A withdrawal without its further clauses, in which a small model goes on inventing."""
    first, comma, _ = piece.text.partition(", ")
    return replace(piece, text=f"{first}.") if comma and admits_no_answer(first) else piece


def _unquoted(text: str) -> str:
    """The model was shown its sentence in quotation marks."""
    return text[1:-1] if text[:1] == text[-1:] == '"' and '"' not in text[1:-1] else text
