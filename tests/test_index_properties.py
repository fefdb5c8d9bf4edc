"""Our index against a brute-force scan."""

import json
import random
import shutil
import tempfile
from collections import defaultdict
from functools import cache
from itertools import combinations, product
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conftest import ROOT
from kb_adapter.base.words import phrase_key, words
from kb_adapter.content.pages import Page, Section
from quco import open_corpus
from quco.infinigram.native import finder, frequent, layout, postings, runs, shard
from quco.infinigram.native import text as stored_text
from quco.infinigram.native.build import build_index
from quco.infinigram.native.folder import MANIFEST, open_index
from quco.infinigram.native.index import NativeIndex

FORMATS = ROOT / "tests" / "formats"
LONGEST = 12  # words in a phrase


@pytest.fixture(autouse=True, scope="module", params=["in NumPy", "in C"])
def counting(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "in C":
            pytest.importorskip("quco.infinigram.native._search", reason="it was not compiled")
        else:
            patch.setattr("quco.infinigram.native.folder.Index", NativeIndex)
        yield


def indexed(texts, folder, first=0, **options):
    numbered = enumerate(texts, first)
    pages = (Page("", str(number), (Section("", text),)) for number, text in numbered)
    build_index(pages, Path(folder), **options)
    return open_corpus(folder)


@cache
def places(text):
    """Of each phrase that the tests may ask for."""
    found, document = defaultdict(list), words(text)
    for start, length in product(range(len(document)), range(1, LONGEST + 1)):
        if start + length <= len(document):
            found[" ".join(document[start : start + length])].append((start, start + length))
    return dict(found)


def scan(text, spellings):
    spans = {span for spelling in spellings for span in places(text).get(phrase_key(spelling), ())}
    inner = {part for a, b in spans for part in combinations(range(a, b + 1), 2) if part != (a, b)}
    return spans - inner


def scan_pairs(documents, head, tail, window):
    def rarity(term):
        return sum(len(scan(d, term)) for d in documents), sorted({tuple(words(s)) for s in term})

    def apart(spans, others):
        return [
            (a, b)
            for a, b in spans
            if not any(c < b and a < d and d - c >= b - a for c, d in others)
        ]

    total, terms = 0, sorted((head, tail), key=rarity)
    for document in documents:
        rare, common = (scan(document, term) for term in terms)
        partners = apart(common, rare)
        total += sum(any(abs(a - c) <= window for c, _ in partners) for a, _ in apart(rare, common))
    return total


def assert_answers_equal_a_scan(corpus, texts, chance):
    for number, written in enumerate(texts):
        shown = corpus.matches(written, context=0)
        assert (str(number), written) in [(one.source, one.snippet) for one in shown]
    documents = [*map(words, texts)]

    def term(document):
        start = chance.randrange(len(document))
        spellings = [document[start : start + chance.choice([1, 1, 1, 2, 2, 3, 9, LONGEST])]]
        if chance.random() < 0.3:
            spellings += [spellings[0][-1:], chance.choices(chance.choice(documents), k=2)]
        return [" ".join(spelling) for spelling in spellings[chance.random() < 0.1 :] or spellings]

    found = 0
    for _ in range(200):
        document = chance.choice([*documents[-3:], *documents[:8]])
        head, tail = term(document), term(chance.choice([document, document, documents[9]]))
        window = chance.choice([1, 2, 5, 40, 1000])
        assert corpus.count(head).value == sum(len(scan(d, head)) for d in texts)
        expected = scan_pairs(texts, head, tail, window)
        assert corpus.cooccur(head, tail, window).value == expected, (head, tail, window)
        plain = [term[0] if len(term) == 1 else term for term in (tail, head)]
        assert corpus.cooccur(*plain, window).value == expected, (plain, window)
        assert corpus.together([head, tail], window).value == expected
        enough = chance.choice([1, 2, 5, 30])
        assert corpus.cooccur_up_to(head, tail, window, enough).value == min(expected, enough)
        assert bool(corpus.matches(head, tail, window=window)) == bool(expected)
        found += bool(expected)
    assert 40 < found < 160


def take_the_ways_of_a_large_shard(monkeypatch):
    for module, name, value in [
        (finder, "_LONG_LIST", 2),
        (finder, "_STEP", 300),
        (finder, "_TOKENS_PER_CALL", 20),
        (frequent, "SAMPLE_STEP", 1),
        (frequent, "_TIMES_SAMPLED", 2),
        (layout, "_MAX_COMPRESSED_BYTES", 0),
        (postings, "_NARROW_TOKENS", 0),
        (postings, "_STEP", 7),
        (runs, "_STEP", 100),
        (shard, "_FIRST_ANCHORS", 1),
        (stored_text, "_LONG_LIST", 3),
    ]:
        monkeypatch.setattr(module, name, value)


@pytest.mark.parametrize(
    ("shard_tokens", "few", "is_large"),
    [(1500, 8, False), (1501, 2, True), (10**6, 0, False), (10**6 + 1, 0, True), (10**7, 99, True)],
)
def test_counts_equal_a_scan(tmp_path, monkeypatch, shard_tokens, few, is_large):
    chance = random.Random(shard_tokens)
    monkeypatch.setattr(shard, "_FEW", few)
    monkeypatch.setattr(finder, "_FEW", few)
    if is_large:
        take_the_ways_of_a_large_shard(monkeypatch)
    # Enough words, and skewed enough, for stop words and for words that share a code.
    vocabulary = [f"w{rank}" for rank in range(700)]
    weights = [1 / (rank + 1) ** 1.1 for rank in range(700)]
    documents = [chance.choices(vocabulary, weights, k=chance.randrange(1, 400)) for _ in range(20)]
    # Capitals keep frequent words from being stop words.
    documents += [chance.choices(["W0", "W900", "W901", "W902"], k=90) for _ in range(2)]
    documents.append(chance.choices(vocabulary[:3], k=60))
    corpus = indexed(map(" ".join, documents), tmp_path / "index", shard_tokens=shard_tokens)
    assert_answers_equal_a_scan(corpus, [*map(" ".join, documents)], chance)


@pytest.mark.parametrize("sample", ["index-1-shards", "index-2"])
def test_a_stored_index_opens_whole_and_can_be_added_to(sample):
    """The first release wrote the sample of format 1. It has words with and without a code."""
    texts = (FORMATS / "index-text.txt").read_text(encoding="utf-8").splitlines()
    shutil.copytree(FORMATS / sample, "index")
    assert_answers_equal_a_scan(open_index(Path("index"), verify=True), texts, random.Random(1))
    more = [f"{text} w1 W2" for text in texts[:4]]
    grown = indexed(more, "index", first=len(texts), mode="add")
    assert_answers_equal_a_scan(grown, texts + more, random.Random(2))
    assert json.loads(Path("index", MANIFEST).read_text())["version"] == 2


@pytest.mark.parametrize("narrow_tokens", [0, 10**6])
def test_phrases_that_were_counted_in_advance(tmp_path, monkeypatch, narrow_tokens):
    monkeypatch.setattr(postings, "_NARROW_TOKENS", narrow_tokens)
    monkeypatch.setattr(frequent, "SAMPLE_STEP", 1)
    chance, names = random.Random(0), ["Ada", "Bo", "Cy"]
    stop_words = " ".join(f"w{number}" for number in range(layout.LAST_STOP_CODE))
    texts = [stop_words, *(" ".join(chance.choices(names, k=30)) for _ in range(40))]
    corpus = indexed(texts, tmp_path / "index")
    assert len(corpus.shards[0].arrays["phrase_counts"]) > 1
    for name in map(" ".join, product(names, repeat=2)):
        assert corpus.count(name).value == sum(len(scan(d, [name])) for d in texts)
        assert corpus.cooccur(name, "Cy", 2).value == scan_pairs(texts, [name], ["Cy"], 2)


TEXT = st.lists(
    st.text(max_size=4)
    | st.sampled_from(
        ["Ab ", "McD", "ÉÈ", "e\u0301", "東京", "ß", ", ", "_", "?", "\0", "x" * 16, "é?"]
    )
).map("".join)


@given(st.lists(TEXT, min_size=1, max_size=4))
def test_any_text_comes_back_as_it_was_written(texts):
    texts = [f"{text} marker{number} {text}".strip() for number, text in enumerate(texts)]
    with tempfile.TemporaryDirectory() as folder:
        corpus = indexed(texts, folder)
        for number, text in enumerate(texts):
            (match,) = corpus.matches(f"marker{number}", context=10**6)
            assert (match.source, match.snippet) == (str(number), text)
            assert corpus.count(text).value == 1
        assert corpus.size() == sum(len(words(text)) for text in texts)


def test_words_that_share_a_code_are_told_apart(tmp_path):
    names = [f"Name{number}" for number in range(3000)]
    stop_words = " ".join(f"w{number}" for number in range(layout.LAST_STOP_CODE))
    # About twenty of the names have the code of "Voss", and "Ada" is the rarer word of the phrase.
    texts = [stop_words, *(f"Ada {name}, Voss Voss" for name in names), "Ada Voss"]
    assert indexed(texts, tmp_path / "index").count("Ada Voss").value == 1


def test_snippets_of_a_large_shard(tmp_path):
    texts = [" ".join(f"Née{n}x{k}; " for k in range(900)).strip() for n in range(160)]
    corpus = indexed(texts, tmp_path / "index")
    assert corpus.matches("nee72x0", context=900)[0].snippet == texts[72]
    assert corpus.matches("nee79x5", "nee79x800", context=1)[0].snippet == (
        "Née79x4;  Née79x5;  Née79x6; … Née79x799;  Née79x800;  Née79x801;"
    )


@pytest.mark.parametrize(
    ("written", "asked"),
    [
        ("Łódź", "LODZ"),
        ("Straße", "strasse"),
        ("Cafe\u0301 Müller", "café muller"),
        ("İstanbul", "istanbul"),
        ("ΟΔΥΣΣΕΥΣ", "Οδυσσεύς"),
        ("father- in- law", "father-in-law"),
        ("co\u00adoperate", "cooperate"),
        ("ＢＵＩＬＤ ｶﾞｽ", "build ガス"),
        ("我爱北京天安门", "北京"),
        ("भारत की राजधानी", "राजधानी"),
    ],
)
def test_spellings_of_the_same_words(tmp_path, written, asked):
    assert indexed([written], tmp_path / "index").count(asked).value == 1
