import pickle
import sqlite3
import threading
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
import requests

from conftest import WIKI
from fakes import LoopbackServer, Script
from kb_adapter.base import breaker
from quco import QuCo, open_corpus
from quco.infinigram import CorpusUnavailable, Count, opening
from quco.infinigram.remote import service
from quco.infinigram.remote.server import IndexServer

SEVEN = 200, {"count": 7, "approx": False}


class Scripted(LoopbackServer):
    """Answers with each reply in turn, and then with the last. A function gets the query."""

    def __init__(self, *replies):
        super().__init__()
        self.replies, self.queries, self.location = replies, [], f"{self.url}#name"

    def handle(self, request):
        reply = self.replies[min(len(self.queries), len(self.replies) - 1)]
        self.queries.append(request.body)
        request.reply(*(reply(request.body) if callable(reply) else reply))


@pytest.fixture
def scripted(monkeypatch):
    monkeypatch.setattr(service, "_FIRST_BACKOFF_SECONDS", 0.001)
    servers = []
    yield lambda *replies: servers.append(Scripted(*replies)) or servers[-1]
    for server in servers:
        server.stop()


def test_a_hosted_name_is_sent_with_the_phrase_alone(scripted, monkeypatch):
    server = scripted(SEVEN)
    monkeypatch.setattr(opening, "HOSTED_URL", server.url)
    assert open_corpus("infinigram:v4_x").count(" Marie\nCurie ") == Count(7)
    assert server.queries == [{"index": "v4_x", "query_type": "count", "query": "Marie Curie"}]


def test_passing_failures_are_retried(scripted):
    server = scripted((429, {}), (500, {"error": "timeout"}), (200, {"count": "x"}), SEVEN)
    assert open_corpus(server.location).count("a") == Count(7)


def test_an_error_with_status_200_is_neither_a_count_nor_cached_nor_an_outage(scripted):
    corpus = open_corpus(scripted((200, {"error": "too long"}), SEVEN).location)
    with pytest.raises(CorpusUnavailable, match="too long"):
        corpus.count("a")
    assert corpus.count("a") == Count(7)


def test_an_overlong_term_is_not_sent(scripted):
    server = scripted(SEVEN)
    with pytest.raises(CorpusUnavailable, match="no term of over"):
        open_corpus(server.location).cooccur("a" * 600, "b")
    assert not server.queries


@pytest.mark.parametrize(("approx", "frequency"), [(True, 5), (False, 600_000)])
def test_a_sampled_zero_is_not_exact_and_gives_unknown(scripted, approx, frequency):
    def reply(query):
        pair = " AND " in query["query"]
        return 200, {"count": 0 if pair else frequency, "approx": approx and pair}

    location = scripted(reply).location
    assert open_corpus(location).cooccur("Ada", "London") == Count(0, exact=False)
    answer = QuCo(Script("Ada was born in London."), corpus=location).answer("Well?")
    assert answer.sentences[0].status == "unknown"


def test_the_breaker_opens_and_closes_again(scripted, monkeypatch):
    monkeypatch.setattr(service, "OWN_SERVER", replace(service.OWN_SERVER, probe_seconds=30))
    server = scripted((503, {}))
    corpus = open_corpus(server.location)
    for phrase in "abc":
        with pytest.raises(CorpusUnavailable, match="status 503"):
            corpus.count(phrase)
    assert {query["query"] for query in server.queries} == {"a"}

    server.replies = [SEVEN]
    monkeypatch.setattr(breaker, "PAUSE_SECONDS", 0)
    assert corpus.count("a") == Count(7)
    monkeypatch.setattr(breaker, "PAUSE_SECONDS", 600)
    assert corpus.count("b") == Count(7)


def test_a_server_that_hangs_is_waited_for_once(scripted, monkeypatch):
    monkeypatch.setattr(breaker, "PAUSE_SECONDS", 600)
    answered = threading.Event()
    server = scripted(lambda query: answered.wait(60) and SEVEN)
    model = Script("Ada was born in London. Ada died in Paris. Team Marlin is based in Porto.")
    answer = QuCo(model, kb=WIKI, corpus=server.location, corpus_timeout=0.2).answer("Who was Ada?")
    answered.set()
    assert [sentence.status for sentence in answer.sentences] == ["unknown", "unknown", "supported"]
    assert {query["query"] for query in server.queries} <= {"Ada"}


def test_the_queries_of_a_sentence_go_out_together(scripted):
    all_three = threading.Barrier(3, timeout=2)

    def reply(query):
        if query["query_type"] == "search_docs":
            return 200, {"documents": []}
        if " AND " in query["query"]:
            all_three.wait()
        return SEVEN

    rag = QuCo(Script("Ada saw Rome, Oslo and Bern."), corpus=scripted(reply).location)
    assert [claim.status for claim in rag.answer("Well?").sentences[0].claims] == ["supported"] * 3


def test_a_part_that_is_down_leaves_lower_bounds_and_no_zero(scripted, quco):
    quco("index", "build", WIKI, "--out", "index")
    corpus = open_corpus("index", scripted((500, {})).location)
    assert corpus.count("Helsinki") == Count(1, exact=False)
    with pytest.raises(CorpusUnavailable):
        corpus.count("Warsaw")


class Bomb:
    def __reduce__(self):
        return Path.touch, (Path("exploded").resolve(),)


def test_replies_are_cached_and_a_pickled_row_is_refused(scripted):
    server = scripted(SEVEN)
    assert open_corpus(server.location).count("a") == open_corpus(server.location).count("a")
    assert len(server.queries) == 1

    with closing(sqlite3.connect("cache/infinigram/cache.db")) as database, database:
        database.execute("UPDATE Cache SET mode = 4, value = ?", [pickle.dumps(Bomb())])
    assert open_corpus(server.location).count("a") == Count(7)
    assert len(server.queries) == 2
    assert not Path("exploded").exists()


def test_a_broken_cache_is_only_a_miss(scripted):
    Path("cache/infinigram").mkdir(parents=True)
    Path("cache/infinigram/cache.db").write_text("no database" * 100)
    assert open_corpus(scripted(SEVEN).location).count("a") == Count(7)


@pytest.fixture
def served(quco):
    quco("index", "build", WIKI, "--out", "wiki")
    with IndexServer({"wiki": "wiki"}, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.url
        server.shutdown()


def post(url, **fields):
    return requests.post(url, json={"index": "wiki", "query_type": "count"} | fields, timeout=30)


@pytest.mark.parametrize(
    ("fields", "count"),
    [
        ({"query": "Helsinki OR Porto"}, 2),
        ({"query": "Driftwood AND Helsinki AND Tallinn OR Rome"}, 1),
        ({"query": "Driftwood AND Helsinki AND Porto"}, 0),
        ({"query": "Helsinki AND Tallinn", "max_diff_tokens": 2, "max_clause_freq": 9}, 0),
    ],
)
def test_the_server_speaks_the_protocol(served, fields, count):
    reply = post(served, **fields).json()
    assert (reply["count"], reply["approx"]) == (count, False)
    assert reply.keys() >= {"latency", "token_ids", "tokens"}


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({}, 400),
        ({"query": "a", "index": "other"}, 400),
        ({"query": "a", "query_type": "ntd"}, 400),
        ({"query_ids": [1]}, 400),
        ({"query": "a" * 1001}, 200),
        ({"query": "a AND  AND b"}, 200),
        ({"query": "a AND b", "max_diff_tokens": 1001}, 200),
        ({"query": "a" * 100_001}, 413),
    ],
)
def test_the_server_refuses_as_the_protocol_does(served, fields, status):
    response = post(served, **fields)
    assert (response.status_code, list(response.json())) == (status, ["error"])


def test_the_server_lists_its_indexes_and_follows_a_rebuild(served, quco):
    assert requests.get(served, timeout=30).json() == ["wiki"]
    size = post(served, query="").json()["count"]
    quco("index", "add", "wiki", WIKI)
    assert post(served, query="").json()["count"] == 2 * size > 0
