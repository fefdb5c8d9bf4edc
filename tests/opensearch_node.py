"""A real OpenSearch node on loopback, and a front for it with TLS and a login."""

import os
import shutil
import socket
import ssl
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import requests
import trustme

from proxies import wait_until

PREFIX = Path(tempfile.gettempdir(), "quco-opensearch")  # where `make opensearch` puts it
_NOBODY = 65534


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running_node():
    installed, port = (PREFIX / "libexec" / "opensearch").resolve(), _free_port()
    user = {"user": _NOBODY, "group": _NOBODY} if os.geteuid() == 0 else {}  # it refuses root
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        shutil.copytree(installed, home, dirs_exist_ok=True)
        (home / "plugins").mkdir(exist_ok=True)
        for path in (home, *home.rglob("*")) if user else ():
            os.chown(path, _NOBODY, _NOBODY)
        options = (
            *("discovery.type=single-node", "network.host=127.0.0.1", f"http.port={port}"),
            f"transport.port={_free_port()}",
            "cluster.routing.allocation.disk.threshold_enabled=false",
        )
        environment = {
            "PATH": os.defpath,
            "OPENSEARCH_JAVA_HOME": str(PREFIX / "lib" / "jvm"),
            "OPENSEARCH_JAVA_OPTS": "-Xms512m -Xmx512m -XX:TieredStopAtLevel=1",
        }
        command = [home / "bin" / "opensearch", *(f"-E{option}" for option in options)]
        with (home / "output").open("w") as output:
            node = subprocess.Popen(
                command, cwd=home, env=environment, stdout=output, stderr=output, **user
            )
        url = f"http://127.0.0.1:{port}"

        def is_up():
            assert node.poll() is None, (home / "output").read_text()[-3000:]
            with suppress(requests.ConnectionError):
                return requests.get(f"{url}/_cluster/health?wait_for_status=yellow").ok

        try:
            wait_until(is_up, 240, pause=0.5)
            yield url
        finally:
            node.kill()
            node.wait()


class Front:
    """`meddle(request)` may answer in the node's place, with a status and a body."""

    def __init__(self, node, meddle=lambda request: None, certificate=None):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                if not (answer := meddle(self)):
                    kind = {"content-type": self.headers["content-type"]}
                    reply = requests.request(
                        self.command, node + self.path, data=self.body, headers=kind
                    )
                    answer = reply.status_code, reply.content
                self.send_response(answer[0])
                self.end_headers()
                self.wfile.write(answer[1])

            do_POST = do_PUT = do_GET

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http{'s' * bool(certificate)}://127.0.0.1:{self._server.server_port}"
        if certificate:
            authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            authority.issue_cert("127.0.0.1").configure_cert(context)
            authority.cert_pem.write_to_path(certificate)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()
