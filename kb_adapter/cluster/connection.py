"""Talks to one index, in the part of the API that OpenSearch and Elasticsearch share."""

import json
from base64 import b64encode
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from kb_adapter.base.breaker import Breaker
from kb_adapter.base.errors import Outage, QuCoError
from kb_adapter.base.web import JsonSession, NoReply, checked_url, printable_url

Json = dict[str, Any]

DEFAULT_INDEX = "quco"
SEARCH_SECONDS = 10.0
_MAX_REPLY_BYTES = 64_000_000
_SEARCH = "/_msearch"


class Refused(QuCoError):
    """The cluster is there, and says no."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Connection:
    def __init__(self, url: str, auth: str | None = None, ca: str | None = None) -> None:
        parts = urlsplit(checked_url(url, "a kb with '://'"))
        self.url = printable_url(url).rstrip("/") + (
            "" if parts.path.strip("/") else f"/{DEFAULT_INDEX}"
        )
        if ca and not Path(ca).expanduser().exists():
            raise QuCoError(f"{ca}: no such file of certificates")
        self._verify = str(Path(ca).expanduser()) if ca else True
        self._session = JsonSession(_MAX_REPLY_BYTES)
        if auth := auth or unquote(parts.netloc.rpartition("@")[0]):
            self._session.headers["authorization"] = _authorization(auth)
        self._breaker = Breaker()

    def searches(self, bodies: Iterable[Json]) -> list[Json]:
        """The `hits` of each, in one round trip. A partial result is no result."""
        lines = [line for body in bodies for line in ({}, body)]
        if not lines:
            return []
        self._breaker.admit()
        try:
            replies = self.send("POST", _SEARCH, lines)["responses"]
            for reply in replies:
                if "error" in reply or reply["timed_out"] or reply["_shards"]["failed"]:
                    cause = reason_in(reply) or "not all shards answered"
                    raise Outage(f"{self.url}: {cause}{self._hint(reply.get('status'), _SEARCH)}")
            self._breaker.reset()
            return [reply["hits"] for reply, _ in zip(replies, lines[::2], strict=True)]
        except (LookupError, TypeError, ValueError):
            raise Outage(f"{self.url}: its reply is not that of a search") from None
        except QuCoError as error:
            raise self._breaker.trip(str(error)) from error

    def send(
        self, method: str, path: str, body: Json | list[Json] | None = None, seconds: float = 0
    ) -> Json:
        """A list goes as one object a line."""
        lines = body if isinstance(body, list) else [body] * (body is not None)
        kind = "x-ndjson" if isinstance(body, list) else "json"
        try:
            status, _, reply = self._session.exchange(
                method,
                self.url + path,
                seconds or SEARCH_SECONDS,
                data="".join(json.dumps(line) + "\n" for line in lines).encode(),
                headers={"content-type": f"application/{kind}"},
                verify=self._verify,
            )
        except NoReply as error:
            hint = " (name its certificate with --kb-ca)" * ("CERTIFICATE" in str(error))
            raise Outage(f"no answer from {self.url}: {error}{hint}") from error
        if status >= 300:
            hint = self._hint(status, path)
            raise Refused(
                f"{self.url} answered {status}: {reason_in(reply) or 'no cause given'}{hint}",
                status,
            )
        if not isinstance(reply, dict):
            raise Outage(f"{self.url}: not an index of OpenSearch or Elasticsearch")
        return reply

    def _hint(self, status: object, path: str) -> str:
        if status not in (401, 403):
            return ""
        if "authorization" not in self._session.headers:
            return " (set QUCO_KB_AUTH)"
        if status == 401:
            return " (the login was not accepted: check QUCO_KB_AUTH, or the one in the URL)"
        if path == _SEARCH:
            return " (the account needs 'read' on the index, and 'cluster_composite_ops_ro')"
        return (
            " (to load, the account needs 'indices_all' on the index, and 'cluster_composite_ops')"
        )


def reason_in(reply: Any) -> str:
    error = reply.get("error") if isinstance(reply, dict) else None
    if isinstance(error, dict):
        error = error.get("reason") or error.get("type")
    return str(error or "")[:300]


def _authorization(auth: str) -> str:
    if auth.startswith(("Bearer ", "ApiKey ")) and auth.isascii() and auth.isprintable():
        return auth
    if ":" not in auth:
        raise QuCoError("kb_auth is USER:PASSWORD, 'ApiKey KEY' or 'Bearer TOKEN'")
    return f"Basic {b64encode(auth.encode()).decode()}"
