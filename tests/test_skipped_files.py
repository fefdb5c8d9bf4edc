"""What a folder's other files cost: a line in `quco kb info`, and never the rest."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from PIL import Image
from reportlab.pdfgen.canvas import Canvas

from conftest import ROOT
from kb_adapter import open_kb, register_reader
from kb_adapter.base.errors import QuCoError
from kb_adapter.readers import READERS

PDF = ROOT / "tests" / "documents" / "libreoffice" / "facts.pdf"


@pytest.fixture
def wiki(wiki_of):
    return wiki_of({"docs/Team Wren": "Zeppelin"})


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def skipped(wiki):
    kb = open_kb(wiki)
    assert kb.search("zeppelin")[0].title == "Team Wren"
    return {
        Path(file.source).relative_to(wiki).as_posix(): file.message.removeprefix("skipped: ")
        for file in kb.info().skipped
    }


def test_each_skipped_file_is_listed_with_its_cause(wiki, quco):
    locked, scan = (
        Canvas(str(wiki / "locked.pdf"), encrypt="secret"),
        Canvas(str(wiki / "scan.pdf")),
    )
    locked.drawString(72, 700, "Salaries")
    scan.drawInlineImage(Image.new("L", (9, 9)), 0, 0)
    locked.save(), scan.save()
    (wiki / "cut.pdf").write_bytes(PDF.read_bytes()[:999])
    (wiki / "locked.docx").write_bytes(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1")
    with zipfile.ZipFile(wiki / "bomb.xlsx", "w") as archive:
        archive.writestr("xl/workbook.xml", "")
        archive.filelist[0].file_size = 4 * 10**9
    write(
        wiki, {"cut.pptx": "PK", "old.doc": "", "package.json": "{}", "a.png": "", "~$a.docx": ""}
    )
    write(wiki, {"p.csv": "text\nA", "ragged.csv": "a,b\n1,2,3", "data.csv": "a,b\n" * 20_002})
    causes = {
        "bomb.xlsx": "it unpacks to over the limit of 400 MB",
        "cut.pdf": "not a valid .pdf file",
        "cut.pptx": "not a valid .pptx file",
        "data.csv": "longer than the limit of 10,000,000 characters or 20,000 rows",
        "locked.docx": "it needs a password",
        "locked.pdf": "it needs a password",
        "old.doc": "nothing reads .doc files; save it as .docx",
        "p.csv": "it is a file of passages",
        "package.json": "it is data",
        "ragged.csv": "line 2: not a valid row",
        "scan.pdf": "it is a scan without text",
    }
    assert {name: cause[: len(causes[name])] for name, cause in skipped(wiki).items()} == causes
    shown = quco("kb", "info", wiki)[1]
    assert "1 images and other attachments" in shown
    assert f"skipped (11)\n  {wiki / 'bomb.xlsx'}: it unpacks" in shown
    assert len(json.loads(quco("kb", "info", wiki, "--json")[1])["problems"]) == 11


@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [
        ("MAX_SECONDS", 0.2, "over the limit of 0.2 seconds"),
        pytest.param(
            *("MAX_MEMORY_MB", 60, "60 MB of memory"),
            marks=pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits memory"),
        ),
    ],
)
def test_a_file_that_takes_too_much_costs_only_itself(wiki, monkeypatch, limit, value, cause):
    write(wiki, {"huge.html": "<p><b>a</b>" * 2_000_000})
    with monkeypatch.context() as patch:
        patch.setattr(f"kb_adapter.readers.worker.{limit}", value)
        assert cause in skipped(wiki)["huge.html"]
    shutil.copy(PDF, wiki)
    assert open_kb(wiki).search("Ledgerline")[0].section == "Page 1 > Storage"


def test_stray_and_generated_files_leave_a_wiki_as_it_was(wiki, caplog):
    made = "docs/Team Wren.html", "site/team-wren/index.html", "site/gone.html", "htmlcov/a.html"
    write(wiki, dict.fromkeys((*made, "public/Prices.html"), "<p>Blimp") | {"build.py": ""})
    assert [passage.title for passage in open_kb(wiki).search("blimp", 9)] == ["Prices"]
    assert (skipped(wiki).keys(), caplog.text) == ({*made, "build.py"}, "")


def test_a_stray_index_does_not_make_a_store_of_documents(tmp_path):
    write(tmp_path / "kb", {"search.index": "", "package.json": "{}", "Pier.html": "Zeppelin"})
    assert open_kb(tmp_path / "kb").search("zeppelin")[0].title == "Pier"


def test_a_document_is_read_once_its_extra_is_installed(wiki, tmp_path):
    shutil.copy(PDF, wiki)
    # A virtual environment's packages, but for one.
    (packages := tmp_path / "packages").mkdir()
    installed = Path(pytest.__file__).parent.parent
    for package in installed.iterdir():
        if "pdfium" not in package.name:
            (packages / package.name).symlink_to(package)
    paths = [str(ROOT), str(packages)]
    code = f"import sys; sys.path += {paths}; import kb_adapter; kb_adapter.open_kb({str(wiki)!r})"
    python = Path(sys.executable).resolve()
    told = subprocess.run([python, "-S", "-c", code], capture_output=True, text=True).stderr
    assert "facts.pdf: skipped: reading .pdf files needs the 'documents' extra" in told
    assert skipped(wiki) == {}


def test_a_folder_of_skipped_files_says_why_it_is_empty(tmp_path, quco):
    write(tmp_path / "kb", {"old.doc": ""})
    status, _, errors = quco("kb", "info", "kb")
    assert (status, "old.doc: skipped: nothing reads .doc files" in errors) == (2, True)


def test_a_reader_of_your_own(wiki, monkeypatch):
    monkeypatch.setitem(READERS, ".org", None)  # so that it is taken out again
    write(wiki, {"pier.ORG": "* Pier\n** Cranes\nTwo blimps, says [[Team Wren]].", "bad.org": ""})

    def from_org(path):
        return path.read_text()[0].replace("*", "#") + path.read_text()[1:].replace("**", "##")

    register_reader(".org", from_org)
    passage = open_kb(wiki).search("blimps")[0]
    assert (passage.title, passage.section, passage.line) == ("Pier", "Cranes", None)
    assert skipped(wiki)["bad.org"].startswith("its reader failed: IndexError")
    register_reader(".org", lambda path: "Kites")
    assert open_kb(wiki / "bad.org").search("kites")
    assert skipped(wiki) == {}
    with pytest.raises(QuCoError, match="must look like"):
        register_reader("org", from_org)
