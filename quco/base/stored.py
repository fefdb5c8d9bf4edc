"""Small JSON files that users keep: each says its format, and is written whole or not at all."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.files import read_text
from kb_adapter.base.storage import check_version, write_atomically

_MAX_CHARS = 50_000_000


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    FORMAT: ClassVar[int] = 1

    @classmethod
    def read(cls, path: Path) -> Self:
        kind = cls.__name__.lower()
        try:
            fields = json.loads(read_text(path, _MAX_CHARS))
        except (RecursionError, ValueError) as error:
            raise QuCoError(f"{path}: not valid JSON: {error}") from None
        if not isinstance(fields, dict) or fields.get("kind") != kind:
            raise QuCoError(f"{path}: not a {kind} file of QuCo")
        if fields.get("format") not in range(1, cls.FORMAT):  # a later one only adds fields
            check_version(path, fields.get("format"), cls.FORMAT)
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            raise QuCoError(f"{path}: damaged at {place}: {first['msg']}") from None

    def write(self, path: Path) -> None:
        head = {"kind": type(self).__name__.lower(), "format": self.FORMAT}
        fields = head | self.model_dump(mode="json")
        lines = (f" {json.dumps(name)}: {json.dumps(value)}" for name, value in fields.items())
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, ("{\n" + ",\n".join(lines) + "\n}\n").encode())
        except OSError as error:
            raise QuCoError(f"{path}: cannot be written: {error.strerror or error}") from error


def migrated_setup(stored: Mapping[str, Any]) -> dict[str, Any]:
    """The settings in a calibrator or a run. Format 1 may call the extractor `rules` "auto"."""
    return {**stored, "extractor": "rules"} if stored.get("extractor") == "auto" else {**stored}
