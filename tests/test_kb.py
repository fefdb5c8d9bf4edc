import gzip
import json
import re
import tarfile
from pathlib import Path

import pytest
import zstandard

from conftest import WIKI, by_words
from kb_adapter.base.errors import QuCoError
from kb_adapter.content.chunks import MAX_CHUNK_CHARS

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
    return [
        (passage.title, passage.section, passage.text) for passage in by_words(kb).search(query)
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_page_reads_the_same_however_it_was_saved(wiki, encoding, newline):
    (wiki / "cafe.md").write_text(PAGE, encoding, newline=newline)
    assert found(wiki, "ESPRESSOS") == [
        ("Café Nord", "Menu > Drinks", "Item | Price\nEspresso | 2 €")
    ]
    assert found(wiki, "south")[0][2] == "Run by the south team and Facilities; see [[this]]."
    assert found(wiki, "kantine")[0][0] == "Café Nord"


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
    assert found(wiki, "zeppelin") == [("ok", "", "Zeppelin")]
    assert "broken.MD:3: front matter: this field is ignored" in caplog.text
    assert "binary.md: skipped: not a text file" in caplog.text


def test_hidden_folders_and_links_to_the_outside_are_not_read(wiki, tmp_path):
    (wiki / ".trash").mkdir()
    (wiki / ".trash" / "old.md").write_text("secret")
    (tmp_path / "outside.md").write_text("secret")
    (wiki / "link.md").symlink_to(tmp_path / "outside.md")
    (wiki / "folder").symlink_to(tmp_path)
    (wiki / "a.md").write_text("Zeppelin: [[../outside]], [x](../outside.md), [[.trash/old]]")
    assert found(wiki, "secret") == []
    assert len(found(wiki, "zeppelin")) == 1


def test_a_long_section_is_cut_without_loss(wiki):
    text = " ".join(f"Zeppelin number {number} flew." for number in range(200))
    (wiki / "long.md").write_text(text)
    pieces = [passage.text for passage in by_words(wiki).search("zeppelin", 100)]
    assert max(map(len, pieces)) <= MAX_CHUNK_CHARS
    assert " ".join(sorted(pieces, key=text.index)) == text


def test_chunks_keep_their_headings_and_lines(wiki):
    (passage,) = by_words(wiki).search("espresso")
    assert (passage.id, passage.source) == ("cafe.md#2", str(wiki / "cafe.md"))
    assert (passage.line, passage.end_line) == (9, 11)


def test_code_comments_and_markup_are_no_headings_links_or_text(wiki_of):
    page = "Zeppelin\n\n```sh\n# no heading [[No link]]\n```\n\n<!-- hidden -->"
    kb = by_words(wiki_of({"a": page + "\n\n%%hidden%% ~~hidden~~\n\nHangar\n------\nMoored."}))
    assert kb.search("zeppelin")[0].text == "Zeppelin\n# no heading [[No link]]"
    assert kb.search("moored")[0].section == "Hangar"
    assert (kb.search("hidden"), kb.info().links) == ([], 0)


@pytest.mark.parametrize(
    "title", ['title="relay.toml"', "tab='relay.toml'", 'filename="relay.toml"']
)
def test_a_code_block_keeps_its_title(wiki_of, title):
    kb = by_words(wiki_of({"a": f'```toml {title} linenums="1"\nretries = 3\n```'}))
    assert kb.search("retries")[0].text == "relay.toml:\nretries = 3"


@pytest.mark.parametrize(
    ("front_matter", "cause"),
    [
        (
            "a0: &a0 [x, x]\n"
            + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9)),
            "aliases expand",
        ),
        ("a: " + "[" * 50 + "]" * 50 + "\n", "nested over"),
        ("a: " + "x" * 200_000 + "\n", "it is over"),
    ],
    ids=["aliases", "nesting", "size"],
)
def test_a_yaml_bomb_is_refused_and_the_page_stays(wiki_of, caplog, front_matter, cause):
    assert found(wiki_of({"a": f"---\n{front_matter}---\nZeppelin"}), "zeppelin")
    assert re.search(f"a.md:1: front matter refused: .*{cause}", caplog.text)


def test_yaml_tags_run_nothing(wiki_of, tmp_path):
    page = f"---\ntitle: !!python/object/apply:os.mkdir [{tmp_path}/made]\n---\nZeppelin"
    assert found(wiki_of({"a": page}), "zeppelin")
    assert not (tmp_path / "made").exists()


def test_a_huge_page_is_skipped_by_name(wiki, caplog):
    (wiki / "huge.md").write_text("zeppelin " * 1_200_000)
    (wiki / "huge.txt.gz").write_bytes(gzip.compress(b"zeppelin\n" * 2_000_000))
    assert found(wiki, "zeppelin") == []
    assert len(re.findall(r"huge.\S+ skipped: longer than the limit", caplog.text)) == 2


def test_each_page_is_stemmed_in_its_own_language(wiki_of):
    wiki = wiki_of(
        {
            "de": "Die Häuser der Stadt werden von den Bewohnern selbst verwaltet.",
            "en": "The residents are managing their houses.",
            "zh": "缓存由北方团队维护。",
        }
    )
    for query, page in {
        "Wer verwaltete das Haus?": "de",
        "manage": "en",
        "谁维护缓存": "zh",
    }.items():
        assert [title for title, _, _ in found(wiki, query)] == [page]


def test_one_stray_word_does_not_make_a_page_relevant():
    assert found(WIKI, "How many moons circle Jupiter during a Martian day?") == []
    assert found(WIKI, "Tell me how long samples are kept, please")[0][0] == "Driftwood"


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
        by_words(tmp_path / name)


@pytest.mark.parametrize(("name", "pages"), [("technical-skills", 103), ("meta-kb", 162)])
def test_real_wikis_open_whole(shared_data, tmp_path, name, pages):
    with tarfile.open(shared_data / "wikis" / f"{name}.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    kb = by_words(tmp_path / name)
    info = kb.info()
    assert info.pages == pages
    assert info.links > 5 * info.broken_links
    assert all(problem.message.startswith("broken link") for problem in info.problems)
    assert "retrieval" in kb.search("retrieval augmented generation")[0].titled_text.lower()


def test_too_many_records_are_refused_before_any_is_indexed(monkeypatch):
    monkeypatch.setattr("kb_adapter.index.sources.MAX_PAGES", 2)
    Path("two.jsonl").write_text('{"text": "Harbor"}\n' * 2)
    assert by_words("two.jsonl").search("Harbor")
    Path("three.jsonl").write_text('{"text": "Harbor"}\n' * 3)
    monkeypatch.delattr("kb_adapter.index.sources.chunked")
    with pytest.raises(QuCoError, match=r"limit of 2 pages.*OpenSearch"):
        by_words("three.jsonl")


def test_a_large_folder_is_read_in_other_processes_with_the_same_result(wiki_of, monkeypatch):
    pages = {f"Pier {n}": f"---\nberths: {n}\n---\nSee [[Pier {n + 1}]]." for n in range(30)}
    wiki = wiki_of(pages | {"broken": b"\x89PNG\0\0\0\0\1\2"})

    def indexed(cache):
        monkeypatch.setenv("QUCO_CACHE_DIR", str(wiki.parent / cache))
        kb = by_words(wiki)
        return kb.search("berths 17"), kb.info().problems

    passages, problems = indexed("here")
    assert (passages[0].title, len(problems)) == ("Pier 17", 2)
    monkeypatch.setattr("loky.cpu_count", lambda: 2)
    monkeypatch.setattr("kb_adapter.index.parallel._BATCH_BYTES", 100)
    monkeypatch.setattr("kb_adapter.index.sources._only_page", None)  # so that this process cannot
    assert indexed("elsewhere") == (passages, problems)
