"""Builds an index from a stream of pages, holding one shard and a few batches at a time."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Literal

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.files import Meter, kind_of
from kb_adapter.base.problems import warn
from kb_adapter.base.records import RECORD_KINDS
from kb_adapter.base.storage import writing_in
from kb_adapter.content.pages import Page
from kb_adapter.readers import MARKDOWN_KINDS, PAGE_KINDS, READERS, files_under, read_pages
from kb_adapter.readers.exports import generated
from quco.infinigram.native import folder as index_folder
from quco.infinigram.native.batches import Source, weight
from quco.infinigram.native.folder import ShardEntry
from quco.infinigram.native.layout import MAX_SHARD_TOKENS
from quco.infinigram.native.workers import encoded
from quco.infinigram.native.writer import ShardWriter

_BATCH_CHARS = 1_000_000  # so few that a batch's arrays stay in the CPU's cache

Mode = Literal["create", "replace", "add"]


def source_files(paths: Sequence[Path]) -> list[Path]:
    files = []
    for path in paths:
        if not path.exists():
            raise QuCoError(f"{path}: no such file or folder")
        found = _files_in(path) if path.is_dir() else [path]
        files += [file for file in found if not index_folder.is_own_file(file)]
    # A file that is named twice would count twice.
    return list({file.resolve(): file for file in files}.values())


def sources_in(files: Iterable[Path], meter: Meter | None = None) -> Iterator[Source]:
    meter = meter or Meter()
    for file in files:
        if file.suffix.lower() in MARKDOWN_KINDS:  # parsing is slow, so the workers do it
            meter.add(file)
            yield file
        else:
            yield from pages_in(file, meter)


def worth_reading(files: Collection[Path]) -> list[Path]:
    """Of the files of a folder, by their paths in it: the records, and what a wiki would read."""
    kinds = READERS.keys() | RECORD_KINDS
    copies = generated([str(file) for file in files if kind_of(file) in kinds])
    return [
        file
        for file in files
        if kind_of(file) in RECORD_KINDS or (kind_of(file) in kinds and str(file) not in copies)
    ]


def pages_in(file: Path, meter: Meter | None = None) -> Iterator[Page]:
    """A bad record stops a build. A document that cannot be read is skipped, as in a wiki."""
    try:
        yield from read_pages(file, meter)
    except QuCoError as error:
        if kind_of(file) not in READERS.keys() - PAGE_KINDS - RECORD_KINDS:
            raise
        warn(file, 0, f"skipped: {str(error).removeprefix(f'{file}: ')}")


def build_index(
    sources: Iterable[Source],
    folder: Path,
    mode: Mode = "create",
    *,
    workers: int = 1,
    shard_tokens: int = MAX_SHARD_TOKENS,
) -> list[ShardEntry]:
    """Returns the new shards. Until they are all written, the folder's old index stays valid."""
    _check_target(folder, mode)
    with writing_in(folder):
        _check_target(folder, mode)  # another build may have finished while we waited
        kept = index_folder.read_manifest(folder) if mode == "add" else []
        try:
            shards = list(write_shards(sources, folder, shard_tokens, workers))
            if not shards:
                raise QuCoError("the sources hold no documents")
            index_folder.write_manifest(folder, kept + shards)
        finally:
            index_folder.remove_unlisted(folder)
    return shards


def write_shards(
    sources: Iterable[Source], folder: Path, shard_tokens: int, workers: int = 1
) -> Iterator[ShardEntry]:
    max_tokens = min(shard_tokens, MAX_SHARD_TOKENS)
    writer = ShardWriter(max_tokens)
    with closing(encoded(_jobs(sources, min(_BATCH_CHARS, max_tokens)), workers)) as batches:
        for batch in batches:
            if not writer.has_room_for(batch):
                yield index_folder.write_shard(folder, writer.finish(), writer.documents)
                writer = ShardWriter(max_tokens)
            writer.add(batch)
    if writer.documents:
        yield index_folder.write_shard(folder, writer.finish(), writer.documents)


def check_target(place: object, names: Collection[str], mode: Mode) -> None:
    """`names` are those of the files that are there."""
    if mode == "add" and index_folder.MANIFEST not in names:
        raise QuCoError(f"{place}: not an index, so nothing can be added to it")
    if mode == "create" and index_folder.MANIFEST in names:
        raise QuCoError(f"{place} holds an index: --force replaces it, 'quco index add' extends it")
    shown = (Path(name) for name in names if not name.startswith("."))
    if mode == "create" and not all(map(index_folder.is_own_file, shown)):
        raise QuCoError(f"{place} holds other files: choose a new folder, or --force to share it")


def _files_in(folder: Path) -> list[Path]:
    files = [
        Path(file).relative_to(folder) for file in files_under(folder, {*READERS, *RECORD_KINDS})
    ]
    return [folder / file for file in worth_reading(files)]


def _check_target(folder: Path, mode: Mode) -> None:
    check_target(folder, [path.name for path in folder.glob("*")], mode)


def _jobs(sources: Iterable[Source], chars: int) -> Iterator[list[Source]]:
    job: list[Source] = []
    filled = 0
    for source in sources:
        job.append(source)
        filled += weight(source) + 1
        if filled >= chars:
            yield job
            job, filled = [], 0
    if job:
        yield job
