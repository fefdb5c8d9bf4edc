"""A file of JSON lines, any of which can be read without the others."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

T = TypeVar("T")


def mapped_array(path: Path, kind: str) -> NDArray[Any]:
    """Bare bytes, because the reader of NumPy's own format is not thread-safe in Python 3.11."""
    return np.asarray(np.memmap(path, kind, "r")) if path.stat().st_size else np.empty(0, kind)


@contextmanager
def writing_rows(path: Path, adapter: TypeAdapter[T]) -> Iterator[Callable[[T], None]]:
    offsets = [0]
    with path.with_suffix(".jsonl").open("wb") as file:

        def write(row: T) -> None:
            line = adapter.dump_json(row, exclude_defaults=True) + b"\n"
            offsets.append(offsets[-1] + file.write(line))

        yield write
    np.array(offsets, "<i8").tofile(path.with_suffix(".offsets"))


class Rows(Generic[T]):
    def __init__(self, path: Path, adapter: TypeAdapter[T]) -> None:
        self._adapter = adapter
        self._offsets = mapped_array(path.with_suffix(".offsets"), "<i8")
        self._content = mapped_array(path.with_suffix(".jsonl"), "u1")

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, number: int) -> T:
        start, end = self._offsets[number : number + 2].tolist()
        return self._adapter.validate_json(self._content[start:end].tobytes())
