"""An index that is built on Ray, and served in parts."""

import gzip
import json
import random
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import fsspec
import psutil
import pytest

from proxies import wait_until
from quco import QuCo, open_corpus
from quco.infinigram.native.distributed import _pages, plan
from quco.infinigram.native.folder import Part, read_manifest
from quco.infinigram.native.storage import Place
from quco.infinigram.remote.server import IndexServer

NAMES = ["Ada Voss", "Omar Lind", "Tromsø", "Bergen", "the", "of the", "Kestrel", "word"]


def lines(count, seed=0, words=40):
    chance = random.Random(seed)
    records = (
        {"title": f"P{n}", "text": " ".join(chance.choices(NAMES, k=words))} for n in range(count)
    )
    return "".join(json.dumps(record) + "\n" for record in records)


def counts_of(*locations):
    corpus = open_corpus(*locations)
    pairs = [corpus.cooccur("Ada Voss", name, 3) for name in NAMES[1:]]
    return corpus.size(), [corpus.count(name) for name in NAMES], pairs


@pytest.mark.parametrize("shard_words", [1, 7, 50, 53, 400])
def test_slices_of_a_file_hold_each_line_once(shard_words):
    Path("a.jsonl").write_bytes(b"\xef\xbb\xbf" + lines(12).replace("\n", "\r\n").rstrip().encode())
    tasks = plan(["a.jsonl"], shard_words)
    pages = [page for task in tasks for piece in task for page in _pages(piece, Path())]
    assert len(tasks) > 1
    assert [page.title for page in pages] == [f"P{n}" for n in range(12)]


@pytest.mark.slow
def test_ray_gives_the_counts_of_a_local_build_though_a_worker_is_killed(quco):
    Path("corpus/.git").mkdir(parents=True)
    Path("corpus/a.jsonl").write_text(lines(400, words=8000))
    Path("corpus/b.jsonl.gz").write_bytes(gzip.compress(lines(50, seed=1).encode()))
    Path("corpus/c.md").write_text("# Kestrel\n\nAda Voss of **Bergen**.")
    Path("corpus/.git/d.txt").write_text("Ada Voss")
    quco("index", "build", "corpus", "--out", "local", "--workers", 1)

    command = [sys.executable, "-m", "quco", "index", "build", "--ray", "local", "--shard-words"]
    build = psutil.Popen(
        [*command, "400000", f"file://{Path('corpus').absolute()}", "--out", "ray"]
    )

    def busy_worker():
        assert build.poll() is None
        children = build.children(recursive=True) if any(Path("ray").glob("*.shard")) else ()
        return next((child for child in children if "ray::_build" in _command_of(child)), None)

    try:
        wait_until(busy_worker, 180).kill()
        assert build.wait(180) == 0
    finally:
        build.poll() is None and build.terminate()
    assert counts_of("ray") == counts_of("local")
    listed = {entry.file for entry in read_manifest(Path("ray"))}
    assert len(listed) > 5
    assert listed == {path.name for path in Path("ray").glob("*.shard")}

    Path("bad.jsonl").write_text('{"text": "Ada Voss"}\n{"title": "x"}\n')
    failed = subprocess.run(
        [*command, "99", "bad.jsonl", "--out", "ray", "--force"], capture_output=True, text=True
    )
    assert "bad.jsonl:2: no 'text'" in failed.stderr
    assert counts_of("ray") == counts_of("local")


def _command_of(process):
    try:
        return " ".join(process.cmdline())
    except psutil.Error:
        return ""


def test_an_index_in_object_storage_is_written_whole_and_fetched_by_part(quco):
    Path("a.jsonl").write_text(lines(60))
    quco("index", "build", "a.jsonl", "--out", "local", "--shard-words", 500)
    entries, bucket = read_manifest(Path("local")), Place(f"memory://{Path.cwd().name}")
    with tempfile.TemporaryDirectory() as scratch, bucket.building("create"):
        for name in (*(entry.file for entry in entries), f"{'0' * 32}.shard"):
            Path(scratch, name).write_bytes(
                Path("local", entries[0].file if name[:32] == "0" * 32 else name).read_bytes()
            )
            bucket.move_in(Path(scratch, name))
        bucket.write_manifest(entries)
    assert len(fsspec.filesystem("memory").ls(bucket.path)) == len(entries) + 1
    assert counts_of(*(bucket.fetched(Part(n, 2)) for n in (1, 2)))[:2] == counts_of("local")[:2]


def test_parts_on_several_servers_are_one_corpus_and_a_lost_one_withholds_a_zero(quco):
    Path("a.jsonl").write_text(lines(60) + '{"text": "Harbor was founded in 2019."}\n')
    quco("index", "build", "a.jsonl", "--out", "index", "--shard-words", 500)
    servers = [IndexServer({"a": "index"}, "127.0.0.1", 0, Part(n, 3)) for n in (1, 2, 3)]
    for server in servers:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    urls = [server.url for server in servers]

    def status(year):
        return QuCo(corpus=urls).check(f"Kestrel was founded in {year}.").sentences[0].status

    assert counts_of(*urls)[:2] == counts_of("index")[:2]
    assert status(1999) == "unsupported"
    for server in servers:
        server.shutdown()
        server.server_close()
        if server is servers[0]:
            assert status(1998) == "unknown"
    assert "make no 99 parts" in quco("index", "serve", "index", "--part", "1/99")[2]
