"""Reads a Word document as it stands with its tracked changes accepted."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import qn

from kb_adapter.content.ticks import CHECKED, UNCHECKED
from kb_adapter.readers.binary import office_file
from kb_adapter.readers.blocks import Block, links_to, raised, tidy
from kb_adapter.readers.drawings import MATH, drawn_in, equation
from kb_adapter.readers.numbering import Numbering, value_of
from kb_adapter.readers.symbols import as_drawn, with_private_signs
from kb_adapter.readers.tables import EMPTY, Row, in_a_cell, in_lines

Element = Any  # python-docx's own classes pass over insertions, content controls and text boxes

_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_REMOVED = {qn("w:del"), qn("w:moveFrom"), _FALLBACK}
_CHARACTERS = {qn("w:tab"): " ", qn("w:br"): " ", qn("w:cr"): " ", qn("w:noBreakHyphen"): "-"}
_HIDING = "w:vanish", "w:strike", "w:dstrike"
_GROUNDS = "w:rPr/w:shd", "w:rPr/w:highlight", "w:pPr/w:shd", "w:background"
_NOTES = "/footnotes", "/endnotes"
_OFF = None, "0", "false", "off"
_BODY_LEVEL = 9
_MAX_STYLE_DEPTH = 20


def read(path: Path) -> Iterator[Block]:
    document = docx.Document(office_file(path))
    styles = {style.get(qn("w:styleId")): style for style in document.styles.element}
    notes, numbering = {}, Numbering(None)
    for relation in document.part.rels.values():
        if relation.reltype.endswith("/numbering"):
            numbering = Numbering(parse_xml(relation.target_part.blob))
        if relation.reltype.endswith(_NOTES):
            part = relation.target_part
            for note in parse_xml(part.blob):
                reference = f"{note.tag}Reference", note.get(qn("w:id"), "")
                notes[reference] = list(
                    in_lines(_Part(part, styles, {}, Numbering(None)).content(note))
                )
    body = _Part(document.part, styles, notes, numbering).content(document.element.body)
    blocks = list(in_lines(body))
    # Only a document with the style "Title" has headings of the second level under it.
    lift = not any(block.level == 1 for block in blocks)
    return (replace(block, level=block.level - lift) if block.level else block for block in blocks)


class _Part:
    def __init__(
        self,
        part: Any,
        styles: dict[str, Element],
        notes: dict[tuple[str, str], list[Block]],
        numbering: Numbering,
    ) -> None:
        self._numbering = numbering
        self._relations, self._styles, self._notes = part.rels, styles, notes

    def content(self, parent: Element) -> Iterator[Block | list[Row]]:
        for element in _within(parent, "w:p", "w:tbl"):
            if element.tag == qn("w:tbl"):
                yield self._rows(element)
            else:
                yield from self._paragraph(element)

    def _paragraph(self, paragraph: Element) -> Iterator[Block | list[Row]]:
        styles = self._lineage(value_of(paragraph, "w:pPr/w:pStyle"))
        name = (value_of(styles[0], "w:name") or "").lower() if styles else ""
        if name.startswith("toc "):
            return
        pieces = [
            one for one in _within(paragraph, "w:r", "m:oMath") if self._is_shown(one, styles)
        ]
        runs = [piece for piece in pieces if piece.tag == qn("w:r")]
        links = [
            link
            for anchor in _within(paragraph, "w:hyperlink")
            if (relation := self._relations.get(anchor.get(qn("r:id"))))
            for link in links_to(relation.target_ref, "".join(map(_text, _within(anchor, "w:r"))))
        ]
        level = _level(name, [paragraph, *styles])
        text, label = tidy("".join(map(_text, pieces))), self._label(paragraph, styles)
        yield Block(f"{label} {text}".strip() if text else "", tuple(links), level)
        for run in runs:
            for child in run:
                yield from self._notes.get((child.tag, child.get(qn("w:id"))), ())
            yield from self.content(run)  # a text box
            for drawing in run.iterchildren(qn("w:drawing")):
                yield from drawn_in(drawing, self._relations)

    def _label(self, paragraph: Element, styles: list[Element]) -> str:
        if value_of(paragraph, "w:pPr/w:rPr/w:del") is not None:
            return ""
        list_id, depth = (
            _first([paragraph, *styles], f"w:pPr/w:numPr/w:{name}") for name in ("numId", "ilvl")
        )
        return self._numbering.next_label(list_id or "", int(depth or 0))

    def _is_shown(self, run: Element, of_paragraph: list[Element]) -> bool:
        owners = [run, *self._lineage(value_of(run, "w:rPr/w:rStyle")), *of_paragraph]
        if (_first(owners, "w:rPr/w:color") or "").upper() == "FFFFFF" and _is_on_paper(
            run, owners
        ):
            return False
        return all(_first(owners, f"w:rPr/{name}") in _OFF for name in _HIDING)

    def _lineage(self, name: str | None) -> list[Element]:
        """A style, and those that it is based on."""
        found: list[Element] = []
        while name and name in self._styles and len(found) < _MAX_STYLE_DEPTH:
            found.append(self._styles[name])
            name = value_of(found[-1], "w:basedOn")
        return found

    def _rows(self, table: Element) -> list[Row]:
        rows: list[Row] = []
        for row in _within(table, "w:tr"):
            cells = [EMPTY] * int(value_of(row, "w:trPr/w:gridBefore") or 0)
            for cell in _within(row, "w:tc"):
                above = rows[-1][len(cells) :] if rows else ()
                continues = above and value_of(cell, "w:tcPr/w:vMerge") in ("", "continue")
                content = above[0] if continues else in_a_cell(self.content(cell))
                cells += [content] * int(value_of(cell, "w:tcPr/w:gridSpan") or 1)
            if value_of(row, "w:trPr/w:del") is None:
                rows.append(cells)
        return rows


def _within(parent: Element, *names: str) -> Iterator[Element]:
    """The outermost elements of these names, but for deleted ones and prompts to fill in."""
    for child in parent:
        if child.tag in map(qn, names):
            yield child
        elif child.tag not in _REMOVED and value_of(child, "w:sdtPr/w:showingPlcHdr") is None:
            yield from _within(child, *names)


def _is_on_paper(run: Element, owners: list[Element]) -> bool:
    """Not in a cell or a box, nor on any other colour."""
    around = [*owners, *run.iterancestors()]
    is_framed = any(element.tag in (qn("w:tc"), qn("w:txbxContent")) for element in around)
    return not is_framed and all(_first(around, path) is None for path in _GROUNDS)


def _text(run: Element) -> str:
    if run.tag == f"{MATH}oMath":
        return equation(run)
    fonts = run.find(f"{qn('w:rPr')}/{qn('w:rFonts')}")
    font = None if fonts is None else fonts.get(qn("w:ascii"))
    text = "".join(_characters(one, font) for one in run)
    return raised(text) if value_of(run, "w:rPr/w:vertAlign") == "superscript" else text


def _characters(element: Element, font: str | None) -> str:
    if element.tag == qn("w:t"):
        return as_drawn(with_private_signs(element.text or "", font or "Symbol"), font)
    if element.tag == qn("w:sym"):
        return as_drawn(chr(int(element.get(qn("w:char")), 16)), element.get(qn("w:font")))
    if (box := element.find(f"*/{qn('w:checkBox')}")) is not None:  # of an older form
        state = _first([box], "w:checked")
        return (
            UNCHECKED
            if (value_of(box, "w:default") if state is None else state) in _OFF
            else CHECKED
        )
    if (menu := element.find(f"*/{qn('w:ddList')}")) is not None:
        chosen = menu.findall(qn("w:listEntry"))[int(value_of(menu, "w:result") or 0) :]
        return str(chosen[0].get(qn("w:val"))) if chosen else ""
    return _CHARACTERS.get(element.tag, "")


def _level(style_name: str, owners: list[Element]) -> int:
    if style_name == "title":
        return 1
    if found := re.fullmatch(r"heading (\d)", style_name):
        return int(found[1]) + 1
    outline = int(_first(owners, "w:pPr/w:outlineLvl") or _BODY_LEVEL)
    return outline + 2 if outline < _BODY_LEVEL else 0


def _first(owners: list[Element], path: str) -> str | None:
    return next((value for one in owners if (value := value_of(one, path)) is not None), None)
