"""HTTP requests that a `Cancellation` ends at once, even before the reply has begun."""

import socket
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any

import requests
import urllib3
from requests.adapters import HTTPAdapter

from kb_adapter.errors import QuCoError
from kb_adapter.web import POOLED_CONNECTIONS, cause_of, checked_url
from quco.concurrency import Cancellation

_CONNECT_SECONDS = 10

_cancellation: ContextVar[Cancellation] = ContextVar("cancellation")


class Unreachable(QuCoError):
    """The connection failed or broke off. The message is the cause alone."""

    def __init__(self, error: Exception, *, timed_out: bool = False) -> None:
        super().__init__(cause_of(error))
        self.timed_out = timed_out


@dataclass(frozen=True)
class Call:
    method: str
    path: str  # below the base URL, with any query
    headers: Mapping[str, str]  # by lower-case names
    body: bytes = b""


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]  # by lower-case names
    content: Iterator[bytes]  # decompressed, as it arrives

    @property
    def content_type(self) -> str:
        return self.headers.get("content-type", "")


Send = Callable[[Call, Cancellation], AbstractContextManager[Reply]]


class Endpoint:
    """Without a session, it follows no redirect and keeps no cookie for another user's call."""

    def __init__(self, url: str, what: str, timeout: float) -> None:
        self.url = checked_url(url, what).rstrip("/")
        self._adapter = _Adapter(pool_maxsize=POOLED_CONNECTIONS)
        with requests.Session() as session:  # for the environment's proxies and certificates
            self._options: Any = session.merge_environment_settings(self.url, {}, True, None, None)
        self._timeout = timeout

    @contextmanager
    def send(
        self, call: Call, cancellation: Cancellation, timeout: float | None = None
    ) -> Iterator[Reply]:
        request = requests.PreparedRequest()
        request.prepare(call.method, self.url + call.path, call.headers, data=call.body)
        token = _cancellation.set(cancellation)
        try:
            with _failures(cancellation):
                patience = _CONNECT_SECONDS, timeout or self._timeout
                response = self._adapter.send(request, timeout=patience, **self._options)
        finally:
            _cancellation.reset(token)

        def content() -> Iterator[bytes]:
            with _failures(cancellation):
                while data := response.raw.read1(1 << 16, decode_content=True):
                    yield data
            cancellation.check()  # an interrupted reply may look as if it had ended

        def interrupt() -> None:
            with suppress(OSError, RuntimeError, ValueError):  # it has ended already
                response.raw.shutdown()

        with response, cancellation.interrupting(interrupt):
            headers = {name.lower(): value for name, value in response.headers.items()}
            yield Reply(response.status_code, headers, content())


@contextmanager
def _failures(cancellation: Cancellation) -> Iterator[None]:
    try:
        yield
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        cancellation.check()
        timed_out = isinstance(error, requests.ReadTimeout | urllib3.exceptions.ReadTimeoutError)
        raise Unreachable(error, timed_out=timed_out) from error


class _Adapter(HTTPAdapter):
    def get_connection_with_tls_context(self, *arguments: Any, **options: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*arguments, **options)
        pool.ConnectionCls = _interruptible(type(pool).ConnectionCls)
        return pool


@cache
def _interruptible(base: Any) -> Any:
    """A server sends no header until its first token, or the whole of an unstreamed answer."""

    class Connection(base):  # type: ignore[misc]
        def getresponse(self) -> Any:
            def interrupt() -> None:
                with suppress(AttributeError, OSError):
                    self.sock.shutdown(socket.SHUT_RDWR)

            with _cancellation.get().interrupting(interrupt):
                return super().getresponse()

    return Connection
