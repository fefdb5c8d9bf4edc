"""Makes each row of a table say what a reader takes from the rows and notes around it."""

from collections.abc import Collection, Sequence
from itertools import pairwise

from kb_adapter.content.amounts import decimal_signs, in_one_way
from kb_adapter.content.scales import scaled
from kb_adapter.content.ticks import in_words

_MAX_GROUP_CHARS = 80


def standing_alone(
    header: Sequence[str],
    rows: Sequence[Sequence[str]],
    notes: Sequence[str] = (),
    merged: Collection[int] = (),
) -> tuple[list[str], dict[int, list[str]]]:
    """The header, and by its place each row that is not the name of a group.

    `merged` has the places of the rows that are one cell, as wide as the table.
    """
    if not rows:
        return [*header], {}
    signs = decimal_signs([cell for row in rows for cell in row if "," in cell or "." in cell])
    columns = [in_one_way(column, signs) for column in zip(*rows, strict=True)]
    plain = [_with_ticks_read(row) for row in zip(*columns, strict=True)]
    names, plain = scaled(header, _with_keys_repeated(plain), notes)
    return names, _with_groups(plain, merged)


def _with_ticks_read(row: Sequence[str]) -> list[str]:
    return [
        in_words(cell, "{answer}, {label}") if place else cell for place, cell in enumerate(row)
    ]


def _with_keys_repeated(rows: list[list[str]]) -> list[list[str]]:
    """A pivot table gives a key once for all of its rows, and so does a CSV of merged cells."""
    keys = [row[0] for row in rows if row[0]]
    are_left_out = rows[0][0] and 3 * len(keys) <= 2 * len(rows) and len({*keys}) == len(keys)
    if are_left_out and len(rows[0]) > 2:
        for above, row in pairwise(rows):
            row[0] = row[0] or (above[0] if row[1] and above[1] else "")
    return rows


def _with_groups(rows: list[list[str]], merged: Collection[int]) -> dict[int, list[str]]:
    """A row with only a key may just lack its values, unless such rows also open the table."""
    lone = {
        place
        for place, (key, *rest) in enumerate(rows[:-1])
        if rest and 0 < len(key) <= _MAX_GROUP_CHARS and not any(rest) and any(rows[place + 1][1:])
    }
    groups = lone if 0 in lone and len(lone) > 1 else lone.intersection(merged)
    totals = [place for place, row in enumerate(rows) if "total" in row[0].lower()]
    is_grand = totals[-1:] == [len(rows) - 1] and (len(totals) == 1 or len(totals) > len(groups))
    kept, group = {}, ""
    for place, (key, *rest) in enumerate(rows):
        if place in groups:
            group = key.rstrip(":")
        elif group and group not in key and not (is_grand and place == totals[-1]):
            kept[place] = [f"{key} ({group})".strip(), *rest]
        else:
            kept[place] = [key, *rest]
    return kept
