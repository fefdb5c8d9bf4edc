"""What the upstream has stored: whose each reply is, and what its client was really told.

The upstream keeps the first draft under the id that the client knows, or nothing if that call was
interrupted. So a changed reply is served from here, and a turn that follows it is sent with the
exchange spelled out.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from kb_adapter.base.json_cache import JsonCache
from kb_adapter.base.storage import cache_home
from quco.messages import Message
from quco.proxy.access import Caller
from quco.wire.errors import ApiError
from quco.wire.http import Json, encoded

FORMAT = 2  # the first lacks `sources` and `setup`
KEPT_SECONDS = 30 * 86_400  # as long as OpenAI keeps a response
_KEPT_BYTES = 1_000_000  # of a conversation's last items


@dataclass(frozen=True)
class Stored:
    owner: str
    ids: Sequence[str] = ()  # the upstream's, of all its drafts
    items: Sequence[Message] = ()  # the conversation up to its end, as evidence for the next turn
    response: Json | None = None  # as the client got it, if the upstream's differs
    previous: str | None = None  # then the last one that the upstream has right,
    since: Sequence[Message] = ()  # and the items after that,
    setup: Json = field(default_factory=dict)  # with the fields that a thread would have kept
    sources: Sequence[str] = ()  # the knowledge bases and corpora that it could draw on


@dataclass(frozen=True)
class Shelf:
    """One caller's view of the store. Each method reads or writes the disk."""

    caller: Caller

    def get(self, name: object) -> Stored | None:
        """Whoever it belongs to."""
        found = (_store(cache_home()).get([number, name]) for number in range(FORMAT, 0, -1))
        return next((Stored(**fields) for fields in found if isinstance(fields, dict)), None)

    def may_read(self, stored: Stored) -> bool:
        return stored.owner == self.caller.name and self.caller.reach.covers(stored.sources)

    def find(self, name: object, is_read: bool = True) -> Stored | None:
        """None leaves it to the upstream."""
        stored = self.get(name)
        if stored and stored.owner == self.caller.name and (self.may_read(stored) or not is_read):
            return stored
        if self.caller.is_confined or not (
            stored is None or self.caller.reach.covers(stored.sources)
        ):
            raise ApiError(404, "this key has no response with that id", "response_not_found")
        return None

    def write(self, name: object, stored: Stored) -> None:
        _store(cache_home()).set([FORMAT, name], vars(stored), KEPT_SECONDS)

    def forget(self, name: object) -> None:
        for number in range(1, FORMAT + 1):
            _store(cache_home()).delete([number, name])


def last_of(items: Sequence[Message]) -> Sequence[Message]:
    size = 0
    for place in reversed(range(len(items))):
        if (size := size + len(encoded(items[place]))) > _KEPT_BYTES:
            return items[place + 1 :]
    return items


@cache
def _store(home: Path) -> JsonCache:
    """On disk, so that all workers know it."""
    return JsonCache(home / "responses")
