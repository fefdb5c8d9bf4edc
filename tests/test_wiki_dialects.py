"""Markdown as Obsidian, Logseq, Hugo, MkDocs and Docusaurus write it."""

import json
import tracemalloc
from pathlib import Path

import pytest

from conftest import by_words
from kb_adapter import confirm
from kb_adapter.base.errors import QuCoError
from kb_adapter.content.chunks import chunked
from kb_adapter.wiki import windows
from kb_adapter.wiki.markdown import blocks_of
from kb_adapter.wiki.page import parse_page
from quco import QuCo
from quco.extract.sentences import split_sentences

DAY = "2026-07-26"


def text_of(markdown):
    page = chunked(parse_page(markdown, Path("a.md")))
    return "".join(chunk.text for chunk in page.sections).strip()


def is_supported(sentence, kb=None, documents=None):
    (checked,) = QuCo(kb=kb).check(sentence, documents=documents).sentences
    return checked.status == "supported"


def titles(kb, query):
    return [passage.title for passage in kb.search(query)]


def test_a_file_name_names_its_own_page_and_no_other(wiki_of):
    wiki = wiki_of(
        {
            "Boiler restart": "# Steps\nIt takes 12 minutes.",
            "02-Pump flush": "# Steps\nIt takes 40 minutes.",
        }
    )
    best = by_words(wiki).search("Boiler restart")[0]
    assert (best.title, best.text, best.why.named > 0) == ("Steps", "It takes 12 minutes.", True)
    assert is_supported("The boiler restart takes 12 minutes.", wiki)
    assert is_supported("The pump flush takes 40 minutes.", wiki)
    assert not is_supported("The boiler restart takes 40 minutes.", wiki)


def test_a_generic_file_name_is_no_name(wiki_of):
    pages = {"README": "# Boiler\nHot.", "a/index": "Cold.", "b/_index.de": "# Pump\nWet."}
    kb = by_words(wiki_of(pages))
    assert set(kb.current().named) == {"boiler", "pump"}
    assert titles(kb, "readme") == []


def test_a_heading_with_nothing_under_it_is_text(wiki_of):
    kb = by_words(wiki_of({"Errands": "# Monday\n## Call Dana\n## Order valves", "Stub": "# Kiln"}))
    assert {passage.text for passage in kb.search("errands")} == {"Call Dana", "Order valves"}
    assert titles(kb, "stub") == ["Kiln"]


FRONT_MATTERS = {
    "yaml": "---\ntitle: Boiler\nowner: Dana Whitlock\nslug: zeppelin\nurl: /b\n---\n",
    "commented": "<!-- Generated,\nkeep -->\n\n---\ntitle: Boiler\nowner: Dana Whitlock\n"
    "sidebar_label: zeppelin\nurl: /b\n---\n",
    "toml": '+++\ntitle = "Boiler" # kept\nurl = "/b"\nlayout = "zeppelin"\nweight = 3\n\n'
    '[params]\nowner = "Dana Whitlock"\n+++\n',
    "logseq": "title:: Boiler\nowner:: Dana Whitlock\nid:: zeppelin\nurl:: /b\n\n",
    "logseq item": "- title:: Boiler\n  owner:: Dana Whitlock\n  url:: /b\n",
}


@pytest.mark.parametrize("form", FRONT_MATTERS)
def test_front_matter_has_facts_and_takes_a_confirmation(wiki_of, quco, form):
    page = f"{FRONT_MATTERS[form]}- It heats the hall.\n".replace("\n", "\r\n")
    wiki = wiki_of({"a": page, "Pump": "Omar Reyes services it."})
    assert is_supported("The owner of the Boiler is Dana Whitlock.", wiki)
    assert not is_supported("The owner of the Boiler is Omar Reyes.", wiki)
    for source in ("one", "two"):
        assert quco("kb", "confirm", wiki, "Boiler", "--source", source, "--write")[0] == 0
    kb = by_words(wiki)
    (found,) = kb.search("Whitlock")
    assert (found.title, found.text) == ("Boiler", "owner: Dana Whitlock\nIt heats the hall.")
    assert (found.confidence, kb.search("zeppelin"), kb.info().problems) == (1, [], [])
    assert parse_page(FRONT_MATTERS[form], Path("a.md")).fields["url"] == "/b"
    lines = (wiki / "a.md").read_bytes().decode().split("\r\n")
    added = [line for line in lines if line.strip().startswith(("source", "last_confirmed"))]
    assert [line for line in lines if line not in added] == page.split("\r\n")
    assert len(added) == 3


def test_bookkeeping_is_no_text():
    fields = """id: b1\nsidebar_position: 2\nweight: 3\ndraft: false\nconfidence: 0.9
created: 2020-01-01\nseo: {title: Buy}\nsites: [Oslo, Bergen]\ncontact: {title: Chief, room: 4}
crew:\n- {name: Dana, shift: early}\n- {name: Omar, shift: late}"""
    assert text_of(f"---\n{fields}\n---\n").splitlines() == [
        "sites: Oslo, Bergen",
        "contact title: Chief",
        "contact room: 4",
        "crew name: Dana; crew shift: early",
        "crew name: Omar; crew shift: late",
    ]
    assert text_of("---\nweight: 12 kg\n---\n") == "weight: 12 kg"


def test_toml_keeps_its_numbers_and_is_left_alone_if_broken(wiki_of):
    wiki = wiki_of({"a": "+++\nconfidence = 0.5\n+++\nText", "b": "+++\ntitle = oops\n+++\nText"})
    confirm(wiki, "a", "one", as_of=DAY, write=True)
    assert (wiki / "a.md").read_text().startswith('+++\nconfidence = 0.7\nsources = ["one"]\n')
    with pytest.raises(QuCoError, match=r"b\.md:1: .*not valid TOML"):
        confirm(wiki, "b", "one", write=True)


def test_rules_after_a_comment_are_no_front_matter():
    assert text_of("<!-- c -->\n---\n# Kiln\n---\n") == "Kiln"


SECRET = "The boiler runs at 90 bar."


@pytest.mark.parametrize(
    "hidden",
    [
        "%%\nOld notes.\n\n# Old\n\nSECRET\n%%",
        "Text %%old\n\n```\n\nSECRET%% more.",
        "{/* SECRET */}",
        "{/*\n\nSECRET\n\n*/}",
        "Text <!-- old\n\nSECRET -->",
        "!!! note\n\n    <!-- SECRET -->",
        "> [!note]\n> %%\n>\n> SECRET\n> %%",
        "- Item\n\n    %% SECRET %%",
        "- ```\n  never closed\n\n%% SECRET %%",
        "<del>SECRET</del>",
        '<p><DEL datetime="2020">SECRET</DEL></p>',
        "<s>\n\nSECRET\n\n</s>",
        "Text <del>SECRET",
        "{% comment %}\nSECRET\n{% endcomment %}",
        "- #+BEGIN_COMMENT\n  SECRET\n  #+END_COMMENT",
    ],
)
def test_what_is_hidden_is_no_evidence(wiki_of, hidden):
    page = f"# Boiler\n\n{hidden.replace('SECRET', SECRET)}\n\nIt heats the hall."
    wiki = wiki_of({"a": page})
    kb = by_words(wiki)
    assert kb.search("90 bar") == []
    assert kb.search("hall")[0].end_line == page.count("\n") + 1
    assert not is_supported(SECRET, wiki)
    assert not is_supported(SECRET, documents=[hidden.replace("SECRET", SECRET)])


def test_a_comment_that_is_never_closed_costs_a_warning(wiki_of):
    kb = by_words(wiki_of({"a": f"Shown.\n\n%%\n{SECRET}"}))
    assert kb.search("90 bar") == []
    assert [(problem.line, problem.message) for problem in kb.info().problems] == [
        (3, "a comment is not closed, and hides the rest")
    ]


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("`a %% b` and `c %% d`", "a %% b and c %% d"),
        ("```\n%% a\n!!! b\n    c:: d\n%%\n```", "%% a\n!!! b\n    c:: d\n%%"),
        ("Run:\n\n    for %%i do echo %%i", "Run:\nfor %%i do echo %%i"),
        ("Print 5%% and wait <s> seconds", "Print 5%% and wait <s> seconds"),
        ("10<sup>6</sup>, 2<sup>-n</sup>, 1<sup>st</sup>, H<sub>2</sub>O", "10^6, 2^-n, 1st, H2O"),
        ("<p>10<sup>6</sup> of List<Invoice></p>", "10^6 of List<Invoice>"),
        ("List<Invoice>, Vec<u8>, List<Link>", "List<Invoice>, Vec<u8>, List<Link>"),
        ('<kbd>Tab</kbd><br>key<Icon /> <a href="x">here</a>', "Tab key here"),
        ("- Valve\n  id:: 64f1\n  collapsed:: true\n  size:: 4", "Valve\nsize: 4"),
        ("Hear ![[memo.m4a]]![[plan.dwg]] and [[a.pdf|the plan]]", "Hear  and the plan"),
    ],
)
def test_text_is_what_a_reader_sees(written, read):
    assert text_of(written) == read


@pytest.mark.parametrize("power", ["10<sup>6</sup>", "10⁶"])
def test_a_power_is_one_number(wiki_of, power):
    wiki = wiki_of({"Ledger": f"The ledger holds {power} entries in a List<Invoice>."})
    claims = (f"The ledger holds {n} entries." for n in ("10^6", "1,000,000", "106", "10", "6"))
    assert [is_supported(claim, wiki) for claim in claims] == [True, True, False, False, False]
    assert titles(by_words(wiki), "invoice") == ["Ledger"]


@pytest.mark.parametrize(
    "box",
    [
        '!!! note "Linux"\n    BODY',
        '???+ tip "Linux"\n\n\tBODY',
        '!!! note\n\n    === "Linux"\n\n        BODY',
        '<Tabs>\n  <TabItem value="l" label="Linux">\n\n    BODY\n\n  </TabItem>\n</Tabs>',
        '{{< tab "Linux" >}}\n\n    BODY\n{{< /tab >}}',
    ],
)
def test_the_body_of_a_box_is_prose(wiki_of, box):
    page = box.replace("BODY", "Ask **[the crew](Crew.md)** for a zeppelin.") + "\n\nAfter."
    kb = by_words(wiki_of({"a": page, "Crew": "Nine."}))
    start, reached = kb.search("zeppelin")
    assert start.text == "Linux:\nAsk the crew for a zeppelin.\nAfter."
    assert (reached.title, reached.via.edge.provenance) == ("Crew", "explicit")


@pytest.mark.parametrize(
    "link",
    [
        '[x]({{< ref "/sites/Süd Werk.md#hall" >}})',
        '[x]({{% relref path="sites/Süd Werk#hall" %}})',
        '[x]({{< ref "/yard/#hall" >}})',
    ],
)
def test_a_link_of_hugo(wiki_of, link):
    target = "Opening.\n## Hall\nCrates."
    kb = by_words(
        wiki_of({"a": f"Zeppelin {link}", "sites/Süd Werk": target, "yard/_index": target})
    )
    assert [passage.text for passage in kb.search("zeppelin", 2)] == ["Zeppelin x", "Crates."]


def test_a_graph_of_logseq(wiki_of, quco):
    wiki = wiki_of(
        {
            "pages/Plant___Boiler": "alias:: Old Bess, [[Heater, large]]\n\n- Hot.",
            "pages/Why steam%3F": "- # Reasons\n- Cheap.",
            "pages/a": "- [[Plant/Boiler]] [[old bess]] [[Heater, large]] [[Why steam?]]![[a.aif]]",
        }
    )
    info = json.loads(quco("kb", "info", wiki, "--json")[1])
    assert (info["links"], info["problems"]) == (4, [])
    assert titles(by_words(wiki), "Old Bess")[0] == "Plant/Boiler"


def test_every_chunk_of_a_table_has_its_header_once(wiki_of):
    def table(*header):
        rows = (f"| {header[0]}{n} | {n + 100} | a \\| b |\n" for n in range(90))
        return f"| {' | '.join(header)} |\n|-|-|-|\n{''.join(rows)}\n"

    page = table("Pump", "Litres", "Note") + table("Valve", "Bar", "Note")
    wiki = wiki_of({"Parts": page})
    found = by_words(wiki).search("litres bar", 20)
    assert sum(passage.text.count("a | b") for passage in found) == 180
    for passage in found:
        header, *rows = passage.text.splitlines()
        assert {row.split()[0].rstrip("0123456789") for row in rows} == {header.split()[0]}
        assert not any("Note" in row for row in rows)
    assert is_supported("Valve80 has 180 bar.", wiki)
    assert is_supported("Valve80 has 180 bar.", documents=[page])


def test_cells_keep_their_columns(wiki_of):
    long_row = f"| Kiln | {'Very hot. ' * 120} | 77 |"
    wiki = wiki_of({"a": f"| | Note | Bar |\n|-|-|-|\n| Pump | wet | 4 |\n{long_row}"})
    assert by_words(wiki).search("77")[0].text.startswith("| Note | Bar\n| Very hot.")
    assert is_supported("The pump has 4 bar.", wiki)


@pytest.mark.parametrize("query", ["서버", "서버를", "서버에서는", "API", "집"])
def test_korean_particles_hide_no_word(wiki_of, query):
    kb = by_words(wiki_of({"a": "서버는 집에서 API를 제공합니다.", "b": "서울은 큽니다."}))
    assert titles(kb, query) == ["a"]


@pytest.mark.parametrize(
    "sentences",
    [["सर्वर दिल्ली में है।", "यह नया है।"], ["أين الخادم؟", "هو هنا."], ["یہ ہے۔", "وہ ہے۔"]],
)
def test_sentences_end_in_other_scripts(sentences):
    assert [piece.text for piece in split_sentences(" ".join(sentences))] == sentences


def test_a_page_reads_the_same_in_stretches(monkeypatch):
    page = "# Café\n\nSee [this][1].\n\n" + "".join(
        (
            "- top\n  - inner\n" + "    - deep é [[a]]\n" * 30,
            "\n| a | b |\n|-|-|\n" + "| 1 | 2 |\n" * 40,
            "\n" + "> quoted\n> on\n\nTitle\n---\n\n" * 20,
            "[1]: Other.md\n",
        )
    )
    code = "```\n" + "# no heading\n" * 40 + "```\nAfter."
    whole = blocks_of(page), text_of(code)
    monkeypatch.setattr(windows, "WINDOW_CHARS", 120)
    assert (blocks_of(page), text_of(code)) == whole


def test_memory_follows_the_size_of_a_list(monkeypatch):
    monkeypatch.setattr(windows, "WINDOW_CHARS", 1000)
    page = "- ab\n" * 10_000
    tracemalloc.start()
    chunks = parse_page(page, Path("a.md")).sections
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (chunks[-1].end_line, peak < 20 * len(page)) == (10_000, True)
