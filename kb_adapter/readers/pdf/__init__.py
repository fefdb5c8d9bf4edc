"""Reads a PDF, which holds only placed letters: its paragraphs and tables are found by layout."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pypdfium2

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.problems import warn
from kb_adapter.readers.binary import content_of
from kb_adapter.readers.blocks import Block
from kb_adapter.readers.pdf.fields import with_fields
from kb_adapter.readers.pdf.flow import blocks_of
from kb_adapter.readers.pdf.layout import spans_of
from kb_adapter.readers.pdf.margins import is_only_a_margin, remove_margins
from kb_adapter.readers.pdf.words import PrintedPage

_LOCKED = pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY


def read(path: Path) -> Iterator[Block]:
    try:
        document = pypdfium2.PdfDocument(content_of(path))
    except pypdfium2.PdfiumError as error:
        if error.err_code in _LOCKED:
            raise QuCoError("it needs a password") from None
        raise
    pages, drawn = [], []
    with closing(document):
        document.init_forms()
        for number, page in enumerate(document, 1):
            with closing(page):
                printed = PrintedPage(page)
                pages.append(spans_of(with_fields([*printed.words()], page)))
            drawn += [number] if printed.has_pictures else []
    remove_margins(pages)
    scans = [number for number in drawn if is_only_a_margin(pages[number - 1])]
    if scans and not any(pages):
        raise QuCoError("it is a scan without text; run OCR on it first")
    if scans:
        warn(path, 0, f"no text on {len(scans):,} scanned pages; the first is page {scans[0]}")
    return blocks_of(pages)
