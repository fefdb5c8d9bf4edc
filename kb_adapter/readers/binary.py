"""Opens the formats that are not text, within limits."""

import io
import re
import zipfile
from pathlib import Path

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.files import open_bytes

MAX_FILE_MB = 200
MAX_UNPACKED_MB = 400

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"  # in which Office encrypts, and saved until 2003
_STRICT = re.compile(rb"purl\.oclc\.org/ooxml/(\w+)/")


def content_of(path: Path) -> bytes:
    with open_bytes(path) as file:
        buffered = io.BufferedReader(file)  # type: ignore[type-var]
        content = buffered.read(MAX_FILE_MB * 10**6 + 1)
    if len(content) > MAX_FILE_MB * 10**6:
        raise QuCoError(f"larger than the limit of {MAX_FILE_MB} MB")
    return content


def office_file(path: Path) -> io.BytesIO:
    content = content_of(path)
    if content.startswith(_COMPOUND_FILE):
        raise QuCoError("it needs a password, or is in the format of Office 2003")
    file = io.BytesIO(content)
    with zipfile.ZipFile(file) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_MB * 10**6:
            raise QuCoError(f"it unpacks to over the limit of {MAX_UNPACKED_MB} MB")
        is_strict = "_rels/.rels" in archive.namelist() and _STRICT.search(
            archive.read("_rels/.rels")
        )
        return _transitional(archive) if is_strict else file


def _transitional(strict: zipfile.ZipFile) -> io.BytesIO:
    """The libraries know only the usual names of Office's namespaces."""
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name in strict.namelist():
            archive.writestr(
                name, _STRICT.sub(rb"schemas.openxmlformats.org/\1/2006/", strict.read(name))
            )
    return file
