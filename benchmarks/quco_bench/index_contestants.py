"""How our index and infini-gram's are built, opened and asked."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from kb_adapter.base.errors import QuCoError
from quco import open_corpus
from quco.infinigram.native.folder import open_index
from quco.infinigram.native.index import NativeIndex
from quco.infinigram.v4.folder import TOKENIZERS
from quco.infinigram.v4.tokenizer import ModelTokenizer
from quco.verify.counted import Counted
from quco_bench.index_builds import MEMORY_GIB
from quco_bench.index_queries import Query

_WINDOW = 1000

Call = Callable[[], object]


class Contestant(Protocol):
    def build_command(self, source: Path, out: Path) -> list[str]: ...

    def open(self, folder: Path) -> Any: ...

    def prepare(self, index: Any, query: Query) -> Call: ...

    def prepare_check(self, index: Any, query: Query) -> Call:
        """The quickest way to what the check must know of two names."""


class Ours:
    def build_command(self, source: Path, out: Path) -> list[str]:
        return [sys.executable, "-m", "quco", "index", "build", str(source), "--out", str(out)]

    def open(self, folder: Path) -> Any:
        return open_corpus(folder)

    def prepare(self, index: Any, query: Query) -> Call:
        return (
            partial(index.cooccur, *query, _WINDOW) if query[1:] else partial(index.count, *query)
        )

    def prepare_check(self, index: Any, query: Query) -> Call:
        return partial(Counted(index, 1, _WINDOW).together, *([name] for name in query))


class Uncompiled(Ours):
    """Our index as it is installed where there is no C compiler."""

    def open(self, folder: Path) -> Any:
        return NativeIndex(open_index(folder).shards)


class Peer:
    def __init__(self) -> None:
        try:
            from infini_gram.engine import InfiniGramEngine
        except ModuleNotFoundError:
            raise QuCoError("this benchmark needs: pip install infini-gram transformers") from None
        self._engine = InfiniGramEngine
        self._tokenizer = ModelTokenizer(TOKENIZERS["gpt2"])

    def build_command(self, source: Path, out: Path) -> list[str]:
        return indexer_command(source, out, "--tokenizer", "gpt2")

    def open(self, folder: Path) -> Any:
        return self._engine(
            str(folder), 50256, ds_prefetch_depth=0, sa_prefetch_depth=0, od_prefetch_depth=0
        )

    def prepare(self, index: Any, query: Query) -> Call:
        # Outside the timing, in infini-gram's favour: our times include reading the text.
        ids = [self._tokenizer.encode(f" {phrase}") for phrase in query]
        if query[1:]:
            return partial(index.count_cnf, [[term] for term in ids], max_diff_tokens=_WINDOW)
        return partial(index.count, ids[0])

    prepare_check = prepare  # its engine cannot stop early


def indexer_command(source: Path, out: Path, *options: str) -> list[str]:
    return [
        *(
            sys.executable,
            "-m",
            "infini_gram.indexing",
            "--mem",
            str(MEMORY_GIB),
            "--ulimit",
            "1024",
        ),
        *("--data_dir", str(source.resolve()), "--save_dir", str(out.resolve()), *options),
    ]
