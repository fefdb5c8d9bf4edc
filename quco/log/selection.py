"""Which records are meant: those that a viewer may see, and a filter lets through."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from kb_adapter.base.errors import QuCoError
from quco.base.reach import EVERYTHING, UNNAMED, Reach
from quco.codes import Code
from quco.log.file import DAY, opened

Json = dict[str, Any]
Show = Literal["flagged", "repaired", "passed", "failed", "marked", "all"]

_EPOCH = date(1970, 1, 1)


@dataclass(frozen=True)
class Viewer:
    """By default, the file's owner."""

    key: str = ""
    is_reviewer: bool = True
    reach: Reach = EVERYTHING

    def sees(self, key: str, sources: list[str] | None) -> bool:
        """An answer may quote every source that its call could read. Format 1 has None for some."""
        may_read = self.reach.covers([UNNAMED] if sources is None else sources)
        return may_read and (self.is_reviewer or key == self.key)


class Filter(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    # These choose answers. Days are UTC's, and both ends count.
    since: date = _EPOCH
    until: date = date.max
    key: str | None = None
    answer: str | None = None
    # These choose among their sentences.
    code: Code | None = None
    page: str | None = None
    show: Show = "flagged"

    @classmethod
    def of(cls, given: Mapping[str, str | None]) -> Self:
        """From flags or a query, where `day` stands for both ends."""
        fields = {name: value for name, value in given.items() if value}
        if day := fields.pop("day", None):
            fields |= {"since": day, "until": day}
        try:
            for name in {"since", "until"} & fields.keys():  # or a number would pass for seconds
                date.fromisoformat(fields[name])
            chosen = cls.model_validate(fields)
        except ValidationError as error:
            first = error.errors()[0]
            raise QuCoError(f"'{first['loc'][0]}': {first['msg']}") from None
        except ValueError:
            raise QuCoError(f"'{fields[name][:40]}' is not a day like 2026-05-31") from None
        if chosen.since > chosen.until:
            raise QuCoError(f"the first day, {chosen.since}, is after the last, {chosen.until}")
        return chosen


@dataclass(frozen=True)
class Selection:
    path: Path
    viewer: Viewer
    filter: Filter

    @contextmanager
    def reading(self) -> Iterator["Reader"]:
        """Of the log as it is at this instant."""
        with opened(self.path) as db:
            db.execute("BEGIN")
            yield Reader(db, self.viewer, self.filter)


class Reader:
    """Runs queries in which `{answers}` and `{sentences}` stand for the selection's conditions."""

    def __init__(self, db: sqlite3.Connection, viewer: Viewer, chosen: Filter) -> None:
        db.row_factory, self._db = sqlite3.Row, db
        scopes = db.execute("SELECT scope, key, kbs FROM scopes").fetchall()
        visible = {scope: key for scope, key, kbs in scopes if viewer.sees(key, json.loads(kbs))}
        self.keys = sorted(set(filter(None, visible.values())))
        wanted = [str(scope) for scope, key in visible.items() if chosen.key in (None, key)]
        answers = ["moment BETWEEN :first AND :last"]
        if len(wanted) < len(scopes):
            # With an empty list, SQLite finds no plan for a partial index.
            answers.append(f"scope IN ({','.join(wanted) or 'NULL'})")
        if chosen.answer:
            answers.append("moment IN (SELECT moment FROM answers WHERE id = :answer)")
        sentences = list(answers)
        if chosen.code:
            sentences.append("code = :code")
        if chosen.page:
            sentences.append("(page = :page OR instr(lower(title), lower(:page)))")
        self._conditions = {"answers": " AND ".join(answers), "sentences": " AND ".join(sentences)}
        self.first = (chosen.since - _EPOCH).days * DAY
        self.last = ((chosen.until - _EPOCH).days + 1) * DAY - 1
        self._values = chosen.model_dump(mode="json") | {"first": self.first, "last": self.last}

    def rows(self, query: str, **values: object) -> list[sqlite3.Row]:
        return self._db.execute(query.format(**self._conditions), self._values | values).fetchall()

    def row(self, query: str, **values: object) -> sqlite3.Row | None:
        return next(iter(self.rows(query, **values)), None)
