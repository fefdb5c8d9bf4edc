"""Streams the records of a JSON, JSON Lines, table or Parquet file, each with its line."""

import csv
import io
import itertools
import json
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import median_low
from typing import IO, Any, NamedTuple

from kb_adapter.base.errors import QuCoError, needs_extra
from kb_adapter.base.files import Meter, kind_of, open_bytes, open_text
from kb_adapter.base.problems import BadRecord, refuse

MAX_RECORD_CHARS = 64_000_000
TABLE_KINDS = {".tsv", ".csv"}
RECORD_KINDS = {".json", ".jsonl", ".ndjson", ".parquet", *TABLE_KINDS}

_BETWEEN_VALUES = re.compile(r"[\s,\ufeff\x1a]*")
_HEADER = re.compile(r'(?:^|[\t,;])[ "]*(?:text|contents?|question|answer)[ "]*(?:[\t,;]|$)', re.I)
_DELIMITERS = "\t;,"
_EXCEL_HINT = re.compile(r'"?sep=.')
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_QUOTING = 'a cell that starts with " must end with one, and have each one within it doubled'
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Record:
    """One object or row. Its field names are lower case."""

    path: Path
    line: int
    fields: Mapping[str, Any]

    def error(self, problem: str) -> BadRecord:
        return BadRecord(self.path, self.line, problem)

    def text(self, *names: str, default: str | None = None) -> str:
        """The first of the named fields that is set, as text. Without a default, one must be."""
        for name in names:
            value = self.fields.get(name)
            if isinstance(value, list) and all(isinstance(part, str) for part in value):
                value = " ".join(value)
            if isinstance(value, list | dict):
                raise self.error(f"'{name}' must be text")
            if isinstance(value, bytes):
                return value.decode(errors="replace")
            if value is not None:
                return clean(str(value))
        if default is None:
            found = ", ".join(itertools.islice(self.fields, 10)) or "none"
            raise self.error(f"no '{names[0]}' (fields found: {found[:200]})")
        return default


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_records(path: Path, meter: Meter | None = None) -> Iterator[Record]:
    if kind_of(path) in TABLE_KINDS:
        with open_text(path, meter) as file:
            _, header, rows, _ = table_in(file, path)
            yield from records_of(header, rows, path)
        return
    for line, value in _values(path, meter):
        if isinstance(value, dict):
            yield Record(path, line, {name.strip().lower(): value[name] for name in value})
        else:
            refuse(BadRecord(path, line, f"expected an object, found {type(value).__name__}"))


def _values(path: Path, meter: Meter | None) -> Iterator[tuple[int, Any]]:
    if kind_of(path) == ".parquet":
        with open_bytes(path, meter) as content:
            yield from enumerate(_parquet_rows(content, path), 1)
    else:
        with open_text(path, meter) as file:
            yield from _json_values(file, path)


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


def clean(text: str) -> str:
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
                refuse(BadRecord(path, line, f"not valid JSON: {problem}"))
            # In an array, nothing tells where the next record starts.
            if in_array or (position := buffer.find("\n", position)) < 0:
                return
            continue
        yield line, value
        line += buffer.count("\n", position, end)
        position = end


def table_in(file: IO[str], path: Path) -> tuple[list[Row], Row, Iterator[Row], str]:
    """The notes that a spreadsheet has above its header, the header, the rows, the delimiter."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARS))
    lines = iter(lambda: file.readline(MAX_RECORD_CHARS), "")
    opening = list(itertools.islice(lines, 20))
    above, delimiter = _header_in(opening)
    above_it = enumerate(opening[:above], 1)
    notes = [
        _note(*numbered, delimiter) for numbered in above_it if not _EXCEL_HINT.match(numbered[1])
    ]
    rows = _split(itertools.chain(opening[above:], lines), delimiter, path, above + 1)
    header = next((row for row in rows if "".join(row.cells).strip()), Row(1, []))
    return notes, header, _under(header, rows, path), delimiter


def _note(line: int, text: str, delimiter: str) -> Row:
    """With empty cells between its words, it is the upper row of a header."""
    cells = next(csv.reader([text], delimiter=delimiter), [])
    is_spread = not all(cells[:-1]) and any(cells[1:])
    return Row(line, cells if is_spread else [text.strip('\t,;" \n')])


def records_of(header: Row, rows: Iterable[Row], path: Path) -> Iterator[Record]:
    names = [name.strip().lower() for name in header.cells]
    for line, cells in rows:
        if "".join(cells).strip():
            yield Record(path, line, dict(zip(names, cells, strict=False)))


def _header_in(opening: list[str]) -> tuple[int, str]:
    """Its place and delimiter: the first line as wide as the rows, or one that names a field."""
    unquoted = [_QUOTED.sub("_", text.rstrip()) for text in opening]

    def filled(delimiter: str) -> list[int]:  # the header of a first column may be empty
        return [1 + sum(map(bool, text.split(delimiter)[1:])) for text in unquoted]

    delimiter = max(_DELIMITERS, key=lambda one: sum(count > 1 for count in filled(one)))
    counts = filled(delimiter)
    usual = median_low([count for count in counts if count > 1] or [1])
    wide = (n for n, text in enumerate(unquoted) if text.count(delimiter) + 1 >= usual)
    first = next((n for n in wide if 2 * counts[n] > usual), 0)
    for number, text in enumerate(opening):
        if _HEADER.search(text):
            # Under a header, a cell may well say "text".
            is_row = first < number and min(counts[first:number]) >= counts[number] > 1
            if not is_row or re.search(r"[\d:]", opening[first]):
                return number, max("\t,;", key=text.count)
            break
    return first, delimiter


def _under(header: Row, rows: Iterable[Row], path: Path) -> Iterator[Row]:
    for row in rows:
        if "".join(row.cells[len(header.cells) :]).strip():
            problem = f"{len(row.cells)} cells under a header of {len(header.cells)}"
            refuse(BadRecord(path, row.line, f"not a valid row: {problem}"))
        else:
            yield row


def _split(lines: Iterator[str], delimiter: str, path: Path, first: int) -> Iterator[Row]:
    reader, line = csv.reader(lines, delimiter=delimiter, strict=True), first
    try:
        for cells in reader:
            yield Row(line, cells)
            line = first + reader.line_num
    except csv.Error as error:
        raise QuCoError(f"{path}:{line}: not a valid row: {error}; {_QUOTING}") from None
