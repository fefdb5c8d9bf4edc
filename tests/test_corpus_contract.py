"""What everything behind `open_corpus` must answer alike."""

import json
import shutil
import subprocess
import threading

import numpy as np
import pytest

from kb_adapter.base.errors import QuCoError
from quco import open_corpus
from quco.infinigram import Count
from quco.infinigram.native.build import build_index, sources_in
from quco.infinigram.remote.server import IndexServer
from quco.infinigram.v4 import shard as v4_shard
from quco_bench.index_contestants import indexer_command

FILLER = " and so on" * 20
DOCUMENTS = {
    "Curie": "In 1867 Marie Curie was born in Warsaw. Marie Curie liked Paris.",
    "Neighbour": "Then, in the years that came after all that, Warsaw grew, as did Lisbon.",
    "Far": f"Here Alpha stands{FILLER} and there Omega stands.",
    "Quoted": 'The film "Blue Velvet" starred Kyle MacLachlan, and so did DUNE.',
    "Bernoulli": "Jacob Bernoulli (Basel) never saw the Zürich-Oerlikon yard in Łódź.",
    "York": "I love New York, for New York is big.",
    "Address": "Write to Portland OR 97201 or to Salem.",
    "Tokyo": "東京は日本の首都です。",
}
INFINIGRAM = ["v4-u16", "v4-u8", "v4-two-shards", "v4-u32", "hosted"]
KINDS = ["ours", "ours-in-shards", "combined", "served", *INFINIGRAM]


def write_documents(folder, documents):
    folder.mkdir()
    lines = (json.dumps({"title": title, "text": text}) + "\n" for title, text in documents)
    (folder / "documents.jsonl").write_text("".join(lines))
    return folder


def build_ours(folder, documents, **options):
    source = write_documents(folder.with_suffix(".source"), documents)
    build_index(sources_in(source.iterdir()), folder, **options)
    return folder


def build_theirs(folder, *options):
    pytest.importorskip("infini_gram", reason="infini-gram needs Linux, and Python 3.13 or older")
    source = write_documents(folder.with_suffix(".source"), DOCUMENTS.items())
    command = indexer_command(source, folder, "--add_metadata", "--cpus", "1", *options)
    subprocess.run(command, check=True, capture_output=True)
    return folder


def widened(narrow, wide):
    """infini-gram's own sort needs 32 GB for 32-bit tokens, so this one index is sorted here."""
    shutil.copytree(narrow, wide)
    tokens = np.fromfile(narrow / "tokenized.0", "<u2").astype("<u4")
    content = np.where(tokens == 0xFFFF, np.uint32(0xFFFFFFFF), tokens).tobytes()
    (wide / "tokenized.0").write_bytes(content)
    suffixes = sorted(range(0, len(content), 4), key=lambda start: content[start:])
    np.array(suffixes, "<u2").tofile(wide / "table.0")
    (2 * np.fromfile(narrow / "offset.0", "<u8")).tofile(wide / "offset.0")
    return wide


@pytest.fixture(scope="module")
def locations(tmp_path_factory):
    """Makes each kind of corpus when it is first asked for."""
    work, made, stops = tmp_path_factory.mktemp("corpora"), {}, []
    documents = list(DOCUMENTS.items())

    def served():
        server = IndexServer({"test": str(location("ours")[0])}, "127.0.0.1", 0)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        stops.append(server.shutdown)
        return [server.url]

    def hosted():
        (folder,) = location("v4-u16")
        from infinigram_service import HostedService

        service = HostedService(folder)
        stops.append(service.stop)
        return [f"{service.url}#v4_test_gpt2"]

    gpt2 = "--tokenizer", "gpt2"
    makers = {
        "ours": lambda: [build_ours(work / "ours", documents)],
        "ours-in-shards": lambda: [build_ours(work / "shards", documents, shard_tokens=30)],
        "combined": lambda: [build_ours(work / f"half{n}", documents[n::2]) for n in (0, 1)],
        "served": served,
        "v4-u16": lambda: [build_theirs(work / "u16", *gpt2)],
        "v4-u8": lambda: [build_theirs(work / "u8", "--token_dtype", "u8")],
        "v4-two-shards": lambda: [build_theirs(work / "two", *gpt2, "--shards", "2")],
        "v4-u32": lambda: [widened(*location("v4-u16"), work / "u32")],
        "hosted": hosted,
    }

    def location(kind):
        if kind not in made:
            made[kind] = makers[kind]()
        return made[kind]

    yield location
    for stop in stops:
        stop()


def corpus_fixture(kinds):
    marked = [pytest.param(k, marks=[pytest.mark.slow] * (k in INFINIGRAM)) for k in kinds]
    return pytest.fixture(params=marked)(
        lambda request, locations: open_corpus(*locations(request.param))
    )


corpus = corpus_fixture(KINDS)
# The hosted service matches tokens, not words; there a zero can only be doubted.
word_matching_corpus = corpus_fixture(KINDS[:-1])


def test_counts(corpus):
    assert corpus.count("Marie Curie") == Count(2, exact=True)
    assert corpus.count("was born in Warsaw") == Count(1, exact=True)
    assert corpus.count("Pierre Curie") == corpus.count("") == corpus.count("?!") == Count(0)
    assert corpus.size() > 100


def test_alternatives(corpus):
    assert corpus.count(["Lisbon", "Paris", "Rome", "Oslo", "Bonn", "Salem"]).value == 3
    assert corpus.cooccur(["Maria Sklodowska", "Marie Curie"], ["Parigi", "Paris"]).value == 1


def test_cooccurrence_keeps_to_the_window_and_the_document(corpus):
    assert corpus.cooccur("Alpha", "Omega") == corpus.cooccur("Omega", "Alpha") == Count(1)
    assert corpus.cooccur("Alpha", "Omega", window=20) == Count(0, exact=True)
    assert corpus.cooccur("Paris", "Lisbon") == Count(0, exact=True)
    assert corpus.cooccur("Alpha", "Omega", window=10**30).value == 1
    with pytest.raises(QuCoError, match="window"):
        corpus.cooccur("Alpha", "Omega", window=0)


def test_no_false_zero(corpus):
    assert corpus.count("marie curie").value == 2
    assert corpus.count("Dune").value == 1
    assert corpus.count("Blue Velvet").value == corpus.count("Basel").value == 1
    assert corpus.cooccur("Blue Velvet", "Kyle MacLachlan").value == 1
    # The next document's "Warsaw" cancels this pair in infini-gram's own engine.
    assert corpus.cooccur("Paris", "Warsaw").value == 1


def test_one_entity_inside_the_other_is_no_cooccurrence(corpus):
    assert corpus.cooccur("Marie Curie", "Marie").value == 0
    assert corpus.cooccur("Warsaw", "Warsaw").value == 0


def test_operators_in_an_entity_are_text(corpus):
    assert corpus.count("Portland OR 97201").value == 1
    assert corpus.count("Lisbon OR Paris").value == corpus.count("Alpha AND Omega").value == 0
    assert corpus.cooccur("Portland OR 97201", "Salem").value == 1


def test_matches_show_the_documents_behind_a_count(corpus):
    (match,) = corpus.matches("Omega", "Alpha", context=300)
    assert match.title == "Far"
    assert "documents.jsonl:" in match.source
    assert DOCUMENTS["Far"] in match.snippet
    assert corpus.matches("Paris", "Lisbon") == []


@pytest.mark.parametrize(
    ("phrase", "count"),
    [
        ("Bern", 0),
        ("noulli", 0),
        ("kyle maclachlan", 1),
        ("Bernoulli Basel", 1),
        ("Zürich Oerlikon", 1),
        ("yard in łódź", 1),
        ("In 1867", 1),
        ("Paris Then", 0),
        ("日本", 1),
        ("京は日本の首", 1),
        ("日首", 0),
    ],
)
def test_whole_words_whatever_stands_around_them(word_matching_corpus, phrase, count):
    assert word_matching_corpus.count(phrase) == Count(count, exact=True)


@pytest.mark.slow
def test_a_v4_phrase_too_common_to_list_is_still_found_exactly(locations, monkeypatch):
    monkeypatch.setattr(v4_shard, "MAX_LISTED", 5)
    corpus = open_corpus(*locations("v4-u16"))
    assert not corpus.count("so on").exact
    assert corpus.cooccur("so on", "Omega", window=10) == Count(1, exact=True)
    assert corpus.cooccur("so on", "Lisbon") == Count(0, exact=True)
    assert not corpus.cooccur("so on", "and").exact


@pytest.mark.slow
def test_a_v4_index_is_refused_with_a_wrong_tokenizer_or_a_cut_file(locations, tmp_path):
    (folder,) = locations("v4-u16")
    with pytest.raises(QuCoError, match="does not fit"):
        open_corpus(f"{folder}#HuggingFaceTB/SmolLM2-135M-Instruct")
    for file in folder.iterdir():
        (tmp_path / file.name).write_bytes(
            file.read_bytes()[: -2 if "table" in file.name else None]
        )
    with pytest.raises(QuCoError, match=r"tokenized\.0: the index is damaged"):
        open_corpus(tmp_path)
