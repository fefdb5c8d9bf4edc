"""By default, a folder is searched by meaning too, and a follow-up with its subject."""

import subprocess
import sys
import threading
from pathlib import Path

import pytest

from conftest import WIKI
from fakes import Script
from kb_adapter import open_kb
from kb_adapter.dense import background, models
from kb_adapter.dense.models import Embedder
from quco import QuCo, QuCoError

PAGES = {
    "Salary": "Pay day is the last Friday of each month.",
    "Canteen": "Lunch is served on the ground floor.",
}
ASKED = "when is payday"


def titles(kb, query):
    return [passage.title for passage in kb.search(query, 1)]


def embedding_threads():
    return [thread for thread in threading.enumerate() if thread.name == "quco-embedding"]


@pytest.fixture
def gate(monkeypatch):
    """Every folder counts as big, and its embedding waits until this is set."""
    monkeypatch.setattr(background, "AT_OPENING", 0)
    monkeypatch.setattr(background, "AFTER_AN_EDIT", 0)
    opened, documents = threading.Event(), Embedder.documents

    def held(self, texts):
        assert threading.current_thread() not in embedding_threads() or opened.wait(60)
        return documents(self, texts)

    monkeypatch.setattr(Embedder, "documents", held)
    yield opened
    opened.set()


def test_a_page_is_found_in_other_words(wiki_of):
    wiki = wiki_of(PAGES)
    assert titles(open_kb(wiki, retriever="graph"), ASKED) == []
    assert titles(open_kb(wiki), ASKED) == ["Salary"]
    assert titles(open_kb(wiki), "Who composed the Magic Flute?") == []


def test_a_big_folder_serves_words_and_follows_edits_until_its_vectors_come(wiki_of, gate):
    kb = open_kb(wiki := wiki_of(PAGES))
    assert (titles(kb, "lunch"), titles(kb, ASKED)) == (["Canteen"], [])
    Path(wiki, "Canteen.md").unlink()
    Path(wiki, "Parking.md").write_text("Cars go in the yard.")
    assert (titles(kb, "lunch"), titles(kb, "yard"), titles(kb, ASKED)) == ([], ["Parking"], [])
    gate.set()
    for thread in embedding_threads():
        thread.join()
    assert (titles(kb, ASKED), titles(kb, "where to eat lunch")) == (["Salary"], [])
    assert titles(open_kb(wiki), ASKED) == ["Salary"]  # at once, now that they are kept


def test_a_program_ends_without_waiting_for_the_vectors(wiki_of):
    wiki = wiki_of({f"Page {n}": f"Room {n} has a desk and a window. " * 20 for n in range(400)})
    program = (
        "import sys; from kb_adapter import open_kb; from kb_adapter.dense import background;"
        "background.AT_OPENING = 0; kb = open_kb(sys.argv[1]); print(kb.search('Room 7')[0].title)"
    )
    ended = subprocess.run([sys.executable, "-c", program, wiki], capture_output=True, text=True)
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, "Page 7\n", "")
    assert not list(Path("cache").rglob("vectors.faiss"))


def test_without_its_model_the_default_search_says_so_and_goes_by_words(
    wiki_of, monkeypatch, caplog
):
    def offline():
        raise QuCoError("cannot load the model")

    monkeypatch.setattr(models, "_default", offline)
    wiki = wiki_of(PAGES)
    assert titles(open_kb(wiki), "lunch") == ["Canteen"]
    assert "by words alone" in caplog.text
    with pytest.raises(QuCoError, match="cannot load"):
        open_kb(wiki, retriever="hybrid")


def test_the_english_model_is_kept_from_other_languages(wiki_of):
    german = {"Lohn": "Der Lohn wird am letzten Freitag des Monats auf das Konto überwiesen."}
    assert titles(open_kb(wiki_of(german)), "Wer hat die Zauberflöte komponiert?") == []
    assert titles(open_kb(wiki_of(PAGES | {"部屋": "会議室は三階にあります。"})), "犬と猫") == []


@pytest.mark.parametrize(
    ("turns", "page"),
    [
        (["tell me about lighthouse", "who runs it?", "is it new?", "and the port?"], "Lighthouse"),
        (
            ["lighthouse?", "what about DRIFTWOOD", "is it fast?", "who runs it?"],
            "Driftwood",
        ),
    ],
)
def test_a_late_follow_up_is_searched_with_the_latest_subject(turns, page):
    said = [(("user", turn), ("assistant", "Sure.")) for turn in turns]
    messages = [{"role": role, "content": text} for pair in said for role, text in pair][:-1]
    first = QuCo(Script("Fine."), kb=WIKI, judge="none").answer(messages).retrievals[0]
    assert first.passages[0].title == page
