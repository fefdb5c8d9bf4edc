"""Reads `quco.toml`."""

import re
import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Any

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.files import read_text

_MAX_FILE_CHARS = 1_000_000
_PATHS = {
    *("kb", "kb_ca", "corpus", "adapter", "calibrator", "risk_weights", "verdict_log"),
    "detector_dir",
    *("path", "ca", "beliefs"),  # in tables
}
_WITH_A_FILE = "detector:"


def settings_in(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(read_text(path, _MAX_FILE_CHARS))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise QuCoError(f"{path}: not valid TOML: {error}") from None
    found = {name.lower().replace("-", "_"): value for name, value in table.items()}
    kbs = found["kbs"] if isinstance(found.get("kbs"), dict) else {}
    corpora = found["corpora"] if isinstance(found.get("corpora"), dict) else {}

    def beside(value: Any, names: Collection[str]) -> Any:
        """A file's paths start at its own folder."""
        if isinstance(value, list):
            return [beside(one, names) for one in value]
        is_path = isinstance(value, str) and not re.match(r"\w\w+:|~", value) and value not in names
        return str(path.parent / value) if is_path and path.parent != Path() else value

    jury = found["jury"] if isinstance(found.get("jury"), dict) else {}
    jurors = jury["jurors"] if isinstance(jury.get("jurors"), dict) else {}
    named = *kbs.values(), *corpora.values(), *jurors.values()
    tables = (one for one in named if isinstance(one, dict))
    for holder in (found, jury, *tables):
        holder |= {
            name: beside(holder[name], {"kb": kbs, "corpus": corpora}.get(name, ()))
            for name in holder.keys() & _PATHS
        }
        if str(holder.get("judge")).startswith(_WITH_A_FILE):
            holder["judge"] = _WITH_A_FILE + beside(holder["judge"].removeprefix(_WITH_A_FILE), ())
    return found
