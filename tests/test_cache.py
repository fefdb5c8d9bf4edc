import json
import os
import shutil
import stat
from pathlib import Path

import pytest

from conftest import by_words
from kb_adapter import knowledge_base
from kb_adapter.base.errors import QuCoError
from kb_adapter.base.json_cache import JsonCache
from kb_adapter.base.storage import cache_home, writing_in
from kb_adapter.index.cache_items import items_in
from quco import QuCo

PAGES = {f"page{number}": f"Text number {number}." for number in range(9)}


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def holders_of(word):
    files = filter(Path.is_file, cache_home().rglob("*"))
    return {file.suffix for file in files if word.encode() in file.read_bytes().lower()}


def indexed(name):
    Path(name).mkdir(exist_ok=True)
    Path(name, "page.md").write_text(f"The {name} flies.")
    return by_words(name)


def cached():
    return [Path(item.label.path).name for item in items_in(cache_home(), ["kb"])]


def states(quco):
    items = json.loads(quco("cache", "info", "--json")[1])["items"]
    return {Path(item["kb"] or item["part"]).name: item["state"] for item in items}


def test_the_cache_is_its_owners_alone_in_a_folder_that_keeps_its_mode():
    home = cache_home()
    JsonCache(home / "vectors").set("text", "vector")
    assert (mode_of(home), mode_of(home / "vectors")) == (0o700, 0o700)
    for name in ("kb", "indexes"):  # only the one that is written to becomes ours
        (home / name).mkdir(exist_ok=True)
        (home / name).chmod(0o755)
    home.chmod(0o1777)
    indexed("kite")
    modes = [mode_of(home / name) for name in (".", "kb", "vectors", "indexes")]
    assert modes == [0o1777, 0o700, 0o700, 0o755]


def test_no_text_of_a_deleted_or_edited_page_stays(wiki_of):
    pay = "---\naliases: [Wombat]\n---\nDana earns a doubloon. [[Narwhal]]"
    wiki = wiki_of(PAGES | {"Quagga": pay, "Team Nord": "Team Nord is based in Kiel."})
    rag, other_spelling = QuCo(kb=wiki), QuCo(kb="wiki")
    assert holders_of("doubloon") == {".jsonl", ".shard"}
    (wiki / "Quagga.md").unlink()
    wiki_of({"Team Nord": "Team Nord is based in Bonn."})

    def statuses(rag):
        report = rag.check("Team Nord is based in Kiel. Team Nord is based in Bonn.")
        return [sentence.status for sentence in report.sentences]

    for checker in (lambda: rag, lambda: other_spelling, lambda: QuCo(kb=wiki)):
        assert statuses(checker()) == ["unsupported", "supported"]
        old = ("doubloon", "quagga", "wombat", "narwhal", "kiel")
        assert {word: holders_of(word) for word in old} == {word: set() for word in old}
    assert by_words(wiki).search("number 7")[0].title == "page7"


def test_an_index_of_an_earlier_format_is_replaced(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(knowledge_base, "CACHE_FORMAT", 2)
        indexed("kite")
    indexed("kite")
    assert [item.label.format for item in items_in(cache_home())] == [knowledge_base.CACHE_FORMAT]


def test_the_least_recently_used_is_evicted_and_its_user_goes_on(monkeypatch):
    running = {name: indexed(name) for name in ("kite", "dove", "lark")}
    for age, item in enumerate(items := items_in(cache_home())):
        os.utime(item.folder / "origin.json", (age, age))
    by_words("kite")
    monkeypatch.setenv("QUCO_CACHE_SIZE", str(int(3.5 * items[0].bytes)))
    indexed("wren")
    assert sorted(cached()) == ["kite", "lark", "wren"]
    assert running["dove"].search("dove")[0].text == "The dove flies."
    Path("dove/page.md").write_text("The dove sleeps.")
    assert running["dove"].search("dove")[0].text == "The dove sleeps."

    monkeypatch.setenv("QUCO_CACHE_SIZE", "1")
    with writing_in(running["kite"].current().cache.folder):
        indexed("crow")
    assert sorted(cached()) == ["crow", "kite"]
    os.utime(emptied := running["lark"].current().cache.folder, (0, 0))
    indexed("crow")
    assert (cached(), emptied.exists()) == (["crow"], False)


def test_a_size_that_is_none_is_named(monkeypatch, quco):
    assert "'much' is not a size" in quco("cache", "prune", "--to", "much")[2]
    monkeypatch.setenv("QUCO_CACHE_SIZE", "-1GB")
    with pytest.raises(QuCoError, match="QUCO_CACHE_SIZE: '-1GB' is not a size"):
        indexed("kite")


def test_pruning_goes_as_far_as_it_is_asked(quco, wiki_of):
    (indexed("older").current().cache.folder / "origin.json").unlink()
    indexed("lost")
    by_words(wiki_of(PAGES | {"Pay": "Dana earns a doubloon."}))
    shutil.rmtree("lost")
    Path("wiki/Pay.md").unlink()
    responses = JsonCache(cache_home() / "responses")
    responses.set("id", "a florin")
    assert states(quco) == {
        "responses": "current",
        "wiki": "current",
        "lost": "gone",
        "kb": "stale",
    }
    assert "count towards the limit of 10.0 GB" in quco("cache", "info")[1]

    assert json.loads(quco("cache", "prune", "--json")[1])["freed_bytes"] > 0
    assert (cached(), holders_of("doubloon")) == (["wiki"], set())
    assert ".jsonl" in holders_of("number 7")
    quco("cache", "prune", "--to", "0")
    assert (holders_of("number 7"), responses.get("id")) == (set(), "a florin")
    quco("cache", "prune", "--all")
    assert (responses.get("id"), holders_of("florin")) == (None, set())


def test_pruning_spares_the_files_of_others(quco):
    home, store = cache_home(), indexed("kite").current().cache.folder
    theirs = [
        home / "notes.txt",
        home / "kb" / "Page.md",
        home / "kb" / ("a" * 24) / "Page.md",
        home / "vectors" / "mine.npy",
        home / "verified" / ("a" * 32),
        store / "mine" / "notes.txt",
    ]
    for path in theirs:
        path.parent.mkdir(exist_ok=True)
        path.write_text("Mine.")
    Path("outside", "b" * 32).mkdir(parents=True)
    (home / "kb" / ("b" * 24)).symlink_to(Path("outside").absolute())
    assert quco("cache", "prune", "--all")[0] == 0
    assert sorted(filter(Path.is_file, home.rglob("[!.]*"))) == sorted(theirs)
    assert Path("outside", "b" * 32).is_dir()
