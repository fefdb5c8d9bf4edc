"""Mangled input, a full disk, and a kill in the middle of each kind of write."""

import json
import random
import subprocess
import sys
from pathlib import Path

import pytest

from conftest import WIKI
from fuzzing import TARGETS
from quco import open_corpus

# The first write of a file's content fails, or is the process's last act.
FAULTY = """
import errno, os, sys
from quco.cli import main

def fail(descriptor):
    if sys.argv[1] == "kill":
        os._exit(137)
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

os.fsync = fail
sys.exit(main(sys.argv[2:]))
"""


def mangled(seed, chance):
    data = bytearray(seed)
    for _ in range(chance.randint(1, 6)):
        place, other = chance.randrange(len(data) + 1), chance.randrange(len(seed))
        piece = chance.choice([b"", chance.randbytes(1), seed[other : other + 9]])
        data[place : place + chance.randint(0, 3)] = piece
    return bytes(data)


@pytest.mark.usefixtures("guessing_detector")
@pytest.mark.parametrize("target", TARGETS, ids=lambda target: target.__name__)
def test_a_parser_survives_mangled_input_and_a_fair_share_gets_through(target):
    chance, (seed, cases) = random.Random(0), TARGETS[target]
    assert sum(target(mangled(seed, chance)) for _ in range(cases)) >= cases / 4


@pytest.mark.parametrize("fault", ["kill", "full disk"])
@pytest.mark.parametrize(
    ("command", "written"),
    [
        ("index build wiki --out index --force", "index"),
        ("index add index wiki", "index"),
        ("kb confirm wiki Harbor --source x --write", "wiki"),
        ("search Harbor --kb wiki --retriever bm25", "wiki"),
        ("jury calibrate known.csv", "jury.json"),
        ("calibrate known.csv", "calibrator.json"),
    ],
)
def test_a_failed_write_loses_nothing_and_the_next_one_works(
    quco, serve, wiki_of, fault, command, written
):
    wiki_of({"Harbor": "Harbor was founded in 2019."})
    Path("quco.toml").write_text(f"kb = 'wiki'\nbase_url = '{serve('2019.').url}'\n[jury.jurors.a]")
    Path("known.csv").write_text("question,answer\n" + "When was Harbor founded?,2019\n" * 10)
    quco("index", "build", "wiki", "--out", "index")
    assert quco(*command.split())[0] == 0
    if command.startswith(("search", "kb")):
        wiki_of({"Harbor": "Harbor was founded in 2020, they say."})

    def stored():
        files = [Path(written)] if Path(written).is_file() else Path(written).glob("[!.]*")
        return {path: path.read_bytes() for path in files}

    before = stored()
    failed = subprocess.run(
        [sys.executable, "-c", FAULTY, fault, *command.split()], capture_output=True, text=True
    )
    if fault == "kill":
        assert failed.returncode == 137
    else:
        assert (failed.returncode, "No space left" in failed.stderr) == (2, True)
    assert stored() == before
    assert quco(*command.split())[0] == 0


def test_builds_at_once_take_turns(quco):
    quco("index", "build", WIKI, "--out", "index")
    once = open_corpus("index").count("Kestrel").value
    command = [sys.executable, "-m", "quco"]
    adding = [subprocess.Popen([*command, "index", "add", "index", WIKI]) for _ in range(3)]
    searching = [
        subprocess.Popen(
            [*command, "search", "Kestrel", "--kb", WIKI, "--json"], stdout=subprocess.PIPE
        )
        for _ in range(3)
    ]
    results = [json.loads(process.communicate()[0]) for process in searching]
    assert results[0]["passages"]
    assert results == results[:1] * 3
    assert [process.wait() for process in adding] == [0] * 3
    assert open_corpus("index").count("Kestrel").value == 4 * once
