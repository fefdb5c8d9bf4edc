"""Reads a request's JSON, and the options under its `quco` key."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from kb_adapter.base.errors import QuCoError
from quco.base.reach import EVERYTHING, Reach
from quco.proxy.access import Caller
from quco.settings import Settings
from quco.settings.groups import OnUnsupported
from quco.settings.tables import Mode
from quco.wire.errors import ApiError
from quco.wire.http import Json

MAX_CHECKED_CHARS = 1_000_000
MAX_DEPTH = 64
MAX_BRACKETS = 2_000_000  # parsed, an empty list takes thirty times its bytes


class _Options(BaseModel):
    """All that a request may change. Nothing here names a path or a URL."""

    model_config = ConfigDict(extra="forbid", strict=True)

    check: bool = True
    trace: bool = False
    mode: Mode | None = None
    documents: Any = None
    kbs: list[str] | None = None
    corpora: list[str] | None = None
    risk_threshold: float | None = Field(None, gt=0, le=1)
    entity_threshold: int | None = Field(None, ge=0)
    cooccurrence_threshold: int | None = Field(None, ge=1)
    window: int | None = Field(None, ge=1, le=100_000)
    on_unsupported: OnUnsupported | None = None
    sources_only: Literal[True] | None = None  # an operator's rule cannot be lifted
    abstain_below: float | None = Field(None, ge=0, le=1)
    max_error_rate: float | None = Field(None, gt=0, lt=1)
    top_k: int | None = Field(None, ge=1, le=20)
    max_passages: int | None = Field(None, ge=1, le=20)
    max_repairs: int | None = Field(None, ge=0, le=10)


@dataclass(frozen=True)
class Wishes:
    check: bool
    trace: bool
    settings: Settings
    documents: object = None
    reach: Reach = EVERYTHING


def parsed(content: bytes) -> Json:
    if content.count(b"[") + content.count(b"{") > MAX_BRACKETS:
        raise ApiError(413, f"the body has over {MAX_BRACKETS:,} brackets", "request_too_large")
    too_deep = ApiError(413, f"the body is nested over {MAX_DEPTH} deep", "request_too_deep")
    try:
        body = json.loads(content)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise ApiError(400, f"the body is not valid JSON: {error}") from None
    if not isinstance(body, dict):
        raise ApiError(400, "the body must be a JSON object")
    level: list[Any] = [body]
    for _ in range(MAX_DEPTH):
        inner = (item.values() if isinstance(item, dict) else item for item in level)
        if not (level := [x for items in inner for x in items if isinstance(x, dict | list)]):
            return body
    raise too_deep


def take_wishes(body: Json, settings: Settings, caller: Caller) -> Wishes:
    """Removes the `quco` key, which an upstream may refuse."""
    settings = settings.model_copy(update={"mode": caller.mode}) if caller.mode else settings
    if (given := body.pop("quco", None)) is None:
        return Wishes(True, False, settings)
    try:
        options = _Options.model_validate({"check": given} if isinstance(given, bool) else given)
    except ValidationError as error:
        first = error.errors()[0]
        name, problem = ".".join(map(str, ("quco", *first["loc"]))), first["msg"]
        if first["type"] == "extra_forbidden":
            problem = f"a request may only set {', '.join(_Options.model_fields)}"
        raise ApiError(400, f"{name}: {problem}", param=name) from None
    own = {"check", "trace", "documents", "kbs", "corpora"}
    wished = settings.model_copy(update=options.model_dump(exclude=own, exclude_none=True))
    is_weaker = (
        wished.mode != settings.mode == "repair" or wished.risk_threshold > settings.risk_threshold
    )
    if is_weaker and caller.check == "always":
        message = "this key may neither turn to monitoring nor raise the risk_threshold"
        raise ApiError(403, message, "check_required", param="quco")
    reach = Reach(
        *(names if names is None else tuple(names) for names in (options.kbs, options.corpora))
    )
    return Wishes(options.check, options.trace, wished, options.documents, reach)


@contextmanager
def blaming(field: str) -> Iterator[None]:
    try:
        yield
    except QuCoError as error:
        raise ApiError(400, str(error), param=field) from None
