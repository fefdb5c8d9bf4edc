"""Runs the server, in one process or several."""

import json
import logging
import os
import socket
import tempfile
from typing import Any

import uvicorn
from starlette.applications import Starlette

from kb_adapter.errors import QuCoError
from quco.proxy.access import is_loopback
from quco.proxy.app import create_app
from quco.proxy.monitoring import SHARED_FOLDER, log_as_json
from quco.settings import Settings

log = logging.getLogger(__name__)

GRACE_SECONDS = 30  # for the answers that are under way at a shutdown

_FLAGS = "QUCO_WORKER_FLAGS"


def serve(flags: dict[str, Any], host: str, port: int, workers: int) -> None:
    settings = Settings.load(**flags)
    if not settings.base_url:
        raise QuCoError("name the model server with --upstream, as in http://localhost:11434/v1")
    port = _available(host, port)
    app = create_app(settings)  # also builds the indexes once, which the workers then map
    log_as_json()
    if not (is_loopback(host) or settings.proxy_keys):
        log.warning(
            "listening on %s without a key: whoever reaches the port can use the model and read "
            "the knowledge base. Set QUCO_PROXY_KEYS.",
            host,
        )
    url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    log.info("the base URL is %s/v1, and the inspector is at %s/", url, url)
    options: dict[str, Any] = {
        "host": host,
        "port": port,
        "lifespan": "off",
        "ws": "none",
        "log_config": None,
        "access_log": False,
        "server_header": False,
        "timeout_keep_alive": 75,  # above a client's, so that none reuses a closing connection
        "timeout_graceful_shutdown": GRACE_SECONDS,
    }
    if workers == 1:
        uvicorn.run(app, **options)
        return
    del app
    with tempfile.TemporaryDirectory(prefix="quco-metrics-") as folder:
        os.environ.update({_FLAGS: json.dumps(flags), SHARED_FOLDER: folder})
        uvicorn.run(f"{__name__}:worker_app", factory=True, workers=workers, **options)


def worker_app() -> Starlette:
    log_as_json()
    return create_app(Settings.load(**json.loads(os.environ[_FLAGS])))


def _available(host: str, port: int) -> int:
    """Fails before the indexes are built, and turns port 0 into a free one."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with socket.create_server((host, port), family=family) as probe:
            return int(probe.getsockname()[1])
    except (OSError, OverflowError) as error:
        raise QuCoError(f"cannot listen on {host}:{port}: {error}") from error
