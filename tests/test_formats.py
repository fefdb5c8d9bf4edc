"""The same facts as real programs saved them (documents/save.sh), and what each format hides."""

import shutil
from datetime import datetime
from pathlib import Path

import docx
import openpyxl
import pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import RGBColor
from openpyxl.comments import Comment
from openpyxl.styles import Font
from reportlab.pdfgen.canvas import Canvas

from conftest import ROOT
from kb_adapter import open_kb
from kb_adapter.base.errors import QuCoError
from kb_adapter.readers import read_pages
from quco import QuCo
from reading import lines

DOCUMENTS = ROOT / "tests" / "documents"
SAVED = sorted(path.relative_to(DOCUMENTS).as_posix() for path in DOCUMENTS.glob("*/*"))

# Each fact, with a part of it and what makes that false.
FACTS = [
    ("Team Osprey was founded in 2017.", "2017", "2012"),
    ("Team Osprey was founded by Imke Valdersen.", "Imke Valdersen", "Greta Holm"),
    ("Team Osprey is based in Ålesund.", "Ålesund", "Bergen"),
    ("The night shift is led by Tobiah Quennell.", "Tobiah Quennell", "Ivo Brandt"),
    ("The café on the pier is run by Søren Abildgård.", "Søren Abildgård", "Mads Eide"),
    ("Team Wren maintains the Tidewatch service.", "Tidewatch", "Starboard"),
    ("The Ledgerline database listens on port 6432.", "6432", "5432"),
    ("Backups of Ledgerline are kept for 35 days.", "35", "3"),
    ("Ledgerline does not support nested transactions.", "does not support", "supports"),
    ("Uploads to the Dockbox portal are limited to 250 MB.", "MB", "GB"),
    ("The Dockbox portal moved to Rotterdam.", "Rotterdam", "Antwerp"),
    ("The Dockbox portal moved on 14 March 2023.", "March", "May"),
    ("A Dockbox licence costs €1,450 per year.", "1,450", "1,540"),
    ("The city of Bollard is Gdańsk.", "Gdańsk", "Porto"),
    ("Bollard has 64 GB of memory.", "64", "128"),
    ("The owner of Capstan is Anselm Okonkwo.", "Anselm Okonkwo", "Ysolde Marchetti"),
    ("Davit has 32 GB of memory.", "32", "64"),
    ("The emergency boiler is inspected by Halloran Marine.", "Halloran", "Corrigan"),
    ("The emergency boiler is inspected every 18 months.", "18", "5"),
    ("Visitors must wear a helmet in the Graving Dock.", "Graving", "Floating"),
]
TRUE = [fact for fact, _, _ in FACTS]
IN_A_ROW = [fact for fact in TRUE if fact.startswith(("The city", "The owner"))]  # hard to read
FALSE = [fact.replace(part, other) for fact, part, other in FACTS]


def verdicts(kb, sentences):
    rag = QuCo(kb=kb)
    return {text: rag.check(text).sentences[0].status for text in sentences}


@pytest.mark.parametrize("name", ["facts.md", *SAVED])
def test_twenty_facts_get_the_same_verdicts_in_each_format(name):
    expected = dict.fromkeys(TRUE, "supported") | dict.fromkeys(FALSE, "unsupported")
    found = verdicts(DOCUMENTS / name, expected)
    unsure = {text: "supported" for text in IN_A_ROW if found[text] == "unknown"}
    assert found | unsure == expected


@pytest.mark.parametrize(
    ("name", "section"),
    [
        ("libreoffice/facts.pdf", "Page 1 > Servers"),
        ("libreoffice/slides.pdf", "Page 4 > Servers"),
        ("pandoc/facts.pptx", "Slide 4 > Servers"),
        ("libreoffice/facts.xlsx", "Sheet facts"),
        ("libreoffice/facts.docx", "Servers"),
        ("pandoc/facts.html", "Servers"),
        ("pandoc/facts.rst", "Servers"),
    ],
)
def test_a_citation_gives_the_place(name, section):
    (claim, *_) = QuCo(kb=DOCUMENTS / name).check("Davit has 32 GB of memory.").sentences[0].claims
    assert (claim.source, claim.section) == (str(DOCUMENTS / name), section)
    assert "Davit |  | 32 GB | Perpetua Lindqvist" in lines(DOCUMENTS / name)


def test_the_number_of_a_page_is_no_evidence():
    claims = ["Team Wren maintains 2 services.", "Capstan has 4 owners.", "Bollard has 4 pages."]
    assert "supported" not in verdicts(DOCUMENTS / "libreoffice/slides.pdf", claims).values()


@pytest.mark.parametrize("kind", ["docx", "html", "pptx", "rst", "pdf"])
def test_links_are_followed(wiki_of, kind):
    wiki = wiki_of({"pager": "Escalate after ten minutes."})
    shutil.copy(max(DOCUMENTS.glob(f"*/facts.{kind}")), wiki)
    kb = open_kb(wiki)
    assert (kb.info().links, kb.info().broken_links) == (1, 0)
    assert kb.search("Who maintains Tidewatch?")[1].via.title == "Harbor Handbook"


def test_html_without_what_no_reader_takes_for_its_content():
    Path("a.html").write_text("""<title>Pier</title><style>.old, p::before {display: none}</style>
        <header>No</header><nav>No</nav><div role=navigation>No</div><script>No</script>
        <p>It holds <del>No</del><b>10</b><sup>6</sup> List&lt;Crate&gt;<!-- No --><p class=old>No
        <p hidden>No<p style="font-size:0">No<p style="font-size:0.9em">Small<template>No</template>
        <table><tr><th>Pier<th>Crane<th>Load<tr><td rowspan=2>North<td>A<td>5 t<tr><td>B<td></table>
        <table><tr><th>Owner<td>Imke<tr><th>Deputy<td>Tobiah</table><footer>No</footer>""")
    assert lines("a.html") == [
        "It holds 10⁶ List<Crate>",
        "Small",
        "Pier | Crane | Load",
        "North | A | 5 t",
        "North | B | –",
        "Owner: Imke",
        "Deputy: Tobiah",
    ]


def test_rst_reads_sphinx_and_no_other_file():
    Path("secret.txt").write_text("No")
    Path("a.rst").write_text(
        ":Owner: Imke\n\n.. No\n\n.. include:: secret.txt\n\n"
        ".. raw:: html\n   :file: secret.txt\n\n"
        ".. csv-table::\n   :file: secret.txt\n\n.. todo:: No\n\n"
        "Call :func:`~moor`, as :doc:`the guide <guide>` says.\n\n"
        ".. versionadded:: 2.1\n   It has a winch.\n\n.. code-block:: sh\n\n   moor --fast\n"
    )
    assert lines("a.rst") == [
        "Owner: Imke",
        "Call moor, as the guide says.",
        "versionadded 2.1:",
        "It has a winch.",
        "moor --fast",
    ]


def test_word_with_its_changes_accepted():
    document = docx.Document()
    paragraph = document.add_paragraph("The pier is ")
    paragraph.add_run("No").font.hidden = True
    paragraph.add_run("No").font.strike = True
    paragraph.add_run("No").font.color.rgb = RGBColor(255, 255, 255)
    document.styles["Emphasis"].font.hidden = True
    paragraph.add_run("No", "Emphasis")
    for change, text in {"del": "No", "moveFrom": "No", "ins": "90 m long."}.items():
        run = f"<w:r><w:t>{text}</w:t></w:r>"
        paragraph._p.append(parse_xml(f"<w:{change} {nsdecls('w')}>{run}</w:{change}>"))
    document.add_comment(paragraph.runs[0], "No")
    for rows in (["Pier", "Crane"], ["North", "A"], ["", "B"]), (["Port:", "Kiel"],):
        table = document.add_table(0, 2)
        for row in rows:
            for cell, text in zip(table.add_row().cells, row, strict=True):
                cell.text = text
    document.tables[0].cell(1, 0).merge(document.tables[0].cell(2, 0))
    document.save("a.docx")
    assert lines("a.docx") == [
        "The pier is 90 m long.",
        *("Pier | Crane", "North | A", "North | B", "Port: Kiel"),
    ]


def test_slides_as_the_audience_sees_them():
    deck = pptx.Presentation()
    slides = [deck.slides.add_slide(deck.slide_layouts[1]) for _ in range(4)]
    for slide, title in zip(slides, ["Cranes", "No", "", "Sales rose 5%"], strict=True):
        slide.shapes.title.text = title
    slides[0].placeholders[1].text, slides[2].placeholders[1].text = "Two", "Untitled"
    slides[0].notes_slide.notes_text_frame.text = "No"
    slides[0].shapes.add_textbox(deck.slide_width, 0, 99, 99).text = "No"
    slides[1].element.set("show", "0")
    deck.save("a.pptx")
    (page,) = read_pages(Path("a.pptx"))
    assert [(section.heading, section.text) for section in page.sections] == [
        ("Slide 1 > Cranes", "Two\n"),
        ("Slide 3", "Untitled\n"),
        ("Slide 4 > Sales rose 5%", "Sales rose 5%\n"),
    ]


def test_cells_as_the_sheet_shows_them():
    book = openpyxl.Workbook()
    sheet = book.active
    rows = [
        ["Prices"],
        ["Plan", "Cost", "Rebate", "Since", "No"],
        ["Basic", 1234.5, 0.15, datetime(2024, 2, 1), "No"],
        ["No", 1],
        [],
        ["Plus", 0.1 + 0.2, "No", "#DIV/0!"],
        [],
        ["Crane", "Load"],
        ["A", 5],
    ]
    for row in rows:
        sheet.append(row)
    for cell, pattern in {"B3": "[$€-407]#,##0.00", "C3": "0%", "B9": '0" t"'}.items():
        sheet[cell].number_format = pattern
    sheet["C6"].font, sheet["A3"].comment = Font(strike=True), Comment("No", "")
    sheet["XFD1048576"].font = Font(bold=True)
    sheet.column_dimensions["E"].hidden = sheet.row_dimensions[4].hidden = True
    book.create_sheet().append(["No"])
    book.worksheets[1].sheet_state = "hidden"
    book.save("a.xlsx")
    assert lines("a.xlsx") == [
        "Prices",
        "Plan | Cost | Rebate | Since",
        "Basic | €1,234.50 | 15% | 2024-02-01",
        "Plus | 0.3 |  | –",
        "Crane | Load",
        "A | 5 t",
    ]


def test_a_pdf_without_what_cannot_be_seen_or_is_struck_out():
    pdf = Canvas("a.pdf")
    pdf.drawString(72, 700, "The pier is long.")
    pdf.drawString(72, 650, "No")
    pdf.line(72, 654, 90, 654)
    pdf.drawString(72, 600, "No")
    pdf.rect(70, 595, 30, 20, fill=True)
    pdf.drawString(-300, 550, "No")
    pdf.rect(70, 445, 200, 20, fill=True)
    pdf.setFillGray(1)
    pdf.drawString(72, 500, "No")
    pdf.drawString(72, 450, "White on black.")
    pdf.setFillGray(0)
    pdf.drawString(72, 400, "No", mode=3)
    pdf.save()
    assert lines("a.pdf") == ["The pier is long.", "White on black."]


def test_sentences_and_tables_run_on_over_the_pages_of_a_pdf():
    pages = [
        [["It was never true, whatever the pilots have told the visitors, that"]],
        [
            ["Bollard is in Porto. It is in Kiel."],
            [],
            ["Server", "City", "Memory"],
            ["A", "B", "1"],
        ],
        [["Davit", "", "32 GB"], ["Capstan", "Porto", "8 GB"]],
    ]
    pdf = Canvas("a.pdf")
    for number, rows in enumerate(pages, 1):
        pdf.drawString(72, 800, "Harbor Ltd")
        for row, cells in enumerate(rows):
            for column, text in enumerate(cells):
                pdf.drawString(72 + 100 * column, 700 - 20 * row, text)
        pdf.drawString(300, 40, f"Page {number} of 3")
        pdf.showPage()
    pdf.save()
    (page,) = read_pages(Path("a.pdf"))
    assert [f"{section.heading}: {section.text.strip()}" for section in page.sections] == [
        f"Page 1: {pages[0][0][0]} Bollard is in Porto.",
        "Page 2: It is in Kiel.",
        "Page 2: Server | City | Memory",
        "Page 2: A | B | 1",
        "Page 3: Server | City | Memory",
        "Page 3: Davit |  | 32 GB",
        "Page 3: Capstan | Porto | 8 GB",
    ]


@pytest.mark.parametrize(
    "content",
    [
        'Server,City\nBollard,"Kiel, Nord"\n',
        "sep=;\r\n;\r\nServer;City;\r\n\r\nBollard;Kiel, Nord;\r\n",
        "Server\tCity\nBollard\tKiel, Nord",
    ],
)
def test_the_rows_of_a_plain_csv_are_facts(content):
    Path("a.csv").write_text(content, newline="")
    assert lines("a.csv") == ["Server | City", "Bollard | Kiel, Nord"]


@pytest.mark.parametrize("text", ['"Heroes" is a song', '"Never closed'])
def test_a_stray_quote_that_opens_a_cell_is_named(text):
    Path("a.tsv").write_text(f"title\ttext\nA\tIt is 5 m\nB\t{text}\nC\tLast\n")
    with pytest.raises(QuCoError, match=r'a.tsv:3: not a valid row: .* starts with " must end'):
        list(read_pages(Path("a.tsv")))


def test_a_long_table_has_its_header_in_each_chunk():
    Path("a.csv").write_text("Crane,Load\n" + "".join(f"Hoist{n},{n} t\n" for n in range(300)))
    assert open_kb("a.csv").search("Hoist299")[0].text.startswith("Crane | Load\nHoist")


def test_a_document_goes_by_its_file_name(wiki_of):
    wiki = wiki_of({"pager": "See [this](Pier%20rules.pdf), [[Pier rules.pdf]], [no](gone.pdf)."})
    shutil.copy(DOCUMENTS / "libreoffice/facts.pdf", wiki / "Pier rules.pdf")
    kb = open_kb(wiki)
    assert (kb.info().links, kb.info().broken_links) == (3, 0)
    assert kb.search("pier rules")[0].title == "Harbor Handbook"


def test_a_header_of_two_rows():
    Path("a.csv").write_text("Crane,Load\n,t\nA,5\n")
    Path("a.html").write_text("""<table><tr><th rowspan=2>Crane<th colspan=2>Load
        <tr><th>2025<th>2026<tr><td>A<td>5<td>6""")
    assert lines("a.csv") == ["Crane | Load (t)", "A | 5"]
    assert lines("a.html") == ["Crane | Load 2025 | Load 2026", "A | 5 | 6"]


def test_a_cell_that_says_text_is_no_header():
    Path("a.csv").write_text("Saved in May, 2024\nField,Type,Size\nid,number,4\nname,text,80\n")
    assert lines("a.csv")[1:] == ["Field | Type | Size", "id | number | 4", "name | text | 80"]


def test_a_quoted_cell_of_a_tsv_may_hold_lines():
    Path("a.tsv").write_text('title\ttext\nA\t"One\nand ""two"""\nB\tThree\n')
    assert [(page.source, page.sections[0].text) for page in read_pages(Path("a.tsv"))] == [
        ("a.tsv:2", 'One\nand "two"'),
        ("a.tsv:4", "Three"),
    ]
