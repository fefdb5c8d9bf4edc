"""What the reader gets of a sentence that stays unsupported."""

import json
from functools import partial

import pyromark
import pytest

from fakes import Script, Statistics
from manual import FALSE, INVENTED, KEEPS, PORT, TRUE
from quco import QuCo, Settings
from quco.generate import Chunk
from quco.messages import ToolCall

pytestmark = pytest.mark.usefixtures("no_crash")

ON_LEDGER, NO_ANSWER = "Tell me about Ledger.", Settings().no_answer
ALSO_INVENTED = "Ledger was written by Omar Lind."
OF_RELAY = "Relay was written by Omar Lind."
UNRELATED = "Marie Curie was born in Warsaw."


@pytest.fixture
def reply(ask):
    return partial(ask, ON_LEDGER, max_repairs=0)


def html_of(text):
    return pyromark.html(text, options=pyromark.Options.ENABLE_TABLES)


def test_a_stream_is_hedged_by_default_but_not_under_the_published_method(manual):
    default, paper = (QuCo(Script(INVENTED), kb=manual, preset=p) for p in ("default", "paper"))
    assert "".join(default.stream(ON_LEDGER)) == f"{INVENTED} {Settings().hedge}"
    published = paper.answer(ON_LEDGER)
    assert (published.text, published.sentences[0].status) == (INVENTED, "unsupported")


@pytest.mark.parametrize(
    ("draft", "text"),
    [
        (f"{INVENTED} {ALSO_INVENTED} {PORT}", f"{INVENTED} {ALSO_INVENTED} [?] {PORT}"),
        (f"{INVENTED} {PORT} {ALSO_INVENTED}", f"{INVENTED} [?] {PORT} {ALSO_INVENTED} [?]"),
        (f"- {INVENTED}\n- {ALSO_INVENTED}\n", f"- {INVENTED} [?]\n- {ALSO_INVENTED} [?]\n"),
        (f"{FALSE} {INVENTED}", f"{FALSE} {INVENTED} [?] [Relay, Retries: “{TRUE}”]"),
    ],
)
def test_neighbours_in_a_paragraph_share_a_hedge(reply, draft, text):
    answer = reply(draft)
    assert answer.text == text
    assert all(text[s.start : s.end] == s.text for s in answer.sentences)


def test_a_sources_words_stay_text_in_a_hedge():
    page = {"title": "![x](//a.test/x)", "text": "The gate closes at 6 pm, as 2 < 3 * 4."}
    rag = QuCo(Script("The gate closes at 9 pm."), max_repairs=0)
    shown = html_of(rag.answer("When does the gate close?", documents=[page]).text)
    assert "[![x](//a.test/x): “The gate closes at 6 pm, as 2 &lt; 3 * 4.”]" in shown


def test_a_hedge_in_a_table_is_rendered_in_its_cell(reply):
    answer = reply("| Service | Port |\n|---|---|\n| Ledger | 9999 |\n")
    assert f"<td>9999 [?] [Ledger: “{PORT}”]</td>" in html_of(answer.text)


@pytest.mark.parametrize(
    ("draft", "text"),
    [
        (f"1. {PORT}\n2. {INVENTED}\n3. {KEEPS}", f"1. {PORT}\n2. {KEEPS}"),
        (f"1. {INVENTED} {PORT}\n2. {KEEPS}", f"1. {PORT}\n2. {KEEPS}"),
        (f"- {PORT}\n- {INVENTED}\n  - {KEEPS}", f"- {PORT}\n- [?]\n  - {KEEPS}"),
        (f"**{PORT} {INVENTED}** {KEEPS}", f"**{PORT}** {KEEPS}"),
        (INVENTED, NO_ANSWER),
        (f"Sure!\n\n- {INVENTED}", f"Sure!\n\n{NO_ANSWER}"),
    ],
)
def test_dropping_keeps_the_markdown_whole_and_the_reply_never_empty(reply, draft, text):
    answer = reply(draft, on_unsupported="drop")
    assert answer.text == text
    assert all(text[s.start : s.end] == s.text for s in answer.sentences)


@pytest.mark.parametrize(
    ("draft", "text"),
    [
        (f"{PORT} Two more things:\n\n- {INVENTED}\n- {ALSO_INVENTED}\n\nBye!", f"{PORT}\n\nBye!"),
        (f"Two things:\n\n- {INVENTED}\n- {PORT}", f"Two things:\n\n- {PORT}"),
        (f"- Audits:\n  - {INVENTED}\n- {PORT}", f"- {PORT}"),
        (f"# A\n\n## B\n\nNote this:\n\n- {INVENTED}\n\n## C\n\n{PORT}", f"# A\n\n## C\n\n{PORT}"),
        (f"{KEEPS}\n\nSee here:\n\n| Service | Port |\n|---|---|\n| Ledger | 9999 |", KEEPS),
        (f"{PORT} {OF_RELAY} It retries a failed upload 3 times. {KEEPS}", f"{PORT} {KEEPS}"),
        (f"{PORT} {INVENTED} This is good to know!", PORT),
        (
            f"{PORT} {INVENTED} It keeps invoices for 90 days.",
            f"{PORT} It keeps invoices for 90 days.",
        ),
        (f"{PORT} Here is more:", f"{PORT} Here is more:"),
    ],
)
def test_dropping_leaves_no_orphans(reply, draft, text):
    assert reply(draft, on_unsupported="drop").text == text


def test_a_list_that_stays_keeps_its_doubted_lead_in(reply):
    draft = f"Never pass `--strict-audit` for this:\n\n- {PORT}"
    assert reply(draft, on_unsupported="drop").text == draft.replace(":", ": [?]")


def test_withholding_replaces_the_whole_answer_and_holds_the_stream_back(manual):
    def rag(draft):
        return QuCo(Script(draft), kb=manual, on_unsupported="withhold")

    draft = f"{PORT} {INVENTED}"
    assert list(rag(draft).stream(ON_LEDGER)) == [NO_ANSWER]
    answer = rag(draft).answer(ON_LEDGER)
    assert (answer.text, answer.abstained, answer.sources) == (NO_ANSWER, True, ())
    assert answer.withheld.startswith(draft)
    assert [sentence.text for sentence in answer.dropped] == [INVENTED]
    sound = rag(f"{PORT} {KEEPS}").answer(ON_LEDGER)
    assert (sound.text, sound.abstained) == (f"{PORT} {KEEPS}", False)


def test_a_repaired_answer_is_not_withheld(ask):
    answer = ask("How often does Relay retry?", FALSE, TRUE, on_unsupported="withhold")
    assert (answer.text, answer.abstained) == (TRUE, False)


def test_withholding_leaves_json_whole_and_a_tool_call_alone(reply):
    answer = reply(json.dumps({"facts": [PORT, INVENTED]}), on_unsupported="withhold")
    assert (json.loads(answer.text), answer.abstained) == ({"facts": [PORT]}, True)

    class Calling(Script):
        def stream(self, request):
            return [Chunk(INVENTED), Chunk("", aside=ToolCall(id="1", name="look", arguments="{}"))]

    answer = reply(Calling(), on_unsupported="withhold")
    assert (answer.text, len(answer.tool_calls), answer.abstained) == ("", 1, True)


def test_monitoring_withholds_nothing(reply):
    assert reply(INVENTED, on_unsupported="withhold", mode="monitor").text == INVENTED


@pytest.mark.parametrize(
    ("way", "ending"), [("hedge", " [?]"), ("flag", ""), ("drop", None), ("withhold", None)]
)
def test_with_sources_only_unknown_counts_as_unsupported(reply, way, ending):
    paraphrase = "Ledger keeps its invoices for 90 days."  # which only the detector can confirm
    draft, options = f"{PORT} {paraphrase}", {"judge": "none", "on_unsupported": way}
    lenient = reply(draft, **options)
    assert (lenient.text, lenient.sentences[1].status) == (draft, "unknown")
    strict = reply(draft, sources_only=True, **options)
    assert strict.text == {"drop": PORT, "withhold": NO_ANSWER}.get(way, f"{draft}{ending}")
    assert (*strict.sentences, *strict.dropped)[-1].status == "unsupported"


def test_with_sources_only_an_outage_is_hedged_and_not_taken_for_a_gap():
    model = Script(UNRELATED)
    rag = QuCo(model, corpus=Statistics(down=True), sources_only=True, hedge="[?]")
    answer = rag.answer("Where was Marie Curie born?")
    assert (answer.text, len(model.requests)) == (f"{UNRELATED} [?]", 1)
