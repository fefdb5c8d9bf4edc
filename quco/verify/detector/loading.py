"""Finds the detector that the settings name, and fetches it on first use."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.storage import cache_home
from quco.settings import Settings

if TYPE_CHECKING:
    from quco.verify.detector.model import Detector, Files


def adapter_of(settings: Settings) -> Path:
    from quco.verify.detector.adapter import BUILT_IN

    kind, _, name = settings.judge.partition(":")
    return Path(name).expanduser() if name and kind == "detector" else BUILT_IN


def fetched(settings: Settings) -> "Files":
    with _or_none_at_all():
        from quco.verify.detector.model import Files

        home = Path(settings.detector_dir or cache_home() / "judge").expanduser().absolute()
        return Files.fetched(adapter_of(settings), home)


def detector_for(settings: Settings) -> "Detector":
    files = fetched(settings)
    with _or_none_at_all():
        return _loaded(files, settings.judge_timeout)


@lru_cache(maxsize=2)
def _loaded(files: "Files", patience: float) -> "Detector":
    """All engines of a process share it."""
    from quco.verify.detector.model import Detector

    return Detector(files, patience)


@contextmanager
def _or_none_at_all() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the model libraries' errors share no narrower base
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise QuCoError(
            f"the detector cannot be loaded: {cause}. `quco fetch` gets it ahead for a machine "
            "without a network, and --judge none checks without it, missing more errors"
        ) from error
