"""Writes a store: a knowledge base's pages and vectors, in a folder that can be handed on."""

import json
import uuid
from collections.abc import Iterator
from pathlib import Path

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.storage import write_atomically, writing_in
from kb_adapter.content.pages import Page
from kb_adapter.dense.encoding import DEFAULT_MODEL
from kb_adapter.dense.models import Embedder
from kb_adapter.dense.stores import FORMAT_VERSION, MANIFEST, OWN_FILE, PAGE
from kb_adapter.dense.vectors import index_of, serialised
from kb_adapter.index.snapshot import Snapshot


def write_store(snapshot: Snapshot, folder: Path, model: str | None, force: bool) -> int:
    """Returns the number of chunks. An earlier store stays whole until the new one is."""
    if not force and (folder / MANIFEST).exists():
        raise QuCoError(f"{folder} holds a store: --force replaces it")
    if not (folder / MANIFEST).exists() and not all(map(_is_own, folder.glob("[!.]*"))):
        raise QuCoError(f"{folder} holds other files: choose a new folder")

    def pages() -> Iterator[Page]:
        return map(snapshot.page, snapshot.live)

    embedder = Embedder(model or DEFAULT_MODEL)
    chunks = sum(entry.chunks for entry in snapshot.live.values())
    name = uuid.uuid4().hex
    files = {"index": f"{name}.faiss", "pages": f"{name}.jsonl"}
    with writing_in(folder):
        write_atomically(folder / files["index"], serialised(index_of(pages(), chunks, embedder)))
        lines = (PAGE.dump_json(page, exclude_defaults=True) + b"\n" for page in pages())
        write_atomically(folder / files["pages"], *lines)
        manifest = {"version": FORMAT_VERSION, "model": embedder.name, **files}
        write_atomically(folder / MANIFEST, json.dumps(manifest, indent=1).encode())
        for path in folder.iterdir():
            if _is_own(path) and path.name not in files.values():
                path.unlink()
    return chunks


def _is_own(path: Path) -> bool:
    """Also what a killed build leaves behind."""
    return bool(OWN_FILE.match(path.name.lstrip(".")))
