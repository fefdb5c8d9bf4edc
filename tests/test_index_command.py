import gzip
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pyarrow.parquet
import pytest
import zstandard

from conftest import ROOT, WIKI
from kb_adapter.content.pages import Page, Section
from quco import QuCo, QuCoError, open_corpus
from quco.infinigram.native.build import build_index

CURIE = {"title": "Marie Curie", "text": "She was born in Warsaw."}


@pytest.fixture
def index(quco):
    Path("curie.jsonl").write_text(json.dumps(CURIE))
    assert quco("index", "build", "curie.jsonl", "--out", "index")[0] == 0
    return Path("index")


def shards(folder):
    return sorted(folder.glob("*.shard"))


def test_every_format_in_one_folder(quco):
    sources = Path("sources")
    sources.mkdir()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([CURIE]), sources / "a.parquet")
    contents = {
        "Marie Curie.txt": CURIE["text"].encode("utf-16"),
        "a.md": b"# Marie Curie\nShe was *born* in [[Poland|Warsaw]].",
        "a.json": json.dumps([CURIE]).encode(),
        "a.jsonl": json.dumps(CURIE).encode(),
        "a.tsv": b'id\ttext\ttitle\n1\t"She was born in Warsaw."\tMarie Curie\n',
        "a.parquet": (sources / "a.parquet").read_bytes(),
    }
    for name, content in contents.items():
        (sources / name).write_bytes(content)
        (sources / f"{name}.gz").write_bytes(gzip.compress(content))
        (sources / f"{name}.zst").write_bytes(zstandard.compress(content))

    build = "index", "build", sources, sources / "a.md", "--out", sources / "index", "--force"
    assert quco(*build) == quco(*build)
    _, out, _ = quco(
        "index", "cooccur", sources / "index", "marie curie", "born in Warsaw", "--json"
    )
    assert json.loads(out) == {"value": 3 * len(contents), "exact": True}


def test_queries(quco, index):
    assert quco("index", "count", index, "WARSAW") == (0, "1\n", "")
    assert quco("index", "count", index, "Curie She")[1] == "0\n"
    assert quco("index", "cooccur", index, "She", "Warsaw", "--window", "4")[1] == "1\n"
    assert quco("index", "cooccur", index, "She", "Warsaw", "--window", "3")[1] == "0\n"
    shown = quco("index", "count", index, "born", "--show", "1")[1]
    assert shown == "1\n\nMarie Curie (curie.jsonl:1)\n  Marie Curie She was born in Warsaw.\n"


def test_an_index_is_the_corpus_of_an_answer(index):
    rag = QuCo(lambda prompt: "Marie Curie was born in Warsaw.", kb=WIKI, corpus=index)
    assert rag.answer("Where was Marie Curie born?").sentences[0].status == "supported"


def test_workers_and_shards_change_no_count(quco):
    lines = (json.dumps({"text": f"item{n} and item{n % 7}"}) for n in range(300))
    Path("items.jsonl").write_text("\n".join(lines))
    quco("index", "build", "items.jsonl", "--out", "many", "--workers", "2", "--shard-words", "300")
    quco("index", "build", "items.jsonl", "--out", "one", "--workers", "1")
    assert len(shards(Path("many"))) > 3
    for folder in ("many", "one"):
        assert open_corpus(folder).cooccur("item3", "and").value == 44


def test_adding_leaves_the_old_shards_alone(quco, index):
    before = {shard: shard.stat().st_mtime_ns for shard in shards(index)}
    assert quco("index", "add", index, WIKI)[0] == 0
    assert all(shard.stat().st_mtime_ns == time for shard, time in before.items())
    assert open_corpus(index).count(["Warsaw", "Helsinki"]).value == 2


def test_a_reader_outlives_a_rebuild(quco, index):
    reader = open_corpus(index)

    def pages():
        for _ in range(20):
            assert open_corpus(index).count("Warsaw").value == 1
            yield Page("Oslo", "", (Section("", "A city."),))

    build_index(pages(), index, "replace", shard_tokens=10)
    assert reader.matches("Warsaw")[0].title == "Marie Curie"
    assert (open_corpus(index).count("Warsaw").value, open_corpus(index).count("Oslo").value) == (
        0,
        20,
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["build", "curie.jsonl", "--out", "index"], "--force replaces it"),
        (["build", "curie.jsonl", "--out", "."], "holds other files"),
        (["build", "curie.jsonl", "--out", "curie.jsonl"], "cannot be written"),
        (["build", "nowhere", "--out", "index", "--force"], "nowhere: no such file"),
        (["build", "bad.jsonl", "--out", "index", "--force", "--shard-words", "5"], "bad.jsonl:41"),
        (["build", "empty.jsonl", "--out", "index", "--force"], "no documents"),
        (["add", "index", "bad.jsonl"], "bad.jsonl:41: no 'text'"),
        (["add", "nowhere", "curie.jsonl"], "not an index"),
        (["count", ".", "word"], "not an index"),
        (["count", "infinigram:", "word"], "name an index"),
    ],
)
def test_a_refused_command_loses_nothing(quco, index, arguments, cause):
    Path("bad.jsonl").write_text('{"text": "good enough"}\n' * 40 + "{}\n")
    Path("empty.jsonl").write_text("\n")
    before = sorted(index.iterdir())
    status, _, error = quco("index", *arguments)
    assert (status, error.count("\n")) == (2, 1)
    assert cause in error
    assert sorted(index.iterdir()) == before
    assert open_corpus(index).count("Warsaw").value == 1


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_killed_build_leaves_the_old_index_and_no_worker(quco, index):
    os.mkfifo("endless.jsonl")
    command = [sys.executable, "-m", "quco", "index", "build", "endless.jsonl", "--out", index]
    build = subprocess.Popen([*command, "--force", "--shard-words", "999", "--workers", "2"])
    with Path("endless.jsonl").open("w") as pipe:
        pipe.write('{"text": "one more of many documents"}\n' * 40_000)
        wait_until(lambda: len(shards(index)) > 2)
        workers = psutil.Process(build.pid).children()
        build.kill()
        build.wait()
    assert open_corpus(index).count(["Warsaw", "documents"]).value == 1

    def has_ended(worker):
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(has_ended, workers)))
    quco("index", "add", index, "curie.jsonl")
    assert len(shards(index)) == 2


@pytest.mark.parametrize("place", [0, 0.3, 0.9, "cut", "empty", "gone"])
def test_a_damaged_shard_is_refused_by_name(index, place):
    (shard,) = shards(index)
    content = bytearray(shard.read_bytes())
    if place == "gone":
        shard.unlink()
    elif isinstance(place, str):
        shard.write_bytes(content[: -1 if place == "cut" else 0])
    else:
        content[int(place * len(content))] ^= 1
        shard.write_bytes(content)
    with pytest.raises(QuCoError, match=f"{shard.name}: the index is damaged"):
        open_corpus(index)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda text: text[:-9], "damaged"),
        (lambda text: text.replace('"file": "', '"file": "../'), "damaged"),
        (lambda text: text.replace('"version": 2', '"version": 3'), "version 3"),
    ],
)
def test_a_bad_manifest_is_refused_by_name(index, edit, cause):
    manifest = index / "quco-index.json"
    manifest.write_text(edit(manifest.read_text()))
    with pytest.raises(QuCoError, match=f"quco-index.json: .*{cause}"):
        open_corpus(index)


def test_a_copy_opens_and_verifies(quco, index):
    shutil.copytree(index, "copy")
    assert open_corpus("copy").count("Warsaw").value == 1
    assert "whole; 7 words" in quco("index", "verify", "copy")[1]


def test_an_index_of_format_1_still_opens():
    corpus = open_corpus(ROOT / "tests" / "formats" / "index-1")
    assert corpus.cooccur("team kestrel", "Tromso").value == 1
    assert corpus.matches("7443", context=2)[0].snippet == "on port 7443.\nRetention"
