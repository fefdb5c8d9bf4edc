"""Deletes one person's records."""

from pathlib import Path

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.words import encodable
from quco.log import storing
from quco.log.file import opened
from quco.log.rows import digest_of

_CHOSEN = {
    "user": "SELECT moment FROM details WHERE user = :digest",
    "key": "SELECT moment FROM answers JOIN scopes USING (scope) WHERE key = :value",
    "answer": "SELECT moment FROM answers WHERE id = :value",
    "containing": """SELECT moment FROM answers WHERE has(question) OR has(text) OR has(documents)
        UNION SELECT moment FROM sentences WHERE has(text)
        UNION SELECT moment FROM details WHERE has(subject)""",
}


def forget(path: Path, by: str, value: str) -> int:
    """Gives the number of answers."""
    if not value.strip():
        raise QuCoError(f"--{by} is empty, which would mean every record")
    with opened(path) as db:
        db.create_function("has", 1, lambda text: value.casefold() in (text or "").casefold())
        given = {"value": encodable(value), "digest": digest_of(value)}
        moments = db.execute(_CHOSEN[by], given).fetchall()
        db.execute("BEGIN IMMEDIATE")
        for table in storing.OF_AN_ANSWER:
            db.executemany(f"DELETE FROM {table} WHERE moment = ?", moments)
        db.commit()
        if moments:
            db.execute("VACUUM")  # a row leaves copies behind when it moves between pages
            storing.empty_journal(db)
    return len(moments)
