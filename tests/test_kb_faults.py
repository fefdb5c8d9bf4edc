"""A knowledge base that breaks under a running program."""

import json
import subprocess
import threading
from pathlib import Path

import pytest
import requests

from kb_adapter import open_kb
from kb_adapter.base.errors import Outage, QuCoError
from proxies import wait_until

TEXT = "Team Nord is based in Kiel. Team Nord is based in Bonn."


def test_an_emptied_folder_is_an_outage_and_its_index_waits(wiki_of, proxy, tmp_path):
    wiki = wiki_of({"teams/Team Nord": "Team Nord is based in Kiel."})
    running = proxy("Fine.", kb=wiki)

    def state():
        sentences = running.post("check", text=TEXT).json()["sentences"]
        return requests.get(f"{running.root}/ready").json()["kb"], [s["status"] for s in sentences]

    def cached():
        return {path: path.stat().st_mtime_ns for path in tmp_path.glob("cache/kb/*/*/**/*")}

    assert state() == ("up", ["supported", "unsupported"])
    before = cached()
    (wiki / "teams").rename("elsewhere")
    assert state() == ("down", ["unknown", "unknown"])
    with pytest.raises(Outage, match="is empty"):
        open_kb(wiki)
    Path("elsewhere").rename(wiki / "teams")
    assert state() == ("up", ["supported", "unsupported"])
    assert cached() == before != {}


def test_a_file_that_has_lost_its_text_is_an_outage():
    Path("p.jsonl").write_text('{"text": "Zeppelin"}')
    kb = open_kb("p.jsonl")
    Path("p.jsonl").write_text("")
    with pytest.raises(Outage, match="holds no text"):
        kb.search("zeppelin")


@pytest.mark.parametrize("bad", ["{oops", "7", '{"title": "No text"}', '{"text": "Cut",'])
def test_beside_a_bad_line_the_good_records_are_served_and_ready_tells(proxy, tmp_path, bad):
    def state():
        ready = requests.get(f"{running.root}/ready").json()
        claims = [s["claims"][0] for s in running.post("check", text=TEXT).json()["sentences"]]
        places = [problem.partition(": ")[0] for problem in ready.get("problems", ())]
        return ready["kb"], places, [claim["status"] for claim in claims]

    kiel, bonn = (json.dumps({"text": f"Team Nord is based in {c}."}) for c in ("Kiel", "Bonn"))
    (path := tmp_path / "p.jsonl").write_text(kiel)
    running = proxy("Fine.", kb=path)
    assert state() == ("up", [], ["supported", "unsupported"])
    path.write_text(f'{{"text": "Zeppelin"}}\n{bad}\n{bonn}\n')
    assert state() == ("degraded", ["p.jsonl:2"], ["unsupported", "supported"])
    path.write_text(kiel)
    assert state() == ("up", [], ["supported", "unsupported"])


def test_a_bad_line_is_told_once_and_refuses_a_file_that_is_opened(caplog):
    path, good = Path("p.jsonl"), json.dumps({"text": "A zeppelin."}) + "\n"
    path.write_text(good)
    kb = open_kb(path)
    path.write_text(good + "{oops\n")
    assert [len(kb.search("zeppelin")) for _ in range(2)] == [1, 1]
    (warning,) = (record.message for record in caplog.records if record.levelname == "WARNING")
    assert warning.startswith("p.jsonl:2: left out: not valid JSON")
    with pytest.raises(QuCoError, match=r"q\.jsonl:2: not valid JSON"):
        open_kb(path.rename("q.jsonl"))


def test_a_server_goes_on_without_deleted_pages_while_a_large_file_is_indexed(
    proxy, wiki_of, monkeypatch
):
    def sources():
        report = running.post("check", text=f"{TEXT} Team Nord is based in Ulm.").json()
        return [s["claims"][0]["source"] for s in report["sentences"] if s["status"] == "supported"]

    may_index, run, statuses = threading.Event(), subprocess.run, []

    def held(*arguments, **options):
        may_index.wait(60)
        statuses.append(run(*arguments, **options).returncode)

    wiki = wiki_of({city: f"Team Nord is based in {city}." for city in ("Kiel", "Bonn")})
    running = proxy("Fine.", kb=wiki, judge="none", retriever="graph")
    monkeypatch.setattr(subprocess, "run", held)
    monkeypatch.setattr("kb_adapter.index.sources.read_pages", None)  # only the other process reads
    wiki_of({"Ulm": "Team Nord is based in Ulm.\n\n" + "Words to fill a page.\n\n" * 4000})
    (wiki / "Bonn.md").unlink()
    assert sources() == ["Kiel.md"]
    may_index.set()
    wait_until(lambda: sources() == ["Kiel.md", "Ulm.md"], pause=0.2)
    assert statuses == [0]
