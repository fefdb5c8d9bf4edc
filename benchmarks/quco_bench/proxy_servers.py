"""Starts the servers of the proxy benchmark, each as a process of its own."""

import json
import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import requests

from kb_adapter.base.errors import QuCoError
from quco.proxy.serving import allow_open_files
from quco.wire.http import JSON, Endpoint

_START_SECONDS = 300
_OPEN_FILES = 65_536
_KEY = f"sk-{secrets.token_hex(32)}"  # both proxies check it
_ENVIRONMENT = {
    "QUCO_PROXY_KEYS": _KEY,
    "LITELLM_MASTER_KEY": _KEY,
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_TELEMETRY": "False",
}
HEADERS = JSON | {"authorization": f"Bearer {_KEY}"}


@dataclass(frozen=True)
class Running:
    root: str
    endpoint: Endpoint
    process: psutil.Process

    @property
    def processor_seconds(self) -> float:
        return sum(sum(one.cpu_times()[:2]) for one in (self.process, *self.process.children(True)))


def module(scratch: str, name: str, *arguments: str) -> AbstractContextManager[Running]:
    return _running(scratch, [sys.executable, "-m", name, *arguments])


def litellm_before(
    upstream: Running, program: Path, scratch: str
) -> AbstractContextManager[Running]:
    """With one model and nothing else: no database and no callbacks."""
    model = {"model": "openai/scripted", "api_base": upstream.endpoint.url, "api_key": "none"}
    config = Path(scratch, "litellm.yaml")
    config.write_text(
        json.dumps({"model_list": [{"model_name": "scripted", "litellm_params": model}]})
    )
    options = "--config", str(config), "--host", "127.0.0.1", "--port"
    return _running(scratch, [str(program.absolute()), *options])


@contextmanager
def _running(scratch: str, command: Sequence[str]) -> Iterator[Running]:
    """The command's last argument is its port."""
    allow_open_files(_OPEN_FILES)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    own = {name: value for name, value in os.environ.items() if not name.startswith("QUCO_")}
    root = f"http://127.0.0.1:{port}"
    with subprocess.Popen(
        [*command, str(port)],
        cwd=scratch,
        env=own | _ENVIRONMENT | {"QUCO_CACHE_DIR": scratch},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as process:
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not _is_up(root):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise QuCoError(f"'{' '.join(command[:4])}' did not start")
                time.sleep(0.1)
            endpoint = Endpoint(f"{root}/v1", "the server", _START_SECONDS)
            yield Running(root, endpoint, psutil.Process(process.pid))
        finally:
            process.terminate()


def _is_up(root: str) -> bool:
    with suppress(requests.ConnectionError):
        requests.get(f"{root}/v1/models")
        return True
    return False
