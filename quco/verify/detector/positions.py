"""DeBERTa-v3's relative positions, which training and use must read alike."""

import numpy as np
from numpy.typing import NDArray

HEAD_SIZE = 64
SCALE = (3 * HEAD_SIZE) ** -0.5  # a score has three terms: the content, and two of position

_EXACT, _FARTHEST, _ROWS = 128, 511, 512


def rows_for(count: int) -> NDArray[np.int64]:
    """For each distance from 1 - count to count - 1, its row of the table of positions."""
    distances = np.arange(1 - count, count)
    growth = np.log(np.abs(distances).clip(_EXACT) / _EXACT) / np.log(_FARTHEST / _EXACT)
    far = np.sign(distances) * (np.ceil(growth * (_EXACT - 1)) + _EXACT)
    rows = np.where(np.abs(distances) <= _EXACT, distances, far) + _ROWS // 2
    return rows.clip(0, _ROWS - 1).astype(np.int64)
