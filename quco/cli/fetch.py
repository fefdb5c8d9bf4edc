"""`quco fetch`"""

import argparse

from quco.cli.options import add_settings, settings_from
from quco.cli.running import Commands, one_line


def add_command(commands: Commands) -> None:
    summary = "download the detector and the embedding model, so that later starts need no network"
    parser = commands.add_parser("fetch", help=summary, description=summary)
    wanted = {"config", "judge", "detector_dir", "embedding_model", "retriever"}
    add_settings(parser, ("Knowledge base", "Checking"), only=wanted)
    parser.set_defaults(run=_fetch)


def _fetch(arguments: argparse.Namespace) -> int:
    from kb_adapter.dense.encoding import DEFAULT_MODEL
    from kb_adapter.dense.models import Embedder
    from quco.settings import Settings
    from quco.verify.detector.loading import fetched

    settings = Settings.load(**settings_from(arguments))
    print(f"The detector is in {one_line(str(fetched(settings).folder))}")
    if settings.retriever not in ("graph", "bm25"):
        name = Embedder(settings.embedding_model or DEFAULT_MODEL).name
        print(f"The embedding model {one_line(name)} is ready")
    return 0
