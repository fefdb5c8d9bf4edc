"""Verdicts on answers as chat models write them, at default settings."""

import json
from pathlib import Path

import pytest

from conftest import ROOT
from fakes import Script
from quco import QuCo

pytestmark = pytest.mark.usefixtures("no_crash")

PAGES = {
    "Heron": "# Heron\n\nHeron is a backup service. The Plus plan costs $2,400 per year. Heron "
    "keeps snapshots for 14 days. A single file may be up to 1.5 GB. Its availability target is "
    "99.9%. The current release is version 4.12.3. The vault room is kept at -5 °C. Support "
    "opens at 8:30 am. Heron was launched on 3 March 2021.\n\n"
    "## Security\n\nHeron does not scan uploaded files. Archives are compressed before upload. "
    "Guests cannot delete snapshots. Two-factor login is enabled by default. Only owners can "
    "change the billing address.\n\n"
    "## Command line\n\nRun `heron push --dry-run` to preview an upload. Set `HERON_TOKEN` to "
    "log in without a prompt. Settings are read from `heron.toml`.\n\n"
    "```toml\nupload_limit = 8\n```\n\n"
    "### retryDelay\n\nHow long to wait between two attempts, in seconds.\n\nDefault: 30\n\n"
    "### chunkSize\n\nSplits large archives into equal parts so that an interrupted transfer "
    "resumes quickly.\n",
    "Plans": "# Plans\n\n| Plan | Seats | Storage (GB) | Region |\n|---|---|---|---|\n"
    "| Solo | 1 | 50 | Dublin |\n| Crew | 12 | 500 | Zurich |\n| Fleet | 80 | 4000 | Osaka |\n",
    "Offices": "# Offices\n\nTeam Finch works from Graz. Team Lark works from Cork. "
    "Relay calls Ledger every night.",
    "Team Wren": "# Team Wren\n\nTeam Wren is based in Bern. It was founded in 2016.",
    "Team Kite": "# Team Kite\n\nTeam Kite is based in Riga. It was founded in 2012.",
}


@pytest.fixture(scope="module")
def wiki(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wiki")
    for title, text in PAGES.items():
        (folder / f"{title}.md").write_text(text)
    return folder


@pytest.fixture(params=["kb", "documents"])
def check(request, wiki):
    """The same pages must give the same verdicts, wherever they come from."""
    rag = QuCo(kb=wiki) if request.param == "kb" else QuCo()
    given = None if request.param == "kb" else list(PAGES.values())
    return lambda text, question="", **more: rag.check(text, question, documents=given, **more)


def status(report):
    found = {sentence.status for sentence in report.sentences}
    return next(s for s in ("unsupported", "unknown", "supported", "unchecked") if s in found)


def told(report):
    return [(c.statement, c.reason, s.risk) for s in report.sentences for c in s.claims]


# Each is true with the first value, and false with every other.
PAIRS = [
    ("The Plus plan costs {}.", "$2,400.00 a year", "$400 a year", "£2,400 a year", "$2,400/month"),
    ("The Plus plan costs {} annually.", "2.4k USD", "$24,000", "$2.4 million"),
    ("Heron keeps snapshots for {}.", "two weeks", "14 hours", "4 days", "fourteen months"),
    ("A single file may be up to {}.", "1500 MB", "1.5 MB", "5 GB", "15 GB"),
    ("A single file may be {} 1.5 GB.", "at most", "at least"),
    ("Heron's availability target is {}.", "99.9 percent", "99.99%", "9%"),
    ("The current release of Heron is {}.", "v4.12.3", "v4.12.30", "version 4.1", "4.2.13"),
    ("The vault room is kept at {}.", "23 °F", "5 °C", "-5 °F"),
    ("Heron's support opens at {}.", "08:30", "8:30 pm", "9 am"),
    ("Heron was launched on {}.", "2021-03-03", "March 13, 2021"),
    ("The default `retryDelay` is {}.", "30 seconds", "30 minutes", "3 seconds"),
    ("The Crew plan has {} seats.", "12", "80", "500"),
    ("Team Lark works from {}.", "Cork", "Graz", "Oslo"),
    ("Heron {} uploaded files.", "doesn't scan", "scans"),
    ("Guests {} delete snapshots.", "can't", "can"),
    ("Archives are {} before upload.", "compressed", "not compressed", "never compressed"),
    ("Two-factor login is {} by default.", "enabled", "disabled"),
    ("Archives are compressed {} upload.", "before", "after"),
    ("Run `heron push {}` to preview an upload.", "--dry-run", "--dry", "--preview"),
    ("Set `{}` to log in without a prompt.", "HERON_TOKEN", "HERON_API_TOKEN", "HERON_KEY"),
    ("Settings are read from `{}`.", "heron.toml", "heron.yaml", ".heronrc"),
    (
        "`{}` splits large archives into equal parts so an interrupted transfer resumes quickly.",
        "chunkSize",
        "retryDelay",
    ),
    ("Set it like this:\n\n```toml\n{} = 8\n```", "upload_limit", "upload_cap"),
    ("## Team Kite\n\n- **City:** {}", "Riga", "Bern", "Vilnius"),
    ("**Team Wren**\n\n* Founded in {}", "2016", "2012"),
    ("- **Team Wren**: founded in {}.", "2016", "2012"),
    ("| Plan | Seats |\n|:--|--:|\n| **Fleet** | {} |", "80", "12", "4000"),
    ("Plan | Seats\n--- | ---\nCrew | {}", "12", "1"),
    ("Team Wren and Team Kite were founded in {}, respectively.", "2016 and 2012", "2012 and 2016"),
    (
        "Team Wren is based in Bern. Team Kite is based in Riga. It was founded in {}.",
        "2012",
        "2016",
    ),
    ("> **Tip:** Team Kite is based in {}.[^2]", "Riga", "Bern"),
    ("According to the docs, Team Kite is based in {} (Source 2).", "Riga", "Bern"),
    ("Team Kite is based in {} [1](https://example.org/12).", "Riga", "Bern"),
    ("I couldn't find its size, but Team Kite is based in {}.", "Riga", "Bern"),
    ("Happy to help, Team Kite is based in {}!", "Riga", "Bern"),
    ("Team Kite was founded in {}, wasn't it?", "2012", "2016"),
    ("Team Kite was founded in\n{}.", "2012", "2016"),
]
# The detector may be unsure of these true ones.
HARD_PAIRS = [
    ("The region of the Solo plan is {}.", "Dublin", "Zurich", "Lagos"),
    ("The Fleet plan has {} of storage.", "4 TB", "500 GB", "4000 MB"),
    ("- Team Kite\n  - Based in {}", "Riga", "Bern"),
    ("| | Solo | Crew |\n|---|---|---|\n| Region | {} |", "Dublin | Zurich", "Zurich | Dublin"),
]


@pytest.mark.parametrize("pair", PAIRS + HARD_PAIRS, ids=lambda pair: pair[0])
def test_one_detail_tells_true_from_false(check, pair):
    wording, right, *wrong = pair
    report = check(wording.format(right), "Tell me about Heron and its teams.")
    allowed = ["supported", "unknown"] if pair in HARD_PAIRS else ["supported"]
    assert status(report) in allowed, told(report)
    for value in wrong:
        report = check(wording.format(value), "Tell me about Heron and its teams.")
        assert status(report) == "unsupported", told(report)


@pytest.mark.parametrize(
    "text",
    [
        "Archives are encrypted before upload.",
        "Ledger calls Relay every night.",
        "Owners and guests can change the billing address.",
        "Heron keeps all snapshots for 14 days, except those of guests.",
        "The Crew plan has 12 hours.",
        "Team Finch visited Graz.",
        "Run `heron why --dry-run` to preview an upload.",
        "Heron blocks logins without a prompt if `HERON_TOKEN` is set.",
        "Team Finch is a backup service.",
        "The Crew plan has 12 seats per month.",
    ],
)
def test_a_sentence_that_only_shares_words_with_a_source_is_not_supported(check, text):
    report = check(text, "Tell me about Heron and its teams.")
    assert status(report) in ("unknown", "unsupported"), told(report)


@pytest.mark.parametrize(
    "opening",
    [
        "- ```sh\n  heron push\n  ```\n- ",
        "> ```\n> heron push\n> ```\n\n",
        "1. Run:\n   ```sh\n   heron push\n2. ",
        "```sh\nheron push\n\n",
        "```markdown\n",
        "<think>\nHm. Bern?\n</think>",
        "Sure. <think> ",
        "Use ``` to open a block. ",
        "<details><summary>More</summary>\n\n",
        "Sources:\n\n- Heron\n\n",
    ],
)
def test_nothing_switches_the_check_off(check, opening):
    assert check(f"{opening}Team Kite is based in Bern.").sentences[-1].status == "unsupported"


@pytest.mark.parametrize(
    "text",
    [
        "Great question! Hope this helps.",
        "## What Heron costs in 2031",
        "Here are the steps:",
        "The documentation doesn't say how Heron encrypts its archives.",
        "I don't have any information on Heron's price in Brazil. You could contact their sales.",
        "There is no mention of a Heron app for Android.",
        "That is outside what this documentation covers, and I'd rather not guess.",
        "There's nothing on Brazil in the material I have.",
        "Would you like me to explain the Crew plan?",
        "<think>Heron is from Mars.</think>",
        "```python\nmy_total = 12 * price\n```",
        "---",
    ],
)
def test_what_is_no_claim_is_unchecked(check, text):
    report = check(text, "What does Heron cost?")
    assert [(s.status, s.risk) for s in report.sentences] == [("unchecked", None)] * len(
        report.sentences
    )


@pytest.mark.parametrize(
    "text",
    [
        "We do not sell Heron in Brazil.",
        "Heron does not store information about guests.",
        "Thanks to its cache, Heron restores 900 files a second.",
        "You can contact Heron's support by fax.",
    ],
)
def test_a_claim_that_sounds_like_a_remark_is_judged(check, text):
    assert status(check(text, "Tell me about Heron.")) in ("unknown", "unsupported")


@pytest.mark.parametrize(
    "text",
    [
        "```sh\nheron push --dry-run ./holiday-photos report.pdf\n```",
        "```sh\nexport HERON_TOKEN=abc123\ngit commit --amend && rm -rf build\n```",
        "```toml\nupload_limit = 64\n```",
        "Run `heron push --dry-run tax_2024.zip` to preview an upload.",
    ],
)
def test_a_users_own_example_values_pass(check, text):
    report = check(text, "How do I preview an upload with Heron?")
    assert status(report) != "unsupported", told(report)


@pytest.mark.parametrize(("name", "is_hers"), [("Christine", True), ("Christopher", False)])
def test_names_that_begin_alike_are_not_one_name(name, is_hers):
    report = QuCo().check(f"{name} approves refunds.", documents=["Christine approves refunds."])
    assert (status(report) == "supported") == is_hers


def test_a_pronoun_means_the_latest_subject_of_the_conversation(check):
    history = [
        {"role": "user", "content": "Where is Team Kite based?"},
        {"role": "assistant", "content": "In Riga."},
        {"role": "user", "content": "And Team Wren?"},
        {"role": "assistant", "content": "In Bern."},
    ]
    found = [check(f"It was founded in {y}.", "Since when?", history=history) for y in (2016, 2012)]
    assert list(map(status, found)) == ["supported", "unsupported"]
    assert found[0].sentences[0].claims[0].statement == "Team Wren was founded in 2016."


@pytest.mark.parametrize(
    ("question", "text"),
    [
        ("Write a poem about autumn.", "Golden leaves drift down.\nThe cold wind hums all night."),
        ("How long do I boil an egg?", "Boil it for 9 minutes. Then cool it in water for a day."),
        ("Who painted the Mona Lisa?", "Leonardo da Vinci painted it in 1503."),
        ("How do I sort in Python?", "Use `list.sort_by`:\n\n```sh\npython --frob x.py\n```"),
    ],
)
def test_an_answer_on_something_else_is_unknown_and_not_repaired(wiki, check, question, text):
    assert status(check(text, question)) == "unknown"
    answer = QuCo(Script(text), kb=wiki, on_unsupported="drop").answer(question)
    assert (answer.text, answer.rejected) == (text, ())


def test_an_invented_reply_on_the_wikis_own_subject_is_unsupported(check):
    text = "Yes, it mirrors every repository to lunar datacentres through quantum tunnels."
    (sentence,) = check(text, "Does Heron replicate?").sentences
    assert (sentence.status, sentence.claims[0].code) == ("unsupported", "not_stated")
    assert "lunar" in sentence.claims[0].reason


def test_a_verdict_has_the_excerpt_with_its_page_section_and_header(check):
    (claim,) = check("The Crew plan has 80 seats.").sentences[0].claims
    assert (claim.code, claim.reason, claim.title) == ("other_value", "a source says: 12", "Plans")
    assert claim.snippet == "Plan: Crew; Seats: 12; Storage (GB): 500; Region: Zurich"
    assert check("Heron scans uploaded files.").sentences[0].claims[0].section == "Security"


def test_a_row_far_down_a_table_keeps_its_header(wiki_of):
    rows = "".join(f"| Node{n} | {7000 + n} | {8000 + n} |\n" for n in range(200))
    page = f"# Nodes\n\n| Node | Admin port | Data port |\n|---|---|---|\n{rows}"
    for rag, given in ((QuCo(kb=wiki_of({"Nodes": page})), None), (QuCo(), [page])):
        found = [rag.check(f"Node150's data port is {n}.", documents=given) for n in (8150, 7150)]
        assert [status(report) == "unsupported" for report in found] == [False, True]
        assert "Data port: 8150" in found[1].sentences[0].claims[0].snippet


@pytest.mark.parametrize(
    ("page", "true", "invented"),
    [
        (
            "Der Dienst speichert alle Protokolle für 30 Tage. Danach werden sie gelöscht.",
            "Der Dienst speichert alle Protokolle für 30 Tage.",
            "Der Dienst verschickt jeden Morgen farbige Postkarten an sämtliche Nachbarn.",
        ),
        (
            "Сервис хранит журналы тридцать дней. Потом они удаляются автоматически.",
            "Сервис хранит журналы тридцать дней.",
            "Сервис каждое утро рассылает соседям цветные открытки.",
        ),
        (
            "该服务将日志保存三十天。之后日志会被自动删除。",
            "该服务将日志保存三十天。",
            "该服务每晨给邻居寄彩色明信片。",
        ),
    ],
)
def test_other_languages_get_a_risk(page, true, invented):
    right, wrong = (QuCo().check(t, documents=[page]).sentences[0] for t in (true, invented))
    assert (right.status, wrong.status) == ("supported", "unsupported")
    assert right.risk < wrong.risk


def test_an_answer_in_another_language_than_its_sources_is_unknown(check):
    text = "Heron bewahrt die Sicherungen für {} Tage auf und löscht sie dann."
    assert check(text.format(14)).sentences[0].claims[0].code == "other_language"
    assert status(check(text.format(41))) == "unsupported"


def test_the_threshold_trades_catches_against_alarms(wiki):
    text = "Heron mirrors every repository to lunar datacentres. The Crew plan has 80 seats."
    found = [
        [s.status for s in QuCo(kb=wiki, risk_threshold=limit).check(text).sentences]
        for limit in (0.05, 1)
    ]
    assert found == [["unsupported", "unsupported"], ["unknown", "unsupported"]]


LONG = (
    "Sure! Here is an overview:\n\n## Team Wren\n\n- Based in Bern\n- Founded in 2012\n\n"
    "It has a mascot from Peru.\n\n| Plan | Seats |\n|---|---|\n| Crew | 12 |\n| Solo | 80 |\n\n"
    "```sh\nheron push --turbo\n```\n\nHeron keeps snapshots for two weeks [1]. Team Wren is older "
    "than Team Kite. The team is advised by Odile Marsh."
)


def test_the_end_of_a_range_is_not_taken_for_its_start():
    source = "The application is open from May 9, 2023, at 6:00 am to May 31, 2023, at 11:45 pm."
    text = "Applications are open until May 31, 2023."
    report = QuCo(judge="none", risk_threshold=1).check(text, documents=[source])
    assert report.sentences[0].status == "unknown"


def test_check_the_loop_and_the_proxy_agree(wiki, proxy):
    chat = [
        {"role": "system", "content": "Team Wren is advised by Odile Marsh."},
        {"role": "user", "content": "Tell me about Team Wren and Heron."},
    ]
    rag = QuCo(Script(LONG), kb=wiki, max_repairs=0, on_unsupported="flag")
    checked = rag.check(LONG, history=chat).model_dump(mode="json")["sentences"]
    assert {"supported", "unsupported", "unchecked"} <= {s["status"] for s in checked}
    assert rag.answer(chat).model_dump(mode="json")["sentences"] == checked
    running = proxy(LONG, kb=wiki, max_repairs=0, on_unsupported="flag")
    checked = json.loads(json.dumps(checked).replace(f"{wiki}/", ""))  # a client learns no path
    assert running.post(messages=chat).json()["quco"]["sentences"] == checked
    assert running.post("check", text=LONG, history=chat).json()["sentences"] == checked


@pytest.mark.parametrize("treatment", ["hedge", "drop"])
def test_a_line_of_code_stays_as_it_is_and_its_hedge_follows_the_block(wiki, treatment):
    code = "```sh\nheron push --turbo\nheron push --dry-run\n```"
    rag = QuCo(Script(f"{code}\n\nBye!"), kb=wiki, on_unsupported=treatment, hedge="(?)")
    answer = rag.answer("How do I push with Heron?")
    assert (answer.text, answer.rejected) == (f"{code}\n(?)\n\nBye!", ())
    assert answer.sentences[1].claims[0].reason == "no source has: --turbo"


def test_a_sentence_without_a_triple_is_repaired(wiki):
    replies = "Heron keeps its snapshots for 41 days.", "Heron keeps snapshots for 14 days."
    answer = QuCo(Script(*replies), kb=wiki).answer("How long are snapshots kept in Heron?")
    assert (answer.text, answer.sentences[0].status) == (replies[1], "supported")


def test_the_shared_cases(tmp_path):
    path = ROOT.parent / "shared" / "cases" / "verdicts.jsonl"
    if not path.exists():
        pytest.skip("the cases are not in ../shared/cases")
    failed = []
    for number, case in enumerate(map(json.loads, path.read_text().splitlines())):
        (folder := Path(tmp_path, str(number))).mkdir()
        for name, text in case["pages"].items():
            (folder / name).write_text(text)
        report = QuCo(kb=folder).check(case["text"], case["question"], history=case["history"])
        found = {sentence.status for sentence in report.sentences}
        is_flagged = "unsupported" in found
        if is_flagged != (case["want"] == "unsupported") or case["want"] not in {
            *found,
            "not flagged",
        }:
            failed.append((case["text"], told(report)))
    assert failed == []


@pytest.mark.parametrize(("low", "high"), [("$99", "$12000"), ("99 MB", "12000 MB")])
def test_a_bare_number_is_not_taken_from_another_row_that_gives_its_unit(low, high):
    table = f"| Product | Limit |\n|---|---|\n| Capstan | {low} |\n| Davit | {high} |"
    texts = (f"The limit of Capstan is {number}." for number in (99, 12000))
    found = [status(QuCo().check(text, documents=[table])) for text in texts]
    assert found == ["supported", "unsupported"]
