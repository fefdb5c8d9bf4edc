import json
import random
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from conftest import by_words
from kb_adapter.base.errors import QuCoError
from kb_adapter.index import segment, sources, watcher
from quco import QuCo

PAGES = {f"page{number}": f"Text number {number}." for number in range(20)}


def titles(kb, query):
    return [passage.title for passage in kb.search(query)]


@pytest.fixture
def files_read(monkeypatch):
    names, read_pages = [], sources.read_pages
    monkeypatch.setattr(
        sources, "read_pages", lambda path: names.append(path.stem) or read_pages(path)
    )
    return names


@pytest.fixture(params=["by scanning", "by notices"])
def noticing(request, monkeypatch):
    if request.param == "by notices":
        if sys.platform != "linux":
            pytest.skip("only Linux gives notices")
        monkeypatch.setattr(watcher, "_PAUSE_WITH_NOTICES", 1e9)
        monkeypatch.setattr(watcher, "_FEW_FILES", 0)


def test_the_next_search_sees_each_change_and_reads_nothing_else(wiki_of, files_read, noticing):
    wiki = wiki_of(PAGES)
    kb = by_words(wiki)
    files_read.clear()
    wiki_of({"page3": "Zeppelin"})
    assert titles(kb, "zeppelin") == ["page3"]
    wiki_of({"page3": "Mongoose", "new/deep/added": "Zeppelin"})
    assert (titles(kb, "zeppelin"), titles(kb, "mongoose")) == (["added"], ["page3"])
    wiki_of({"new/deep/added": "Aardvark"})
    assert titles(kb, "aardvark") == ["added"]
    shutil.rmtree(wiki / "new")
    assert titles(kb, "aardvark") == []
    assert titles(by_words(wiki), "mongoose") == ["page3"]
    assert sorted(files_read) == ["added", "added", "page3", "page3"]
    assert len(list(wiki.iterdir())) == len(PAGES)


def test_an_idle_wiki_keeps_its_snapshot(wiki_of, noticing):
    kb = by_words(wiki_of(PAGES))
    first = kb.current()
    wiki_of({".obsidian/workspace": "Moved a pane."})
    assert kb.current() is first


def test_a_running_checker_follows_the_wiki(wiki_of):
    wiki = wiki_of(PAGES | {"Team Nord": "Team Nord is based in Kiel."})
    rag = QuCo(kb=wiki)

    def statuses():
        report = rag.check("Team Nord is based in Kiel. Team Nord is based in Bonn.")
        return [sentence.status for sentence in report.sentences]

    assert statuses() == ["supported", "unsupported"]
    wiki_of({"Team Nord": "Team Nord is based in Bonn."})
    assert statuses() == ["unsupported", "supported"]
    (wiki / "Team Nord.md").unlink()
    assert statuses() == ["unknown", "unknown"]


def test_many_edits_end_where_a_fresh_index_does(wiki_of, monkeypatch, tmp_path):
    chance, words = random.Random(0), "zeppelin kite balloon glider rocket".split()
    wiki = wiki_of(PAGES)
    kb = by_words(wiki)
    for _ in range(40):
        name, other = chance.sample(sorted(PAGES), 2)
        wiki_of({name: " ".join(chance.choices(words, k=4)) + f" [[{other}]]"})
        if chance.random() < 0.2:
            (wiki / f"{name}.md").unlink()
        kb.search("kite")
    assert len(kb.current().segments) <= 6
    monkeypatch.setenv("QUCO_CACHE_DIR", str(tmp_path / "fresh"))
    for word in words:
        assert kb.search(word, 10) == by_words(wiki).search(word, 10)


def test_readers_and_writers_side_by_side(wiki_of):
    wiki = wiki_of(PAGES)
    shared = by_words(wiki)

    def edit_and_search(number):
        wiki_of({f"page{number}": f"Zeppelin{number}"})
        return titles(shared if number % 2 else by_words(wiki), f"zeppelin{number}")

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(edit_and_search, range(20))) == [[name] for name in PAGES]


def test_a_passages_file_of_several_segments_is_replaced_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(segment, "MAX_CHARS", 30)

    def write(word, end=""):
        lines = (json.dumps({"title": f"p{n}", "text": f"{word} number {n}"}) for n in range(6))
        (tmp_path / "p.jsonl").write_text("\n".join(lines) + end)

    write("zeppelin")
    kb = by_words("p.jsonl")
    assert len(kb.current().segments) == 3
    write("kite", end="\n{oops")
    assert (len(kb.search("kite", 9)), kb.search("zeppelin")) == (6, [])
    assert [problem.line for problem in by_words("p.jsonl").info().problems] == [7]
    write("kite")
    assert (len(kb.search("kite", 9)), kb.search("zeppelin")) == (6, [])


def test_the_working_folder_may_change(wiki_of, monkeypatch):
    wiki = wiki_of(PAGES)
    kb = by_words("wiki")
    monkeypatch.chdir(wiki)
    wiki_of({"added": "Zeppelin"})
    assert kb.search("zeppelin")[0].source == "wiki/added.md"


def test_any_damaged_file_of_the_cache_is_rebuilt(wiki_of, tmp_path):
    wiki = wiki_of({"Team Nord": "Team Nord is based in Kiel."})
    QuCo(kb=wiki)
    for name in {file.name for file in tmp_path.glob("cache/**/[!.]*.*")}:
        for file in tmp_path.glob(
            f"cache/**/*{name[name.index('.') :] if len(name) > 32 else name}"
        ):
            stump = file.read_bytes()[:9]
            file.unlink()  # an earlier QuCo may still map it, and must not see it shrink
            file.write_bytes(stump)
        assert QuCo(kb=wiki).check("Team Nord is based in Kiel.").sentences[0].status == "supported"
        assert titles(by_words(wiki), "Kiel") == ["Team Nord"]


def test_a_cache_that_cannot_be_written_is_named(wiki_of, tmp_path):
    (tmp_path / "cache").write_text("a file is in the way")
    with pytest.raises(QuCoError, match=r"cache.*cannot be written"):
        by_words(wiki_of(PAGES))
