"""`quco serve`"""

import argparse

from quco.cli.options import SERVING, add_settings, settings_from
from quco.cli.running import Commands, positive


def add_command(commands: Commands) -> None:
    summary = "stand in front of a model server, and check and repair its answers"
    parser = commands.add_parser("serve", help=summary, description=summary)
    parser.add_argument("--upstream", metavar="URL", help="its base URL; key in QUCO_API_KEY")
    parser.add_argument("--host", default="127.0.0.1", help="default: this machine alone")
    parser.add_argument("--port", type=int, default=8100, metavar="N", help="default: 8100")
    parser.add_argument("--workers", type=positive, default=1, metavar="N", help="processes")
    parser.add_argument("--preset", choices=["default", "paper"], help="ours, or the published one")
    # A request brings its own temperature and token limit.
    its_own = {"temperature", "max_tokens", "max_thinking_tokens"}
    add_settings(parser, SERVING, without={"base_url", "backend", *its_own})
    parser.set_defaults(run=_serve)


def _serve(arguments: argparse.Namespace) -> int:
    from kb_adapter.base.errors import needs_extra

    with needs_extra("proxy", "quco serve"):
        from quco.proxy.serving import serve

    flags = settings_from(arguments) | {"base_url": arguments.upstream, "preset": arguments.preset}
    serve(flags, arguments.host, arguments.port, arguments.workers)
    return 0
