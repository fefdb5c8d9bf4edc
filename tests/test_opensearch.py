import json
import uuid
from base64 import b64encode
from contextlib import chdir
from pathlib import Path

import pytest
import requests

from conftest import ROOT, WIKI
from fakes import Script
from kb_adapter import open_kb, uploading
from opensearch_node import PREFIX, Front, running_node
from quco import QuCo, QuCoError, Settings
from test_loop import INVENTED, QUESTION, TRUE_END, TRUE_START

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not PREFIX.exists(), reason="OpenSearch is missing: make opensearch"),
]

FORMAT_1 = ROOT / "tests" / "formats" / "opensearch-1.json"
FILMS = [
    ("Grey Harbour (film)", "Grey Harbour is a film starring Tom Reed and directed by Ida Voss."),
    ("Ida Voss", "Ida Voss (1931 – 2004) grew up in Bergen."),
    ("Tom Reed", "Tom Reed is an actor from Leeds."),
    ("Ida Voss Prize", "A prize for the best film director who was born in a harbour town."),
    ("Directors", "Where a film director was born says little of the film."),
]
HOP = "Where was the director of Grey Harbour born?"


@pytest.fixture(scope="module")
def node():
    with running_node() as url:
        yield url


@pytest.fixture
def index(monkeypatch):
    monkeypatch.setattr(uploading, "FIRST_BACKOFF_SECONDS", 0)
    return uuid.uuid4().hex


def write_passages(passages):
    lines = (json.dumps({"title": title, "text": text}) for title, text in passages)
    Path("passages.jsonl").write_text("\n".join(lines))
    return "passages.jsonl"


def titles(passages):
    return [passage.title for passage in passages]


def test_a_loaded_wiki_is_retriever_and_evidence(quco, node, index):
    url = f"{node}/{index}"
    assert quco("kb", "load", url, WIKI)[0] == 0
    assert json.loads(quco("kb", "info", url, "--json")[1])["pages"] > 3

    answer = QuCo(Script(TRUE_START + INVENTED, TRUE_END), kb=url).answer(QUESTION)
    assert answer.text == TRUE_START + TRUE_END
    assert answer.rejected[0].claims[0].reason == "a source says: Tromsø"
    assert quco("check", TRUE_END, "--kb", url)[0] == 0
    assert quco("check", INVENTED, "--kb", url)[0] == 1


@pytest.mark.parametrize("query", [HOP, HOP.lower(), f'{HOP} title:"x" AND {{"a": (* \\'])
def test_a_search_follows_the_title_that_a_named_page_mentions(quco, node, index, query):
    quco("kb", "load", f"{node}/{index}", write_passages(FILMS))
    film, director = open_kb(f"{node}/{index}").search(query, 2)
    assert titles([film, director]) == ["Grey Harbour (film)", "Ida Voss"]
    assert director.via.chunk == film.id
    assert "Ida Voss" not in titles(open_kb(f"{node}/{index}", retriever="bm25").search(query, 3))


def test_each_index_cites_its_own_public_links(quco, node, index):
    for name, page in ("a", "Gate"), ("b", "Boiler"):
        Path(name, "kb").mkdir(parents=True)
        Path(name, "kb", f"{page}.md").write_text(f"# {page}\n\n## Paint\n\nThe {page} is green.")
        with chdir(name):
            assert quco("kb", "load", f"{node}/{index}{name}", "kb")[0] == 0
    kbs = {
        name: {
            "path": f"{node}/{index}{name}",
            "root": "kb",
            "url": f"https://{name}.example/{{path}}",
        }
        for name in "ab"
    }
    own = {"text": "The pump is red.", "url": "kb/upload.pdf"}
    report = QuCo(kbs=kbs).check("The Boiler is green. The pump is red.", documents=[own])
    sources = [sentence.claims[0].source for sentence in report.sentences]
    assert sources == ["https://b.example/Boiler#paint", "kb/upload.pdf"]


def test_an_index_of_someone_else_is_read_by_its_fields_and_never_written(quco, node, index):
    url = f"{node}/{index}"
    for title, text in FILMS:
        requests.post(f"{url}/_doc?refresh=true", json={"about": {"name": title}, "txt": text})
    assert "no field 'text' (it has: about, txt)" in quco("search", HOP, "--kb", url)[2]
    _, out, _ = quco(
        "search", HOP, "--kb", url, "--kb-fields", "text=txt,title=about.name", "--json"
    )
    assert [p["title"] for p in json.loads(out)["passages"][:2]] == [FILMS[0][0], FILMS[1][0]]
    assert "did not make this index" in quco("kb", "load", url, WIKI)[2]
    assert "no such index" in quco("search", HOP, "--kb", f"{url}x")[2]


def test_an_index_of_format_1_is_searched_and_extended(quco, node, index):
    url, stored = f"{node}/{index}", json.loads(FORMAT_1.read_text())
    requests.put(url, json=stored["index"]).raise_for_status()
    for document in stored["documents"]:
        requests.post(f"{url}/_doc?refresh=true", json=document).raise_for_status()
    assert quco("kb", "load", url, WIKI)[0] == 0
    found = [(passage.title, passage.confidence) for passage in open_kb(url).search(HOP, 2)]
    assert found == [("Grey Harbour", None), ("Ida Voss", 0.9)]
    assert quco("check", "Ida Voss was born in Bergen.", "--kb", url)[0] == 0


def test_a_weak_page_is_hedged_and_a_superseded_one_left_out(quco, node, index, wiki_of):
    wiki = wiki_of(
        {
            "Old": "---\nsuperseded_by: New\n---\nBeacon was founded in 2011.",
            "New": "---\nconfidence: 0.45\n---\nBeacon was founded in 2014.",
        }
    )
    quco("kb", "load", f"{node}/{index}", wiki)
    answer = QuCo(Script("Beacon was founded in 2014."), kb=f"{node}/{index}").answer(
        "When was Beacon founded?"
    )
    assert titles(answer.retrievals[0].passages) == ["New"]
    assert answer.text.endswith("the evidence for this is weak.)")


def test_a_load_resumes_and_a_changed_source_replaces_its_chunks(quco, node, index, monkeypatch):
    monkeypatch.setattr(uploading, "BATCH", 2)
    source, bulks = write_passages((f"Page {n}", f"Text {n}.") for n in range(50)), []

    def fails_midway(request):
        bulks.extend([1] * request.path.endswith("_bulk"))
        return (503, b"{}") if len(bulks) == 3 or len(bulks) >= 15 else None

    with Front(node, fails_midway) as front:
        assert "the same command resumes" in quco("kb", "load", f"{front.url}/{index}", source)[2]
    url = f"{node}/{index}"
    loaded = json.loads(quco("kb", "load", url, source, "--json")[1])
    assert loaded == {"chunks": 50, "resumed": 20, "failed": 0, "removed": 0}
    assert open_kb(url).info().chunks == 50

    quco("kb", "load", url, WIKI)
    with_wiki = open_kb(url).info().chunks
    assert json.loads(quco("kb", "load", url, write_passages(FILMS), "--json")[1])["removed"] == 50
    assert open_kb(url).info().chunks == with_wiki - 50 + len(FILMS)


def test_a_chunk_that_is_refused_is_named_and_the_others_are_loaded(quco, node, index):
    def spoils_one(request):
        request.body = request.body.replace(b'"Tom Reed is an actor from Leeds."', b'{"a": 1}')

    with Front(node, spoils_one) as front:
        status, _, error = quco("kb", "load", f"{front.url}/{index}", write_passages(FILMS))
    assert status == 2
    assert "passages.jsonl:3: not loaded: failed to parse" in error
    assert open_kb(f"{node}/{index}").info().chunks == len(FILMS) - 1


def test_tls_and_a_login(quco, node, index, monkeypatch):
    def guards(request):
        accepted = f"Basic {b64encode(b'ada:s3/cret').decode()}", "ApiKey abc"
        return None if request.headers["authorization"] in accepted else (401, b"Unauthorized")

    with Front(node, guards, certificate="ca.pem") as front:
        url, trusting = f"{front.url}/{index}", ("--kb-ca", "ca.pem")
        assert "--kb-ca" in quco("kb", "load", url, WIKI)[2]
        assert "QUCO_KB_AUTH" in quco("kb", "load", url, WIKI, *trusting)[2]
        with_login = url.replace("//", "//ada:s3%2Fcret@")
        status, out, _ = quco("kb", "load", with_login, WIKI, *trusting)
        assert (status, "cret" in out + Settings(kb=with_login).model_dump_json()) == (0, False)
        monkeypatch.setenv("QUCO_KB_AUTH", "ApiKey abc")
        assert "Kestrel" in quco("search", "Team Kestrel", "--kb", url, *trusting)[1]


def refusal(action):
    reason = f"no permissions for [{action}] and User [name=ada]"
    return {"error": {"type": "security_exception", "reason": reason}, "status": 403}


def test_an_account_that_may_only_search_is_enough(quco, node, index, wiki_of, monkeypatch):
    def only_searches(request):
        refused = json.dumps(refusal("indices:admin/mappings/get")).encode()
        return None if request.path.endswith("/_msearch") else (403, refused)

    wiki = wiki_of({"Beacon": "---\nconfidence: 0.45\n---\nBeacon was founded in 2014."})
    quco("kb", "load", f"{node}/{index}", wiki)
    monkeypatch.setenv("QUCO_KB_AUTH", "ada:secret")
    with Front(node, only_searches) as front:
        url = f"{front.url}/{index}"
        answer = QuCo(Script("Beacon was founded in 2014."), kb=url).answer("How old is Beacon?")
        assert answer.text.endswith("the evidence for this is weak.)")
        assert open_kb(url).is_rated
        with pytest.raises(QuCoError, match=r"no field 'txt' \(it has: title, section"):
            open_kb(url, fields={"text": "txt"})
        with pytest.raises(QuCoError, match="no such index"):
            open_kb(f"{url}x")
        assert "to load, the account needs 'indices_all'" in quco("kb", "load", url, wiki)[2]


@pytest.mark.parametrize(
    ("auth", "search", "hint"),
    [
        (None, (403, refusal("indices:data/read/msearch")), "set QUCO_KB_AUTH"),
        ("ada:wrong", (401, "Unauthorized"), "the login was not accepted"),
        ("ada:secret", (403, refusal("indices:data/read/msearch")), "cluster_composite_ops_ro"),
        ("ada:secret", (200, {"responses": [refusal("indices:data/read/search")]}), "needs 'read'"),
    ],
)
def test_a_refusal_says_what_is_lacking(node, auth, search, hint):
    def refuses(request):
        status, body = search if request.path.endswith("/_msearch") else (403, {})
        return status, json.dumps(body).encode()

    with Front(node, refuses) as front, pytest.raises(QuCoError, match=hint):
        open_kb(front.url, auth=auth)


@pytest.mark.parametrize(
    "reply",
    [
        (503, b""),
        (200, b"<html>"),
        (200, b'{"responses": []}'),
        (200, b'{"responses": [{"timed_out": false, "_shards": {"failed": 1}, "hits": {}}]}'),
        (200, b'{"responses": [{"timed_out": false, "_shards": {"failed": 0}, "hits": {}}]}'),
    ],
)
def test_a_node_that_is_down_or_talks_nonsense_makes_a_claim_unknown(quco, node, index, reply):
    quco("kb", "load", f"{node}/{index}", WIKI)
    with Front(node, lambda request: reply if "_msearch" in request.path else None) as front:
        url = f"{front.url}/{index}"
        answer = QuCo(Script(INVENTED), kb=url).answer(QUESTION)
        assert [sentence.status for sentence in answer.sentences] == ["unknown"]
        with pytest.raises(QuCoError):
            QuCo(Script(INVENTED), kb=url, on_outage="refuse").answer(QUESTION)
