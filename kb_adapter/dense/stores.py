"""Tells a FAISS store by its files: one that we built, or an index beside its passages."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.files import kind_of, open_text, plain_name, read_text
from kb_adapter.base.records import RECORD_KINDS, read_records
from kb_adapter.base.storage import check_version
from kb_adapter.content.pages import Page
from kb_adapter.readers import MARKDOWN_KINDS, PAGE_KINDS, READERS, page_of
from kb_adapter.readers.passages import holds_passages

FORMAT_VERSION = 1
MANIFEST = "quco-store.json"
PAGE = TypeAdapter(Page)
OWN_FILE = re.compile(r"[0-9a-f]{32}\.(?:jsonl|faiss)")

_INDEX_KINDS = {".faiss", ".index"}


@dataclass(frozen=True)
class Store:
    """Row N of the index is chunk N of the pages."""

    index_file: Path
    pages_file: Path
    pages_in: Callable[[Path], Iterator[Page]]
    model: str | None = None  # another's index does not say


def store_at(path: Path) -> Store | None:
    if (path / MANIFEST).is_file():
        return _ours(path)
    if path.suffix.lower() in _INDEX_KINDS and path.is_file():
        return _foreign(path)
    if path.is_dir():
        names = (file for file in path.iterdir() if not file.name.startswith("."))
        files = [file for file in names if file.suffix.lower() in _INDEX_KINDS | MARKDOWN_KINDS]
        indexes = [file for file in files if file.suffix.lower() in _INDEX_KINDS and file.is_file()]
        # A README is no reason to take a store for a wiki, nor a stray index a wiki for a store.
        if indexes and len(files) - len(indexes) <= 1 and not _holds_only_documents(path):
            if len(indexes) > 1:
                raise QuCoError(f"{path}: holds several FAISS indexes; name one of the files")
            return _foreign(indexes[0])
    return None


def _holds_only_documents(folder: Path) -> bool:
    """Then an index among them is a stray one, as no passages go with it."""
    files = [file for file in folder.iterdir() if not file.name.startswith(".")]
    has_documents = any(
        kind_of(file) in READERS.keys() - PAGE_KINDS - RECORD_KINDS for file in files
    )
    records = (file for file in files if kind_of(file) in RECORD_KINDS)
    return has_documents and not any(map(holds_passages, records))


def _ours(folder: Path) -> Store:
    try:
        manifest = json.loads(read_text(folder / MANIFEST, 1_000_000))
        check_version(folder, manifest["version"], FORMAT_VERSION)
        index, pages, model = manifest["index"], manifest["pages"], manifest["model"]
        if not (OWN_FILE.fullmatch(index) and OWN_FILE.fullmatch(pages) and model.strip()):
            raise ValueError
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
        raise QuCoError(f"{folder}: the store is damaged: {MANIFEST} is not valid") from None
    for name in (index, pages):
        if not (folder / name).is_file():
            raise QuCoError(f"{folder}: the store is damaged: {name} is missing")
    return Store(folder / index, folder / pages, _stored_pages, model)


def _stored_pages(path: Path) -> Iterator[Page]:
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            try:
                yield PAGE.validate_json(line)
            except ValidationError:
                raise QuCoError(f"{path}:{number}: the store is damaged") from None


def _foreign(index: Path) -> Store:
    beside = sorted(file for file in index.parent.iterdir() if not file.name.startswith("."))
    files = [file for file in beside if kind_of(file) in RECORD_KINDS]
    namesakes = [file for file in files if plain_name(file).stem == index.stem]
    line_based = [file for file in files if kind_of(file) != ".json"]  # not its config.json
    for candidates in (namesakes, files, line_based):
        if len(candidates) == 1:
            return Store(index, candidates[0], lambda path: map(page_of, read_records(path)))
    if not files and index.with_suffix(".pkl").exists():
        raise QuCoError(
            f"{index}: its passages are in a pickle, which QuCo never loads; "
            "open it with LangChain and pass the retriever as kb"
        )
    raise QuCoError(f"{index}: needs one passages file beside it, such as {index.stem}.jsonl")
