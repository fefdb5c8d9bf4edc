"""Tells which sentences of a continuation the answer has said already.

Some servers echo the start that they were given. Others ignore it without an error, and the model
then answers anew in other words.
"""

from collections.abc import Sequence

from quco.base.lazy import lazy
from quco.extract.language.remarks import asserted_in, plain
from quco.extract.rules import FINAL_ANSWER
from quco.extract.sentences import Piece
from quco.extract.wording import Wording, all_stems_in, share_of

_SAME = 0.66  # of either sentence's words, by their rarity
_COMPARED = 200  # of the answer's sentences


class Repetitions:
    """Serves one model call."""

    def __init__(self, kept: Sequence[Piece], replaced: Sequence[Piece]) -> None:
        self._kept = (*kept[:_COMPARED], *replaced)
        self._texts = {piece.text for piece in kept}
        self._is_at_start = bool(kept)
        self._starts_anew: bool | None = None if kept else False  # its first claim tells

    def has(self, piece: Piece) -> bool:
        is_echo = piece.text in self._texts and (self._is_at_start or piece.prose)
        if piece.prose and self._starts_anew is None and _claim_in(piece):
            self._starts_anew = any(_says_the_same(piece, old) for old in self._claims[:2])
        is_again = self._starts_anew and piece.prose
        if is_echo and (self._is_at_start or is_again):
            return True
        if is_again and any(_says_the_same(piece, old) for old in self._claims):
            return True
        self._is_at_start &= not piece.text
        return False

    @lazy
    def _claims(self) -> list[Wording]:
        said = (_claim_in(piece) for piece in self._kept if piece.prose)
        return [Wording(claim) for claim in said if claim]


def _claim_in(piece: Piece) -> str:
    is_heading_or_conclusion = piece.text.startswith("#") or FINAL_ANSWER.search(piece.text)
    return "" if is_heading_or_conclusion else asserted_in(plain(piece.text))


def _says_the_same(piece: Piece, old: Wording) -> bool:
    """With the same names and values, and the same sign."""
    new = Wording(_claim_in(piece))
    if len(new.stems) < 3 or new.is_negated != old.is_negated:
        return False
    known, own = all_stems_in(old.text), all_stems_in(new.text)
    if not (_values_in(new) <= known and _values_in(old) <= own):
        return False
    return min(share_of(new.stems, known), share_of(old.stems, own)) >= _SAME


def _values_in(wording: Wording) -> frozenset[str]:
    groups = wording.proper_names, wording.quantities, wording.code, wording.identifiers
    return all_stems_in(" ".join(value.text for group in groups for value in group))
