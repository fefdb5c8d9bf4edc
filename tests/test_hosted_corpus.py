"""The hosted service refuses haste and is slow to find documents. These stand-ins are too."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import pytest

from infinigram_service import StrictService
from kb_adapter.base import breaker
from kb_adapter.base.backoff import backoff, retry_after
from quco import QuCo, open_corpus
from quco.infinigram import CorpusUnavailable, Count, opening
from quco.infinigram.remote import pace, service

HOSTED = "infinigram:v4_test"
DOCUMENTS = [
    "Marie Curie was born in Warsaw.",
    "Marie Curie died in Passy.",
    "Pierre Curie was born in Paris.",
    "Lisbon is in Portugal.",
    'In the film "Blue Velvet", Kyle sings.',
]
TRUE, FALSE = "Marie Curie was born in Warsaw.", "Pierre Curie died in Lisbon."


@pytest.fixture
def hosted(monkeypatch):
    """Starts a stand-in for the hosted service, which the client paces by `gap`."""
    servers = []

    def start(gap=0, refuses_within=0, documents=DOCUMENTS):
        servers.append(StrictService(documents, refuses_within))
        monkeypatch.setattr(opening, "HOSTED_URL", servers[-1].url)
        monkeypatch.setattr(service, "HOSTED", replace(service.HOSTED, pace=pace.Pace(gap)))
        return servers[-1]

    monkeypatch.setattr(breaker, "PAUSE_SECONDS", 600)
    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def clock(monkeypatch):
    """The pace's time, which passes only while it sleeps."""
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(pace, "time", clock)
    return clock


def codes(text, **settings):
    report = QuCo(corpus=HOSTED, **settings).check(text)
    return [claim.code for sentence in report.sentences for claim in sentence.claims]


def test_turns_are_spaced_more_after_a_refusal_and_then_less_again(clock):
    turns = pace.Pace(1)

    def gap():
        before = clock.now
        assert turns.take_turn(latest=1000)
        return round(clock.now - before, 2)

    assert [gap(), gap(), gap()] == [0, 1, 1]
    turns.slow_down()
    assert [gap(), gap()] == [2, 1.9]
    for _ in range(9):
        turns.slow_down()
    gaps = [gap() for _ in range(50)]
    assert (gaps[0], gaps[-1]) == (8, 1)
    assert not turns.take_turn(latest=clock.now + 0.5)


def test_all_hosted_indexes_share_one_pace_and_other_servers_have_none(clock, monkeypatch):
    monkeypatch.setattr(service, "time", clock)
    monkeypatch.setattr(service.HOSTED.pace, "_last_turn", float("-inf"))
    server = StrictService(DOCUMENTS)
    for name in "Lisbon", "Paris":
        open_corpus(f"{server.url}#own").count(name)
    assert clock.now == 0

    monkeypatch.setattr(opening, "HOSTED_URL", server.url)
    for index in "abc":
        open_corpus(f"infinigram:{index}").count("Paris")
    server.stop()
    assert clock.now == 2


def test_a_service_that_refuses_haste_is_asked_more_slowly(hosted, clock, monkeypatch):
    monkeypatch.setattr(service, "time", clock)
    monkeypatch.setattr("infinigram_service.time", clock)
    server, names = hosted(gap=1, refuses_within=3), ["Warsaw", "Passy", "Paris", "Lisbon"]
    corpus = open_corpus(HOSTED)
    assert [corpus.count(name) for name in names] == [Count(1)] * 4
    assert server.refused == 2  # after gaps of 1 and 2 seconds, but not of 4


def test_a_long_queue_fails_its_query_and_is_no_outage(hosted, clock, monkeypatch):
    monkeypatch.setattr(service, "time", clock)
    hosted(gap=40)
    corpus = open_corpus(HOSTED)
    corpus.count("Paris")
    with pytest.raises(CorpusUnavailable, match="raise corpus_timeout"):
        corpus.count("Lisbon")
    clock.sleep(40)
    assert corpus.count("Lisbon") == Count(1)


def test_equal_queries_under_way_are_sent_once(hosted, monkeypatch):
    server, corpus = hosted(), open_corpus(HOSTED)
    asked, wait_for_reply = [], service.Future.result

    def result(future, timeout=None):
        """The reply is held back until all four wait for it."""
        if timeout:
            asked.append(future)
        if len(asked) == 4:
            server.documents_ready.set()
        return wait_for_reply(future, timeout)

    monkeypatch.setattr(service.Future, "result", result)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(corpus.matches, ["Lisbon"] * 4))
    assert [match.snippet for (match,) in found] == [DOCUMENTS[3]] * 4
    assert len(server.queries) == 1


@pytest.mark.parametrize(
    ("head", "tail", "count", "requests"),
    [
        ("Marie Curie", "Warsaw", Count(20, exact=False), 1),
        ("Pierre Curie", "Paris", Count(1), 3),
        ("Pierre Curie", "Lisbon", Count(0), 5),
        ("Jacques Curie", "Lisbon", Count(0), 5),
        ("blue velvet", "Kyle", Count(1, exact=False), 6),
    ],
)
def test_what_a_pair_costs(hosted, head, tail, count, requests):
    server = hosted(documents=DOCUMENTS + [TRUE] * 19)
    assert (open_corpus(HOSTED).cooccur(head, tail), len(server.queries)) == (count, requests)


def test_a_check_asks_the_hosted_service_for_counts_only(hosted):
    server = hosted()
    assert codes(f"{TRUE} {FALSE}") == ["co_occur", "never_together"]
    assert {query["query_type"] for query in server.queries} == {"count"}


def test_documents_are_read_if_they_are_wanted(hosted):
    hosted().documents_ready.set()
    text = f"{TRUE} Marie Curie was born in Passy."
    assert codes(text, hosted_documents=True) == ["stated", "other_role"]


def test_a_late_document_search_is_no_pass_and_stops_no_count(hosted, monkeypatch):
    hosted()
    wait_for_reply = service.Service._request

    def request(self, query, deadline):
        """Only searches run out of time, however busy the machine is."""
        return wait_for_reply(self, query, deadline - 60 * (query["query_type"] != "count") + 0.1)

    monkeypatch.setattr(service.Service, "_request", request)
    monkeypatch.setattr(service, "HOSTED", replace(service.HOSTED, retries=0))
    text = f"Marie Curie was born in Passy. {FALSE}"
    assert codes(text, hosted_documents=True) == ["outage", "never_together"]


def test_pauses_double_and_a_servers_own_wish_is_read():
    assert list(backoff(1, 3)) == pytest.approx([1, 2, 4], rel=0.25)
    assert retry_after({"retry-after": "2"}) == 2
    assert retry_after({"retry-after": "2", "retry-after-ms": "50"}) == 0.05
    for unusable in "soon", "-1", "nan":
        assert retry_after({"retry-after": unusable}) is None
