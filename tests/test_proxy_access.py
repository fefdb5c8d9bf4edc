"""What a client may learn: no path of the server, no private page, and nothing of another key."""

import json
import shutil
from pathlib import Path

import openai
import pytest

from kb_adapter import open_kb
from proxies import response
from test_several_kbs import CONFIG, SALARY, company, key  # noqa: F401

FACT = "Team Nord is based in Kiel."


@pytest.mark.parametrize("kind", ["folder", "file", "corpus"])
def test_sources_and_failures_name_no_path_of_the_server(proxy, wiki_of, tmp_path, quco, kind):
    wiki = wiki_of({"my teams/Nord": FACT})
    (file := tmp_path / "p.jsonl").write_text(json.dumps({"text": FACT}))
    quco("index", "build", wiki, "--out", tmp_path / "index")
    places = {"folder": {"kb": wiki}, "file": {"kb": file}}
    running = proxy(FACT, **places.get(kind, {"kb": None, "corpus": tmp_path / "index"}))
    asked = [{"role": "user", "content": "Where is Team Nord based?"}]
    reply = running.post(messages=asked, quco={"trace": True})
    (cited,) = reply.json()["choices"][0]["message"]["annotations"]
    expected = {"folder": "my teams/Nord.md", "file": "p.jsonl:1", "corpus": "Nord.md"}
    assert cited["url_citation"]["url"] == expected[kind]
    shutil.rmtree(wiki), file.unlink()
    assert str(tmp_path) not in reply.text + running.post(messages=asked).text


def test_a_refusal_names_no_path_and_a_requests_own_link_stays(proxy, wiki_of, tmp_path):
    running = proxy(kb=wiki_of({"A": "Boats float."}), on_outage="refuse", judge="none")
    report = running.post("check", text=FACT, documents=[{"text": FACT, "url": "/teams/nord"}])
    assert report.json()["sentences"][0]["claims"][0]["source"] == "/teams/nord"
    shutil.rmtree(tmp_path / "wiki")
    message = running.post("check", text=FACT).json()["error"]["message"]
    assert message == "the knowledge base is down: wiki: no such knowledge base folder or file"


@pytest.mark.parametrize(
    "front",
    [
        "---\ndraft: true\n---",
        "---\nPrivate: Yes\n---",
        "---\npublished: false\n---",
        "+++\ndraft = true\n+++",
        "+++\ndraft = true\ntitle = oops\n+++",
        "---\nprivate: true\n",
    ],
)
def test_an_unpublished_page_is_left_out_and_counted(wiki_of, quco, front):
    public = "---\ndraft: false\npublished: 2024-05-01\n---\nBoats float."
    wiki = wiki_of({"Team Nord": f"{front}\n{FACT}", "Boats": public})
    kb = open_kb(wiki, retriever="graph")
    assert [passage.title for passage in kb.search("Team Nord boats")] == ["Boats"]
    wiki_of({"Boats": public + " They do."})  # so that the index is merged
    info = json.loads(quco("kb", "info", wiki, "--json")[1])
    assert (info["pages"], info["unpublished"]) == (1, 1)


def test_an_unpublished_record_is_in_no_knowledge_base_and_no_index(quco):
    records = {"text": FACT, "private": True}, {"text": "Boats float."}
    Path("p.jsonl").write_text("\n".join(map(json.dumps, records)))
    assert open_kb("p.jsonl", retriever="graph").search("Kiel") == []
    quco("index", "build", "p.jsonl", "--out", "index")
    counts = (quco("index", "count", "index", word, "--json")[1] for word in ("Kiel", "Boats"))
    assert [json.loads(count)["value"] for count in counts] == [0, 1]


def responses_of(running, secret):
    return running.client.with_options(api_key=secret).responses


def test_a_key_that_has_lost_a_knowledge_base_loses_what_drew_on_it(proxy, company):  # noqa: F811
    replies = [response(SALARY, name) for name in ("both", "handbook", "following")]
    office = responses_of(proxy(*replies, kb=None, config=company, max_repairs=0), "office")
    narrow = {"extra_body": {"quco": {"kbs": ["handbook"]}}}
    office.create(input="What does Odile Marsh earn?")
    office.create(input="What does Odile Marsh earn?", **narrow)
    office.create(input="Again?", previous_response_id="both", **narrow)
    company.write_text(CONFIG.replace('["handbook", "people"]', '["handbook"]'))
    later = proxy(lambda request: request.reply(200, {"id": "a"}), kb=None, config=company)
    office = responses_of(later, "office")
    assert office.retrieve("handbook")
    for name in ("both", "following"):
        with pytest.raises(openai.NotFoundError):
            office.retrieve(name)
        with pytest.raises(openai.NotFoundError):
            office.create(input=[{"type": "item_reference", "id": f"msg_of_{name}"}])
    office.delete("both")
    assert later.upstream.paths[-1] == "/v1/responses/both"


def test_an_item_is_its_keys_and_says_what_the_client_was_told(proxy):
    wrong = "Team Kestrel is based in Lisbon."
    running = proxy(response(wrong), proxy_keys=["one", "two"], max_repairs=0, hedge="[?]")
    (item,) = (told := responses_of(running, "one").create(input="Where is Team Kestrel?")).output
    thanks = {"role": "user", "content": "Thanks."}
    for reference in ({"id": item.id}, {"id": "msg_9", "type": "item_reference"}, item.to_dict()):
        with pytest.raises(openai.NotFoundError):
            responses_of(running, "two").create(input=[reference, thanks])
    responses_of(running, "one").create(input=[{"id": item.id}, thanks])
    assert running.upstream.bodies[1]["input"][0]["content"][0]["text"] == told.output_text != wrong


def test_a_corpus_is_read_only_by_the_keys_that_name_it(proxy, company, quco):  # noqa: F811
    quco("index", "build", company.parent / "people", "--out", company.parent / "index")
    tables = CONFIG.replace('["handbook"]', '["handbook"]\ncorpora = []')
    tables = tables.replace('["handbook", "people"]', '["handbook"]\ncorpora = ["pay"]')
    company.write_text(f'{tables}[corpora.pay]\npath = "index"\n')
    running = proxy(kb=None, config=company)

    def status(secret, **options):
        reply = running.post("check", key(secret), text=SALARY, quco=options)
        return reply.json()["sentences"][0]["status"] if reply.ok else reply.status_code

    assert [status("office"), status("support")] == ["supported", "unknown"]
    assert [status("office", corpora=[]), status("support", corpora=["pay"])] == ["unknown", 400]
