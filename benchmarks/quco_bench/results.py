"""Stores a measurement's figures with what they were measured on."""

import argparse
import json
import os
import platform
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

from kb_adapter.base.storage import write_atomically

FORMAT = 1

_NOT_STORED = {"run", "json", "out"}


def store(arguments: argparse.Namespace, figures: Mapping[str, object], **cases: object) -> None:
    """Does nothing without `--out`. The `cases` are ids, so that two runs can be compared."""
    if not arguments.out:
        return
    given = {name: value for name, value in vars(arguments).items() if value is not None}
    stored = {
        "format": FORMAT,
        "quco": version("quco-rag"),
        "python": platform.python_version(),
        "cores": os.cpu_count(),
        "options": {name: _shown(name, given[name]) for name in sorted(given.keys() - _NOT_STORED)},
        "figures": figures,
    }
    lines = (f" {json.dumps(name)}: {json.dumps(part)}" for name, part in (stored | cases).items())
    write_atomically(arguments.out, ("{\n" + ",\n".join(lines) + "\n}\n").encode())


def _shown(name: str, value: object) -> object:
    """A file goes by its name, since its folder means nothing on another machine."""
    if isinstance(value, list):
        return [_shown(name, one) for one in value]
    is_place = isinstance(value, Path) or name in ("kb", "corpus", "config", "risk_weights")
    return Path(str(value)).name if is_place else value
