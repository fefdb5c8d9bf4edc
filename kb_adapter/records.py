"""Streams the records of a JSON, JSON Lines, table or Parquet file, each with its line."""

import csv
import io
import itertools
import json
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from kb_adapter.errors import QuCoError, needs_extra
from kb_adapter.files import Meter, kind_of, open_bytes, open_text

MAX_RECORD_CHARS = 64_000_000
_TABLE_KINDS = {".tsv", ".csv"}
RECORD_KINDS = {".json", ".jsonl", ".ndjson", ".parquet", *_TABLE_KINDS}

_BETWEEN_VALUES = re.compile(r"[\s,\ufeff\x1a]*")
_HEADER = re.compile(r'(?:^|[\t,;])[ "]*(?:text|contents?|question|answer)[ "]*(?:[\t,;]|$)', re.I)
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Record:
    """One object or row. Its field names are lower case."""

    path: Path
    line: int
    fields: Mapping[str, Any]

    def error(self, problem: str) -> QuCoError:
        return QuCoError(f"{self.path}:{self.line}: {problem}")

    def text(self, *names: str, default: str | None = None) -> str:
        """The first of the named fields that is set, as text. Without a default, one must be."""
        for name in names:
            value = self.fields.get(name)
            if isinstance(value, list) and all(isinstance(part, str) for part in value):
                value = " ".join(value)
            if isinstance(value, list | dict):
                raise self.error(f"'{name}' must be text")
            if isinstance(value, bytes):
                return value.decode(errors="quco-windows")
            if value is not None:
                return _clean(str(value))
        if default is None:
            found = ", ".join(itertools.islice(self.fields, 10)) or "none"
            raise self.error(f"no '{names[0]}' (fields found: {found[:200]})")
        return default


def read_records(path: Path, meter: Meter | None = None) -> Iterator[Record]:
    for line, row in _rows(path, meter):
        if not isinstance(row, dict):
            raise QuCoError(f"{path}:{line}: expected an object, found {type(row).__name__}")
        yield Record(path, line, {name.strip().lower(): row[name] for name in row})


def _rows(path: Path, meter: Meter | None) -> Iterator[tuple[int, Any]]:
    if kind_of(path) == ".parquet":
        with open_bytes(path, meter) as content:
            yield from enumerate(_parquet_rows(content, path), 1)
    else:
        with open_text(path, meter) as file:
            yield from (_table_rows if kind_of(path) in _TABLE_KINDS else _json_values)(file, path)


def _parquet_rows(content: IO[bytes], path: Path) -> Iterator[dict[str, Any]]:
    with needs_extra("parquet", f"Reading {path}"):
        import pyarrow.parquet

    with ExitStack() as stack:
        if not isinstance(content, io.BufferedReader):  # Parquet is read from its end
            unpacked = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(content, unpacked)
            content = unpacked
        try:
            table = pyarrow.parquet.ParquetFile(content, buffer_size=1 << 20, pre_buffer=False)
            for batch in table.iter_batches(256, use_threads=False):
                yield from batch.to_pylist()
        except (pyarrow.ArrowException, UnicodeDecodeError) as error:
            raise QuCoError(f"{path}: not valid Parquet: {error}") from error


def _clean(text: str) -> str:
    """Without a terminal's colour codes, or the half surrogate pairs that JSON can spell."""
    if "\x1b" in text:
        text = _COLOUR_CODE.sub("", text)
    try:
        text.encode()
    except UnicodeEncodeError:
        return _SURROGATE.sub("\ufffd", text)
    return text


def _json_values(file: IO[str], path: Path) -> Iterator[tuple[int, Any]]:
    """The items of a top-level array, or top-level values, holding one in memory at a time."""
    decode = json.JSONDecoder().raw_decode
    buffer, position, line, in_array = "", 0, 1, False
    while True:
        start = _BETWEEN_VALUES.match(buffer, position).end()  # type: ignore[union-attr]
        line += buffer.count("\n", position, start)
        position = start
        if buffer.startswith("]" if in_array else "[", position):
            in_array, position = not in_array, position + 1
            continue
        try:
            value, end = decode(buffer, position)
        except (RecursionError, ValueError) as error:
            if not isinstance(error, json.JSONDecodeError):
                raise QuCoError(f"{path}:{line}: a value is nested too deep or too long") from None
            rest = buffer[position:]
            if len(rest) > MAX_RECORD_CHARS:
                raise QuCoError(
                    f"{path}:{line}: a record is over {MAX_RECORD_CHARS:,} characters long"
                ) from None
            # No JSON token spans lines, so more input cannot mend an error on a finished line.
            mendable = buffer.find("\n", error.pos) < 0
            if mendable and (more := file.read(max(len(rest), 1 << 20))):
                buffer, position = rest + more, 0
                continue
            if rest or in_array:
                problem = error.msg.removesuffix(" at") if rest else "the array is not closed"
                raise QuCoError(f"{path}:{line}: not valid JSON: {problem}") from None
            return
        yield line, value
        line += buffer.count("\n", position, end)
        position = end


def _table_rows(file: IO[str], path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARS))
    lines = iter(lambda: file.readline(MAX_RECORD_CHARS), "")
    opening = list(itertools.islice(lines, 20))
    # Spreadsheets put titles and notes above the header.
    above = next((number for number, text in enumerate(opening) if _HEADER.search(text)), 0)
    first_filled = next((text for text in opening[above:] if text.strip()), "")
    delimiter = max("\t,;", key=first_filled.count)
    reader = csv.reader(itertools.chain(opening[above:], lines), delimiter=delimiter, strict=True)
    header: list[str] = []
    line = above + 1
    try:
        for cells in reader:
            if not "".join(cells).strip():
                pass
            elif not header:
                header = cells
            elif "".join(cells[len(header) :]).strip():
                raise csv.Error(f"{len(cells)} cells under a header of {len(header)}")
            else:
                yield line, dict(zip(header, cells, strict=False))
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise QuCoError(f"{path}:{line}: not a valid row: {error}") from None
