"""Settings: arguments win over `QUCO_*` variables, which win over `./quco.toml`."""

import json
import os
from datetime import date
from difflib import get_close_matches
from itertools import product
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote

from pydantic import ConfigDict, SecretStr, ValidationError, field_validator, model_validator

from kb_adapter.base.days import parse_day
from kb_adapter.base.errors import QuCoError
from quco.settings.file import settings_in
from quco.settings.groups import (
    Abstaining,
    Budgets,
    Checking,
    Counting,
    Doubting,
    Generating,
    Group,
    Monitoring,
    Phrasing,
    Searching,
    Serving,
)
from quco.settings.tables import CREDENTIALS, TABLES, KbSettings

SETTINGS_FILE = Path("quco.toml")
_LISTS = "corpus", "proxy_keys", "model_signals"


class Settings(
    Searching,
    Counting,
    Generating,
    Checking,
    Phrasing,
    Abstaining,
    Doubting,
    Budgets,
    Monitoring,
    Serving,
):
    model_config = ConfigDict(title="Settings")

    @field_validator(
        "model",
        "config",
        "embedding_model",
        "reranker",
        "adapter",
        "calibrator",
        "risk_weights",
        "detector_dir",
        "kb_ca",
        "verdict_log",
        mode="before",
    )
    @classmethod
    def _path_as_text(cls, value: object) -> object:
        return os.fspath(value) if isinstance(value, os.PathLike) else value

    @model_validator(mode="before")
    @classmethod
    def _password_out_of_url(cls, given: Any) -> Any:
        """`kb` is written into a run's and a calibrator's files."""
        if not (isinstance(given, dict) and given.get("kb") is not None):
            return given
        places, logins = [], set()
        if any(isinstance(one, dict) for one in cls._one_or_many(given["kb"])):
            raise QuCoError("'kb' takes paths; the table of a named one is [kbs.NAME]")
        for place in dict.fromkeys(cls._one_or_many(given["kb"])):
            found = CREDENTIALS.match(str(place))
            places.append(found[1] + found[3] if found else place)
            logins |= {unquote(found[2]) if found else None} if "://" in str(place) else set()
        if len(logins) > 1:
            raise QuCoError("indexes with different logins each need a table [kbs.NAME]")
        login = {"kb_auth": logins.pop()} if any(logins) else {}
        return given | {"kb": tuple(places) if places[1:] else next(iter(places), None)} | login

    @model_validator(mode="before")
    @classmethod
    def _paper_adds_no_words(cls, given: Any) -> Any:
        is_published = isinstance(given, dict) and given.get("preset") == "paper"
        return {"on_unsupported": "flag"} | given if is_published else given

    @model_validator(mode="after")
    def _keys_name_their_sources(self) -> Self:
        for (name, key), kind in product(self.keys.items(), ("kbs", "corpora")):
            own, known = getattr(key, kind), getattr(self, kind)
            if own is None and known:
                raise QuCoError(f"[keys.{name}] needs '{kind}', the names of all that it may read")
            if unknown := [one for one in own or () if one not in known]:
                raise QuCoError(
                    f"[keys.{name}] names '{unknown[0]}', and there is no such [{kind}.NAME]"
                )
        return self

    @field_validator(*_LISTS, mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> tuple[object, ...]:
        many = value if isinstance(value, list | tuple) else [value]
        return tuple(map(cls._path_as_text, many))

    @field_validator("as_of", mode="before")
    @classmethod
    def _any_spelling(cls, value: object) -> object:
        return parse_day(str(value)) if isinstance(value, str | date) else value

    @field_validator("authority", "kb_fields", "unchecked_models", mode="before")
    @classmethod
    def _table_or_pairs(cls, value: object) -> object:
        if isinstance(value, list) and all(isinstance(one, str) for one in value):
            value = ",".join(value)
        if not isinstance(value, str):
            return value
        return dict(pair.partition("=")[::2] for pair in value.replace(" ", "").split(","))

    @field_validator("extra_body", mode="before")
    @classmethod
    def _table_or_json(cls, value: object) -> object:
        try:
            return json.loads(value if isinstance(value, str) else json.dumps(value))
        except (RecursionError, TypeError, ValueError):
            raise ValueError('must be JSON, such as {"reasoning_effort": "low"}') from None

    @field_validator("proxy_keys")
    @classmethod
    def _none_empty(cls, keys: tuple[SecretStr, ...]) -> tuple[SecretStr, ...]:
        if not all(key.get_secret_value().strip() for key in keys):
            raise ValueError("a key is empty")
        return keys

    @property
    def kb_places(self) -> dict[str, KbSettings]:
        """By name; one without a name stands under its path. A `kb` of a named one selects it."""
        given = [self.kb] if isinstance(self.kb, str) else [*(self.kb or ())]
        names = {one.place: name for name, one in self.kbs.items()}
        given = [one if one in self.kbs else names.get(Path(one).resolve(), one) for one in given]
        chosen = {name: self.kbs[name] for name in given if name in self.kbs} or self.kbs
        others = (one for one in given if one not in chosen)
        own: dict[str, Any] = {"ca": self.kb_ca, "fields": self.kb_fields}
        return chosen | {
            str(one): KbSettings.model_construct(path=str(one), **own) for one in others
        }

    @property
    def corpus_places(self) -> dict[str, tuple[str, ...]]:
        """By name, and under "" all that have none. A `corpus` of a named one selects it."""
        names = {Path(one.path).resolve(): name for name, one in self.corpora.items()}
        given = [names.get(Path(one).resolve(), one) for one in self.corpus]
        chosen = [name for name in given if name in self.corpora] or self.corpora
        others = tuple(one for one in given if one not in self.corpora)
        return ({"": others} if others else {}) | {n: (self.corpora[n].path,) for n in chosen}

    @classmethod
    def load(cls, **arguments: Any) -> Self:
        """Gather the settings from all three places. An argument of `None` is not set."""
        given = {name: value for name, value in arguments.items() if value is not None}
        layers = {"": given, " in the environment": _from_environment()}
        named = given.get("config") or os.environ.get("QUCO_CONFIG")
        path = Path(os.path.expanduser(named)) if named else SETTINGS_FILE  # noqa: PTH111
        layers[f" in {path}"] = settings_in(path) if named or path.exists() else {}
        try:
            return cls(**{k: v for layer in reversed(layers.values()) for k, v in layer.items()})
        except ValidationError as error:
            first = error.errors()[0]
            name, problem = str(first["loc"][0]), first["msg"].removeprefix("Value error, ")
            inner = "".join(f".{part}" for part in first["loc"][1:] if name in TABLES)
            if first["type"] == "extra_forbidden":
                known = (TABLES[name] if inner else cls).model_fields
                similar = get_close_matches(inner.rpartition(".")[2] or name, known, n=1)
                problem = "no such setting" + "".join(f"; did you mean '{s}'?" for s in similar)
            origin = next(origin for origin, layer in layers.items() if name in layer)
            raise QuCoError(f"setting '{name}{inner}'{origin}: {problem}") from None


GROUPS: dict[str, type[Group]] = {
    str(group.model_config["title"]): group for group in Group.__subclasses__()
}


def _from_environment() -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name in Settings.model_fields:
        if value := os.environ.get(f"QUCO_{name.upper()}"):
            is_list = name in _LISTS
            found[name] = [part.strip() for part in value.split(",")] if is_list else value
    return found
