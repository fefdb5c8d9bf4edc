"""Only the model repairs a sentence, and its rewrite stands only if it is better."""

import asyncio

import pytest

from conftest import WIKI
from fakes import Script, Statistics, event, hangs_up, missed, tokens_of
from manual import FALSE, INVENTED, KEEPS, NOT_FOUND, ON_LEDGER, PORT, QUOTED, RETRIES, TRUE
from quco import QuCo, Settings
from quco.generate import Chunk

pytestmark = pytest.mark.usefixtures("no_crash")

NO_ANSWER = Settings().no_answer


def test_one_sentence_is_rewritten_and_the_sound_rest_is_kept(ask):
    model = Script(f"1. **Retries:** {FALSE}\n2. {PORT}\n\nBye!", f"{TRUE} And so on.")
    answer = ask(RETRIES, model)
    assert answer.text == f"1. **Retries:** {TRUE}\n2. {PORT}\n\nBye!"
    assert (len(answer.rejected), len(model.requests)) == (1, 2)
    assert all(part in model.prompt(1) for part in (FALSE, 'wrong: "5', TRUE))


@pytest.mark.parametrize(
    "rewrite",
    [
        "",
        "Sorry!",
        "7001",
        KEEPS,  # true, but it says something else
        "Copier copies a folder to another machine over a secure shell.",
        "Ledger is audited by Omar Lind.",
        PORT,  # which the answer says already
    ],
)
def test_a_draft_stays_flagged_unless_its_rewrite_is_better_and_does_its_job(ask, rewrite):
    draft = f"{PORT} {INVENTED} Bye!"
    answer = ask(ON_LEDGER, draft, rewrite)
    assert answer.text == f"{PORT} {INVENTED} [?] Bye!"
    assert [s.status for s in answer.sentences] == ["supported", "unsupported", "unchecked"]


@pytest.mark.parametrize("rewrite", ["3", FALSE, "", "Relay retries a failed upload 4 times."])
def test_where_the_model_cannot_do_better_quco_writes_no_fact_of_its_own(ask, rewrite):
    answer = ask(RETRIES, FALSE, rewrite)
    assert (answer.text, answer.sentences[0].status) == (QUOTED, "unsupported")


def test_a_rewrite_must_keep_the_values_that_were_not_doubted(ask):
    draft = "A path may have 80 characters on Windows and 120 characters on Linux."
    half, whole = "A path may have 60 characters on Windows.", draft.replace("80", "60")
    assert ask("How long may a path be?", draft, half).text.startswith(f"{draft} [?]")
    assert ask("How long may a path be?", draft, whole).text == whole


@pytest.mark.parametrize("marker", ["1. {}\n2. {}", "- {}\n- {}"])
def test_a_true_list_of_names_goes_out_as_it_is(marker):
    draft = marker.format("Team Kestrel", "Team Marlin")
    assert QuCo(Script(draft), kb=WIKI).answer("Which teams are there?").text == draft


@pytest.mark.parametrize(
    ("draft", "reply"),
    [
        ("Relay sends telemetry once a day through `relay.beacon`.", NOT_FOUND),
        ("Relay sends telemetry every 6 hours. Open `beacon.ini`. Then set `--mute`.", NOT_FOUND),
        ("Relay sends telemetry if you run `relay beacon --on`:\n\n- daily\n- hourly", NOT_FOUND),
        (f"Relay sends telemetry every 6 hours. {TRUE}", f"{NOT_FOUND} {TRUE}"),
    ],
)
def test_a_model_may_withdraw_its_invention(ask, draft, reply):
    answer = ask("Does Relay send telemetry?", draft, NOT_FOUND)
    assert answer.text == reply
    assert draft.startswith(answer.rejected[0].text)


def test_a_withdrawal_that_invents_something_else_does_not_stand(ask):
    rewrite = "I couldn't find the auditor, but Ledger is audited every 3 years."
    assert ask(ON_LEDGER, INVENTED, rewrite).text == f"{INVENTED} [?]"


def test_a_model_that_rewrites_only_the_sentence_does_not_cut_the_answer(ask):
    rest = f" So good luck!\n\n{PORT}"
    assert ask(RETRIES, FALSE + rest, TRUE).text == TRUE + rest


def overloaded(request):
    request.reply(500, {"error": {"message": "overloaded"}})


def silent(request):
    hangs_up(request)


def broken_off(request):
    request.stream([event("Relay retries a failed upload 3")])


def out_of_tokens(request):
    request.stream([event("Relay retries a failed upload 3"), event(finish="length")])


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("repair", [overloaded, silent, broken_off, out_of_tokens])
def test_a_repair_call_that_fails_costs_only_the_repair(manual, serve, repair, is_async):
    server = serve(f"{FALSE} So it tries hard. {PORT}", repair)
    rag = QuCo(base_url=server.url, kb=manual, hedge="[?]", repair_timeout=0.5, max_repairs=1)
    answer = asyncio.run(rag.aanswer(RETRIES)) if is_async else rag.answer(RETRIES)
    assert [s.text for s in answer.sentences] == [FALSE, "So it tries hard.", PORT]
    assert (answer.text.startswith(FALSE), f"[?] [Relay, Retries: “{TRUE}”]" in answer.text) == (
        True,
        True,
    )
    assert (answer.finish_reason, len(server.bodies)) == ("stop", 2)


def test_a_model_whose_repair_failed_is_not_asked_again(manual, serve):
    server = serve(f"{FALSE}\n\n{INVENTED}", overloaded)
    answer = QuCo(base_url=server.url, kb=manual, hedge="[?]").answer(RETRIES)
    assert (answer.text, len(server.bodies)) == (f"{QUOTED}\n\n{INVENTED} [?]", 2)


def test_a_new_rest_that_breaks_off_gives_way_to_the_drafts(manual, serve):
    def cut(request):
        request.stream([event(f"{TRUE} So it gives"), event(" up")])

    server = serve(f"{FALSE} So good luck!", cut)
    assert QuCo(base_url=server.url, kb=manual).answer(RETRIES).text == f"{TRUE} So good luck!"


@pytest.mark.parametrize("ending", ["refusal", "content_filter"])
@pytest.mark.parametrize("sources_only", [False, True])
def test_a_draft_that_was_refused_is_not_retried_and_keeps_its_ending(ask, ending, sources_only):
    class Refusing(Script):
        def stream(self, request):
            self.requests.append(request)
            yield from map(Chunk, tokens_of(f"{INVENTED} Bye"))
            yield Chunk("", finish_reason=ending)

    answer = ask(ON_LEDGER, model := Refusing(), sources_only=sources_only)
    assert answer.text == f"{INVENTED} [?] Bye"
    assert (answer.finish_reason, len(model.requests)) == (ending, 1)


def test_a_long_draft_is_not_cut_to_leave_tokens_for_a_repair(ask):
    draft = f"{INVENTED} {PORT} {KEEPS} {TRUE}"
    answer = ask(ON_LEDGER, draft, max_tokens=len(tokens_of(draft)))
    assert (answer.text.replace(" [?]", ""), answer.finish_reason) == (draft, "stop")


def test_the_setting_declines_a_draft_that_is_all_invented(ask):
    draft = "Relay sends telemetry every 6 hours. Open `beacon.ini`."
    assert ask("Does Relay send telemetry?", draft, sources_only=True).text == NO_ANSWER
    assert ask(RETRIES, FALSE, sources_only=True).text == QUOTED


def test_a_true_reply_to_a_question_in_other_words_is_not_declined(ask):
    assert ask("My wifi is flaky, will Relay persevere?", TRUE).text == TRUE


@pytest.mark.parametrize("sources_only", [False, True])
def test_only_the_setting_declines_a_question_on_another_subject(ask, sources_only):
    reply = "Marie Curie was born in Warsaw."
    answer = ask("Where was Marie Curie born?", reply, sources_only=sources_only)
    assert answer.text == (NO_ANSWER if sources_only else reply)
    assert ask(RETRIES, TRUE, sources_only=sources_only).text == TRUE
    assert ask("Hello!", "Hello!", sources_only=sources_only).text == "Hello!"


@pytest.mark.parametrize(
    ("options", "retrieves"),
    [
        ({}, True),
        ({"entity_threshold": 1000}, True),
        ({"entity_threshold": 0}, False),
        ({"corpus": Statistics({"Team Kestrel": 5000})}, False),
    ],
)
def test_a_name_that_is_frequent_in_the_wiki_is_not_one_that_the_model_knows(
    wiki_of, options, retrieves
):
    wiki = wiki_of({"Team Kestrel": "Team Kestrel meets. " * 1200})
    answer = QuCo(Script("Fine."), kb=wiki, **options).answer("Where is Team Kestrel based?")
    assert bool(answer.retrievals) == retrieves


def test_a_page_is_cited_that_the_model_never_saw():
    rag = QuCo(Script("Team Marlin was founded in 2021."), kb=WIKI, entity_threshold=0)
    answer = rag.answer("When was Team Marlin founded?")
    assert (answer.retrievals, [source.title for source in answer.sources]) == ((), ["Team Marlin"])


def test_a_manuals_prompt_has_many_sections_within_its_room(wiki_of):
    filler = "Words that fill the section up. " * 12
    pages = {
        f"page{p}": "".join(
            f"## Upload {p}.{n}\nAn upload has rule {p}.{n}. {filler}\n" for n in range(6)
        )
        for p in range(8)
    }
    model = Script("Fine.")
    QuCo(model, kb=wiki_of(pages)).answer("Which rule does an upload have?")
    assert model.prompt(0).count("An upload has rule") > 12
    assert len(model.prompt(0)) <= 6000


def test_a_wrong_value_lowers_the_confidence(ask):
    right, wrong = (ask(RETRIES, draft, max_repairs=0).confidence for draft in (TRUE, FALSE))
    assert right > 0.5 > wrong


def test_a_rewrite_that_recites_another_excerpt_does_not_stand(wiki_of):
    recited = "In the cup, clubs of the same country were drawn into one of five regional groups."
    wiki = wiki_of({"Cup": recited, "Ada Moor": "Ada Moor is a pilot.", "Omar Lind": "A cook."})
    draft = "Ada Moor and Omar Lind are from the same country, Chile."
    answer = QuCo(Script(draft, recited), kb=wiki).answer("Are they from the same country?")
    assert answer.text.startswith(f"{draft} (I found no evidence for this.)")


def test_a_conclusion_that_repeats_a_supported_sentence_is_not_rewritten(wiki_of):
    film = "Low Tide is a 1954 film directed by Ada Moor."
    born = "Ada Moor was born on October 26, 1912."
    draft = f"{born} So the answer is October 26, 1912."
    model = Script(draft, "So the answer is 1954.")
    rag = QuCo(model, kb=wiki_of({"Low Tide": film, "Ada Moor": born}), on_unsupported="flag")
    assert rag.answer("When was the director of Low Tide born?").text == draft


def test_a_rewrite_need_not_keep_what_was_invented_beside_a_refuted_value():
    true = "Team Kestrel was founded in 2019."
    model = Script("Team Kestrel, known for its work in drone racing, was founded in 2020.", true)
    assert QuCo(model, kb=WIKI).answer("When was Team Kestrel founded?").text == true


@pytest.mark.parametrize(
    "rewrite",
    [
        missed("Relay resumes a failed upload on Linux."),
        "No, Relay never resumes a failed upload on Linux with `mirrorHosts`.",
    ],
)
def test_an_invention_is_not_mended_by_making_it_harder_to_check(ask, rewrite):
    draft = f"{PORT} Relay resumes a failed upload on Linux with `--resume-all`."
    assert ask("Tell me about Relay.", draft, rewrite).text == f"{draft} [?]"


def test_the_note_on_a_fault_is_never_released(ask):
    echo = "Write that sentence again, so that it says only what the reference material says."
    answer = ask(RETRIES, f"{FALSE} So long!", f"{TRUE} {echo} Bye!")
    assert answer.text == f"{TRUE} Bye!"


def test_what_a_model_adds_to_its_rewrite_is_left_out_where_the_draft_had_ended(ask):
    assert ask(RETRIES, FALSE, f"{TRUE} I hope this wording fits the material!").text == TRUE


def test_the_setting_declines_unrelated_code_only_at_a_reply_s_start(ask):
    code = "```python\nprint(sorted(numbers))\n```"
    assert ask("How do I sort numbers in Python?", code, sources_only=True).text == NO_ANSWER
    assert ask(RETRIES, f"{TRUE}\n\n{code}", sources_only=True).text == f"{TRUE}\n\n{code}"


@pytest.mark.parametrize("marker", ["", "- ", "1. "])
def test_an_excerpt_with_its_headings_is_no_rewrite(ask, marker):
    assert ask(RETRIES, marker + FALSE, f"Relay: Retries: {TRUE}").text == marker + QUOTED


def test_a_repaired_answer_is_trusted_like_a_sound_one_and_a_hedged_one_is_not(ask):
    sound, repaired, hedged = (ask(RETRIES, *said) for said in ([TRUE], [FALSE, TRUE], [FALSE]))
    assert repaired.confidence == pytest.approx(sound.confidence, abs=0.05)
    assert hedged.confidence < 0.3 < 0.7 < repaired.confidence
