"""Each juror's record, and the Beta belief about its competence that follows from it."""

import math
import threading
from collections.abc import Mapping
from contextlib import AbstractContextManager
from functools import lru_cache
from pathlib import Path

from pydantic import BaseModel, NonNegativeInt

from kb_adapter.base.errors import QuCoError
from quco.base.stored import Stored


class Record(BaseModel, frozen=True):
    right: NonNegativeInt = 0
    wrong: NonNegativeInt = 0


class Beliefs(Stored):
    jurors: dict[str, Record]


class Ledger:
    """With a file, every reading and every change goes there, so that processes can share it."""

    def __init__(self, path: Path | None) -> None:
        self._path, self._in_memory, self._lock = path, Beliefs(jurors={}), threading.Lock()

    def records(self) -> dict[str, Record]:
        is_stored = self._path and self._path.exists()
        return (Beliefs.read(self._path) if self._path and is_stored else self._in_memory).jurors

    def add(self, was_right: Mapping[str, bool]) -> None:
        try:
            with self._only_writer():
                records = dict(self.records())
                for name, right in was_right.items():
                    old = records.get(name, Record())
                    records[name] = Record(right=old.right + right, wrong=old.wrong + (not right))
                if self._path:
                    Beliefs(jurors=records).write(self._path)
                else:
                    self._in_memory = Beliefs(jurors=records)
        except OSError as error:
            raise QuCoError(f"{self._path}: cannot be written: {error.strerror}") from error

    def _only_writer(self) -> AbstractContextManager[object]:
        from filelock import FileLock

        path = self._path
        return FileLock(path.with_name(f".{path.name}.lock")) if path else self._lock


def binomial(successes: int, trials: int, chance: float) -> float:
    if chance in (0, 1):
        return float(successes == trials * chance)
    failures = trials - successes
    ways = math.lgamma(trials + 1) - math.lgamma(successes + 1) - math.lgamma(failures + 1)
    return math.exp(ways + successes * math.log(chance) + failures * math.log1p(-chance))


@lru_cache(maxsize=4096)
def mass_above(critical: float, alpha: int, beta: int) -> float:
    """P(p > critical) under Beta(alpha, beta), which for whole numbers is a binomial tail."""
    trials = alpha + beta - 1
    # Further from the mean, the terms are below a float's precision.
    reach = int(10 * math.sqrt(trials)) + 10
    first, end = int(trials * critical) - reach, int(trials * critical) + reach
    terms = (binomial(count, trials, critical) for count in range(max(first, 0), min(alpha, end)))
    return min(round(math.fsum(terms), 6), 1)  # rounded, so that an even record gives just 0.5
