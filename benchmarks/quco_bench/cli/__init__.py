"""The `quco-bench` command."""

from collections.abc import Sequence

from quco.cli.running import Commands, Parser, run
from quco_bench.cli import compare, detect, detector, doubt, measure, repairs, review


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(prog="quco-bench", description="Measures QuCo and its baselines.")
    commands: Commands = parser.add_subparsers(required=True, metavar="COMMAND")
    compare.add_commands(commands)
    detect.add_commands(commands)
    detector.add_commands(commands)
    doubt.add_commands(commands)
    measure.add_commands(commands)
    repairs.add_commands(commands)
    review.add_commands(commands)
    return run(parser, argv)
