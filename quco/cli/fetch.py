"""`quco fetch`"""

import argparse

from quco.cli.options import add_settings, settings_from
from quco.cli.running import Commands, one_line


def add_command(commands: Commands) -> None:
    summary = "download and prepare the detector, so that later starts need no network"
    parser = commands.add_parser("fetch", help=summary, description=summary)
    add_settings(parser, ("knowledge base", "checking"), only={"config", "judge", "detector_dir"})
    parser.set_defaults(run=_fetch)


def _fetch(arguments: argparse.Namespace) -> int:
    from quco.settings import Settings
    from quco.verify.detector.loading import fetched

    folder = fetched(Settings.load(**settings_from(arguments))).folder
    print(f"The detector is in {one_line(str(folder))}")
    return 0
