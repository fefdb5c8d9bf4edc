import getpass
import logging
import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from fakes import FakeServer, Script
from kb_adapter import open_kb
from manual import PAGES
from quco import QuCo, QuCoError
from quco.cli import main
from quco.verify.checker import AnswerCheck
from quco.verify.detector.loading import _loaded
from quco.verify.detector.model import Detector
from quco.verify.detector.readings import Chances

ROOT = Path(__file__).parent.parent
WIKI = ROOT / "examples" / "kb"
DETECTOR_DIR = Path(tempfile.gettempdir()) / f"quco-test-detector-{getpass.getuser()}"

#: For tests of what is read and indexed: a search by meaning would find its neighbours too.
by_words = partial(open_kb, retriever="graph")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test sees the developer's settings or cache."""
    for name in list(os.environ):
        if name.startswith(("QUCO_", "OPENAI_")) or name in ("FORCE_COLOR", "NO_COLOR"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("QUCO_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("QUCO_DETECTOR_DIR", str(DETECTOR_DIR))
    monkeypatch.chdir(tmp_path)
    for package in ("quco", "kb_adapter", "quco_bench"):  # a command sets them up
        monkeypatch.setattr(logging.getLogger(package), "handlers", [])


@pytest.fixture
def no_crash(monkeypatch):
    """A crash in the check gives `unknown`, which a test for "not supported" would let pass."""
    failure = AnswerCheck._failure

    def unless_a_crash(self, error):
        if not isinstance(error, QuCoError):
            raise error
        return failure(self, error)

    monkeypatch.setattr(AnswerCheck, "_failure", unless_a_crash)


@pytest.fixture
def guessing_detector(monkeypatch):
    """For thousands of texts: all of the detector runs but its network, which answers at random."""

    def guess(self, ids):
        chance = np.random.default_rng(ids)
        return Chances(*chance.dirichlet([0.2] * 5).tolist()), chance.random(len(ids))

    monkeypatch.setattr(Detector, "_run", guess)
    _loaded.cache_clear()
    yield
    _loaded.cache_clear()


@pytest.fixture
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder


@pytest.fixture
def wiki_of(tmp_path):
    """Writes pages, given by path without `.md`, and gives the wiki's folder."""

    def write(pages):
        for name, text in pages.items():
            path = tmp_path / "wiki" / f"{name}.md"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / "wiki"

    return write


@pytest.fixture
def manual(wiki_of):
    return wiki_of({title: f"# {title}\n\n{text}\n" for title, text in PAGES.items()})


@pytest.fixture
def ask(manual):
    """Answers over the manual, with a model that gives these replies in turn."""

    def answer(question, *replies, **settings):
        model = replies[0] if isinstance(replies[0], Script) else Script(*replies)
        return QuCo(model, kb=manual, **{"hedge": "[?]"} | settings).answer(question)

    return answer


@pytest.fixture
def serve():
    servers = []

    def start(*replies, **options):
        servers.append(FakeServer(*replies, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def proxy(serve):
    """Starts a proxy in front of a server with these replies."""
    from proxies import Proxy

    proxies = []

    def start(*replies, upstream=None, **settings):
        proxies.append(Proxy(upstream or serve(*replies), **{"kb": WIKI} | settings))
        return proxies[-1]

    yield start
    for running in proxies:
        running.stop()


@pytest.fixture
def quco(capsys):
    """Runs the command in this process, and gives its status, output and error output."""

    def run(*arguments):
        return main([str(argument) for argument in arguments]), *capsys.readouterr()

    return run
