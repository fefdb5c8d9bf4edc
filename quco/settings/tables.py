"""The tables of `quco.toml`: named knowledge bases, corpora and keys, and the jury."""

import os
import re
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from kb_adapter.base.errors import QuCoError
from kb_adapter.content.passages import Method

CREDENTIALS = re.compile(r"(https?://)([^/]*)@(.*)")

Check = Literal["optional", "always", "never"]
Mode = Literal["repair", "monitor"]


class JurySettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: str = "jury"  # as a model of the proxy
    beliefs: str = "jury.json"
    critical: float | None = None
    gate: float = 0.5
    timeout: float = 300.0
    jurors: dict[str, dict[str, Any]] = Field(min_length=1)  # by name, what each sets differently


class KbSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    path: str = Field(min_length=1)
    url: str = Field("", pattern=r"^$|^https?://\S+$")
    root: str = ""  # for OpenSearch: the folder that was loaded into it
    auth_env: str | None = None
    ca: str | None = None
    fields: dict[str, str] = {}
    retriever: Literal["auto", Method] | None = None

    @field_validator("path", mode="before")
    @classmethod
    def _without_a_password(cls, value: object) -> object:
        if CREDENTIALS.match(str(value)):
            raise ValueError("put the login into the variable that auth_env names")
        return os.fspath(value) if isinstance(value, os.PathLike) else value

    @field_validator("url")
    @classmethod
    def _with_known_blanks(cls, url: str) -> str:
        if unknown := {*re.findall(r"\{[^{}]*\}", url)} - {"{path}", "{file}"}:
            raise ValueError(f"it may hold {{path}} or {{file}}, but not {min(unknown)}")
        return url

    @property
    def place(self) -> Path:
        return Path(os.path.expanduser(self.path)).resolve()  # noqa: PTH111


class CorpusSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    path: str = Field(min_length=1)


class KeySettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    env: str
    kbs: tuple[str, ...] | None = None  # None, for all, only where no knowledge base has a name
    corpora: tuple[str, ...] | None = None  # likewise
    mode: Mode | None = None
    check: Check = "optional"  # whether a request may skip it
    reviewer: bool = False  # it sees every key's records in the verdict log


TABLES: dict[str, type[BaseModel]] = {
    "jury": JurySettings,
    "kbs": KbSettings,
    "corpora": CorpusSettings,
    "keys": KeySettings,
}


def secret_in(variable: str, owner: str) -> str:
    if not (secret := os.environ.get(variable, "").strip()):
        raise QuCoError(f"{owner} needs the variable {variable}, which is not set")
    return secret
