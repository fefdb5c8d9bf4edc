"""What a model is shown of a case: a few excerpts, and the statement."""

from quco.evidence.excerpts import Excerpt, Sheet
from quco.verify.judge import Case

_SHORT_STATEMENT = 60  # characters; a longer one stands without its headings


def premise_of(case: Case, limit: int) -> str:
    """The excerpts that have most of the statement, and their neighbours if there is room."""
    covering = [excerpt for excerpt, _ in case.comparison.covering]
    places = [slot.own.excerpt for slot in case.comparison.slots if slot.own]
    wanted = [*covering[:2], *places[:2], *covering, *case.excerpts[:2]]
    wanted += [neighbour for excerpt in covering[:1] for neighbour in excerpt.window]
    chosen: dict[Sheet, list[Excerpt]] = {}
    room = limit
    for excerpt in dict.fromkeys(wanted):
        size = len(excerpt.text if excerpt.sheet in chosen else str(excerpt))
        if size <= room or not chosen:
            chosen.setdefault(excerpt.sheet, []).append(excerpt)
            room -= size
    return " ".join(map(_in_order, chosen.values()))[: 2 * limit]


def hypothesis_of(case: Case) -> str:
    statement = case.statement
    leans = statement.kind == "cell" or len(statement.said) < _SHORT_STATEMENT
    kept = statement.about[-2:] if leans else ()
    return statement.under(kept).replace("`", "").removesuffix(":")


def _in_order(excerpts: list[Excerpt]) -> str:
    first, *rest = sorted(excerpts, key=excerpts[0].sheet.excerpts.index)
    lines = str(first), *(excerpt.text for excerpt in rest)
    return " ".join(line if line.endswith((".", ":", "!", "?")) else f"{line}." for line in lines)
