"""A table's rows say the same in each format, with all that a reader takes from around them."""

import csv
from pathlib import Path

import openpyxl
import pytest

from kb_adapter import open_kb
from quco import QuCo
from reading import lines

# A note, the rows, and the lines that they give under their header.
TABLES = {
    "ticks": (
        "",
        "Pier,Power,Water/North,✓,✗/South,☐,✅ by day",
        "North | Yes | No/South | No | Yes, by day",
    ),
    "brackets": (
        "",
        "Pier,Gain,Built/North,($950),(1990)/South,$40,new",
        "North | -$950 | (1990)/South | $40 | new",
    ),
    "spaces": ("", "Pier,Area,Phone/North,15\xa0000,555 123 456", "North | 15,000 | 555 123 456"),
    "groups": (
        "",
        "Pier,Boats,Cranes/Old,,/North,4,1/New,,/South,9,2/Total,13,3",
        "North (Old) | 4 | 1/South (New) | 9 | 2/Total | 13 | 3",
    ),
    "a row without values": (
        "",
        "Pier,Boats,Kind/North,4,a/East,,/South,9,b",
        "North | 4 | a/East |  |/South | 9 | b",
    ),
    "keys given once": (
        "",
        "Pier,Boat,Fee/North,Yacht,€3/,Barge,€9/South,Yacht,€4/,Barge,€8",
        "North | Yacht | €3/North | Barge | €9/South | Yacht | €4/South | Barge | €8",
    ),
    "thousands": (
        "All amounts are in thousands",
        "Pier,Rent,Boats,Use/North,$420,7,40%",
        "North | $420 thousand | 7 | 40%",
    ),
    "an exception": (
        "(in millions of euros, except berths)",
        "Item,2025,2026/Rent,4.2,5/Berths,70,80",
        "Rent | €4.2 million | €5 million/Berths | 70 | 80",
    ),
    "no scale": (
        "Boats moor in thousands of ports.",
        "Pier,Length (m),Fee/North,90,4",
        "North | 90 | 4",
    ),
}


def saved(kind, note, table):
    rows, path = [row.split(",") for row in table.split("/")], Path(f"a.{kind}")
    if kind == "csv":
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([[note], *rows])
    elif kind == "xlsx":
        book = openpyxl.Workbook()
        for row in [[note], *rows]:
            book.active.append(row)
        book.save(path)
    elif kind == "html":
        body = "".join(f"<tr><td>{'<td>'.join(row)}" for row in rows)
        path.write_text(f"<p>{note}</p><table>{body}</table>")
    else:
        header, *body = (f"|{'|'.join(row)}|" for row in rows)
        path.write_text("\n".join((note, "", header, "|-" * len(rows[0]), *body)))
    return path


@pytest.mark.parametrize("kind", ["csv", "xlsx", "html", "md"])
@pytest.mark.parametrize("name", TABLES)
def test_each_row_stands_alone(name, kind):
    note, table, expected = TABLES[name]
    rows = lines(saved(kind, note, table))[1 + bool(note) :]
    assert [row.removesuffix(" –") for row in rows] == expected.split("/")


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("Rent ($000)", "$42 thousand"),
        ("Rent (£m)", "£42 million"),
        ("Rent in EUR millions", "EUR 42 million"),
        ("Rent (k€)", "€42 thousand"),
        ("Rent (thousands)", "42 thousand"),
    ],
)
def test_a_columns_name_gives_its_scale_to_its_numbers(name, cell):
    assert lines(saved("csv", "", f"Pier,{name},Boats/North,42,7")) == [
        "Pier | Rent | Boats",
        f"North | {cell} | 7",
    ]


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
@pytest.mark.parametrize("corner", [("Pier", ""), ("", "Pier")])
def test_a_header_that_was_merged_before_it_was_saved(kind, corner):
    table = "{},Fee,,Boats,/{},2025,2026,2025,2026/North,€3,€4,7,8".format(*corner)
    assert lines(saved(kind, "", table)) == [
        "Pier | Fee 2025 | Fee 2026 | Boats 2025 | Boats 2026",
        "North | €3 | €4 | 7 | 8",
    ]


def test_a_header_of_three_rows_with_merged_groups_and_a_note():
    Path("a.html").write_text("""<table><tr><th rowspan=3>Pier<th colspan=4>Fee
        <tr><th colspan=2>Day<th colspan=2>Night<tr><th>Yacht<th>Barge<th>Yacht<th>Barge
        <tr><td>North<td>1<td>2<td>3<td>4<tr><th colspan=5>Closed<tr><td>East<td>5<td>6<td>7<td>8
        <tr><td colspan=5>Fees include power.</table>""")
    assert lines("a.html") == [
        "Pier | Fee Day Yacht | Fee Day Barge | Fee Night Yacht | Fee Night Barge",
        "North | 1 | 2 | 3 | 4",
        "East (Closed) | 5 | 6 | 7 | 8",
        "Fees include power.",
    ]


def test_a_gap_before_more_numbers_parts_no_tables():
    assert lines(saved("csv", "", "Pier,Fee,,Boats,Cranes/North,€3,,7,1")) == [
        "Pier | Fee | Boats | Cranes",
        "North | €3 | 7 | 1",
    ]


def test_empty_rows_between_groups_part_no_tables():
    table = "Pier,Boats,Cranes/Old/North,4,1//New/South,9,2//Staff/Name,Role,Age/Imke,Pilot,40"
    assert lines(saved("xlsx", "", table)) == [
        *("Pier | Boats | Cranes", "North (Old) | 4 | 1", "South (New) | 9 | 2"),
        *("Staff", "Name | Role | Age", "Imke | Pilot | 40"),
    ]


def test_other_numbers_tell_what_a_point_means():
    Path("a.csv").write_text("Pier;Area;Depth\nNorth;15.000;9,5\nSouth;2 400,25;1,250\n")
    assert lines("a.csv")[1:] == ["North | 15,000 | 9.5", "South | 2,400.25 | 1.250"]
    assert open_kb("a.csv").info().problems == []


def test_a_number_that_nothing_decides_is_reported():
    Path("a.csv").write_text("Pier;Area\nNorth;800\nSouth;15.000\n")
    (problem,) = open_kb("a.csv").info().problems
    assert str(problem).startswith("a.csv:3: '15.000' is ambiguous: '.' is read as a decimal point")


@pytest.mark.parametrize(
    ("table", "true", "false"),
    [
        (
            "Berth,Toll,/,2031,2032/Quayside,€61,€67/Lockside,€83,€89",
            "The 2032 toll of Quayside is €67.",
            "The 2031 toll of Quayside is €67.",
        ),
        (
            "Berth,Shore power,Showers/Quayside,✓,✗/Lockside,✗,✓",
            "Quayside has shore power.",
            "Quayside has showers.",
        ),
        (
            "Berth,Takings ($000),Result/Quayside,7400,($310)/Lockside,900,$25",
            "The takings of Quayside are $7.4 million.",
            "The result of Quayside is $310.",
        ),
        (
            "Berth,Result/Quayside,($310)/Lockside,$25",
            "Quayside made a loss of $310.",
            "Quayside made a profit of $310.",
        ),
    ],
)
def test_a_value_counts_only_in_its_own_place(table, true, false):
    rag = QuCo(kb=saved("csv", "", table))
    assert rag.check(true).sentences[0].status != "unsupported"
    assert rag.check(false).sentences[0].status != "supported"


def test_names_over_a_whole_header_and_a_stray_last_line():
    assert lines(saved("csv", "", "Place,,Size,/Pier,Town,Boats,Cranes/North,Kiel,7,1/---")) == [
        "Place Pier | Place Town | Size Boats | Size Cranes",
        "North | Kiel | 7 | 1",
        "---",
    ]
