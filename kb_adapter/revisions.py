"""Confirming, contradicting and reinforcing a page. Each writes only when it is told to."""

import difflib
import os
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Literal

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.storage import write_atomically, writing_in
from kb_adapter.base.words import encodable
from kb_adapter.content.ratings import PER_SOURCE, Evidence, sources_in, texts_in
from kb_adapter.index.snapshot import Snapshot
from kb_adapter.opening import Location, open_local
from kb_adapter.readers import MARKDOWN_KINDS
from kb_adapter.wiki.editing import Draft


@dataclass(frozen=True)
class Revision:
    source: str
    before: float | None  # its confidence; None for an unrated page
    after: float | None
    diff: str
    written: bool


def confirm(
    wiki: Location,
    page: str,
    source: str,
    *,
    quality: Literal["official", "reputable"] | None = None,
    as_of: date | str | None = None,
    write: bool = False,
) -> Revision:
    """A source agrees with the page. One that the page has already only restarts its decay."""
    if not (source := source.strip()) or quality not in (None, "official", "reputable"):
        raise QuCoError("name a source; its quality is official, reputable or left out")

    def change(draft: Draft, snapshot: Snapshot, number: int) -> Draft:
        fields, day = draft.fields(), snapshot.day.isoformat()
        if not sources_in({"source": source}) <= sources_in(fields):
            draft = draft.with_item("sources", source).with_item("source_dates", day)
            # A stated value replaces the formula, so the source must be added to that.
            old = snapshot.entries[number].evidence or Evidence()
            for name, value in (("confidence_base", old.base), ("confidence", old.stated)):
                if value is not None:
                    draft = draft.with_value(name, f"{min(value + PER_SOURCE, 1):.4g}")
        if quality and quality not in texts_in(fields.get("quality_flags")):
            draft = draft.with_item("quality_flags", quality)
        return _confirmed(draft, snapshot, number)

    return _revise(wiki, page, change, as_of, write)


def reinforce(
    wiki: Location, page: str, *, as_of: date | str | None = None, write: bool = False
) -> Revision:
    """The page was used and found right, so its decay starts anew."""

    def change(draft: Draft, snapshot: Snapshot, number: int) -> Draft:
        if number not in snapshot.confidence:
            raise QuCoError(f"{draft.path} is unrated and does not decay; confirm it with a source")
        return _confirmed(draft, snapshot, number)

    return _revise(wiki, page, change, as_of, write)


def contradict(
    wiki: Location, page: str, by: str, *, as_of: date | str | None = None, write: bool = False
) -> Revision:
    """A newer page says otherwise, and supersedes this one."""

    def change(draft: Draft, snapshot: Snapshot, number: int) -> Draft:
        successor = _find(snapshot, wiki, by)
        if number in (successor, snapshot.successors.get(successor)):
            raise QuCoError(f"'{by}' is '{page}' itself, or is superseded by it")
        path = snapshot.entries[successor].path.removesuffix(".md")
        return draft.with_value("superseded_by", path if {*path} & {*"#[]|`"} else f"[[{path}]]")

    return _revise(wiki, page, change, as_of, write)


def _confirmed(draft: Draft, snapshot: Snapshot, number: int) -> Draft:
    """An event that is entered late must not turn the clock back."""
    evidence = snapshot.entries[number].evidence
    day = max(snapshot.day, (evidence and evidence.confirmed) or date.min)
    return draft.with_value("last_confirmed", day.isoformat())


def _revise(
    wiki: Location,
    page: str,
    change: Callable[[Draft, Snapshot, int], Draft],
    as_of: date | str | None,
    write: bool,
) -> Revision:
    kb = open_local(wiki, as_of=as_of, retriever="bm25")
    with writing_in(kb.current().cache.folder / ".revisions"):  # two at once would lose one
        snapshot = kb.current()
        number = _find(snapshot, wiki, page)
        path = Path(wiki).expanduser() / snapshot.entries[number].path
        if path.suffix.lower() not in MARKDOWN_KINDS:
            raise QuCoError(f"{snapshot.entries[number].source}: only a wiki's Markdown is changed")
        old = Draft.of(path, path.read_bytes())
        old.fields()  # refuses front matter that is broken or a bomb
        new = change(old, snapshot, number)
        if write and new != old:
            _replace(path.resolve(), old.content(), new.content())
    evidence = Evidence.of(new.fields())
    was, now = (encodable(draft.text).splitlines() for draft in (old, new))
    return Revision(
        source=str(path),
        before=snapshot.confidence.get(number),
        after=evidence.confidence(snapshot.day) if evidence else None,
        diff="\n".join(difflib.unified_diff(was, now, str(path), str(path), n=1, lineterm="")),
        written=write and new != old,
    )


def _find(snapshot: Snapshot, wiki: Location, name: str) -> int:
    inside = os.path.relpath(name, Path(wiki).expanduser()) if name else ""  # as a search prints it
    for target in filter(None, (name.removeprefix("[[").removesuffix("]]"), inside)):
        if (page := snapshot.targets.find(target)) is not None:
            return page
    raise QuCoError(f"{wiki}: no page is called '{name}'")


def _replace(path: Path, old: bytes, new: bytes) -> None:
    if not os.access(path, os.W_OK):
        raise QuCoError(f"{path}: is read-only")
    if path.read_bytes() != old:
        raise QuCoError(f"{path}: was edited meanwhile; try again")
    try:
        write_atomically(path, new, like=path.stat())
    except OSError as error:
        raise QuCoError(f"{path}: cannot be written: {error.strerror}") from error
