"""Who may use the server."""

import base64
import hashlib
import hmac
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from ipaddress import ip_address
from itertools import product
from urllib.parse import urlsplit

from kb_adapter.base.errors import QuCoError
from quco.base.reach import EVERYTHING, Reach
from quco.settings import Settings
from quco.settings.tables import Check, KbSettings, Mode, secret_in
from quco.wire.errors import ApiError

KEY_HEADERS = "authorization", "api-key", "x-api-key"


@dataclass(frozen=True)
class Caller:
    name: str = ""  # a digest of its key
    is_confined: bool = False  # to its own responses, since others share the upstream's key
    reach: Reach = EVERYTHING
    key: str = ""  # its key's name in the verdict log
    is_reviewer: bool = False
    mode: Mode | None = None
    check: Check = "optional"


class Access:
    def __init__(self, settings: Settings | None = None) -> None:
        self._callers: dict[bytes, Caller] = {}
        for secret in settings.proxy_keys if settings else ():
            digest = _digest(secret.get_secret_value())
            self._callers[digest] = Caller(key=f"#{_digest(digest.hex()).hex()[:8]}")
        for name, key in settings.keys.items() if settings else ():
            if (digest := _digest(secret_in(key.env, f"[keys.{name}]"))) in self._callers:
                raise QuCoError(f"[keys.{name}] has the same secret as another key")
            reach = Reach(key.kbs, key.corpora)
            self._callers[digest] = Caller(
                "", False, reach, name, key.reviewer, key.mode, key.check
            )
        selected = settings.kb_places if settings else {}
        corpora = settings.corpus_places if settings else {}
        for caller in self._callers.values():
            for name in {*(caller.reach.kbs or ())} - selected.keys():
                raise QuCoError(f"a key reads '{name}', which --kb leaves out")
            for name in {*(caller.reach.corpora or ())} - corpora.keys():
                raise QuCoError(f"a key reads '{name}', which --corpus leaves out")
            _refuse_nesting(caller, selected)
        self.has_keys = bool(self._callers)

    def check(self, headers: Mapping[str, str], *, is_page: bool) -> None:
        if self.has_keys:
            offered = _digest(_key_in(headers))
            if not any([hmac.compare_digest(offered, digest) for digest in self._callers]):  # noqa: C419
                # A browser asks for a password, and then sends it with the page's requests.
                challenge = {"www-authenticate": 'Basic realm="QuCo"' if is_page else "Bearer"}
                message = "a valid key of this proxy is needed"
                raise ApiError(401, message, "invalid_api_key", headers=challenge)
        if self._is_from_another_site(headers):
            raise ApiError(403, "pages of other sites may not use this proxy", "foreign_origin")

    def caller_of(self, headers: Mapping[str, str]) -> Caller:
        digest = _digest(_key_in(headers))
        stranger = (
            Caller(reach=Reach((), ()), key="#") if self.has_keys else Caller(is_reviewer=True)
        )
        caller = self._callers.get(digest, stranger)
        return replace(caller, name=digest.hex(), is_confined=len(self._callers) > 1)

    def _is_from_another_site(self, headers: Mapping[str, str]) -> bool:
        """Any page can make a browser post to loopback, or point its own name there."""
        origin, host = headers.get("origin", ""), headers.get("host", "")
        if not origin.startswith(("http", "null")):
            return False
        is_own = (
            origin.partition("://")[2] == host or headers.get("sec-fetch-site") == "same-origin"
        )
        return not (is_own and (self.has_keys or _cannot_be_rebound(host)))


def _refuse_nesting(caller: Caller, kbs: Mapping[str, KbSettings]) -> None:
    """A folder's pages include those of the folders in it."""
    readable = caller.reach.kbs or ()
    for own, other in product(readable, sorted(kbs.keys() - set(readable))):
        outer, inner = (kbs[name].place for name in (own, other))
        if "://" not in kbs[other].path and inner.is_relative_to(outer):
            raise QuCoError(
                f"[keys.{caller.key}] may not read '{other}', but that lies inside '{own}', "
                "which it reads: move it out of that folder"
            )


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def _cannot_be_rebound(host: str) -> bool:
    with suppress(ValueError):
        name = urlsplit(f"//{host}").hostname or ""
        return name.rpartition(".")[2] == "localhost" or bool(ip_address(name))
    return False


def _key_in(headers: Mapping[str, str]) -> str:
    if own := headers.get("api-key") or headers.get("x-api-key"):  # Azure's, and Anthropic's
        return own.strip()
    scheme, _, value = headers.get("authorization", "").strip().partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(value).decode().partition(":")[2]
    return value.strip() if scheme.lower() == "bearer" else ""


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode(errors="replace")).digest()
