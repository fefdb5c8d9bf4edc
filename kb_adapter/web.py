"""What all HTTP clients here have in common."""

from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter

from kb_adapter.errors import QuCoError

POOLED_CONNECTIONS = 256


class _Session(requests.Session):
    def get_redirect_target(self, resp: requests.Response) -> None:
        """Follow no redirect: users' text goes to the service they named and nowhere else."""


def new_session() -> requests.Session:
    session = _Session()
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(pool_maxsize=POOLED_CONNECTIONS))
    return session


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
    """The root of a connection failure, which requests wraps three deep."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return getattr(error, "strerror", None) or str(error) or type(error).__name__
