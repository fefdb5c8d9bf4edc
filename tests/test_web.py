"""The HTTP exchange that the clients of OpenSearch and of corpus servers share."""

import gzip
import itertools
import time

import pytest

from fakes import LoopbackServer
from kb_adapter.base.web import JsonSession, NoReply


def exchange_with(parts, seconds, **headers):
    server = LoopbackServer()
    server.handle = lambda request: request.stream(parts, **headers)
    try:
        return JsonSession(max_reply_bytes=100_000).exchange("GET", server.url, seconds)
    finally:
        server.stop()


def test_a_reply_that_trickles_is_given_up_at_the_deadline():
    drops = (time.sleep(0.02) or b" " for _ in range(500))
    with pytest.raises(NoReply):
        exchange_with(drops, seconds=0.5)
    assert drops.gi_frame, "the client waited for the last drop"


def test_a_reply_without_end_is_given_up_at_the_size_limit():
    with pytest.raises(NoReply, match="does not end"):
        exchange_with(itertools.repeat(b" " * 1000), seconds=600)


def test_the_size_limit_counts_a_reply_as_unpacked():
    packed = {"Content-Encoding": "gzip"}
    assert exchange_with([gzip.compress(b"[1]")], 60, **packed).body == [1]
    with pytest.raises(NoReply, match="does not end"):
        exchange_with([gzip.compress(b" " * 200_000)], 60, **packed)
