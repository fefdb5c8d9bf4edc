"""Removes from the cache what is of no more use, on request."""

from pathlib import Path
from typing import Literal

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.storage import cache_home
from kb_adapter.index.cache_items import BOUNDED, Item, items_in, over, remove
from kb_adapter.index.segments import SegmentCache, Stamps
from kb_adapter.index.sources import SingleFile, Wiki
from kb_adapter.knowledge_base import CACHE_FORMAT

State = Literal["current", "stale", "gone"]


def state_of(item: Item) -> State:
    if item.part != "kb":
        return "current"
    if not item.label or item.label.format < CACHE_FORMAT:
        return "stale"
    return "current" if _stamps(Path(item.label.path)) else "gone"


def prune(size: int) -> None:
    """Stale formats, knowledge bases and pages that are gone, and then down to the size."""
    for item in items_in(cache_home(), ["kb"]):
        if state_of(item) != "current":
            remove(item.part, item.folder)
        elif item.label and item.label.format == CACHE_FORMAT:
            SegmentCache(item.folder).erase_outdated(_stamps(Path(item.label.path)))
    for item in over(size, items_in(cache_home(), BOUNDED)):
        remove(item.part, item.folder)


def prune_all() -> None:
    for item in items_in(cache_home()):
        remove(item.part, item.folder)


def _stamps(path: Path) -> Stamps:
    try:
        return (Wiki(path) if path.is_dir() else SingleFile(path)).scan() or {}
    except (OSError, QuCoError):
        return {}
