"""Where derived files are kept, and how they come to be there whole or not at all."""

import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kb_adapter.base.errors import QuCoError

LOCK = ".lock"
DATABASE = r"cache\.db(-wal|-shm)?"
#: The cache's folders, with the names that QuCo gives in each. Other files may lie among them.
CACHE_PARTS = {
    "kb": "[0-9a-f]{24}",
    "vectors": DATABASE,
    "infinigram": DATABASE,
    "calibrating": DATABASE,
    "responses": DATABASE,
    "judge": "[0-9a-f]{16}",
    "pools": "[0-9a-f]{16}",
    "indexes": "[0-9a-f]{24}",
    "verified": "[0-9a-f]{32}",
}


def cache_home() -> Path:
    import platformdirs

    named = os.environ.get("QUCO_CACHE_DIR")
    return Path(named).expanduser() if named else platformdirs.user_cache_path("quco")


def own_paths(folder: Path, names: str = "") -> list[Path]:
    """What has such a name and is no link. By default, the folder is one of `CACHE_PARTS`."""
    pattern = re.compile(names or CACHE_PARTS[folder.name])
    try:
        return [p for p in folder.iterdir() if pattern.fullmatch(p.name) and not p.is_symlink()]
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return []


def keep_private(folder: Path) -> None:
    """Before a write in the cache, closes that part of it to others.

    The cache's own folder keeps its mode, because it may be one like `/tmp`.
    """
    home = cache_home()
    for name in CACHE_PARTS:
        if folder.is_relative_to(part := home / name):
            home.mkdir(0o700, parents=True, exist_ok=True)
            part.mkdir(0o700, exist_ok=True)
            part.chmod(0o700)  # refused where it is another user's


def check_version(path: Path | str, found: object, readable: int | str) -> None:
    if found != readable:
        raise QuCoError(
            f"{path}: format version {found!r} is not the {readable} that this QuCo reads; "
            "upgrade QuCo"
        )


@contextmanager
def writing_in(folder: Path, *, waits: bool = True) -> Iterator[None]:
    """Be the only writer in a folder. The lock goes with the process, so a kill leaves none."""
    from filelock import FileLock

    try:
        keep_private(folder)
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / LOCK, blocking=waits):
            yield
    except OSError as error:
        raise QuCoError(f"{folder}: cannot be written: {error.strerror or error}") from error


def write_atomically(
    path: Path, *content: bytes | memoryview, like: os.stat_result | None = None
) -> None:
    """With `like`, the new file gets the permissions and the owner of an old one."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            if like:
                draft.chmod(like.st_mode & 0o7777)
                with suppress(AttributeError, OSError):  # on Windows, or without the right
                    os.chown(draft, like.st_uid, like.st_gid)
            file.writelines(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def cached_folder(parent: Path, version: str, build: Callable[[Path], object]) -> Path:
    """The folder `parent/version`. If it is missing, it is built and replaces other versions."""
    folder = parent / version
    if folder.is_dir():
        return folder
    with writing_in(parent):
        if not folder.is_dir():
            draft = parent / "draft"
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            build(draft)
            draft.rename(folder)
            for other in parent.iterdir():
                if other.is_dir() and other != folder:
                    shutil.rmtree(other, ignore_errors=True)
    return folder
