"""The one loop: draft a sentence, have the policy review it, then release or repair it.

It never waits for the model. It yields a `Reader` among its events, and a driver feeds that.
"""

from collections.abc import Generator, Sequence

from quco.codes import Status
from quco.extract.sentences import Piece
from quco.generate.declining import has_footing, is_unrelated
from quco.generate.drafting import Break, Draft
from quco.generate.driving import Reader, Reading
from quco.generate.events import Aside, Counted, Event, Finished
from quco.generate.faults import Fault, withdraws
from quco.generate.layout import is_lead_in
from quco.generate.policy import Review
from quco.generate.rewriting import Mended, Rewriter
from quco.generate.structured import written_as_json
from quco.generate.writing import Writer, review_of
from quco.verify.findings import Finding

Steps = Generator[Event | Reader]
Round = Generator[Event | Reader, None, Draft | None]  # ends with the draft that comes next, if any


class Loop:
    """Serves one answer."""

    def __init__(self, writer: Writer) -> None:
        self._writer, self._settings = writer, writer.settings
        self._has_begun, self._opens_a_block = False, True

    def steps(self) -> Steps:
        writer = self._writer
        opening = writer.policy.start(writer.turn)
        writer.turn.entities = opening.entities
        if opening.entities:
            yield Counted(opening.entities)
        if opening.search:
            yield from writer.searches.run(opening.search, is_opening=True)
        # Each round spends a repair or releases a sentence, which costs tokens; both run out.
        draft = writer.continuation()
        while draft:
            draft = yield from self._write(draft)
        yield from writer.flush()
        yield from writer.layout.finish(may_be_empty=writer.has_called)
        yield Finished(writer.answer())

    def _write(self, draft: Draft) -> Round:
        """Release sentences until the model is done, or must start again."""
        writer = self._writer
        while piece := (yield from draft.next()):
            if isinstance(piece, Aside):
                if isinstance(piece, Break):
                    self._opens_a_block = True
                    yield from writer.flush()
                yield writer.passed_on(piece)
                continue
            is_first = not self._has_begun and piece.kind != "thought"
            self._has_begun |= is_first
            if self._opens_a_block and piece.kind != "thought":
                self._opens_a_block = False
                if rest := (yield from written_as_json(writer, piece, draft)):
                    return rest
            if is_first and (yield from self._is_on_another_subject(piece, draft)):
                return (yield from self._decline(piece, draft))
            review = writer.review(piece)
            if writer.wants_rewriting(review):
                return (yield from self._mend(piece, review, draft))
            can_search = writer.searches.are_possible and writer.drafter.tokens_left > 0
            search = review.search if can_search else None
            if search and review.rewrite and writer.can_repair:
                draft.close()
                writer.repairs += 1
                writer.turn.attempts.append(writer.sentence(piece, review))
                with writer.check.timeline.stage("repair"):  # the rewrite is the next round's draft
                    yield writer.reject(piece, review)
                    yield from writer.searches.run(search)
                return writer.continuation(piece.before)
            yield from writer.settle(piece, review)
            if search and not (review.rewrite or draft.is_at_end or draft.calls):
                draft.close()
                yield from writer.searches.run(search)
                return writer.continuation()
        writer.finish_reason = draft.finish_reason or "stop"
        return None if draft.finish_reason else writer.continuation()

    def _mend(self, piece: Piece, review: Review, draft: Draft) -> Round:
        """The whole draft is read first, so that it can go out whatever becomes of the repair."""
        writer = self._writer
        yield from draft.read_all()
        fault, mended = writer.fault_in(piece, draft.ahead), None
        if writer.can_repair:
            rewriter = Rewriter(fault, writer.check.finding_on, writer.rewrite, ask=writer.aside)
            events, mended, review = yield from writer.mended(rewriter, review)
            yield from events
        if mended:
            yield from writer.settle(mended.piece, review)
            return (yield from self._after(fault, mended, draft))
        if self._is_all_invented(piece, draft):
            return (yield from self._decline(piece, draft))
        yield from writer.settle(piece, review)
        return draft

    def _after(self, fault: Fault, mended: Mended, draft: Draft) -> Round:
        """The draft's rest; or the model's new one, if that is needed and comes whole."""
        if self._outlives(fault, mended, draft):
            if mended.rest:  # where a small model goes on about the note
                mended.rest.close()
            return draft
        if rest := mended.rest or self._writer.second_try():
            yield from rest.read_all()
        if not rest or rest.is_cut:
            return draft
        # A model may take it that only one sentence is wanted.
        is_empty = not (rest.ahead or rest.calls or draft.calls)
        return draft if is_empty and "supported" in self._statuses_ahead(draft) else rest

    def _outlives(self, fault: Fault, mended: Mended, draft: Draft) -> bool:
        """Whether the rest of the draft can do without its faulty sentence."""
        if draft.calls:
            return not fault.is_passed_on_in(draft.calls)
        if any(map(fault.is_built_on_by, draft.ahead)):
            return False
        if not withdraws(mended.piece, mended.finding):
            return True
        statuses = self._statuses_ahead(draft)
        is_sound = "supported" in statuses or "unsupported" not in statuses
        return is_sound and not is_lead_in(fault.piece)

    def _is_on_another_subject(self, first: Piece, draft: Draft) -> Reading[bool]:
        """Reads the draft only as far as needed."""
        if not self._settings.sources_only:
            return False
        preview, is_foreign = self._writer.check.previewer(), False
        piece: Piece | None = first
        while piece:
            if is_unrelated(piece, finding := preview(piece)):
                is_foreign = True
            elif finding.claims or has_footing(piece, finding):
                return False
            piece = yield from draft.peek()
        return is_foreign and self._may_decline(draft)

    def _is_all_invented(self, piece: Piece, draft: Draft) -> bool:
        """For a sentence that could not be mended."""
        is_first = all(sentence.status == "unchecked" for sentence in self._writer.turn.sentences)
        if not (self._settings.sources_only and is_first and self._may_decline(draft)):
            return False
        return not any(has_footing(*one) for one in self._previewed([piece, *draft.ahead]))

    def _may_decline(self, draft: Draft) -> bool:
        return not (draft.calls or self._writer.drafter.has_given_up)

    def _decline(self, piece: Piece, draft: Draft) -> Round:
        yield from self._writer.flush()
        yield from draft.asides
        for written, finding in self._previewed([piece, *draft.ahead]):
            if finding.claims:
                yield self._writer.reject(written, review_of(finding))
        yield self._writer.layout.decline()
        return None

    def _statuses_ahead(self, draft: Draft) -> set[Status]:
        return {finding.status for _, finding in self._previewed(draft.ahead)}

    def _previewed(self, pieces: Sequence[Piece]) -> list[tuple[Piece, Finding]]:
        preview = self._writer.check.previewer()
        return [(piece, preview(piece)) for piece in pieces]
