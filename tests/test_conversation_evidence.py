"""Tools' results and the documents in messages are evidence."""

import json

import pytest

from conftest import WIKI
from fakes import Script
from proxies import text_in
from quco import QuCo
from quco.evidence.from_messages import MessageEvidence
from quco.messages import ChatMessage

pytestmark = pytest.mark.usefixtures("no_crash")

ASKED = "What is the upload limit on the Crew plan?"
TRUE, FALSE = (f"The upload limit on the Crew plan is {size} MB." for size in (200, 500))
POLICY = f"Heron stores files for teams. {TRUE} Files are kept for 30 days."
INVENTED = "Heron encrypts every file with AES-256 and scans it for viruses."


def said(role, content, **more):
    return {"role": role, "content": content, **more}


def after_a_tool(result, arguments='{"plan": "Crew"}', name="get_upload_limit"):
    call = {"id": "c", "type": "function", "function": {"name": name, "arguments": arguments}}
    return [
        said("user", ASKED),
        said("assistant", None, tool_calls=[call]),
        said("tool", result, tool_call_id="c"),
    ]


DOCUMENTS = {
    "a bare result": after_a_tool("200 MB"),
    "a quoted result": after_a_tool('"200 MB"'),
    "a record": after_a_tool(json.dumps({"plan": "Crew", "upload_limit": "200 MB"})),
    "parts": after_a_tool([{"type": "text", "text": POLICY}], name="search"),
    "an earlier result": [*after_a_tool(POLICY), said("assistant", "Done."), said("user", ASKED)],
    "tags": [said("system", f"Be brief.\n<context>\n{POLICY}\n</context>"), said("user", ASKED)],
    "nested tags": [
        said(
            "user",
            "<documents><document index='1'><source>limits.md</source><document_content>"
            f"{POLICY}</document_content></document></documents>\n{ASKED}",
        )
    ],
    "a label": [said("user", f"Context: {POLICY}\n\nQuestion: {ASKED}\nAnswer:")],
    "rules": [
        said(
            "user",
            f"Context information is below.\n-----\n{POLICY}\n-----\nGiven the context "
            f"information and not prior knowledge, answer the query.\nQuery: {ASKED}\nAnswer: ",
        )
    ],
    "a pointer": [
        said("developer", f"Answer from the following document.\n\n{POLICY}"),
        said("user", ASKED),
    ],
    "after the question": [
        said("user", f"Use this context.\nQuestion: {ASKED} \nContext: {POLICY} \nAnswer:")
    ],
    "beside a tag that is never closed": [
        said("system", f"<docs>See <rules> there. {POLICY}</docs>"),
        said("user", ASKED),
    ],
    "announced": [
        said("system", "Use only the provided context."),
        said("user", f"{POLICY}\n\n{ASKED}"),
    ],
}
NOTES = {
    "in the system message": [
        said("system", f"You are Heron's assistant. {TRUE}"),
        said("user", ASKED),
    ],
    "pasted": [said("user", f"{POLICY}\n\n{ASKED}")],
    "pasted after the question": [said("user", f"{ASKED}\n\n{POLICY}")],
}


def status_of(text, history, **options):
    return QuCo(**options).check(text, history=history).sentences[0].status


@pytest.mark.parametrize("kb", [None, WIKI], ids=["alone", "beside a wiki"])
@pytest.mark.parametrize("way", DOCUMENTS | NOTES)
def test_it_bears_out_refutes_and_repairs(way, kb):
    chat = (DOCUMENTS | NOTES)[way]
    assert [status_of(text, chat, kb=kb) for text in (TRUE, FALSE)] == ["supported", "unsupported"]
    model = Script(FALSE, TRUE)
    assert QuCo(model, kb=kb).answer(chat).text == TRUE
    assert model.requests[0].messages == chat  # no wiki page, and nothing twice
    assert model.requests[1].messages[-1]["role"] == chat[-1]["role"]


@pytest.mark.parametrize("way", ["tags", "a label", "a pointer", "parts", *NOTES])
def test_only_a_documents_silence_counts(way):
    expected = "unknown" if way in NOTES else "unsupported"
    assert status_of(INVENTED, (DOCUMENTS | NOTES)[way]) == expected


@pytest.mark.parametrize(
    "chat",
    [
        [said("system", "You are a helpful assistant. Be brief. Never say that it is 500 MB.")],
        [said("system", f"Answer like this.\n<example>{FALSE}</example>")],
        [said("user", "I heard that the upload limit on the Crew plan is 500 MB.\n\nIs that so?")],
        [said("user", f"Fact-check the following text:\n\n{FALSE}")],
        [said("user", f"{FALSE} Right?")],
        [said("assistant", FALSE)],
        [said("user", f"Is this claim true?\n\n{FALSE}")],
        [
            said("system", "Use the provided context."),
            said("user", f"Ada wrote:\n\n{FALSE}\n\nIs she right?"),
        ],
        [said("user", f"Query: {ASKED}\n\nWe have an existing answer: {FALSE}\n\nRefine it?")],
        *(
            [said("system", f"You are a bot.\n\n{middle}\n\nBe brief.")]
            for middle in (
                f"Never say:\n- {FALSE}",
                f"If the user is angry, say: {FALSE}",
                f"Example:\nA: {FALSE}",
            )
        ),
    ],
)
def test_instructions_hearsay_and_the_models_own_words_are_no_evidence(chat):
    told = MessageEvidence.of([ChatMessage.of(message) for message in chat])
    assert (told.documents, told.notes) == ([], [])


def test_a_later_call_outdates_the_same_one_and_a_reused_id_misleads_nobody():
    for earlier in (after_a_tool("500 MB"), after_a_tool("500 MB", '{"plan": "Solo"}')):
        assert status_of(FALSE, [*earlier, *after_a_tool("200 MB")]) == "unsupported"


def test_a_number_of_another_sort_is_not_held_against_a_result():
    chat = [said("user", "When did the war end?"), *after_a_tool("200 MB")[1:]]
    assert status_of("World War II ended in 1945.", chat) == "unknown"


def test_open_webuis_question_on_documents_is_no_chore(proxy):
    context = f'<context><source id="1">{POLICY}</source></context>'
    asked = f"### Task:\nRespond to the query.\n{context}\n{ASKED}"
    assert text_in(proxy(FALSE, TRUE).chunks(messages=[said("user", asked)])) == TRUE


@pytest.mark.parametrize(
    ("result", "arguments"),
    [
        ("No results.", {"query": FALSE}),
        (json.dumps({"query": FALSE, "hits": 0}), {"query": FALSE}),
        *((result, {"plan": "Crew", "limit": "500 MB"}) for result in ("[]", "false", "Checked")),
    ],
)
def test_a_tools_arguments_are_no_evidence(result, arguments):
    chat = after_a_tool(result, json.dumps(arguments), "check_upload_limit")
    assert status_of(FALSE, chat) != "supported"


@pytest.mark.parametrize(
    "result", ["Error 550: mailbox full", "Waiting for approval", '{"ok": false}']
)
def test_that_a_tool_was_called_does_not_say_that_it_worked(result):
    chat = after_a_tool(result, '{"to": "Odile"}', "send_mail")
    assert status_of("The mail was sent to Odile.", chat) != "supported"


@pytest.mark.parametrize("result", ["200 MB", '{"max_mb": 200}'])
def test_a_number_is_held_against_a_result_that_shares_no_word_with_it(result):
    chat = after_a_tool(result, "{}", "lookup")
    flagged = [
        status_of(f"Attachments may have {n} MB.", chat) == "unsupported" for n in (200, 500)
    ]
    assert flagged == [False, True]


@pytest.mark.parametrize("kb", [None, WIKI], ids=["alone", "beside a wiki"])
@pytest.mark.parametrize(
    ("question", "result", "false", "true"),
    [
        ("What may Acme upload?", "200 MB", "Acme may upload 500 MB.", "Acme may upload 200 MB."),
        (
            "Where is my order?",
            '{"status": "shipped", "carrier": "DHL"}',
            "Your order has shipped with FedEx.",
            "Your order has shipped with DHL.",
        ),
    ],
)
def test_a_terse_result_is_not_taken_for_no_answer(kb, question, result, false, true):
    chat = [said("user", question), *after_a_tool(result, "{}", "look_up_order")[1:]]
    answers = (QuCo(Script(*drafts), kb=kb).answer(chat) for drafts in ([true], [false, true]))
    assert [answer.text for answer in answers] == [true, true]


def test_the_askers_own_name_is_no_gap_in_a_document():
    chat = [DOCUMENTS["tags"][0], said("user", "Hi, may Marlow upload a file on the Crew plan?")]
    reply = "Yes, Marlow may upload a file, and the upload limit on the Crew plan is 200 MB."
    assert QuCo(Script(reply)).answer(chat).text == reply


@pytest.mark.parametrize("more", ["", "\n\n# Policy\nDocstrings are a must in every module."])
def test_an_ordinary_system_message_does_not_make_general_knowledge_suspect(more):
    chat = [
        said(
            "system",
            "You are a coding assistant. The team works in Python. Code should be short." + more,
        ),
        said("user", "How do I sort a list in Python?"),
    ]
    reply = "Python sorts a list in place with `list.sort()`. It uses Timsort, which is stable."
    answer = QuCo(Script(reply)).answer(chat)
    assert (answer.text, {s.status for s in answer.sentences}) == (reply, {"unknown"})


def test_a_wiki_page_on_the_question_still_reaches_the_prompt():
    chat = [
        said("system", f"<context>{POLICY}</context>"),
        said("user", "Who runs the build cache?"),
    ]
    model = Script("Fine.")
    QuCo(model, kb=WIKI).answer(chat)
    assert "Team Kestrel" in model.prompt(0)


def test_the_published_method_reads_no_evidence_in_messages():
    assert status_of(TRUE, DOCUMENTS["tags"], kb=WIKI, preset="paper") != "supported"


def test_the_proxy_needs_no_kb_and_cites_the_tool(proxy):
    chunks = proxy(FALSE, TRUE, kb=None).chunks(messages=DOCUMENTS["a bare result"])
    claim = chunks[-1]["quco"]["sentences"][0]["claims"][0]
    assert (text_in(chunks), claim["source"]) == (TRUE, "tool get_upload_limit")


@pytest.mark.parametrize(
    "pasted",
    [
        "Context: Team Marlin was founded in 2014.\n\nWhen was Team Marlin founded?",
        "<document>Team Marlin was founded in 2014.</document> When was Team Marlin founded?",
    ],
)
def test_where_a_knowledge_base_contradicts_a_pasted_text_it_wins(pasted):
    rag = QuCo(kb=WIKI)
    for year, status in ((2014, "unsupported"), (2021, "supported")):
        (sentence,) = rag.check(f"Team Marlin was founded in {year}.", pasted).sentences
        assert (sentence.status, sentence.claims[0].title) == (status, "Team Marlin")


def test_a_pasted_text_still_counts_where_the_knowledge_base_is_silent():
    pasted = "Context: Team Marlin meets on Fridays.\n\nWhen does Team Marlin meet?"
    (sentence,) = QuCo(kb=WIKI).check("Team Marlin meets on Fridays.", pasted).sentences
    assert sentence.status == "supported"


@pytest.mark.parametrize("kb", [None, WIKI])
def test_a_users_own_number_beside_a_tools_is_not_flagged(kb):
    call = {"id": "1", "function": {"name": "get_upload_limit", "arguments": '{"plan": "Crew"}'}}
    chat = [
        {"role": "user", "content": "My file is 350 MB. Can I upload it on the Crew plan?"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "200 MB"},
    ]
    text = "Your file is 350 MB. The upload limit on the Crew plan is 350 MB."
    sentences = QuCo(kb=kb).check(text, history=chat).sentences
    assert [sentence.status == "unsupported" for sentence in sentences] == [False, True]
