"""Puts what was filled into a form beside its label."""

import ctypes
from collections.abc import Iterator
from typing import Any, NamedTuple

from pypdfium2 import raw

from kb_adapter.content.ticks import CHECKED, UNCHECKED
from kb_adapter.readers.pdf.words import Box, Word

_BOXES = raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON
_HIDDEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_NEAR = 2.5  # times the type size: from a box to its label, or up from a field to its label
_SIZE = 10


class _Field(NamedTuple):
    place: Box
    name: str
    value: str


def with_fields(words: list[Word], page: Any) -> list[Word]:
    for field in _fields(page):
        place = field.place
        level = [
            n for n, word in enumerate(words) if place.bottom - 3 <= word.baseline <= place.top
        ]
        left = [n for n in level if words[n].left < place.left]
        right = [
            n
            for n in level
            if 0 <= words[n].left - place.left < place.right - place.left + _NEAR * words[n].size
        ]
        above = [
            n
            for n, word in enumerate(words)
            if 0 < word.baseline - place.top < _NEAR * word.size
            and word.left < place.right
            and place.left < word.right
        ]
        if field.value in (CHECKED, UNCHECKED) and right:
            first = min(right, key=lambda n: words[n].left)
            words[first] = words[first]._replace(
                text=f"{field.value} {words[first].text}", left=place.left
            )
        elif left or above:
            last = max(left or above, key=lambda n: (-round(words[n].baseline), words[n].right))
            label = words[last].text.rstrip("_.:")
            goes_on = any(words[n].left >= place.right - 1 for n in level)  # a gap in a sentence
            text = f"{label}{':' * (not goes_on or words[last].text.endswith(':'))} {field.value}"
            words[last] = words[last]._replace(
                text=text, right=place.right if goes_on and left else words[last].right
            )
        else:
            text = f"{field.name}: {field.value}"
            words.append(Word(text, place.left, place.right, place.bottom, _SIZE, False, False))
    return words


def _fields(page: Any) -> Iterator[_Field]:
    form = page.pdf.formenv
    for number in range(raw.FPDFPage_GetAnnotCount(page) if form else 0):
        widget, area = raw.FPDFPage_GetAnnot(page, number), raw.FS_RECTF()
        kind = raw.FPDFAnnot_GetFormFieldType(form, widget)
        if kind in _BOXES:
            value = CHECKED if raw.FPDFAnnot_IsChecked(form, widget) else UNCHECKED
        else:
            value = _text(raw.FPDFAnnot_GetFormFieldValue, form, widget)
        name = _text(raw.FPDFAnnot_GetFormFieldAlternateName, form, widget) or _text(
            raw.FPDFAnnot_GetFormFieldName, form, widget
        )
        is_shown = not raw.FPDFAnnot_GetFlags(widget) & _HIDDEN
        raw.FPDFAnnot_GetRect(widget, area)
        raw.FPDFPage_CloseAnnot(widget)
        if value and is_shown:
            bottom, top = sorted((area.bottom, area.top))
            yield _Field(Box(area.left, bottom, area.right, top), name, value)


def _text(get: Any, form: Any, widget: Any) -> str:
    buffer = (ctypes.c_ushort * (get(form, widget, None, 0) // 2))()
    get(form, widget, buffer, ctypes.sizeof(buffer))
    return " ".join(bytes(buffer).decode("utf-16-le", "ignore").rstrip("\0").split())
