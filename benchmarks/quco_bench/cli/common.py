"""The flags and the tables that the subcommands share."""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from quco.cli.running import one_line, positive

if TYPE_CHECKING:
    from quco_bench.questions import Question

_DATASETS = "2wiki", "hotpotqa", "popqa", "triviaqa", "pubmedqa", "asqa", "custom"


def add_data_options(parser: argparse.ArgumentParser, datasets: Sequence[str] = _DATASETS) -> None:
    parser.add_argument("--dataset", required=True, type=str.lower, choices=datasets)
    parser.add_argument("--data", type=Path, metavar="FILE", help="default: download it")
    parser.add_argument("--aliases", type=Path, metavar="FILE", help="2Wiki's id_aliases.json")
    parser.add_argument("--limit", type=positive, metavar="N", help="only the first N questions")
    parser.add_argument("--json", action="store_true")


def add_distractors(parser: argparse.ArgumentParser) -> None:
    summary = "passages or questions whose paragraphs join the pool"
    parser.add_argument(
        "--distractors", nargs="+", type=Path, default=[], metavar="FILE", help=summary
    )


def questions_for(arguments: argparse.Namespace) -> list["Question"]:
    from quco_bench.datasets import DATASETS
    from quco_bench.questions import read_questions

    return read_questions(
        arguments.data or DATASETS[arguments.dataset].download(), arguments.aliases
    )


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
