"""A PDF's placed letters give the paragraphs, tables and fields that a reader sees."""

from pathlib import Path

import pytest
from reportlab.pdfgen.canvas import Canvas

from conftest import ROOT
from kb_adapter import open_kb
from reading import lines

LEFT = [
    "The north pier is closed to all",
    "lorries when the wind is strong.",
    "Its gate is locked at night, and",
    "the key is kept in the office.",
]
RIGHT = [
    "The south pier is open to all",
    "boats that have paid their fee.",
    "Its lamps burn all night, and",
    "the pilots check them at dusk.",
]


def printed(*pages):
    """A page is a list of (x, y, text), each perhaps with a size and a font; or a function."""
    pdf = Canvas("a.pdf")
    for page in pages:
        for item in page:
            if callable(item):
                item(pdf)
                continue
            x, y, text, size, font = (*item, *(11, "Helvetica")[len(item) - 3 :])
            pdf.setFont(font, size)
            pdf.drawString(x, y, text)
        pdf.showPage()
    pdf.save()
    return lines("a.pdf")


def column(x, y, texts):
    return [(x, y - 14 * row, text) for row, text in enumerate(texts)]


def table(*rows):
    return [
        (
            72 + 90 * place,
            700 - 20 * row,
            text.strip("*"),
            11,
            "Helvetica" + "-Bold" * ("*" in text),
        )
        for row, cells in enumerate(rows)
        for place, text in enumerate(cells.split(","))
        if text
    ]


@pytest.mark.parametrize("order", [lambda item: item[0], lambda item: -item[1]])
def test_short_columns_are_no_table(order):
    items = sorted(column(72, 700, LEFT) + column(320, 700, RIGHT), key=order)
    assert " ".join(printed(items)) == " ".join(LEFT + RIGHT)


@pytest.mark.parametrize(
    ("start", "end", "whole"),
    [
        ("phos-", "phorus", "phosphorus"),
        ("Ant-", "werp", "Antwerp"),
        ("with-", "out", "without"),
        ("self-", "service", "self-service"),
        ("build-", "cache", "build-cache"),
        ("RP-", "310", "RP-310"),
    ],
)
def test_a_word_that_is_broken_at_a_lines_end(start, end, whole):
    opening = "Those who moor at the north pier should ask the pilots about"
    texts = f"{opening} {start}", f"{end} before they land."
    assert printed(column(72, 700, texts)) == [f"{opening} {whole} before they land."]


def test_a_clauses_number_opens_its_text():
    numbers = [(72, 700, "4.1"), (72, 640, "4.2")]
    assert printed(numbers + column(110, 700, LEFT) + column(110, 640, RIGHT)) == [
        " ".join(("4.1", *LEFT)),
        " ".join(("4.2", *RIGHT)),
    ]


def test_under_a_header_such_a_number_is_a_cell():
    assert printed(table("Version,Change", "4.1,Faster")) == ["Version | Change", "4.1 | Faster"]


def test_a_footnote_is_no_part_of_a_number_or_of_the_sentence_above_it():
    first = [(72, 700, "The fee is 85"), (137, 704, "2", 7), (145, 700, "euros.")]
    broken = (72, 120, "Whoever moors at the north pier for more than a night")
    note = (72, 80, "2 This includes power.", 8)
    assert printed([*first, broken, note], [(72, 700, "must tell the office.")]) == [
        "The fee is 85 euros.",
        f"{broken[2]} must tell the office.",
        note[2],
    ]


def test_a_table_without_borders_with_two_header_rows_and_groups():
    upper = [(205, 720, "Fee", 11, "Helvetica-Bold"), (380, 720, "Boats", 11, "Helvetica-Bold")]
    rows = "*Pier,*Day,*Night,*Day,*Night", "*Old", "North,3,4,7,8", "*New", "South,5,6,1,2"
    assert printed(upper + table(*rows)) == [
        "Pier | Fee Day | Fee Night | Boats Day | Boats Night",
        "North (Old) | 3 | 4 | 7 | 8",
        "South (New) | 5 | 6 | 1 | 2",
    ]


def test_a_filled_form():
    def fields(pdf):
        pdf.acroForm.textfield(name="a", value="Imke Holm", x=200, y=695, height=18)
        pdf.acroForm.textfield(name="b", value="Kiel", x=72, y=620, height=18)
        pdf.acroForm.checkbox(name="c", checked=True, x=72, y=557, size=14)
        pdf.acroForm.checkbox(name="d", checked=False, x=72, y=517, size=14)
        pdf.acroForm.textfield(name="e", tooltip="Berth", value="B7", x=72, y=200, height=18)

    labels = [(72, 700, "Skipper"), (72, 645, "Home port:"), (92, 560, "Power"), (92, 520, "Water")]
    assert printed([*labels, fields]) == [
        *("Skipper: Imke Holm", "Home port: Kiel", "Yes: Power", "No: Water", "Berth: B7")
    ]


@pytest.mark.parametrize("stamp", [[], [(300, 40, "2")], [(72, 800, "Harbor Ltd")]])
def test_a_page_that_is_only_a_picture_is_reported(stamp):
    def picture(pdf):
        pdf.drawImage(str(ROOT / "docs" / "inspector.png"), 72, 200, 400, 400)

    printed(column(72, 700, LEFT), [picture, *stamp])
    (problem,) = open_kb(Path("a.pdf")).info().problems
    assert problem.message == "no text on 1 scanned pages; the first is page 2"


def test_a_table_that_is_drawn_column_by_column():
    cells = sorted(table("Pier,Town,Fee", "North,Kiel,$3", "South,Riga,$4"), key=lambda one: one[0])
    assert printed(
        [(72, 750, "These are the fees."), *cells, (72, 600, "They include power.")]
    ) == [
        "These are the fees.",
        *("Pier | Town | Fee", "North | Kiel | $3", "South | Riga | $4"),
        "They include power.",
    ]
