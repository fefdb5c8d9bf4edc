"""Training examples: the detector's inputs, with what it should answer."""

from collections.abc import Collection, Mapping, Sequence
from enum import IntFlag
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save

from kb_adapter.base.storage import write_atomically
from quco.evidence.excerpts import Excerpt
from quco.verify.detector.inputs import Encoder, Unit

UNMARKED = -1


class Label(IntFlag):
    """The answers that count as right, in the detector's order. With none, a teacher decides."""

    OPEN = 0
    SUPPORTED = 1
    NOT_STATED = 2
    CONTRADICTED = 4
    NO_CLAIM = 8
    UNRELATED = 16
    WRONG = NOT_STATED | CONTRADICTED
    SOUND = SUPPORTED | NO_CLAIM


class Example(NamedTuple):
    ids: NDArray[np.int32]
    marks: NDArray[np.int8]  # for each token: 1 if it is wrong or decides, 0 if not, or UNMARKED
    label: int
    weight: float


def example_of(
    encoder: Encoder,
    window: Sequence[Excerpt],
    unit: Unit,
    label: Label,
    errors: Collection[tuple[int, int]] | None = None,
    deciding: Mapping[Excerpt, bool] | None = None,
    weight: float = 1,
) -> Example:
    """`errors` are spans of the unit's text, if they are known."""
    encoded = encoder.encode(window, unit)
    marks = np.full(len(encoded.ids), UNMARKED, np.int8)
    for excerpt, place in encoded.excerpts.items():
        marks[place] = (deciding or {}).get(excerpt, UNMARKED)
    if errors:
        marks[encoded.start : -1] = [
            any(first < end and start < last for first, last in errors)
            for start, end in encoder.offsets(unit.text)
        ]
    elif label and not label & Label.WRONG:
        marks[encoded.start : -1] = 0
    return Example(np.array(encoded.ids, np.int32), marks, int(label), weight)


def write_examples(examples: Sequence[Example], path: Path) -> None:
    ids, marks, labels, weights = zip(*examples, strict=True)
    columns = {
        "ids": np.concatenate(ids),
        "marks": np.concatenate(marks),
        "ends": np.cumsum(list(map(len, ids))),
        "labels": np.array(labels, np.uint8),
        "weights": np.array(weights, np.float32),
    }
    write_atomically(path, save(columns))


def read_examples(path: Path) -> list[Example]:
    columns = load_file(path)
    ids, marks = (np.split(columns[name], columns["ends"][:-1]) for name in ("ids", "marks"))
    return list(map(Example, ids, marks, columns["labels"].tolist(), columns["weights"].tolist()))
