import gzip
import json
import tarfile

import pytest
import zstandard

from kb_adapter import open_kb
from kb_adapter.errors import QuCoError
from kb_adapter.passages import MAX_PASSAGE_CHARS

PAGE = """---
Title: Café Nord
aliases: [Kantine]
---
Run by **[[teams/Team Süd|the south team]]** and [[Facilities#Kitchen]]; see `[[this]]`.

## Menu
### Drinks
| Item | Price |
|---|---|
| Espresso | 2 € |
"""
PASSAGES = [{"title": "Zürich", "text": 'A "lake", a city.'}, {"title": "Bern", "text": "Bears."}]
JSON_LINES = "".join(json.dumps(passage, ensure_ascii=False) + "\n" for passage in PASSAGES)


@pytest.fixture
def wiki(tmp_path):
    (tmp_path / "wiki").mkdir()
    (tmp_path / "wiki" / "cafe.md").write_text(PAGE)
    return tmp_path / "wiki"


def found(kb, query):
    return [(passage.title, passage.section, passage.text) for passage in open_kb(kb).search(query)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_page_reads_the_same_however_it_was_saved(wiki, encoding, newline):
    (wiki / "cafe.md").write_text(PAGE, encoding, newline=newline)
    assert found(wiki, "ESPRESSOS") == [
        ("Café Nord", "Menu > Drinks", "Item | Price\nEspresso | 2 €")
    ]
    assert found(wiki, "south")[0][2] == "Run by the south team and Facilities; see [[this]]."
    assert open_kb(wiki).titles == {"cafe nord", "kantine"}


def test_a_page_in_a_legacy_script(wiki):
    text = "Москва является столицей России и крупнейшим городом страны.\n" * 5
    (wiki / "moscow.md").write_text(text, "cp1251")
    assert found(wiki, "Москва")[0][0] == "moscow"


@pytest.mark.parametrize("query", ["zeppelin", "the of", "", "?"])
def test_nothing_relevant_gives_nothing(wiki, query):
    assert found(wiki, query) == []


def test_a_bad_file_costs_a_warning_not_the_wiki(wiki, caplog):
    (wiki / "broken.MD").write_text("---\ntitle: ok\ntags: [a\n---\nZeppelin")
    (wiki / "binary.md").write_bytes(b"\x89PNG\0\0\0\0\1\2")
    assert found(wiki, "zeppelin") == [("broken", "", "Zeppelin")]
    assert "broken.MD:4: front matter ignored" in caplog.text
    assert "binary.md: not a text file" in caplog.text


def test_hidden_folders_and_links_to_the_outside_are_not_read(wiki, tmp_path):
    (wiki / ".trash").mkdir()
    (wiki / ".trash" / "old.md").write_text("secret")
    (tmp_path / "outside.md").write_text("secret")
    (wiki / "link.md").symlink_to(tmp_path / "outside.md")
    assert found(wiki, "secret") == []


def test_a_long_section_is_cut_without_loss(wiki):
    text = " ".join(f"Zeppelin number {number} flew." for number in range(200))
    (wiki / "long.md").write_text(text)
    pieces = [passage.text for passage in open_kb(wiki).search("zeppelin", 100)]
    assert max(map(len, pieces)) <= MAX_PASSAGE_CHARS
    assert " ".join(sorted(pieces, key=text.index)) == text


def test_the_cache_is_reused_until_a_page_changes(wiki, tmp_path):
    def stores():
        return {path: path.stat().st_mtime_ns for path in tmp_path.glob("cache/**/passages.jsonl")}

    open_kb(wiki)
    first = stores()
    open_kb(wiki)
    assert stores() == first
    (wiki / "cafe.md").write_text("Zeppelin")
    assert found(wiki, "zeppelin")
    assert len(stores()) == 1
    assert list(wiki.iterdir()) == [wiki / "cafe.md"]


def test_a_damaged_cache_is_rebuilt(wiki, tmp_path):
    expected = found(wiki, "espresso")
    for name in ("passages.jsonl", "offsets.npy", "titles.json", "vocab.index.json"):
        (file,) = tmp_path.glob(f"cache/**/{name}")
        file.write_bytes(file.read_bytes()[:9])
        assert found(wiki, "espresso") == expected


def test_a_cache_that_cannot_be_written_is_named(wiki, tmp_path):
    (tmp_path / "cache").write_text("a file is in the way")
    with pytest.raises(QuCoError, match=r"cache.*cannot be written"):
        open_kb(wiki)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.jsonl", f"\ufeff{JSON_LINES}\n\n".replace("\n", "\r\n").encode()),
        ("p.json", json.dumps(PASSAGES, indent=2).replace("title", "Title").encode()),
        ("p.JSONL.GZ", gzip.compress(JSON_LINES.encode("utf-16"))),
        ("p.jsonl.zst", b"".join(zstandard.compress(x.encode()) for x in JSON_LINES.splitlines())),
        ("p.tsv", 'id\ttext\ttitle\n1\t"A ""lake"", a city."\tZürich\n\t\t\n'.encode()),
        ("p.csv", 'Title;Text\r\nZürich;"A ""lake"", a city."\r\n'.encode("cp1252")),
        ("p.csv", 'sep=,\nMy report,\n\ntitle,text\nZürich,"A ""lake"", a city."'.encode()),
        ("p.jsonl", json.dumps({"contents": '"Zürich"\nA "lake", a city.'}).encode()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_passages_file(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert found(tmp_path / name, "zurich") == [("Zürich", "", 'A "lake", a city.')]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("p.jsonl", f"{JSON_LINES}{{oops\n{JSON_LINES}".encode(), "p.jsonl:3: not valid JSON"),
        ("p.jsonl", b'{"title": "A", "body": "b"}', "p.jsonl:1: no 'text'.*title, body"),
        ("p.json", b'[{"text": "a"},\n7]', "p.json:2: expected an object"),
        ("p.json", b'[{"text": "a"},', "not closed"),
        ("p.json", b"[" * 100_000, "nested too deep"),
        ("p.jsonl.gz", gzip.compress(JSON_LINES.encode())[:-12], "cannot be read"),
        ("p.jsonl.zst", zstandard.compress(JSON_LINES.encode())[:-4], "ends too early"),
        ("p.csv", b"title,text\nA,b,c\n", "p.csv:2: not a valid row"),
        ("p.jsonl", b"", "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_passages_file_is_refused_with_its_line(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(QuCoError, match=cause):
        open_kb(tmp_path / name)


@pytest.mark.parametrize(("name", "pages"), [("technical-skills", 103), ("meta-kb", 162)])
def test_real_wikis_open_whole(shared_data, tmp_path, name, pages):
    with tarfile.open(shared_data / "wikis" / f"{name}.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    kb = open_kb(tmp_path / name)
    assert len(list(kb.pages())) == pages
    assert "retrieval" in kb.search("retrieval augmented generation")[0].titled_text.lower()
