"""Where a knowledge base's pages come from: a wiki's folder, or one file."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.files import kind_of
from kb_adapter.base.problems import BAD_RECORD, Problem, collecting, skipping_bad_records, warn
from kb_adapter.base.records import RECORD_KINDS, TABLE_KINDS, read_records
from kb_adapter.base.words import encodable
from kb_adapter.content.chunks import chunked
from kb_adapter.content.pages import Page
from kb_adapter.index.parallel import read_each
from kb_adapter.index.segment import Reading
from kb_adapter.index.watcher import Watcher
from kb_adapter.readers import MAX_PAGE_CHARS, READERS, files_under, read_pages
from kb_adapter.readers.csv import MAX_PAGE_ROWS
from kb_adapter.readers.exports import generated
from kb_adapter.readers.passages import holds_passages
from kb_adapter.readers.registry import ADVICE

MAX_PAGES = 2_000_000

_ATTACHMENTS = set(
    """.avif .bmp .gif .heic .ico .jpeg .jpg .png .svg .tif .tiff .webp .flac .m4a .mp3 .ogg .wav
    .avi .mkv .mov .mp4 .webm .eot .otf .ttf .woff .woff2 .css .js .map""".split()
)
_AS_ITS_OWN = "name it as a knowledge base of its own"


class Source:
    """Reads by the absolute path, and names sources as the user wrote the path."""

    def __init__(self, path: Path) -> None:
        self.path, self.absolute = path, path.absolute()
        self.working_folder = Path(path.anchor) if path.is_absolute() else Path.cwd()
        self.problems: list[Problem] = []  # of the latest scan
        self.skips_bad_records = False

    def scan(self) -> dict[str, str] | None:
        """A stamp for each file, which any change alters. None if nothing can have changed."""
        raise NotImplementedError

    def read(self, stamps: Mapping[str, str]) -> Iterator[Reading]:
        raise NotImplementedError

    def unread(self) -> tuple[list[Problem], int]:
        """The files that are left out without a warning; of images and the like, their number."""
        return [], 0

    def _shown(self, text: str) -> str:
        return encodable(text.replace(encodable(str(self.absolute)), str(self.path), 1))

    def _relabelled(self, problems: list[Problem]) -> tuple[Problem, ...]:
        return tuple(replace(problem, source=self._shown(problem.source)) for problem in problems)

    def _gone(self) -> QuCoError:
        return QuCoError(f"{self.path}: no such knowledge base folder or file")


class Wiki(Source):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._watcher = Watcher(self.absolute)
        self._listed: set[str] = set()
        self._generated: set[str] = set()

    def scan(self) -> dict[str, str] | None:
        return self._watcher.scan(self._stamps) if self._watcher.may_have_changed() else None

    def _stamps(self, watch: Callable[[str], None]) -> dict[str, str]:
        if not self.absolute.is_dir():
            raise self._gone()
        stamps, prefix = {}, len(os.path.join(self.absolute, ""))  # noqa: PTH118
        with collecting() as problems:
            for entry in files_under(self.absolute, READERS, watch):
                if entry.path != encodable(entry.path):
                    warn(entry.path, 0, "skipped: its name is not UTF-8")
                    continue
                with suppress(FileNotFoundError):  # deleted since it was listed
                    stamps[entry.path[prefix:]] = _stamp(entry.stat(), entry.name)
                _check_count(len(stamps), self.path)
        self.problems = list(self._relabelled(problems))
        if stamps.keys() != self._listed:
            self._listed, self._generated = set(stamps), generated(stamps)
        return {file: stamp for file, stamp in stamps.items() if file not in self._generated}

    def unread(self) -> tuple[list[Problem], int]:
        with collecting():  # the scan has told its own
            paths = [Path(entry) for entry in files_under(self.absolute, None)]
        attachments = 0
        with collecting() as problems:
            for path in paths:
                if (kind := kind_of(path)) not in READERS and kind in _ATTACHMENTS:
                    attachments += 1
                elif kind not in READERS:
                    warn(path, 0, f"skipped: {_why_unread(path)}")
            for file in self._generated:
                warn(self.absolute / file, 0, "skipped: a build or a package manager put it there")
        return list(self._relabelled(problems)), attachments

    def read(self, stamps: Mapping[str, str]) -> Iterator[Reading]:
        return read_each(partial(_read_in_folder, self.path, self.absolute), [*stamps.items()])


class SingleFile(Source):
    """At first a bad record refuses the whole file: a program wrote it, and should be mended."""

    def __init__(
        self, path: Path, pages_in: Callable[[Path], Iterator[Page]] | None = None
    ) -> None:
        super().__init__(path)
        self._pages_in = pages_in
        # A store's pages must stay those of the vectors in memory, even if it is built anew.
        self._is_snapshot, self._was_scanned = pages_in is not None, False

    def scan(self) -> dict[str, str] | None:
        if self._is_snapshot and self._was_scanned:
            return None
        self._was_scanned = True
        try:
            return {"": _stamp(self.absolute.stat(), self.absolute.name)}
        except (FileNotFoundError, NotADirectoryError):
            raise self._gone() from None

    def read(self, stamps: Mapping[str, str]) -> Iterator[Reading]:
        for file, stamp in stamps.items():
            yield from self._read(file, stamp)

    def _read(self, file: str, stamp: str) -> Iterator[Reading]:
        _let_settle(stamp)
        path = self.absolute
        if not self._pages_in and (kind_of(path) not in READERS or kind_of(path) in TABLE_KINDS):
            _check_count(_records_in(path), self.path)
        pages = self._pages_in(path) if self._pages_in else map(chunked, read_pages(path))
        for number in range(1, MAX_PAGES + 2):
            with collecting() as problems, skipping_bad_records(self.skips_bad_records):
                try:
                    page = next(pages, None)
                except QuCoError as error:
                    if not self.skips_bad_records:
                        raise QuCoError(self._shown(str(error))) from error
                    page = None
                    warn(path, 0, f"{BAD_RECORD}all after this: {_cause(error, path)}")
            if page is None:
                yield from [Reading(file, stamp, None, self._relabelled(problems))] * bool(problems)
                return
            _check_count(number, self.path)
            page = replace(page, source=self._shown(page.source), path=page.path or str(number))
            yield Reading(file, stamp, page, self._relabelled(problems))


def _read_in_folder(shown: Path, folder: Path, file: str, stamp: str) -> Reading:
    path, source, page = folder / file, encodable(str(shown / file)), None
    _let_settle(stamp)
    with collecting() as problems:
        try:
            page = chunked(_only_page(path))
            page = replace(page, source=page.source and source, path=Path(file).as_posix())
        except QuCoError as error:
            warn(path, 0, f"skipped: {_cause(error, path)}")
    return Reading(file, stamp, page, tuple(replace(one, source=source) for one in problems))


def _only_page(path: Path) -> Page:
    is_table = kind_of(path) in TABLE_KINDS
    if is_table and holds_passages(path):
        raise QuCoError(_why_unread(path))
    first, *more = [*islice(read_pages(path), 2)] or [Page(path.stem, str(path), ())]
    if more:
        limit = f"longer than the limit of {MAX_PAGE_CHARS:,} characters"
        raise QuCoError(f"{limit} or {MAX_PAGE_ROWS:,} rows; {_AS_ITS_OWN}" if is_table else limit)
    return first


def _cause(error: QuCoError, path: Path) -> str:
    return str(error).removeprefix(f"{path}: ").replace(f"{path}:", "line ", 1)


def _why_unread(path: Path) -> str:
    if (kind := kind_of(path)) in RECORD_KINDS and holds_passages(path):
        return f"it is a file of passages; {_AS_ITS_OWN}"
    if kind in RECORD_KINDS:
        return "it is data, not a document"
    return ADVICE.get(kind, f"nothing reads {kind} files" if kind else "its name has no suffix")


def _records_in(path: Path) -> int:
    """Counting takes a twentieth of the time of indexing, which reports any fault."""
    with collecting(), suppress(QuCoError):
        return sum(1 for _ in islice(read_records(path), MAX_PAGES + 1))
    return 0


def _check_count(pages: int, path: Path) -> None:
    if pages > MAX_PAGES:
        raise QuCoError(
            f"{path}: over the limit of {MAX_PAGES:,} pages (load it into OpenSearch: quco kb load)"
        )


def _stamp(state: os.stat_result, name: str) -> str:
    """With the reader's version, so that a file is read once the missing extra is installed."""
    reader = READERS.get(name[name.rfind(".") :]) or READERS.get(kind_of(Path(name)))
    version = reader.version if reader else ""
    return f"{state.st_size} {state.st_mtime_ns} {state.st_ctime_ns} {version}".rstrip()


def _let_settle(stamp: str) -> None:
    """Within one tick of the file system's clock, a second edit would get the same stamp."""
    changed = max(map(int, stamp.split()[1:3]))
    tick = 0.02 if changed % 10**9 else 2.0
    if 0 < (wait := changed / 1e9 + tick - time.time()) <= tick:
        time.sleep(wait)
