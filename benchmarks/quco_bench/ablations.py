"""`default`, each time without one of its parts."""

from collections.abc import Sequence

from kb_adapter import Passage
from quco.generate import Turn
from quco.generate.presets import DefaultPolicy
from quco.results import Claim, Entity


class _WithoutFocus(DefaultPolicy):
    def _opening_passages(self, turn: Turn) -> list[Passage]:
        return []


class _WithoutPairs(DefaultPolicy):
    def _subjects(self, question: str, entities: Sequence[Entity]) -> dict[str, str]:
        return {}


class _WithoutHop(DefaultPolicy):
    def _next_hop(self, turn: Turn) -> None:
        return None


class _WithoutDates(DefaultPolicy):
    def _on_order(self, sentence: str, turn: Turn) -> None:
        return None


class _WithoutRepairs(DefaultPolicy):
    def _repair(self, sentence: str, failed: list[Claim], turn: Turn) -> None:
        return None


ABLATIONS: dict[str, type[DefaultPolicy]] = {
    "without-focus": _WithoutFocus,
    "without-pairs": _WithoutPairs,
    "without-hop": _WithoutHop,
    "without-dates": _WithoutDates,
    "without-repairs": _WithoutRepairs,
}
