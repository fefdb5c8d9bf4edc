"""The errors that a user can mend. They live here because `quco` builds on this package."""

from collections.abc import Iterator
from contextlib import contextmanager


class QuCoError(Exception):
    """A failure whose one-line message names the cause."""


class Outage(QuCoError):
    """A source of evidence cannot answer now. This says nothing about the evidence."""


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import inside the block into advice on what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise QuCoError(
            f"{purpose} needs the '{extra}' extra ({error.name} is missing): "
            f"install quco-rag[{extra}], in a clone with: pip install '.[{extra}]'"
        ) from error


@contextmanager
def loading_model(name: str) -> Iterator[None]:
    try:
        yield
    except QuCoError:
        raise
    except Exception as error:  # the model libraries' errors share no narrower base
        cause = str(error).strip().partition("\n")[0]
        raise QuCoError(f"cannot load the model '{name}': {cause}") from error
