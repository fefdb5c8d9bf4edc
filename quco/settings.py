"""Settings: arguments win over `QUCO_*` variables, which win over `./quco.toml`."""

import json
import os
import re
import tomllib
from collections.abc import Collection
from datetime import date
from difflib import get_close_matches
from functools import partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, cast
from urllib.parse import unquote

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)

from kb_adapter.days import parse_day
from kb_adapter.errors import QuCoError
from kb_adapter.files import read_text
from kb_adapter.passages import Method
from kb_adapter.templates import Template

if TYPE_CHECKING:
    from kb_adapter import KnowledgeBase
    from kb_adapter.cluster.search import Cluster
    from kb_adapter.several import Member, Several

SETTINGS_FILE = Path("quco.toml")
_MAX_FILE_CHARS = 1_000_000
_CREDENTIALS = re.compile(r"(https?://)([^/]*)@(.*)")
_PATHS = {
    *("kb", "kb_ca", "corpus", "adapter", "calibrator", "risk_weights", "verdict_log"),
    "detector_dir",
    *("path", "ca", "beliefs"),  # in tables
}
_WITH_A_FILE = "detector:"
_LISTS = "corpus", "proxy_keys", "model_signals"

Continuation = Literal["auto", "flags", "prefill", "instruct"]
Check = Literal["optional", "always", "never"]
Mode = Literal["repair", "monitor"]
OnUnsupported = Literal["hedge", "flag", "drop", "withhold"]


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
        if _CREDENTIALS.match(str(value)):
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


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    config: str | None = None

    model: str | None = None
    base_url: str | None = None
    api_key: SecretStr | None = None
    backend: Literal["transformers", "vllm"] = "transformers"
    adapter: str | None = None
    continuation: Continuation = "auto"
    temperature: float = Field(0.0, ge=0, le=2)
    timeout: float = Field(300.0, gt=0, le=86_400)
    extra_body: dict[str, Any] = {}

    kb: str | tuple[str, ...] | None = None  # a tuple only of several
    kbs: dict[Annotated[str, Field(min_length=1)], KbSettings] = {}
    kb_auth: SecretStr | None = None
    kb_ca: str | None = None
    kb_fields: dict[str, str] = {}
    as_of: date | None = None
    retriever: Literal["auto", Method] = "auto"
    embedding_model: str | None = None
    reranker: str | None = None
    authority: dict[str, float] = {}
    corpus: tuple[str, ...] = ()
    corpora: dict[Annotated[str, Field(min_length=1)], CorpusSettings] = {}
    corpus_timeout: float | None = Field(None, gt=0, le=86_400)
    hosted_documents: bool = False

    mode: Mode = "repair"
    preset: Literal["default", "paper"] = "default"
    extractor: str = Field("auto", pattern=r"^(auto|rules|(spacy|model)(:.+)?)$")
    judge: str = Field("detector", pattern=r"^(none|(detector|model)(:.+)?)$")
    detector_dir: str | None = None
    judge_timeout: float = Field(30.0, gt=0, le=86_400)
    risk_threshold: float = Field(0.27, gt=0, le=1)
    risk_weights: str | None = None
    relation_check: bool = False
    entity_threshold: int = Field(1000, ge=0)
    cooccurrence_threshold: int = Field(1, ge=1)
    window: int = Field(1000, ge=1)
    on_unsupported: OnUnsupported = "hedge"
    on_outage: Literal["answer", "refuse"] = "answer"
    hedge: str = "(I found no evidence for this.)"
    sources_only: bool = False
    no_answer: str = "I could not find an answer to this in the sources."
    tentative: str = "(Possibly: the evidence for this is weak.)"
    unconfirmed: str = "(This is unconfirmed.)"

    calibrator: str | None = None
    model_signals: tuple[Literal["logprobs", "stated"], ...] = ()
    abstain_below: float | None = Field(None, ge=0, le=1)
    max_error_rate: float | None = Field(None, gt=0, lt=1)
    abstention: str = "I don't know."
    likely: str = "(This is probably right, but I am not certain.)"
    unsure: str = "(I am unsure of this answer.)"
    jury: JurySettings | None = None

    top_k: int = Field(3, ge=1)
    max_passages: int = Field(6, ge=1)
    max_repairs: int = Field(4, ge=0)
    repair_timeout: float = Field(60.0, gt=0, le=86_400)
    max_tokens: int = Field(1024, ge=1)
    max_thinking_tokens: int = Field(16_384, ge=0)
    check_threads: int = Field(32, ge=1, le=1024)

    verdict_log: str | None = None
    log_days: float | None = Field(None, gt=0)  # None leaves the file's own
    log_max_mb: float | None = Field(None, ge=1)
    otlp_endpoint: str | None = None
    trace_text: bool = False
    keep_personal_data: bool = False

    proxy_keys: tuple[SecretStr, ...] = ()
    keys: dict[str, KeySettings] = {}
    unchecked_models: dict[str, str] = {}  # each with the upstream's name for it, if that differs
    max_requests: int = Field(4096, ge=1)
    max_body_mb: float = Field(32, gt=0)
    heartbeat: float = Field(2.0, gt=0)
    send_timeout: float = Field(30.0, gt=0)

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
            found = _CREDENTIALS.match(str(place))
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

    def open_kbs(self) -> "list[Member]":
        from kb_adapter import open_kb
        from kb_adapter.cluster.search import Cluster
        from kb_adapter.several import Member

        members, places = [], self.kb_places
        for name, place in places.items():
            is_named, is_index = name in self.kbs, "://" in place.path
            auth = self.kb_auth.get_secret_value() if self.kb_auth and not is_named else None
            # What an index cannot do is meant for the folders beside it.
            local = (
                ()
                if is_index and len(places) > 1
                else ("as_of", "retriever", "embedding_model", "reranker")
            )
            options = self.model_dump(include={*local, "authority"})
            options |= {"retriever": place.retriever} if place.retriever else {}
            auth = secret_in(place.auth_env, f"[kbs.{name}]") if place.auth_env else auth
            kb = open_kb(place.path, auth=auth, ca=place.ca, fields=place.fields, **options)
            url = Template(place.url) if place.url else None
            if url and isinstance(kb, Cluster):
                kb.cited = partial(url.for_hit, kb.connection.url, place.root or ".")
            members.append(Member(kb, name if is_named else "", url, Path(place.path).name))
        return members

    def open_kb(self) -> "KnowledgeBase | Cluster | Several":
        from kb_adapter.several import Several

        if not (members := self.open_kbs()):
            raise QuCoError("name a knowledge base with --kb")
        return Several(members) if members[1:] else cast("KnowledgeBase | Cluster", members[0].kb)

    @classmethod
    def load(cls, **arguments: Any) -> Self:
        """Gather the settings from all three places. An argument of `None` is not set."""
        given = {name: value for name, value in arguments.items() if value is not None}
        layers = {"": given, " in the environment": _from_environment()}
        named = given.get("config") or os.environ.get("QUCO_CONFIG")
        path = Path(os.path.expanduser(named)) if named else SETTINGS_FILE  # noqa: PTH111
        layers[f" in {path}"] = _from_file(path) if named or path.exists() else {}
        try:
            return cls(**{k: v for layer in reversed(layers.values()) for k, v in layer.items()})
        except ValidationError as error:
            first = error.errors()[0]
            name, problem = str(first["loc"][0]), first["msg"].removeprefix("Value error, ")
            inner = "".join(f".{part}" for part in first["loc"][1:] if name in _TABLES)
            if first["type"] == "extra_forbidden":
                known = (_TABLES[name] if inner else cls).model_fields
                similar = get_close_matches(inner.rpartition(".")[2] or name, known, n=1)
                problem = "no such setting" + "".join(f"; did you mean '{s}'?" for s in similar)
            origin = next(origin for origin, layer in layers.items() if name in layer)
            raise QuCoError(f"setting '{name}{inner}'{origin}: {problem}") from None


_TABLES: dict[str, type[BaseModel]] = {
    "jury": JurySettings,
    "kbs": KbSettings,
    "corpora": CorpusSettings,
    "keys": KeySettings,
}


def secret_in(variable: str, owner: str) -> str:
    if not (secret := os.environ.get(variable, "").strip()):
        raise QuCoError(f"{owner} needs the variable {variable}, which is not set")
    return secret


def _from_environment() -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name in Settings.model_fields:
        if value := os.environ.get(f"QUCO_{name.upper()}"):
            is_list = name in _LISTS
            found[name] = [part.strip() for part in value.split(",")] if is_list else value
    return found


def _from_file(path: Path) -> dict[str, Any]:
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
