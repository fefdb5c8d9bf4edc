"""Has the model rewrite a faulty sentence. QuCo writes no facts of its own."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from quco.extract.sentences import Piece
from quco.generate.drafting import Draft
from quco.generate.driving import Reading
from quco.generate.faults import Fault, withdraws
from quco.prompt import note_on
from quco.verify.findings import Finding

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
    ask: Callable[[Fault], Draft | None] = lambda fault: None  # for the sentence on its own
    failed: list[tuple[Piece, Finding]] = field(default_factory=list)  # rewrites

    def mended(self) -> Reading[Mended | None]:
        if (fault := self.fault).is_as_likely_true:
            return None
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
        if not (draft := self.ask(self.fault)):
            return None
        found = yield from self._among(draft)
        draft.close()
        if not found or (
            withdraws(found.piece, found.finding) and not self.fault.is_surely_invented
        ):
            return None
        return replace(found, rest=None)

    def _among(self, draft: Draft) -> Reading[Mended | None]:
        fault = self.fault
        for _ in range(_SENTENCES_READ):
            if not (written := (yield from draft.next_prose())):
                break
            piece = fault.in_its_place(_unquoted(written.text))
            if fault.is_repeated_by(piece) or written.text in fault.elsewhere:
                break
            finding = self.check(piece)
            if fault.is_mended_by(piece, finding) and self.fits(piece):
                return Mended(piece, finding, draft)
            if finding.status == "unsupported" and fault.job_is_done_by(piece, finding):
                self.failed.append((piece, finding))
                break
        return None


def _unquoted(text: str) -> str:
    """The model was shown its sentence in quotation marks."""
    return text[1:-1] if text[:1] == text[-1:] == '"' and '"' not in text[1:-1] else text
