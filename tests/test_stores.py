import json
import shutil
import sys

import faiss
import numpy as np
import pytest

from conftest import ROOT, WIKI
from kb_adapter import build_store, open_kb
from kb_adapter.base.errors import QuCoError
from quco import QuCo

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
OTHER_MODEL = "intfloat/e5-small-v2"  # with as many dimensions
PASSAGES = {
    "Canteen": "Lunch is served at noon, with soup and a vegetarian dish.",
    "Parking": "Cars may be left in the underground garage.",
    "Leave": "Employees get thirty days of paid vacation a year.",
    "Laptops": "A broken computer is replaced by the help desk.",
}
IN_OTHER_WORDS = "Where can I eat?"

pytestmark = pytest.mark.slow


def titles(kb, query=IN_OTHER_WORDS):
    return [passage.title for passage in kb.search(query, 1)]


@pytest.fixture
def embedded(monkeypatch):
    from kb_adapter.dense.models import Embedder

    texts, documents = [], Embedder.documents
    monkeypatch.setattr(
        Embedder, "documents", lambda self, new: texts.extend(new) or documents(self, new)
    )
    return texts


@pytest.fixture(scope="module")
def vectors():
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(MODEL).encode(list(PASSAGES.values()))


def save(index, folder):
    faiss.write_index(index, str(folder / "index.faiss"))
    lines = (json.dumps({"title": title, "text": text}) for title, text in PASSAGES.items())
    (folder / "passages.jsonl").write_text("\n".join(lines))


@pytest.mark.parametrize(
    ("retriever", "model"), [("dense", MODEL), ("hybrid", MODEL), ("dense", OTHER_MODEL)]
)
def test_meaning_finds_what_words_miss_and_nothing_irrelevant(wiki_of, retriever, model):
    wiki = wiki_of(PASSAGES)
    assert titles(open_kb(wiki, retriever="graph")) == []
    kb = open_kb(wiki, retriever=retriever, embedding_model=model)
    assert titles(kb) == ["Canteen"]
    assert kb.search("Which moons orbit Jupiter?") == kb.search("") == []


@pytest.mark.parametrize("max_flat", [100, 0], ids=["flat", "approximate"])
def test_only_a_changed_chunk_is_embedded_again(wiki_of, embedded, monkeypatch, max_flat):
    monkeypatch.setattr("kb_adapter.dense.vectors.MAX_FLAT", max_flat)
    kb = open_kb(wiki_of(PASSAGES), retriever="dense")
    embedded.clear()
    wiki_of(
        {"Canteen": "Closed.", "Leave": PASSAGES["Leave"] + "\n\n## Food\nA bistro is next door."}
    )
    assert kb.search(IN_OTHER_WORDS)[0].section == "Food"
    assert sorted(embedded) == ["Canteen\nClosed.", "Leave\nFood\nA bistro is next door."]


def test_a_store_stands_alone_and_refuses_another_model(wiki_of, quco, tmp_path):
    wiki = wiki_of(PASSAGES | {"Rumour": "---\nconfidence: 0.1\n---\nYou can eat on the roof."})
    assert quco("kb", "build", wiki, "--out", "store")[:2] == (0, "store: 5 chunks\n")
    assert "--force" in quco("kb", "build", wiki, "--out", "store")[2]
    assert "holds other files" in quco("kb", "build", wiki, "--out", wiki, "--force")[2]
    running = open_kb("store")
    build_store(wiki, "store", force=True)
    assert titles(running) == ["Canteen"]
    assert len(list(tmp_path.glob("store/[!.]*"))) == 3
    shutil.rmtree(wiki)
    shutil.rmtree(tmp_path / "cache")

    assert titles(open_kb("store", embedding_model="all-MiniLM-L6-v2")) == ["Canteen"]
    with pytest.raises(QuCoError, match=f"built with {MODEL} and cannot be searched with"):
        open_kb("store", embedding_model=OTHER_MODEL)
    (index,) = tmp_path.glob("store/*.faiss")
    index.write_bytes(index.read_bytes()[:100])
    with pytest.raises(QuCoError, match="damaged"):
        open_kb("store")


def test_a_store_of_format_1_opens_whole():
    rag = QuCo(kb=ROOT / "tests" / "formats" / "store-1")
    assert rag.check("Team Kestrel is based in Tromsø.").sentences[0].status == "supported"
    first, second = open_kb(rag.settings.kb).search("Who runs the build cache?", 2)
    assert (first.title, first.line, second.via.edge.provenance) == ("Build Cache", 7, "explicit")
    assert first.why.meaning > 0


def test_a_newer_format_is_refused_by_name(tmp_path):
    (tmp_path / "quco-store.json").write_text('{"version": 2}')
    with pytest.raises(QuCoError, match=r"version 2.*upgrade"):
        open_kb(tmp_path)


@pytest.mark.parametrize("kind", ["Flat", "HNSW8", "IVF2,Flat", "SQ8", "IDMap,Flat"])
@pytest.mark.parametrize("metric", [faiss.METRIC_L2, faiss.METRIC_INNER_PRODUCT])
def test_an_existing_index_opens_as_it_is(vectors, tmp_path, embedded, kind, metric):
    index = faiss.index_factory(384, kind, metric)
    index.train(vectors)
    if kind.startswith("IDMap"):
        index.add_with_ids(vectors, np.arange(4) + 9000)
    else:
        index.add(vectors)
    save(index, tmp_path)
    assert titles(open_kb(tmp_path if metric else tmp_path / "index.faiss")) == ["Canteen"]


@pytest.mark.parametrize("kind", ["IVF2,Flat", "IVF2,PQ96x4fs"])
def test_an_ivf_index_with_ids_of_its_own_opens_as_it_is(vectors, tmp_path, kind):
    index = faiss.index_factory(384, kind)
    index.train(np.tile(vectors, (4, 1)))
    index.add_with_ids(vectors, np.array([17, 9000, 9001, 2**40]))
    save(index, tmp_path)
    assert titles(open_kb(tmp_path)) == ["Canteen"]


def test_an_index_that_does_not_fit_is_refused(vectors, tmp_path):
    index = faiss.IndexFlatIP(384)
    index.add(vectors)
    save(index, tmp_path)
    with pytest.raises(QuCoError, match="name its model with --embedding-model"):
        open_kb(tmp_path, embedding_model=OTHER_MODEL)
    index.add(vectors)
    save(index, tmp_path)
    with pytest.raises(QuCoError, match=r"8 vectors, but passages\.jsonl has 4"):
        open_kb(tmp_path)
    (tmp_path / "passages.jsonl").rename(tmp_path / "index.pkl")
    with pytest.raises(QuCoError, match="pickle, which QuCo never loads"):
        open_kb(tmp_path)


def test_a_reranker_prefers_the_passage_that_answers(wiki_of):
    wiki = wiki_of(
        {
            "Form": "Vacation days form: vacation days request, vacation days stamp.",
            "Leave": "Employees get thirty days of paid vacation a year, as do all trainees.",
        }
    )
    question = "How many vacation days are there?"
    assert titles(open_kb(wiki), question) == ["Form"]
    assert titles(open_kb(wiki, reranker="cross-encoder/ms-marco-MiniLM-L6-v2"), question) == [
        "Leave"
    ]


def test_a_missing_model_is_named():
    with pytest.raises(QuCoError, match="cannot load the model"):
        open_kb(WIKI, embedding_model="./no/such/folder")


def test_the_default_model_needs_no_pytorch_and_gives_the_same_vectors(monkeypatch, vectors):
    from kb_adapter.dense.models import Embedder

    monkeypatch.delitem(sys.modules, "kb_adapter.dense.pytorch", raising=False)
    monkeypatch.setitem(sys.modules, "torch", None)
    assert np.allclose(Embedder(MODEL).documents(list(PASSAGES.values())), vectors, atol=1e-4)
    with pytest.raises(QuCoError, match=r"no ONNX file.*quco-rag\[dense\]"):
        Embedder(str(WIKI))
