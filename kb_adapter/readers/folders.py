"""Finds the files in a folder."""

import os
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from kb_adapter.base.files import kind_of
from kb_adapter.base.problems import warn

_HIDDEN = ".", "~$"  # the second marks the lock of a file that is open in Office


def files_under(
    folder: Path, kinds: Collection[str] | None, before_listing: Callable[[str], object] = str
) -> Iterator[os.DirEntry[str]]:
    """The files of these kinds, or of any, without hidden ones and links out of the folder."""
    root, waiting, suffixes = folder.resolve(), [str(folder)], tuple(kinds or ())
    while waiting:
        before_listing(parent := waiting.pop())
        try:
            with os.scandir(parent) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            warn(parent, 0, f"cannot be read: {error.strerror}")
            continue
        folders = []
        for entry in entries:
            if entry.name.startswith(_HIDDEN):
                continue
            if entry.is_dir(follow_symlinks=False):
                folders.append(entry.path)
            elif not kinds or entry.name.endswith(suffixes) or kind_of(Path(entry.name)) in kinds:
                if entry.is_symlink() and not _is_shown_in(root, entry.path):
                    warn(entry.path, 0, "skipped: it links to a file that is outside or hidden")
                elif os.path.isfile(entry) if entry.is_symlink() else entry.is_file():  # noqa: PTH113
                    yield entry
        waiting += reversed(folders)


def _is_shown_in(root: Path, link: str) -> bool:
    target = Path(os.path.realpath(link))
    return target.is_relative_to(root) and "/." not in f"/{target.relative_to(root).as_posix()}"
