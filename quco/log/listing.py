"""The logged sentences, the newest answer's first."""

import json
import re
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple, Self

from kb_adapter.base.errors import QuCoError
from quco.log.file import IS_FAULT, time_of
from quco.log.selection import Json, Selection, Show

QUESTION = "substr(question, -2000) AS question"  # a question ends a long message

_AT_ONCE = 500
_SHOWN: dict[Show, str] = {
    "flagged": f"sentences INDEXED BY faults WHERE {IS_FAULT}",
    "repaired": f"sentences INDEXED BY faults WHERE {IS_FAULT} AND outcome = 'repaired'",
    "passed": "sentences INDEXED BY verdicts WHERE outcome = 'passed' AND code IS NOT 'no_claim'",
    "failed": "sentences WHERE outcome = 'failed'",
    "marked": "marks CROSS JOIN sentences INDEXED BY verdicts USING (moment, place) WHERE 1",
    "all": "sentences INDEXED BY verdicts WHERE 1",
}


class Address(NamedTuple):
    """Of a sentence. A running number would tell a key how much the others ask."""

    moment: int
    place: int

    @classmethod
    def of(cls, text: object) -> Self:
        if not (isinstance(text, str) and re.fullmatch(r"[0-9]{1,18}-[0-9]{1,9}", text)):
            raise QuCoError("that is not the id of a sentence")
        return cls(*map(int, text.split("-")))


def sentences_of(selection: Selection, limit: int, after: Address | None = None) -> list[Json]:
    with selection.reading() as reader:
        moment, place = after or (reader.last + 1, 0)
        rows = reader.rows(
            f"""WITH chosen AS (
                SELECT sentences.rowid AS number FROM {_SHOWN[selection.filter.show]}
                AND {{sentences}} AND (moment < :moment OR place > :place)
                ORDER BY moment DESC, place LIMIT :limit
            )
            SELECT s.*, id, key, via, mode, model, seconds, {QUESTION}, mark
            FROM chosen CROSS JOIN sentences s ON s.rowid = number
            CROSS JOIN scopes USING (scope) CROSS JOIN answers USING (moment)
            LEFT JOIN marks USING (moment, place) ORDER BY s.moment DESC, s.place""",
            last=min(moment, reader.last),
            moment=moment,
            place=place,
            limit=limit,
        )
    return list(map(_sentence, rows))


def all_sentences_of(selection: Selection) -> Iterator[Json]:
    """In several readings, since an open one would keep expired text in the journal."""
    after = None
    while some := sentences_of(selection, _AT_ONCE, after):
        yield from some
        after = Address.of(some[-1]["id"])


def _sentence(row: sqlite3.Row) -> Json:
    plain = "key via mode model question text start outcome code risk page title replacement mark"
    return {
        "id": f"{row['moment']}-{row['place']}",
        "answer": row["id"],
        "time": time_of(row["moment"]),
        **{name: row[name] for name in plain.split()},
        "claims": json.loads(row["claims"]),
        "seconds": json.loads(row["seconds"]),
    }
