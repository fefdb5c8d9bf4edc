import json
import sys
from pathlib import Path

import pytest

from kb_adapter.base.words import words
from quco import QuCoError
from quco_bench import index_builds, index_speed
from quco_bench.cli import main
from quco_bench.index_contestants import Ours
from quco_bench.index_text import RARE, write_text

ARTICLES = [
    (f"Town {n}", f"Zorvat{n} Quell was born in Bergen. " + "Ships sail to Bergen often. " * RARE)
    for n in range(4)
]


def test_more_text_keeps_rare_names_rare_and_makes_common_ones_commoner():
    size = write_text(ARTICLES, 3, Path("text"))
    lines = [line for file in Path("text").iterdir() for line in file.read_text().splitlines()]
    text = "".join(json.loads(line)["text"] for line in lines)
    assert size == len(text)
    assert (words(text).count("zorvat2"), words(text).count("bergen")) == (1, 3 * 4 * (RARE + 1))


def test_a_build_over_the_memory_limit_is_stopped(monkeypatch):
    monkeypatch.setattr(index_builds, "MEMORY_GIB", 0)
    with pytest.raises(QuCoError, match="took more than 0 GiB"):
        index_builds.measure_build([sys.executable, "-c", "import time; time.sleep(60)"], Path("x"))


@pytest.mark.slow
def test_a_second_run_builds_nothing_again(monkeypatch, capsys):
    monkeypatch.setattr(index_speed, "Peer", Ours)
    Path("a.jsonl").write_text("\n".join(json.dumps({"title": a, "text": b}) for a, b in ARTICLES))
    command = "index --data a.jsonl --scale 2 --rounds 1 --work work --out figures.json".split()
    assert main(command) == 0
    assert "count, rare entity" in capsys.readouterr().out
    first = json.loads(Path("figures.json").read_text())["figures"]
    monkeypatch.setattr(index_speed, "measure_build", lambda *_: pytest.fail("built again"))
    assert main(command) == 0
    *sizes, growth = json.loads(Path("figures.json").read_text())["figures"].items()
    assert [rows["build, s"] for _, rows in sizes] == [first[size]["build, s"] for size, _ in sizes]
    assert [rows["size, MB"]["ratio"] for _, rows in sizes] == pytest.approx([1] * 3, abs=0.05)
    assert growth[1]["count, rare entity, mean µs"].keys() == {
        "infini-gram",
        "quco",
        "quco without C",
    }
