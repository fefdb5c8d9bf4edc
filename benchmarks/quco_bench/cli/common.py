"""The flags that the subcommands share."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from quco.cli.running import positive

if TYPE_CHECKING:
    from kb_adapter.base.records import Record
    from quco.grading.questions import Question

_DATASETS = "2wiki", "hotpotqa", "popqa", "triviaqa", "pubmedqa", "asqa", "custom"


def add_data_options(parser: argparse.ArgumentParser, datasets: Sequence[str] = _DATASETS) -> None:
    parser.add_argument("--dataset", required=True, type=str.lower, choices=datasets)
    parser.add_argument("--data", type=Path, metavar="FILE", help="default: download it")
    parser.add_argument("--aliases", type=Path, metavar="FILE", help="2Wiki's id_aliases.json")
    parser.add_argument("--limit", type=positive, metavar="N", help="only the first N questions")
    parser.add_argument("--json", action="store_true")


def add_out(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, metavar="FILE", help="also store the figures, as JSON")


def add_distractors(parser: argparse.ArgumentParser) -> None:
    summary = "passages or questions whose paragraphs join the pool"
    parser.add_argument(
        "--distractors", nargs="+", type=Path, default=[], metavar="FILE", help=summary
    )


def has_ids(record: "Record", ids: str | None) -> bool:
    """`ids` is "odd" or "even"."""
    return not ids or record.text("id").endswith(tuple("13579" if ids == "odd" else "02468"))


def questions_for(arguments: argparse.Namespace) -> list["Question"]:
    from quco.grading.questions import read_questions
    from quco_bench.datasets import DATASETS

    return read_questions(
        arguments.data or DATASETS[arguments.dataset].download(), arguments.aliases
    )
