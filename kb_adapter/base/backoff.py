"""How long to wait before a busy server is asked again."""

import random
from collections.abc import Iterator, Mapping
from contextlib import suppress


def backoff(first_seconds: float, retries: int) -> Iterator[float]:
    """Pauses that double, each a little off, so that clients do not all return at once."""
    return (first_seconds * 2**retry * random.uniform(0.75, 1.25) for retry in range(retries))


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that the server asks for, if it does."""
    for name, unit in ("retry-after-ms", 0.001), ("retry-after", 1):
        with suppress(KeyError, ValueError):
            if (seconds := float(headers[name]) * unit) >= 0:
                return seconds
    return None
