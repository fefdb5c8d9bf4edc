"""Word, Excel and PowerPoint files give the text that their authors see."""

import zipfile
from datetime import date, datetime, time, timedelta

import docx
import openpyxl
import pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from lxml import etree
from openpyxl.styles import Font
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.util import Cm

from reading import lines, sections

WORD = nsdecls("w", "m")
SCALED = '[>=1000000]0.0,,"M";[>=1000]0.0,"K";0'
ACCOUNTING = '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)'


@pytest.mark.parametrize(
    ("value", "pattern", "shown"),
    [
        (7_360_000, '"$"#,##0.0,,"M"', "$7.4M"),
        (7_360_000, SCALED, "7.4M"),
        (7_360, SCALED, "7.4K"),
        (73, SCALED, "73"),
        (-73.5, ACCOUNTING, "-$73.50"),
        (0, ACCOUNTING, "$0"),
        (-3, "0;[Red]0", "-3"),
        (-0.25, "0%;(0%)", "-25%"),
        (0, '"Yes";;"No"', "No"),
        (0, '[=1]"On";[=0]"Off"', "Off"),
        (5, '0" µs"', "5 µs"),
        (5.25, 'General" kg"', "5.25 kg"),
        (0.1 + 0.2, "General", "0.3"),
        (1.005, "0.00", "1.01"),
        (0.999, "0.00", "1.00"),
        (42, "00000", "00042"),
        (42, "@", "42"),
        (1234.5, "#,##0.00\\ [$€-407]", "1,234.50 €"),
        (0.125, "# ?/?", "0.125"),
        (12345.678, "0.00E+00", "12345.678"),
        (timedelta(hours=30), "[h]:mm", "30:00 (30 hours)"),
        (timedelta(minutes=45), "[h]:mm:ss", "0:45:00 (45 minutes)"),
        (date(2026, 4, 1), "mmm-yy", "April 2026"),
        (date(2026, 4, 7), "d-mmm", "7 April"),
        (date(2026, 4, 7), "yyyy", "2026"),
        (date(2026, 4, 7), "dddd", "Tuesday"),
        (datetime(2026, 4, 7, 9, 30), "m/d/yy", "2026-04-07"),
        (datetime(2026, 4, 7, 9, 30), "m/d/yy h:mm", "2026-04-07 09:30"),
        (time(9, 30), "h:mm AM/PM", "09:30"),
    ],
)
def test_a_cell_is_read_as_its_format_shows_it(value, pattern, shown):
    book = openpyxl.Workbook()
    book.active.append(["Name", "Value"])
    book.active.append(["Hoist", value])
    book.active["B2"].number_format = pattern
    book.save("a.xlsx")
    assert lines("a.xlsx")[1] == f"Hoist | {shown}"


def test_a_sheet_with_tables_side_by_side_and_ticks_in_wingdings():
    book = openpyxl.Workbook()
    for row in (
        ["Crane", "Rail", None, "Pier", "Depth"],
        ["Hoist", "ü", None, "North", "9 m"],
        ["Jib", "û"],
    ):
        book.active.append(row)
    book.active["B2"].font = book.active["B3"].font = Font(name="Wingdings")
    book.save("a.xlsx")
    assert lines("a.xlsx") == [
        "Crane | Rail",
        "Hoist | Yes",
        "Jib | No",
        "Pier | Depth",
        "North | 9 m",
    ]


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def math(text):
    return f"<m:r><m:t>{text}</m:t></m:r>"


def old_box(state):
    box = f"<w:ffData><w:checkBox>{state}</w:checkBox></w:ffData>"
    return f'<w:r><w:fldChar w:fldCharType="begin">{box}</w:fldChar></w:r>'


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (run("5 ") + '<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>' + run("s"), "5 µs"),
        (run("5 ") + run("m", '<w:rFonts w:ascii="Symbol"/>') + run("s"), "5 µs"),
        (run("\uf0a3 40 \uf0b0C"), "≤ 40 °C"),
        ('<w:r><w:sym w:font="Wingdings" w:char="F0FE"/></w:r>' + run(" Towing"), "Yes: Towing"),
        (old_box('<w:default w:val="0"/><w:checked/>') + run(" Towing"), "Yes: Towing"),
        (old_box('<w:default w:val="1"/><w:checked w:val="0"/>') + run(" Towing"), "No: Towing"),
        (run("Kept", '<w:strike w:val="off"/>') + run("No", '<w:strike w:val="on"/>'), "Kept"),
        (run("It is €850") + run("2", '<w:vertAlign w:val="superscript"/>'), "It is €850"),
        (run("It is 85 m") + run("2", '<w:vertAlign w:val="superscript"/>'), "It is 85 m²"),
        (
            run("It is ")
            + f"<m:oMath><m:f><m:num>{math('a+b')}</m:num><m:den>{math('2')}</m:den></m:f>"
            + f"{math('×')}<m:sSup><m:e>{math('10')}</m:e><m:sup>{math('-6')}</m:sup></m:sSup>"
            + "</m:oMath>",
            "It is (a+b)/2×10⁻⁶",
        ),
    ],
)
def test_signs_in_word(content, text):
    document = docx.Document()
    document.add_paragraph()._p.extend(parse_xml(f"<w:p {WORD}>{content}</w:p>"))
    document.save("a.docx")
    assert lines("a.docx") == [text]


def test_word_numbers_its_clauses():
    document = docx.Document()
    kinds = ("decimal", "%1."), ("decimal", "%1.%2"), ("lowerLetter", "(%3)"), ("bullet", "•")
    levels = "".join(
        f'<w:lvl w:ilvl="{depth}"><w:start w:val="1"/><w:numFmt w:val="{style}"/>'
        f'<w:lvlText w:val="{pattern}"/></w:lvl>'
        for depth, (style, pattern) in enumerate(kinds)
    )
    anew = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="7"/></w:lvlOverride>'
    document.part.numbering_part.element.extend(
        parse_xml(
            f'<w:numbering {WORD}><w:abstractNum w:abstractNumId="70">{levels}</w:abstractNum>'
            '<w:num w:numId="70"><w:abstractNumId w:val="70"/></w:num>'
            f'<w:num w:numId="71"><w:abstractNumId w:val="70"/>{anew}</w:num></w:numbering>'
        )
    )
    for list_id, depth in [*((70, depth) for depth in (0, 1, 0, 1, 1, 2, 2, 3)), (71, 0), (71, 0)]:
        place = f'<w:numPr {WORD}><w:ilvl w:val="{depth}"/><w:numId w:val="{list_id}"/></w:numPr>'
        document.add_paragraph("Moor")._p.get_or_add_pPr().append(parse_xml(place))
    document.save("a.docx")
    labels = ["1.", "1.1", "2.", "2.1", "2.2", "2.2(a)", "2.2(b)", "", "7.", "8."]
    assert lines("a.docx") == [f"{label} Moor".strip() for label in labels]


def test_a_table_within_a_cell_gives_a_row_for_each_of_its_own():
    def fill(table, *rows):
        for row in rows:
            for cell, text in zip(table.add_row().cells, row, strict=True):
                cell.text = text
        return table

    document = docx.Document()
    outer = fill(document.add_table(0, 2), ["Pier", "Fees"], ["North", ""])
    fill(outer.cell(1, 1).add_table(0, 2), ["Boat", "Fee"], ["Yacht", "€30"], ["Barge", "€90"])
    document.save("a.docx")
    assert lines("a.docx") == [
        "Pier | Fees",
        "North | Boat: Yacht, Fee: €30",
        "North | Boat: Barge, Fee: €90",
    ]


def slide_with(*boxes):
    """Each box is its place and size in centimetres, and its text."""
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Piers"
    deck.slides.add_slide(deck.slide_layouts[6])
    for *place, text in boxes:
        slide.shapes.add_textbox(*map(Cm, place)).text = text
    return deck, slide


@pytest.mark.parametrize("kind", ["docx", "xlsx", "pptx"])
def test_a_strict_file(kind):
    files = {
        "docx": docx.Document(),
        "xlsx": openpyxl.Workbook(),
        "pptx": slide_with((1, 5, 9, 1, "Moor"))[0],
    }
    files["docx"].add_paragraph("Moor")
    files["xlsx"].active.append(["Moor"])
    files[kind].save("usual")
    with zipfile.ZipFile("usual") as usual, zipfile.ZipFile(f"a.{kind}", "w") as strict:
        for name in usual.namelist():
            content = usual.read(name).decode("latin-1")
            for part in "officeDocument wordprocessingml spreadsheetml presentationml".split():
                old = f"schemas.openxmlformats.org/{part}/2006/"
                content = content.replace(old, f"purl.oclc.org/ooxml/{part}/")
            strict.writestr(name, content.encode("latin-1"))
    assert lines(f"a.{kind}") == ["Moor"]


NORTH, SOUTH = ("North", "Takes 4 boats"), ("South", "Takes 9 boats")
EAST, WEST = ("East", "Takes 2 boats"), ("West", "Takes 6 boats")


def card(left, top, texts):
    return [(left, top + 1.1 * row, 8, 1, text) for row, text in enumerate(texts)]


@pytest.mark.parametrize(
    ("boxes", "cards"),
    [
        ([*card(12, 5, SOUTH), *card(1, 5, NORTH)], [NORTH, SOUTH]),
        ([(1, 5, 8, 3, "\n".join(NORTH)), (12, 5, 8, 3, "\n".join(SOUTH))], [NORTH, SOUTH]),
        (
            [*card(1, 5, NORTH), *card(12, 5, SOUTH), *card(1, 10, EAST), *card(12, 10, WEST)],
            [NORTH, EAST, SOUTH, WEST],
        ),
    ],
)
def test_the_cards_of_a_slide_keep_their_headings(boxes, cards):
    slide_with(*boxes, (1, 16, 20, 1, "All are lit."))[0].save("a.pptx")
    headed = [(f"Slide 1 > Piers > {name}", text) for name, text in cards]
    assert sections("a.pptx") == [*headed, ("Slide 1 > Piers", "All are lit.")]


def test_boxes_that_stand_in_rows():
    names, values = card(1, 5, ["North", "South"]), card(12, 5, ["4 boats", "9 boats"])
    slide_with(*names, *values)[0].save("a.pptx")
    assert lines("a.pptx") == ["North: 4 boats", "South: 9 boats"]


def test_a_chart_gives_its_data():
    deck, slide = slide_with()
    data = CategoryChartData(number_format="0%")
    data.categories = ["North", "South"]
    data.add_series("Use in May", (0.4, 0.75))
    data.add_series("Use in June", (None, 0.9))
    slide.shapes.add_chart(XL_CHART_TYPE.LINE, Cm(1), Cm(5), Cm(9), Cm(9), data)
    deck.save("a.pptx")
    assert lines("a.pptx") == [
        "Category | Use in May | Use in June",
        "North | 40% | –",
        "South | 75% | 90%",
    ]


def test_a_shape_with_a_stand_in_is_read_once():
    deck, slide = slide_with((1, 5, 9, 1, "Moor"), (1, 5, 9, 1, "No"))
    space = "{http://schemas.openxmlformats.org/markup-compatibility/2006}"
    _, *shapes = slide.shapes
    choices = etree.SubElement(slide.shapes.element, f"{space}AlternateContent")
    for name, shape in zip(("Choice", "Fallback"), shapes, strict=True):
        etree.SubElement(choices, space + name).append(shape.element)
    deck.save("a.pptx")
    assert lines("a.pptx") == ["Moor"]
