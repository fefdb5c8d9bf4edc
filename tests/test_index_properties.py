"""Our index against a brute-force scan."""

import random
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kb_adapter.pages import Page, Section
from kb_adapter.words import words
from quco import open_corpus
from quco.infinigram.native import shard
from quco.infinigram.native.build import build_index


def indexed(texts, folder, **options):
    pages = (Page("", str(number), (Section("", text),)) for number, text in enumerate(texts))
    build_index(pages, Path(folder), **options)
    return open_corpus(folder)


def scan(document, spellings):
    spans = {
        (start, start + len(phrase))
        for phrase in map(words, spellings)
        for start, word in enumerate(document)
        if word == phrase[0] and document[start : start + len(phrase)] == phrase
    }
    return [s for s in spans if not any(o != s and o[0] <= s[0] and s[1] <= o[1] for o in spans)]


def scan_pairs(documents, head, tail, window):
    def rarity(term):
        return sum(len(scan(d, term)) for d in documents), sorted({tuple(words(s)) for s in term})

    def apart(spans, others):
        return [
            (a, b)
            for a, b in spans
            if not any(c < b and a < d and d - c >= b - a for c, d in others)
        ]

    total = 0
    for document in documents:
        rare, common = (scan(document, term) for term in sorted((head, tail), key=rarity))
        partners = apart(common, rare)
        total += sum(any(abs(a - c) <= window for c, _ in partners) for a, _ in apart(rare, common))
    return total


@pytest.mark.parametrize(("shard_tokens", "few"), [(1500, 8), (10**6, 0), (10**7, 10**6)])
def test_counts_equal_a_scan(tmp_path, monkeypatch, shard_tokens, few):
    chance = random.Random(shard_tokens)
    monkeypatch.setattr(shard, "_FEW", few)
    monkeypatch.setattr(shard, "_MAX_WINDOWS_SEARCHED", few)
    # Enough words, and skewed enough, for stop words, coded words and uncoded words.
    vocabulary = [f"w{rank}" for rank in range(700)]
    weights = [1 / (rank + 1) ** 1.1 for rank in range(700)]
    documents = [chance.choices(vocabulary, weights, k=chance.randrange(1, 400)) for _ in range(20)]
    documents.append(chance.choices(vocabulary[:3], k=60))
    corpus = indexed(map(" ".join, documents), tmp_path / "index", shard_tokens=shard_tokens)

    def term(document):
        start = chance.randrange(len(document))
        spellings = [document[start : start + chance.choice([1, 1, 1, 2, 2, 3, 9, 12])]]
        if chance.random() < 0.3:
            spellings += [spellings[0][-1:], chance.choices(vocabulary, weights, k=2)]
        return [" ".join(spelling) for spelling in spellings[chance.random() < 0.1 :] or spellings]

    found = 0
    for _ in range(200):
        document = chance.choice([documents[-1], *documents[:8]])
        head, tail = term(document), term(chance.choice([document, document, documents[9]]))
        window = chance.choice([1, 2, 5, 40, 1000])
        assert corpus.count(head).value == sum(len(scan(d, head)) for d in documents)
        expected = scan_pairs(documents, head, tail, window)
        assert corpus.cooccur(head, tail, window).value == expected, (head, tail, window)
        # A single spelling, given as plain text, takes another way through the code.
        plain = [term[0] if len(term) == 1 else term for term in (tail, head)]
        assert corpus.cooccur(*plain, window).value == expected, (plain, window)
        assert bool(corpus.matches(head, tail, window=window)) == bool(expected)
        found += bool(expected)
    assert 40 < found < 160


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
