"""People's marks on verdicts, and what they say about the threshold."""

from typing import Literal

from kb_adapter.base.errors import QuCoError
from quco.codes import flagged_up_to
from quco.log.file import opened
from quco.log.listing import Address
from quco.log.selection import Json, Selection

Mark = Literal["right", "wrong"]

_THRESHOLDS = [step / 20 for step in range(1, 21)]


class NoSuchSentence(QuCoError):
    """Also for one that the viewer may not see."""


class Overruled(QuCoError):
    pass


def set_mark(selection: Selection, address: Address, mark: Mark | None) -> None:
    """None takes a mark back."""
    values = address._asdict() | {"mark": mark, "is_reviewer": selection.viewer.is_reviewer}
    here = "moment = :moment AND place = :place"
    with selection.reading() as reader:
        has_a_verdict = "outcome NOT IN ('discarded', 'failed')"
        query = f"SELECT 1 FROM sentences WHERE {here} AND {has_a_verdict} AND {{answers}}"
        if not reader.row(query, **values):
            raise NoSuchSentence("no such sentence; it may have expired")
    with opened(selection.path) as db:
        db.execute("BEGIN IMMEDIATE")
        query = f"SELECT 1 FROM marks WHERE {here} AND is_reviewers > :is_reviewer"
        if db.execute(query, values).fetchone():
            raise Overruled("a reviewer has marked this sentence, and only a reviewer can undo it")
        db.execute(f"DELETE FROM marks WHERE {here}", values)
        if mark:
            db.execute("INSERT INTO marks VALUES (:moment, :place, :mark, :is_reviewer)", values)
        db.commit()


def has_an_error(outcome: str, mark: Mark) -> bool:
    return (outcome != "passed") == (mark == "right")


def thresholds_of(selection: Selection) -> Json:
    """How many of the marked errors each threshold catches, and how many sound sentences."""
    with selection.reading() as reader:
        rows = reader.rows(
            """SELECT outcome, mark, code, risk, count(*) FROM marks
            CROSS JOIN sentences INDEXED BY verdicts USING (moment, place)
            WHERE {sentences} GROUP BY 1, 2, 3, 4"""
        )
        latest = reader.row(
            """SELECT risk_threshold FROM answers INDEXED BY counts WHERE {answers}
            ORDER BY moment DESC LIMIT 1"""
        )
    marked = [
        (has_an_error(outcome, mark), flagged_up_to(outcome != "passed", code, risk), count)
        for outcome, mark, code, risk, count in rows
    ]

    def flagged(are_errors: bool, threshold: float) -> int:
        return sum(n for is_error, top, n in marked if is_error == are_errors and top >= threshold)

    current = latest[0] if latest else None
    return {
        "errors": flagged(True, 0),
        "sound": flagged(False, 0),
        "unflagged": sum(count for outcome, *_, count in rows if outcome == "passed"),
        "current": current,
        "steps": [
            {"threshold": step, "catches": flagged(True, step), "alarms": flagged(False, step)}
            for step in sorted({*_THRESHOLDS, current or 1})
            if marked
        ],
    }
