"""The review page: who may read what through its routes, and its use in a real browser."""

import csv
import json
import subprocess
import sys
import time
from pathlib import Path

import pytest
import requests
from playwright.sync_api import expect

from browsing import MARKUP
from browsing import page as page
from browsing import tab as tab
from conftest import WIKI
from logs import DAY, INVENTED, SOUND, entry, logged
from quco import QuCo
from quco.log.writer import VerdictLog
from quco_bench.review_log import write_log
from test_log_report import saying
from test_loop import QUESTION, repairing

READS = "summary sentences gaps pages thresholds labels.jsonl sentences.csv".split()
KEYS = {
    "ada": {"kbs": ["open"]},
    "bob": {"kbs": ["open", "closed"]},
    "chief": {"kbs": ["open", "closed"], "reviewer": True},
    "deputy": {"kbs": ["open"], "reviewer": True},
}


class Client:
    def __init__(self, root, key):
        self._url, self._auth = f"{root}/review", ("", f"{key}-secret")

    def get(self, route, **query):
        return requests.get(f"{self._url}/{route}", query, auth=self._auth)

    def mark(self, sentence, mark):
        body = {"id": sentence, "mark": mark}
        return requests.post(f"{self._url}/marks", json=body, auth=self._auth).status_code

    def ids(self, **query):
        return [sentence["id"] for sentence in self.get("sentences", **query).json()["sentences"]]


@pytest.fixture
def keyed(proxy, monkeypatch, wiki_of):
    """Each word stands only in the records of one key and its knowledge bases."""
    scopes = {"alpha": ("ada", "open"), "beta": ("bob", "open"), "gamma": ("bob", "closed")}
    entries = []
    for word, (key, kb) in scopes.items():
        own = {"question": f"{word}?", "id": word, "key": key, "sources": (kb,)}
        denied = saying(word, code="denied", snippet=word, source=word)
        entries += [entry(report=report, **own) for report in (denied, saying(word, code="chance"))]
    logged(*entries, entry(question="delta?", key="ada"))
    for name in KEYS:
        monkeypatch.setenv(name, f"{name}-secret")
    root = proxy(
        kb=None,
        kbs={"open": {"path": WIKI}, "closed": {"path": wiki_of({"a": "Secret."})}},
        keys={name: key | {"env": name} for name, key in KEYS.items()},
        verdict_log="log.db",
    ).root
    return {name: Client(root, name) for name in (*KEYS, "stranger")}


def test_a_key_sees_its_own_and_a_reviewer_all_within_its_knowledge_bases(keyed):
    assert {keyed["chief"].mark(one, "right") for one in keyed["chief"].ids()} == {200}
    visible = {"ada": "alpha", "bob": "beta gamma", "deputy": "alpha beta"}
    for name, words in (visible | {"chief": "alpha beta gamma"}).items():
        replies = {route: keyed[name].get(route) for route in READS}
        for route in set(READS) - {"summary", "thresholds"}:
            seen = [w for w in ("alpha", "beta", "gamma", "delta") if w in replies[route].text]
            assert seen == words.split(), (name, route)
        counts = replies["summary"].json()["answers"], replies["thresholds"].json()["errors"]
        assert counts == (2 * len(words.split()),) * 2
    ada = keyed["ada"]
    assert ada.get("summary").json()["keys"] == ["ada"]
    assert ada.ids(key="bob") == ada.ids(answer="beta") == ada.ids(page="beta") == []
    assert {keyed["stranger"].get(route).status_code for route in READS} == {401}


def test_a_reviewer_of_all_knowledge_bases_sees_the_keys_that_name_none(proxy, monkeypatch):
    monkeypatch.setenv("CHIEF", "chief-secret")
    running = proxy(
        kb=None,
        kbs={"open": {"path": WIKI}},
        keys={"chief": {"env": "CHIEF", "kbs": ["open"], "reviewer": True}},
        proxy_keys=["app-secret", "other-secret"],
        verdict_log="log.db",
    )
    body = {"text": "Team Kestrel is based in Lisbon."}
    requests.post(f"{running.url}/check", json=body, auth=("", "app-secret")).raise_for_status()
    assert VerdictLog("log.db").flush(60)
    seen = [len(Client(running.root, key).ids()) for key in ("app", "chief", "other")]
    assert seen == [1, 1, 0]


def test_a_key_marks_only_what_it_sees_and_never_over_a_reviewer(keyed):
    ada, chief = keyed["ada"], keyed["chief"]
    own, other = ada.ids()[0], chief.ids(key="bob")[0]
    assert [ada.mark(one, "wrong") for one in (own, other, "1-0")] == [200, 404, 404]
    assert (chief.mark(own, "right"), ada.mark(own, None)) == (200, 409)
    assert (ada.ids(show="marked"), chief.mark(own, None), ada.ids(show="marked")) == (
        [own],
        200,
        [],
    )


def test_bad_requests_and_other_sites_are_refused(proxy):
    logged(entry())
    url = f"{proxy(verdict_log='log.db').root}/review"
    queries = "day=today", "code=x", "show=x", "after=1", "kye=ada", "after=" + "9" * 30 + "-0"
    assert {requests.get(f"{url}/sentences?{query}").status_code for query in queries} == {400}
    bodies = "", "[]", '{"id": "1-0"}', '{"id": 1, "mark": null}', '{"id": "1-0", "mark": []}'
    assert {requests.post(f"{url}/marks", body).status_code for body in bodies} == {400}
    assert requests.post(f"{url}/marks", " " * 2000).status_code == 413
    assert requests.get(f"{url}/sentences", headers={"host": "other.example"}).status_code == 403
    assert requests.post(f"{url}/marks", headers={"origin": "http://a.example"}).status_code == 403
    Path("log.db").unlink()
    reply = requests.get(f"{url}/sentences.csv")
    assert (reply.status_code, "log.db" in reply.text) == (503, False)


def test_without_a_log_the_page_says_how_to_start_one(proxy):
    assert "--verdict-log" in requests.get(f"{proxy().root}/review").text


@pytest.mark.slow
def test_a_reviewer_filters_marks_and_exports_by_keyboard(page, proxy):
    logged(
        entry(f"{SOUND} {INVENTED}", key="bot", time=time.time() - 3 * DAY),
        entry("I could not find that.", "Is there a bicycle allowance?"),
        entry(question=QUESTION, report=QuCo(repairing(), kb=WIKI).answer(QUESTION), key="web"),
    )
    page.goto(f"{proxy(verdict_log='log.db').root}/review")
    cards = page.get_by_role("article")
    expect(cards.locator("del, ins, blockquote").nth(2)).to_contain_text("in Tromsø")
    expect(cards.locator("del, ins")).to_contain_text(["Lisbon", "Tromsø"])
    expect(cards.last.locator("blockquote").first).to_contain_text("port 7443")
    expect(page.locator("#shares circle")).to_have_count(4)

    cards.first.get_by_role("button").first.focus()
    for key in "rjww":
        page.keyboard.press(key)
    page.keyboard.press("r")
    expect(cards.get_by_role("button", pressed=True)).to_have_text(["Right: an error"] * 2)
    page.get_by_role("tab", name="Sentences").press("ArrowLeft")
    page.get_by_role("button", name="Mark unflagged").press("Enter")
    cards.filter(has_text=SOUND).get_by_role("button", name="Right: no error").press("Space")
    expect(page.locator("#marked")).to_contain_text("2 errors and 1 sound sentence.")
    page.get_by_role("tab", name="Threshold").press("Enter")
    expect(page.get_by_role("row", name="(now)")).to_have_text("0.27 (now)2 100%0 0%")
    expect(page.get_by_role("row").last).to_have_text("11 50%0 0%")
    with page.expect_download() as download:
        page.get_by_role("link", name="Export labels").press("Enter")
    labels = map(json.loads, download.value.path().read_text().splitlines())
    assert [len(label["spans"]) for label in labels] == [1, 0, 1]

    page.get_by_role("tab", name="Gaps").press("Enter")
    expect(page.locator("#questions li")).to_contain_text(["bicycle allowance"])
    page.locator("#pages").get_by_role("button", name="Team Kestrel").press("Enter")
    expect(cards).to_contain_text(["Lisbon"])
    page.get_by_role("button", name="Clear").press("Enter")
    page.get_by_label("Key").select_option("bot")
    page.reload()
    expect(cards.get_by_role("button", pressed=True)).to_have_count(1)
    with page.expect_download() as download:
        page.get_by_role("link", name="spreadsheet").press("Enter")
    table = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert [(row["text"], row["mark"]) for row in table] == [(INVENTED, "right")]
    page.go_back()
    expect(cards).to_have_count(2)


@pytest.mark.slow
def test_markup_stays_text_on_a_phone_and_failures_show(page, proxy):
    text = MARKUP + "x" * 300
    cited = {"snippet": text, "source": "javascript:alert(1)", "title": text, "reason": text}
    said = saying(text, code="denied", **cited)
    logged(entry(question=text, report=said, key=MARKUP, model=text, no_answer=MARKUP))
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{proxy(verdict_log='log.db').root}/review")
    expect(page.locator(".text")).to_have_text(text)
    expect(page.locator(".ranking li")).to_contain_text(["x" * 200, MARKUP])
    assert page.locator("img, article a").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    Path("log.db").rename("away.db")
    page.get_by_role("button", name="Right").click()
    expect(page.get_by_role("article").get_by_role("alert")).to_contain_text("Not saved")
    expect(page.get_by_role("button", pressed=True)).to_have_count(0)
    page.get_by_role("button", name="Refresh").click()
    expect(page.locator("#failure")).to_contain_text("cannot be used now")
    Path("away.db").rename("log.db")
    page.get_by_role("button", name="Refresh").click()
    expect(page.locator(".text")).to_be_visible()


@pytest.mark.slow
def test_checks_that_failed_are_pointed_out_and_cannot_be_marked(page, proxy):
    logged(entry(), entry(report=saying("Unread.", status="unknown", code="outage")))
    page.goto(f"{proxy(verdict_log='log.db').root}/review#gaps")
    expect(page.locator("#pages")).to_contain_text("Handbook")
    expect(page.locator("#failed")).to_contain_text("The check failed or was skipped on 1 sentence")
    page.get_by_role("button", name="Show them").click()
    expect(page.locator(".said")).to_have_text(["Check failed · outageUnread."])
    expect(page.locator(".marks")).to_have_count(0)


@pytest.mark.slow
def test_the_command_serves_the_page_at_a_secret_address(page):
    write_log(Path("log.db"), 400)
    command = [sys.executable, "-m", "quco", "report", "log.db", "--serve", "--show", "all"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            page.goto(url)
            expect(page.locator("#totals")).to_contain_text("400 sentences")
            page.get_by_role("button", name="Show more").press("Enter")
            expect(page.get_by_role("article").nth(25)).to_be_focused()
            expect(page.get_by_role("link", name="Inspector")).to_have_count(0)
            assert requests.get(f"{url.rsplit('/', 2)[0]}/review/summary").status_code == 404
        finally:
            server.terminate()


@pytest.mark.slow
def test_a_card_renders_markdown_marks_the_doubt_and_survives_a_double_click(page, proxy):
    logged(entry("The **build cache** listens on port 9000."))
    running = proxy(verdict_log="log.db")
    page.goto(f"{running.root}/review")
    expect(page.locator(".text :is(strong, mark)")).to_have_text(["build cache", "9000"])
    expect(page.locator(".evidence .hint")).to_have_text("A source gives another value.")
    page.get_by_role("button", name="Right").dblclick()
    expect(page.locator("#marked")).to_contain_text("1 error")
    page.reload()
    expect(page.get_by_role("button", pressed=True)).to_have_count(1)
    page.route("**/marks?", lambda route: route.abort(), times=1)
    page.get_by_role("button", name="Wrong").click()
    expect(page.get_by_role("article").get_by_role("alert")).to_contain_text("Not saved")


@pytest.mark.slow
def test_back_returns_to_the_place_and_filters_neither_stick_nor_load_too_early(page, proxy):
    logged(*(entry(question=f"Number {n}?") for n in range(40)))
    page.goto(f"{proxy(verdict_log='log.db').root}/review")
    cards = page.get_by_role("article")
    page.get_by_role("button", name="Show more").click()
    cards.nth(35).get_by_role("button", name="Whole answer").click()
    expect(cards).to_have_count(1)
    page.go_back()
    expect(cards.nth(35)).to_be_in_viewport()
    page.go_forward()
    expect(cards).to_have_count(1)
    page.get_by_role("tab", name="Gaps").click()
    expect(page.locator("#pages")).to_contain_text("40×")

    asked = []
    page.route("**/summary?*", lambda route: asked.append(route.request.url) or route.fallback())
    page.get_by_label("From").press_sequentially("01012020")
    page.get_by_label("Page", exact=True).fill("handb")
    page.keyboard.press("Enter")
    page.get_by_role("tab", name="Sentences").click()
    page.wait_for_url("**page=handb*")
    expect(cards).to_have_count(25)
    page.unroute("**/summary?*")
    assert {url.partition("since=")[2][:4] for url in asked} == {"2020"}
