"""Runs the server, in one process or several."""

import gc
import json
import logging
import os
import socket
import sys
import tempfile
from contextlib import suppress
from typing import Any

import uvicorn
from starlette.applications import Starlette

from kb_adapter.base.errors import QuCoError
from quco.proxy.access import is_loopback
from quco.proxy.app import create_app
from quco.proxy.metrics import SHARED_FOLDER, log_as_json
from quco.settings import Settings

log = logging.getLogger(__name__)

GRACE_SECONDS = 30  # for the answers that are under way at a shutdown

_OTHER_FILES = 128
_FLAGS = "QUCO_WORKER_FLAGS"


def serve(flags: dict[str, Any], host: str, port: int, workers: int) -> None:
    settings = Settings.load(**flags)
    if not settings.base_url:
        raise QuCoError("name the model server with --upstream, as in http://localhost:11434/v1")
    port = available(host, port)
    app = _app_for(settings)  # also builds the indexes once, which the workers then map
    url = announced(settings, host, port)
    log.info("the base URL is %s/v1, and the inspector is at %s/", url, url)
    options: dict[str, Any] = {
        "host": host,
        "port": port,
        "backlog": settings.max_requests + _OTHER_FILES,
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
    return _app_for(Settings.load(**json.loads(os.environ[_FLAGS])))


def _app_for(settings: Settings) -> Starlette:
    # After each read from a socket, the event loop waits this long for a thread that is checking.
    sys.setswitchinterval(0.001)
    served = _requests_that_fit(settings.max_requests)
    app = create_app(settings.model_copy(update={"max_requests": served}))
    # No request is served during a collection, so they are rare and leave the indexes out.
    gc.freeze()
    gc.set_threshold(20_000, 20, 100)
    return app


def allow_open_files(wanted: int) -> int:
    """Raises this process's limit as far as it may, and gives the new one."""
    if sys.platform == "win32":
        return wanted
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < wanted:
        with suppress(OSError, ValueError):
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (min(wanted, hard) if hard > 0 else wanted, hard)
            )
    soft = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return wanted if soft < 0 else soft


def _requests_that_fit(wanted: int) -> int:
    """Each takes two open files, and idle and refused connections need a third. Past their limit,
    a 429 is better than a broken connection."""
    needed = 3 * wanted + _OTHER_FILES
    if (allowed := allow_open_files(2 * needed)) >= needed:
        return wanted
    fitting = max((allowed - _OTHER_FILES) // 3, 1)
    log.warning(
        "the limit of %d open files allows %d requests at once, not %d, and more get 429. "
        "Raise it to %d (ulimit -n), or lower --max-requests.",
        *(allowed, fitting, wanted, needed),
    )
    return fitting


def announced(settings: Settings, host: str, port: int) -> str:
    """Starts the log, and gives the server's URL."""
    log_as_json()
    if not (is_loopback(host) or settings.proxy_keys or settings.keys):
        log.warning(
            "listening on %s without a key: whoever reaches the port can use the model and read "
            "the knowledge base. Set QUCO_PROXY_KEYS.",
            host,
        )
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


def available(host: str, port: int) -> int:
    """Fails before the indexes are built, and turns port 0 into a free one."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with socket.create_server((host, port), family=family) as probe:
            return int(probe.getsockname()[1])
    except (OSError, OverflowError) as error:
        raise QuCoError(f"cannot listen on {host}:{port}: {error}") from error
