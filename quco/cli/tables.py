"""Figures as a plain table."""

from collections.abc import Mapping

from quco.cli.running import one_line


def table(corner: str, rows: Mapping[str, Mapping[str, float | str]]) -> str:
    def shown(value: float | str) -> str:
        return one_line(value) if isinstance(value, str) else f"{value:,g}"

    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    cells = [[corner, *map(shown, columns)]]
    cells += [
        [name, *(shown(row.get(column, "")) for column in columns)] for name, row in rows.items()
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in cells
    )
