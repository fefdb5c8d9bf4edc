"""How far a model is pressed to change a sentence that may be true after all."""

from dataclasses import dataclass

import pytest

from fakes import Script
from manual import FALSE, KEEPS, NOT_FOUND, ON_LEDGER, PORT, QUOTED, RETRIES, TRUE
from quco.codes import Code
from quco.generate.paper import REPAIR
from quco.verify.judge import Verdict

pytestmark = pytest.mark.usefixtures("no_crash")

MIRRORS = "Another host for downloads is named in `relay.toml`."


@dataclass
class Doubter:
    """Raises a false alarm on one sentence."""

    text: str
    verdict: Verdict

    def judge(self, case, verdict):
        return self.verdict if case.statement.text == self.text else verdict


def test_a_model_that_passes_over_the_note_fills_a_gap_without_seeing_its_error(ask):
    model = Script(f"{PORT} {FALSE} {KEEPS}", "", f'"{TRUE}"')
    assert ask(RETRIES, model).text == f"{PORT} {TRUE} {KEEPS}"
    assert model.prompt(2).endswith("\nRelay retries a failed upload ___ times.")
    assert (model.requests[2].prefix, TRUE in model.prompt(2)) == ("", True)
    assert FALSE not in model.prompt(2)


@pytest.mark.parametrize("filling", ["___", "__3__"])
def test_what_is_left_of_a_gap_is_never_released(ask, filling):
    assert ask(RETRIES, FALSE, "", TRUE.replace("3", filling)).text == QUOTED


@pytest.mark.parametrize(("filling", "stands"), [("aware", True), ("project", False)])
def test_a_gap_is_not_filled_with_another_value_of_its_own_sentence(ask, filling, stands):
    class Lenient:
        def judge(self, case, verdict):
            if "hybrid" in case.statement.text:
                return Verdict(Code.CONTRADICTED, 1, doubted=("hybrid",))
            return Verdict(Code.ENTAILED, 0)

    draft = "Relay's mode `hybrid` falls back to `project`."
    filled = draft.replace("hybrid", filling)
    answer = ask("Tell me about Relay.", draft, "", filled, judge=Lenient())
    assert answer.text == (filled if stands else f"{draft} [?]")


def test_a_withdrawal_speaks_neither_of_the_gap_nor_of_new_inventions(ask):
    draft = f"{PORT} Relay resumes a failed upload with `--resume-all`."
    of_the_gap = "I could not find a word that fits the gap."
    going_on = "I could not find `--resume-all`, which is a crucial flag."
    answer = ask("Tell me about Relay.", draft, "", of_the_gap, going_on)
    assert answer.text == f"{PORT} I could not find `--resume-all`."


def test_a_model_that_fills_the_gap_with_the_drafts_words_is_not_asked_to_withdraw(ask):
    claim = "Relay resumes a failed upload with `--resume-all`."
    model = Script(f"{PORT} {claim}", "", claim, NOT_FOUND)
    assert ask("Tell me about Relay.", model).text == f"{PORT} {claim} [?]"
    assert len(model.requests) == 3


@pytest.mark.parametrize(
    ("code", "before", "is_withdrawn"),
    [
        (Code.NOT_STATED, PORT, True),
        (Code.NEVER_TOGETHER, PORT, False),
        (Code.NOT_STATED, "I could not find who audits Ledger.", False),
    ],
)
def test_a_model_is_asked_to_withdraw_only_an_invention(ask, code, before, is_withdrawn):
    model, judge = Script(f"{before} {KEEPS}", "", NOT_FOUND), Doubter(KEEPS, Verdict(code, 1))
    answer = ask(ON_LEDGER, model, judge=judge)
    assert answer.text == f"{before} " + (NOT_FOUND if is_withdrawn else f"{KEEPS} [?]")


def test_a_remark_after_the_answer_has_declined_is_not_taken_for_its_opening(ask):
    draft = f"I could not find who audits Ledger. {KEEPS}"
    answer = ask(ON_LEDGER, draft, NOT_FOUND, judge=Doubter(KEEPS, Verdict(Code.NOT_STATED, 0.4)))
    assert answer.text == f"{draft} [?]"


@pytest.mark.parametrize(("risk", "calls"), [(0.4, 1), (0.7, 2), (0.9, 3)])
def test_the_surer_the_check_is_the_more_often_the_model_is_asked(ask, risk, calls):
    judge = Doubter(KEEPS, Verdict(Code.CONTRADICTED, risk, doubted=("invoices",)))
    answer = ask(ON_LEDGER, model := Script(KEEPS, ""), judge=judge)
    assert (answer.text, len(model.requests)) == (f"{KEEPS} [?]", calls)
    assert any(found.reason == REPAIR for found in answer.retrievals) == (calls > 1)


@pytest.mark.parametrize("doubted", [(), ("never gives up after the first attempt",)])
@pytest.mark.parametrize(("risk", "is_replaced"), [(0.7, False), (0.9, True)])
def test_what_may_be_true_is_not_replaced_by_another_point(ask, risk, is_replaced, doubted):
    draft = "Relay never gives up after the first attempt."
    judge = Doubter(draft, Verdict(Code.NOT_STATED, risk, doubted=doubted))
    assert ask(RETRIES, draft, TRUE, judge=judge).text == (TRUE if is_replaced else f"{draft} [?]")


def test_asked_alone_a_model_may_withdraw_only_what_the_sources_are_silent_on(ask):
    assert ask(RETRIES, FALSE, "", NOT_FOUND).text == QUOTED
    draft = f"{PORT} Ledger exports its invoices with `--export-all`."
    assert ask(ON_LEDGER, draft, "", NOT_FOUND).text == f"{PORT} {NOT_FOUND}"


@pytest.mark.parametrize(
    "draft",
    [
        MIRRORS,
        '```toml\nfolder = ".spool"\n```\n\nEach of your projects then gets its own `.spool`.',
    ],
)
@pytest.mark.parametrize("first_try", ["", NOT_FOUND])
def test_a_model_may_not_disown_a_name_of_the_sources_or_its_own_code(ask, draft, first_try):
    model = Script(f"{TRUE}\n\n{draft}", first_try, NOT_FOUND)
    judge = Doubter(MIRRORS, Verdict(Code.NOT_STATED, 0.9, doubted=("relay.toml",)))
    assert ask(RETRIES, model, judge=judge).text == f"{TRUE}\n\n{draft} [?]"
    assert len(model.requests) == 3


@pytest.mark.parametrize(
    ("code", "risk", "before", "is_replaced"),
    [
        (Code.CONTRADICTED, 0.4, "", False),
        (Code.CONTRADICTED, 0.6, "", True),
        (Code.NOT_STATED, 0.4, f"{PORT} ", False),
        (Code.NOT_STATED, 0.6, f"{PORT} ", True),
        (Code.NOT_STATED, 0.4, "", True),
    ],
)
@pytest.mark.parametrize("rewrite", [NOT_FOUND, "Ledger keeps its invoices for 90 days."])
def test_what_is_as_likely_true_is_only_hedged(ask, code, risk, before, is_replaced, rewrite):
    answer = ask(ON_LEDGER, before + KEEPS, rewrite, judge=Doubter(KEEPS, Verdict(code, risk)))
    assert answer.text == before + (rewrite if is_replaced else f"{KEEPS} [?]")
