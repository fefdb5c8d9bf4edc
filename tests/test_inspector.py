import re
from queue import Queue

import pytest
import requests
from playwright.sync_api import expect

from browsing import MARKUP, PHONE
from browsing import page as page
from browsing import tab as tab
from fakes import event
from proxies import delta, streaming
from test_loop import INVENTED, QUESTION, TRUE_END, TRUE_START
from test_proxy_chat import REPAIR

LONG = "Hello there.\n\n" * 40

pytestmark = pytest.mark.slow


@pytest.fixture
def inspect(page, proxy):
    """Opens the inspector of a proxy with these replies, and gives its upstream."""

    def start(*replies, **settings):
        running = proxy(*replies, **settings)
        page.goto(running.root)
        return running.upstream

    return start


@pytest.fixture
def live():
    """A reply that streams what the test puts into it, up to a `None`."""
    pieces = Queue()

    def reply(request):
        request.stream(map(event, iter(pieces.get, None)))
        request.wfile.write(event(finish="stop"))

    reply.put = pieces.put
    yield reply
    pieces.put(None)


def ask(page, question):
    page.get_by_label("Question").fill(question)
    page.keyboard.press("Enter")


def answered(page, question):
    ask(page, question)
    expect(page.locator("article", has_text=question).locator(".total")).to_be_attached()


def failing(message):
    return lambda request: request.reply(500, {"error": message})


def said_to(upstream):
    return [message["content"] for message in upstream.bodies[-1]["messages"]]


def test_an_answer_forms_with_its_evidence_a_click_away(page, inspect):
    upstream = inspect(*REPAIR, "Gladly.", proxy_keys=["key"])
    expect(page.get_by_label("Model")).to_have_value("tiny")
    expect(page.get_by_role("link", name="Review")).to_be_hidden()
    ask(page, QUESTION)

    expect(page.locator(".total")).to_have_text(
        re.compile(r"^2 supported · 1 repair · confidence 0\.\d+ \(not fitted for this set-up\)$")
    )
    draft, evidence = page.locator(".answer del"), page.get_by_label("Evidence")
    expect(draft).to_have_text(INVENTED.strip())
    expect(draft).to_have_css("text-decoration-line", "line-through")
    draft.click()
    expect(evidence).to_contain_text("A source gives another value.")
    expect(evidence.locator("mark")).to_have_text("Lisbon")
    expect(evidence).to_contain_text("Team Kestrel.md · 0 co-occurrences")
    page.get_by_text("Searched for the question").click()
    expect(evidence).to_contain_text("port 7443")

    answered(page, "Thanks!")
    assert said_to(upstream)[:2] == [QUESTION, TRUE_START + TRUE_END]


def test_markdown_is_drawn_with_a_rejected_bullet_on_its_own_line(page, inspect):
    start = (
        f"Hi 🚀🚀, see [this](https://a.example/) ![plot](https://a.example/p.png):\n\n-{INVENTED}"
    )
    rest = "\n\n| Stage | Cluster |\n|---|---|\n| Canary | Skerry |\n\n```\necho  hi\n```"
    inspect(start + rest, f"\n\n-{TRUE_END}")
    answered(page, QUESTION)
    answer = page.locator(".answer")
    expect(answer.locator("li > .mark")).to_have_text([INVENTED.strip(), TRUE_END.strip()])
    intro, draft, mended = (answer.locator(x).first.bounding_box() for x in ("p", "del", "li + li"))
    assert intro["y"] + intro["height"] <= draft["y"] <= mended["y"] - draft["height"]
    expect(answer.locator("td .mark")).to_contain_text(["Canary", "Skerry"])
    assert answer.locator("pre").inner_text().strip() == "echo  hi"
    expect(answer.locator("a").first).to_have_attribute("href", "https://a.example/")
    assert page.locator("img").count() == 0


def test_markup_stays_text(page, inspect, wiki_of):
    wiki = wiki_of({"a": f"---\ntitle: '{MARKUP}'\n---\nZeppelin `{MARKUP}`"})
    inspect(MARKUP, failing(MARKUP), kb=wiki)
    answered(page, f"Zeppelin {MARKUP}")
    expect(page.locator(".answer")).to_have_text(MARKUP)
    page.locator("button.chip").first.click()
    expect(page.locator("aside blockquote")).to_have_text(f"Zeppelin {MARKUP}")
    expect(page.locator("aside b")).to_have_text(MARKUP)
    ask(page, "Again")
    expect(page.locator("footer .error")).to_have_text(MARKUP)
    assert (page.locator("img").count(), page.title()) == (0, "QuCo inspector")


def test_a_pasted_text_is_checked_against_pasted_documents(page, inspect):
    upstream = inspect("", kb=None)
    page.get_by_role("button", name="Check a text").click()
    page.get_by_label("Text to check").fill("🚀 Hi!\n- The Crew plan costs $9.\n- Ada wrote Loom.")
    page.get_by_role("button", name="Check", exact=True).click()
    expect(page.locator("footer .error")).to_contain_text("no evidence to check against")

    page.get_by_role("button", name="Check a text").click()
    page.get_by_label("Document 1").fill("Ada wrote Loom.")
    page.get_by_role("button", name="Add a document").click()
    page.get_by_label("Document 2").fill("The Crew plan costs $12.")
    page.get_by_role("button", name="Check", exact=True).click()
    expect(page.locator("li .supported")).to_have_text("Ada wrote Loom.")
    page.get_by_role("button", name="unsupported: The Crew plan costs $9.").click()
    expect(page.get_by_label("Evidence")).to_contain_text(re.compile(r"\$12.*document 2"))
    assert upstream.bodies == []


def test_the_pane_follows_the_answer_until_the_reader_scrolls_up(page, inspect, live):
    inspect(live, failing("Out of memory"), kb=None)
    ask(page, "First?")
    live.put(f"{LONG}Marker one. And ")
    expect(page.get_by_text("Marker one.")).to_be_in_viewport()
    page.mouse.move(300, 300)
    page.mouse.wheel(0, -10_000)
    expect(page.get_by_text("First?")).to_be_in_viewport()
    live.put(f"so on.\n\n{LONG}")
    live.put(None)
    expect(page.locator(".total")).to_be_attached()
    expect(page.get_by_text("First?")).to_be_in_viewport()
    expect(page.get_by_role("button", name="Latest")).to_be_visible()

    ask(page, "Second?")
    expect(page.get_by_role("heading", name="Second?")).to_be_in_viewport()
    expect(page.locator("footer .error")).to_be_in_viewport(ratio=1)


def test_a_failed_question_is_kept_and_can_be_tried_again(page, inspect):
    upstream = inspect(failing("Out of memory"), "Fine.", kb=None)
    ask(page, "Well?")
    expect(page.get_by_role("status")).to_have_text("Failed: Out of memory")
    expect(page.get_by_label("Question")).to_have_value("Well?")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator(".answer")).to_have_text(["Fine."])
    expect(page.get_by_label("Question")).to_have_value("")
    assert said_to(upstream) == ["Well?"]


def test_a_page_opened_during_an_outage_gets_its_models_later(page, proxy, serve):
    upstream = serve("")
    upstream.handle = failing("Loading")
    page.goto(proxy(upstream=upstream, kb=None).root)
    expect(page.get_by_role("alert")).to_contain_text("Loading")
    del upstream.handle
    expect(page.get_by_label("Model")).to_have_value("tiny")
    expect(page.get_by_role("alert")).to_be_hidden()


def test_the_keyboard_stops_an_answer_and_cut_turns_stay_in_the_history(page, inspect):
    def endless(request):
        request.stream([event("Hello there. And ")])
        request.connection.recv(1)

    upstream = inspect(endless, endless, streaming(event("Hello there. And ")), "Fine.", kb=None)
    status, answers = page.get_by_role("status"), page.locator(".answer")
    page.get_by_label("Question").fill("One?")
    page.get_by_role("button", name="Ask").dblclick()
    expect(answers).to_have_text(["Hello there."])
    expect(status).to_have_text("Answering…")
    page.get_by_role("button", name="Stop").press("Enter")
    expect(status).to_have_text("Stopped.")
    expect(page.get_by_label("Question")).to_be_focused()

    ask(page, "Two?")
    expect(answers).to_have_text(["Hello there."] * 2)
    page.keyboard.press("Escape")
    expect(status).to_have_text("Stopped.")
    ask(page, "Three?")
    expect(status).to_contain_text("Failed")
    answered(page, "Four?")
    cut = [said for asked in ("One?", "Two?", "Three?") for said in (asked, "Hello there.")]
    assert said_to(upstream) == [*cut, "Four?"]


def test_a_sentence_tells_its_status_and_space_chooses_it(page, inspect):
    inspect(f"{TRUE_START}\n\n{LONG}")
    answered(page, QUESTION)
    expect(page.get_by_role("status")).to_contain_text("Done: 1 supported")
    sentence = page.get_by_role("button", name=f"supported: {TRUE_START}", exact=True)
    sentence.focus()
    page.evaluate("addEventListener('keydown', (key) => self.scrolls = !key.defaultPrevented)")
    page.keyboard.press("Space")
    expect(page.get_by_label("Evidence")).to_contain_text("Build Cache.md")
    assert page.evaluate("self.scrolls") is False


def test_a_phone_gives_the_conversation_most_of_its_screen(page, inspect):
    page.set_viewport_size(PHONE)
    inspect(f"{LONG}```\n{'wide ' * 40}\n```\n{TRUE_START}", verdict_log="verdicts.db")
    answered(page, QUESTION)
    expect(page.get_by_role("link", name="Review")).to_have_attribute("href", "review")
    pane, sentence = page.get_by_label("Conversation"), page.locator(".answer .supported")
    assert pane.bounding_box()["height"] > 0.7 * PHONE["height"]
    assert pane.evaluate("pane => pane.scrollWidth") <= PHONE["width"]
    sentence.click()
    expect(page.locator("aside .card")).to_be_in_viewport()
    expect(sentence).to_be_in_viewport(ratio=1)
    assert pane.bounding_box()["height"] > 0.45 * PHONE["height"]
    page.get_by_role("button", name="Close").click()
    expect(page.get_by_label("Evidence")).to_be_hidden()


def test_a_narrow_phone_has_room_for_the_model_and_headings_differ(page, inspect):
    page.set_viewport_size({"width": 320, "height": 568})
    inspect("# One\n\n## Two\n\n### Three\n\nFine.")
    answered(page, QUESTION)
    assert page.get_by_label("Model").bounding_box()["width"] > 200
    headings = page.locator(".answer :is(h3, h4, h5)")
    sizes = headings.evaluate_all("all => all.map(h => parseFloat(getComputedStyle(h).fontSize))")
    assert sizes[0] > sizes[1] > sizes[2]


def test_a_rewrite_that_changed_nothing_is_no_repair(page, inspect):
    inspect(INVENTED.strip(), preset="paper")
    answered(page, QUESTION)
    expect(page.locator(".total")).to_contain_text("1 unsupported · 1 rewrite changed nothing · ")
    expect(page.locator(".answer .mark")).to_have_text([INVENTED.strip()])


def test_the_proxys_model_is_asked_and_its_refusal_is_shown(page, inspect):
    refusal = streaming(delta(refusal="I will "), delta(refusal="not."), delta("stop"))
    upstream = inspect(refusal, "Fine.", model="large", kb=None)
    expect(page.get_by_label("Model")).to_have_value("large")
    answered(page, "Do it.")
    expect(page.locator(".refusal")).to_have_text("I will not.")
    answered(page, "Why?")
    assert said_to(upstream) == ["Do it.", "I will not.", "Why?"]
    assert upstream.bodies[-1]["model"] == "large"


def test_a_missing_key_gets_a_page_and_a_program_gets_json(page, proxy):
    running = proxy("", kb=None, proxy_keys=["another"])
    assert page.goto(running.root).status == 401
    expect(page.get_by_role("heading")).to_have_text("This proxy needs a key")
    assert requests.get(running.root).json()["error"]["code"] == "invalid_api_key"
