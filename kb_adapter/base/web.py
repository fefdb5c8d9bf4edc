"""What all HTTP clients here have in common."""

import json
import os
import time
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter

from kb_adapter.base.errors import QuCoError

POOLED_CONNECTIONS = 256


class NoReply(Exception):
    """The connection failed, or the reply did not end. The message is the cause alone."""


class JsonReply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: Any  # None if it is no JSON


class JsonSession(requests.Session):
    def __init__(self, max_reply_bytes: int) -> None:
        super().__init__()
        self._max_reply_bytes = max_reply_bytes
        for scheme in ("http://", "https://"):
            self.mount(scheme, HTTPAdapter(pool_maxsize=POOLED_CONNECTIONS))

    def get_redirect_target(self, resp: requests.Response) -> None:
        """Follow no redirect: users' text goes to the service they named and nowhere else."""

    def exchange(self, method: str, url: str, seconds: float, **options: Any) -> JsonReply:
        deadline, content = time.monotonic() + seconds, bytearray()
        try:
            with self.request(method, url, timeout=seconds, stream=True, **options) as response:
                # As it arrives, or a reply that trickles would outlast any deadline.
                while piece := response.raw.read1(1 << 16, decode_content=True):
                    content += piece
                    if len(content) > self._max_reply_bytes or time.monotonic() > deadline:
                        raise NoReply("its reply does not end")
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            raise NoReply(cause_of(error)) from error
        try:
            body = json.loads(content)
        except (RecursionError, ValueError):
            body = None
        return JsonReply(response.status_code, response.headers, body)


def checked_url(url: str, what: str) -> str:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise QuCoError(f"{what} must be a URL such as http://localhost:8000/v1")
    return url


def printable_url(url: str) -> str:
    """The URL without credentials."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def cause_of(error: BaseException) -> str:
    """The root of a connection failure, which HTTP libraries wrap three deep."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    if isinstance(error, ConnectionError) and error.errno:
        return os.strerror(error.errno)
    return getattr(error, "strerror", None) or str(error) or type(error).__name__
