"""Turns what a user names into a corpus."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from kb_adapter.base.errors import QuCoError
from quco.infinigram.combined import CombinedCorpus
from quco.infinigram.corpus import SearchableCorpus
from quco.infinigram.local import LocalCorpus
from quco.infinigram.native.folder import WHOLE, Part, is_index, open_index

HOSTED_URL = "https://api.infini-gram.io/"


def open_corpus(
    *locations: str | os.PathLike[str], timeout: float | None = None, hosted_documents: bool = True
) -> SearchableCorpus:
    """Open index folders (ours or infini-gram's), `infinigram:NAME` or URLs as one corpus.

    `timeout` is the seconds for one query to a server. Without `hosted_documents`, the hosted
    service only counts, and has no `matches`.
    """
    if not locations:
        raise QuCoError("name at least one corpus")
    distinct = dict.fromkeys(os.fspath(location) for location in locations)
    parts = [_open(location, timeout, hosted_documents) for location in distinct]
    return parts[0] if len(parts) == 1 else CombinedCorpus(parts)


def open_folder(location: str, part: Part = WHOLE) -> LocalCorpus[Any]:
    """`FOLDER#TOKENIZER` names the tokenizer of an infini-gram index."""
    folder, tokenizer = Path(location).expanduser(), ""
    if not folder.exists() and "#" in location:
        path, _, tokenizer = location.rpartition("#")
        folder = Path(path).expanduser()
    if is_index(folder):
        return open_index(folder, part)
    if part == WHOLE and any(folder.glob("tokenized.*")):
        from quco.infinigram.v4.folder import open_v4

        return open_v4(folder, tokenizer)
    problem = (
        "not an index (build one with: quco index build)" if folder.exists() else "no such corpus"
    )
    raise QuCoError(f"{folder}: {problem}")


def _open(location: str, timeout: float | None, hosted_documents: bool) -> SearchableCorpus:
    if location.startswith("infinigram:"):
        name = location.removeprefix("infinigram:")
        if not name:
            raise QuCoError("name an index, as in infinigram:v4_olmo-2-0325-32b-instruct_llama")
        location = f"{HOSTED_URL}#{name}"
    if "://" not in location:
        return open_folder(location)
    from quco.infinigram.remote.client import RemoteCorpus
    from quco.infinigram.remote.service import HOSTED, OWN_SERVER

    url, _, index = location.partition("#")
    is_hosted = url.rstrip("/") == HOSTED_URL.rstrip("/")
    usual = HOSTED if is_hosted else OWN_SERVER
    patience = replace(usual, seconds=timeout or usual.seconds)
    return RemoteCorpus(url, index, patience, has_documents=hosted_documents or not is_hosted)
