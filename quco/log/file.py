"""The log's SQLite file: its format, and how it is made and opened."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.storage import check_version

FORMAT = 2  # the first has neither limits nor details
FIRST_DAYS, FIRST_MAX_MB = 30, 10_000
SECOND = 1_000_000  # in moments
DAY = 86_400 * SECOND
IS_FAULT = "outcome IN ('flagged', 'dropped', 'repaired')"

_APPLICATION = int.from_bytes(b"QuCo")
_LOCK_SECONDS = 5
_SMALLEST_DATABASE = 512  # bytes

# An answer's key is its moment: its start in microseconds, moved on a little if that is taken.
# All text is stored in that order, so a day is a range, and old records share their pages
# only with old records. Counts and filters read the indexes alone, and never the wide rows.
_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS scopes (
    scope INTEGER PRIMARY KEY, key TEXT NOT NULL, kbs TEXT NOT NULL, UNIQUE (key, kbs)
);
CREATE TABLE IF NOT EXISTS answers (
    moment INTEGER PRIMARY KEY, scope INTEGER, sentences INTEGER, gap TEXT, id TEXT, via TEXT,
    mode TEXT, model TEXT, risk_threshold REAL, seconds TEXT, question TEXT, text TEXT,
    retrievals TEXT, documents TEXT
);
CREATE TABLE IF NOT EXISTS sentences (
    moment INTEGER, scope INTEGER, place INTEGER, outcome TEXT, code TEXT, risk REAL, page TEXT,
    title TEXT, start INTEGER, text TEXT, replacement TEXT, claims TEXT
);
CREATE TABLE IF NOT EXISTS marks (
    moment INTEGER, place INTEGER, mark TEXT, is_reviewers INTEGER, PRIMARY KEY (moment, place)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS losses (moment INTEGER, scope INTEGER, count INTEGER);
CREATE INDEX IF NOT EXISTS ids ON answers (id);
CREATE INDEX IF NOT EXISTS counts ON answers (moment, scope, sentences);
CREATE INDEX IF NOT EXISTS gaps ON answers (moment, scope, gap) WHERE gap IS NOT NULL;
CREATE INDEX IF NOT EXISTS verdicts ON sentences (moment, place, scope, outcome, code, page, title);
CREATE INDEX IF NOT EXISTS faults ON sentences (moment, place, scope, outcome, code, page, title)
    WHERE {IS_FAULT};
CREATE INDEX IF NOT EXISTS failures ON sentences (moment, place, scope, outcome, code, page, title)
    WHERE outcome = 'failed';
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = 1;
COMMIT;
"""
_DETAILS = "TABLE IF NOT EXISTS details (moment INTEGER PRIMARY KEY, user TEXT, subject TEXT)"
# Format 1 does not say what its writer was set to, so its limits are such that all of it stays.
_TO_FORMAT_2 = f"""
BEGIN IMMEDIATE;
CREATE {_DETAILS};
CREATE TABLE IF NOT EXISTS limits (days REAL, max_mb REAL);
INSERT INTO limits SELECT
    max({FIRST_DAYS}, coalesce(
        CAST((strftime('%s') * {SECOND} - (SELECT min(moment) FROM answers)) / {DAY} AS INT) + 1, 0
    )),
    max({FIRST_MAX_MB}, page_count * page_size / 1e6 + 1)
FROM pragma_page_count, pragma_page_size WHERE NOT EXISTS (SELECT 1 FROM limits);
PRAGMA user_version = 2;
COMMIT;
"""


class Unusable(QuCoError):
    """The file is no log that can be read or written."""


class Locked(Unusable):
    """Another program holds the file, which will pass."""


def time_of(moment: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment // SECOND))


def prepare(path: Path, days: float | None = None, max_mb: float | None = None) -> None:
    """Make the log if there is none, and set the limits that are given.

    Any other file is refused, and left as it is.
    """
    with _explained(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        # Never open a file that exists: closing it would drop this process's locks on it.
        with suppress(FileExistsError):
            os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
        with closing(_connect(path)) as db:
            if _identity(db) == (0, 0, 0):
                path.chmod(0o600)
                db.executescript(_SCHEMA)
            _check(path, db)
            if _identity(db)[1] == 1:
                db.executescript(_TO_FORMAT_2)
            old = limits_of(db)
            if (new := (days or old[0], max_mb or old[1])) != old:
                db.execute("UPDATE limits SET days = ?, max_mb = ?", new)
        # SQLite gives its own two files the log's mode when it makes them.
        for suffix in ("", "-wal", "-shm"):
            with suppress(FileNotFoundError):
                Path(f"{path}{suffix}").chmod(0o600)
        if not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)):
            raise Unusable(f"{path}: the verdict log and its folder must be writable")


def is_a_database(path: Path) -> bool:
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def limits_of(db: sqlite3.Connection) -> tuple[float, float]:
    """The days and the megabytes that the file keeps."""
    days, max_mb = db.execute("SELECT days, max_mb FROM limits").fetchone()
    return days, max_mb


@contextmanager
def opened(path: Path) -> Iterator[sqlite3.Connection]:
    """What is not committed at the end is undone."""
    with _explained(path), closing(_connect(path)) as db:
        _check(path, db)
        db.executescript(
            "PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY; PRAGMA synchronous = NORMAL"
        )
        if _identity(db)[1] == 1:  # only a writer changes the format
            db.execute(f"CREATE TEMP {_DETAILS}")
        yield db


def _connect(path: Path) -> sqlite3.Connection:
    if not path.exists():
        raise Unusable(f"{path}: no such verdict log")
    # SQLite would take a file of one byte for an empty database.
    if not path.is_file() or 0 < path.stat().st_size < _SMALLEST_DATABASE:
        raise _foreign(path)
    address = f"{path.absolute().as_uri()}?mode=rw"
    return sqlite3.connect(address, _LOCK_SECONDS, isolation_level=None, uri=True)


def _identity(db: sqlite3.Connection) -> tuple[int, int, int]:
    application, version, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) "
        "FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    return application, version, tables


def _check(path: Path, db: sqlite3.Connection) -> None:
    application, version, _ = _identity(db)
    if application != _APPLICATION:
        raise _foreign(path)
    try:
        check_version(path, FORMAT if version == 1 else version, FORMAT)
    except QuCoError as error:
        raise Unusable(error) from None


def _foreign(path: Path) -> QuCoError:
    return Unusable(f"{path}: not a verdict log of QuCo")


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Unusable(f"{path}: the verdict log cannot be used: {error.strerror}") from error
    except sqlite3.Error as error:
        name = getattr(error, "sqlite_errorname", "")
        if name == "SQLITE_NOTADB":
            raise _foreign(path) from None
        kind = Locked if name.startswith("SQLITE_BUSY") else Unusable
        raise kind(f"{path}: the verdict log cannot be used: {error}") from error
