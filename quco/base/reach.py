"""Which of the named knowledge bases and corpora a caller may read."""

from collections.abc import Iterable
from dataclasses import dataclass

UNNAMED = ""  # stands for a knowledge base that has no name

_CORPUS = "corpus:"


@dataclass(frozen=True)
class Reach:
    """None is for all of a kind. A corpus without a name is open to everyone."""

    kbs: tuple[str, ...] | None = None
    corpora: tuple[str, ...] | None = None

    def covers(self, sources: Iterable[str]) -> bool:
        """`sources` are what an answer could draw on, as `sources_named` spells them."""
        return all(map(self._has, sources))

    def _has(self, source: str) -> bool:
        own = self.corpora if source.startswith(_CORPUS) else self.kbs
        return own is None or source.removeprefix(_CORPUS) in own


EVERYTHING = Reach()


def sources_named(kbs: Iterable[str], corpora: Iterable[str]) -> tuple[str, ...]:
    return (*kbs, *(_CORPUS + name for name in corpora if name))
