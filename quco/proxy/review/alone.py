"""The review page without a proxy, for the log's owner."""

import secrets
import socket
from collections.abc import Callable
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount

from kb_adapter.base.errors import QuCoError
from quco.proxy.pages import inspector_files
from quco.proxy.review.routes import review_routes

_LOOPBACK = "127.0.0.1"
_SHARED = "inspector.css", "verdicts.js"


def serve_alone(log_path: Path, port: int, announce: Callable[[str], object]) -> None:
    """The address holds a secret, since every user of this machine can reach the port."""
    secret = secrets.token_urlsafe(16)
    routes = [*inspector_files(_SHARED), *review_routes(log_path, None)]
    app = Starlette(routes=[Mount(f"/{secret}", routes=routes)])
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except (OSError, OverflowError) as error:
        raise QuCoError(f"cannot listen on port {port}: {error}") from error
    with listener:
        announce(f"http://{_LOOPBACK}:{listener.getsockname()[1]}/{secret}/review")
        config = uvicorn.Config(app, log_config=None, access_log=False, lifespan="off", ws="none")
        uvicorn.Server(config).run([listener])
