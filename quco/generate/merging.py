"""Makes one list of passages, within a budget, of the rankings of several searches."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, zip_longest

from kb_adapter import Passage


def merged(rankings: Iterable[Sequence[Passage]]) -> list[Passage]:
    """Taking turns lets each query's best passage fit the budget."""
    return distinct(filter(None, chain.from_iterable(zip_longest(*rankings))))


def distinct(passages: Iterable[Passage]) -> list[Passage]:
    """The same passage has another score for each query."""
    return list({(passage.source, passage.titled_text): passage for passage in passages}.values())


def fitted(passages: Sequence[Passage], budget: int) -> list[Passage]:
    """The chunks whose links led to them get what room is left."""
    kept = passages[:budget]
    linking = dict.fromkeys(p.via.chunk for p in kept if p.via)
    shown = {passage.id for passage in kept}
    shown.update([chunk for chunk in linking if chunk not in shown][: budget - len(kept)])
    return [p if p.via and p.via.chunk in shown else replace(p, via=None) for p in kept]
