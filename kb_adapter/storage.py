"""Where derived files are kept, and how they come to be there whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kb_adapter.errors import QuCoError


def cache_home() -> Path:
    import platformdirs

    named = os.environ.get("QUCO_CACHE_DIR")
    return Path(named).expanduser() if named else platformdirs.user_cache_path("quco")


def check_version(path: Path | str, found: object, readable: int) -> None:
    if found != readable:
        raise QuCoError(
            f"{path}: format version {found!r} is not the {readable} that this QuCo reads; "
            "upgrade QuCo"
        )


@contextmanager
def writing_in(folder: Path) -> Iterator[None]:
    """Be the only writer in a folder. The lock goes with the process, so a kill leaves none."""
    from filelock import FileLock

    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock"):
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


def cached_folder(shelf: Path, edition: str, build: Callable[[Path], object]) -> Path:
    """The folder `shelf/edition`. If it is missing, it is built and replaces other editions."""
    folder = shelf / edition
    if folder.is_dir():
        return folder
    with writing_in(shelf):
        if not folder.is_dir():
            draft = shelf / "draft"
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            build(draft)
            draft.rename(folder)
            for other in shelf.iterdir():
                if other.is_dir() and other != folder:
                    shutil.rmtree(other, ignore_errors=True)
    return folder
