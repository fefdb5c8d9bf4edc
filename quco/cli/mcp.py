"""`quco mcp`"""

import argparse

from quco.cli.options import CHECKING, add_settings, settings_from
from quco.cli.running import Commands


def add_command(commands: Commands) -> None:
    summary = "offer check and search to an agent, by the Model Context Protocol"
    parser = commands.add_parser("mcp", help=summary, description=summary)
    parser.add_argument("--http", action="store_true", help="instead of standard input and output")
    parser.add_argument("--host", help="for HTTP (default: this machine alone)")
    parser.add_argument("--port", type=int, metavar="N", help="for HTTP (default: 8101)")
    add_settings(
        parser, (*CHECKING, "Monitoring"), without={"on_unsupported", "sources_only", "mode"}
    )
    parser.set_defaults(run=_mcp)


def _mcp(arguments: argparse.Namespace) -> int:
    from kb_adapter.base.errors import needs_extra
    from quco.settings import Settings

    with needs_extra("mcp", "quco mcp"):
        from quco.mcp import serve_http, server_for

    settings = Settings.load(**settings_from(arguments))
    if arguments.http or arguments.host or arguments.port is not None:
        port = 8101 if arguments.port is None else arguments.port
        serve_http(settings, arguments.host or "127.0.0.1", port)
    else:
        server_for(settings).run()
    return 0
