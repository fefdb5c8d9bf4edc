"""Adds rows to the log, and removes the old ones."""

import random
import sqlite3
import time
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

from quco.log.file import DAY, SECOND
from quco.log.rows import Row, Rows, Scope

OF_AN_ANSWER = "answers", "sentences", "marks", "details"
MAX_REWRITTEN_BYTES = 100_000_000
_EARLY_SHARE, _MOST_EARLY = 0.01, DAY / 24
_AT_ONCE = 2000  # answers that one transaction removes, so that other writers get their turn
_SHARE_TO_FREE = 0.05  # of the answers of a full log


def append(db: sqlite3.Connection, records: Sequence[Rows], losses: Mapping[Scope, int]) -> None:
    db.executescript("PRAGMA journal_mode = WAL; BEGIN IMMEDIATE")
    scopes = {scope: _number_of(db, scope) for scope in {*losses, *(r.scope for r in records)}}
    placed = list(zip(_free_moments(db, [r.moment for r in records]), records, strict=True))
    _insert(db, "answers", [(at, scopes[r.scope], *r.answer) for at, r in placed])
    _insert(
        db, "sentences", [(at, scopes[r.scope], *row) for at, r in placed for row in r.sentences]
    )
    _insert(db, "details", [(at, *r.details) for at, r in placed if any(r.details)])
    _insert(db, "losses", [(_now(), scopes[scope], count) for scope, count in losses.items()])
    db.commit()


def expire(db: sqlite3.Connection, days: float) -> bool:
    """Remove some of the records that are too old. Says whether there were any.

    Those that are nearly as old go with them, so that a removal is rare.
    """
    oldest_kept = round(max(_now() - days * DAY, 0))
    (is_due,) = db.execute(
        "SELECT EXISTS (SELECT 1 FROM answers WHERE moment < :kept) "
        "OR EXISTS (SELECT 1 FROM losses WHERE moment < :kept)",
        {"kept": oldest_kept},
    ).fetchone()
    if is_due:
        end = oldest_kept + round(min(days * DAY * _EARLY_SHARE, _MOST_EARLY))
        _remove_before(db, min(end, _moment_after(db, _AT_ONCE) or end))
    return bool(is_due)


def shrink(db: sqlite3.Connection, max_mb: float) -> bool:
    """Remove the oldest records if the file is too large. Says whether it did."""
    if _size_of(db) <= max_mb * 1e6:
        return False
    (answers,) = db.execute(
        "SELECT count(*) FROM (SELECT 1 FROM answers INDEXED BY counts LIMIT ?)",
        [round(_AT_ONCE / _SHARE_TO_FREE)],
    ).fetchone()
    if moment := _moment_after(db, max(round(answers * _SHARE_TO_FREE), 1)):
        _remove_before(db, moment)
    return bool(moment)


def rewrite(db: sqlite3.Connection) -> None:
    """SQLite zeroes a removed row, but not the copies that it left behind when it moved that row
    between pages. A large file would be locked for too long."""
    if _size_of(db) <= MAX_REWRITTEN_BYTES:
        db.execute("VACUUM")


def empty_journal(db: sqlite3.Connection) -> None:
    """It may hold copies of what was removed. A reader puts this off to the next time."""
    db.executescript("PRAGMA busy_timeout = 100; PRAGMA wal_checkpoint(TRUNCATE)")


def _size_of(db: sqlite3.Connection) -> int:
    query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    return int(db.execute(query).fetchone()[0])


def _now() -> int:
    return round(time.time() * SECOND)


def _number_of(db: sqlite3.Connection, scope: Scope) -> int:
    db.execute("INSERT OR IGNORE INTO scopes (key, kbs) VALUES (?, ?)", scope)
    return int(
        db.execute("SELECT scope FROM scopes WHERE key = ? AND kbs = ?", scope).fetchone()[0]
    )


def _free_moments(db: sqlite3.Connection, wanted: Iterable[int]) -> list[int]:
    moments, taken = list(wanted), set[int]()
    while True:
        given = set[int]()
        for n in range(len(moments)):
            while moments[n] in taken or moments[n] in given:
                moments[n] += random.randint(1, 1000)
            given.add(moments[n])
        query = f"SELECT moment FROM answers WHERE moment IN ({','.join(map(str, moments))})"
        if not (clashes := [moment for (moment,) in db.execute(query)]):
            return moments
        taken.update(clashes)


def _insert(db: sqlite3.Connection, table: str, rows: Sequence[Row]) -> None:
    """Many rows in one statement: after each, this thread must wait for the interpreter again."""
    width = len(rows[0]) if rows else 1
    step = min(db.getlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER) // width, 1000)
    for start in range(0, len(rows), step):
        some = rows[start : start + step]
        values = ",".join([f"({','.join('?' * width)})"] * len(some))
        db.execute(f"INSERT INTO {table} VALUES {values}", list(chain.from_iterable(some)))


def _moment_after(db: sqlite3.Connection, answers: int) -> int | None:
    query = "SELECT moment FROM answers INDEXED BY counts ORDER BY moment LIMIT 1 OFFSET ?"
    return next((moment for (moment,) in db.execute(query, [answers])), None)


def _remove_before(db: sqlite3.Connection, moment: int) -> None:
    tables = *OF_AN_ANSWER, "losses"
    removals = "".join(f"DELETE FROM {table} WHERE moment < {moment};" for table in tables)
    db.executescript(f"BEGIN IMMEDIATE; {removals} COMMIT")
