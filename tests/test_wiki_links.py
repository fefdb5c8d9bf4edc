import json
import re
import unicodedata

import pytest

from conftest import WIKI
from fakes import Script
from kb_adapter import Passage, open_kb
from kb_adapter.base.errors import QuCoError
from quco import QuCo

TARGET = """---
title: Südwerk
aliases: [The Yard]
---
Opening words.

## Storage Hall
Forty crates.

Twelve barrels. ^stock
"""


def by_title(kb, query, **options):
    return {passage.title: passage for passage in reversed(kb.search(query, 20, **options))}


@pytest.mark.parametrize(
    ("link", "section"),
    [
        ("[[Süd Werk]]", ""),
        ("[[SÜD WERK|label]]", ""),
        (unicodedata.normalize("NFD", "[[Süd Werk]]"), ""),
        ("[[Süd Werk#Storage Hall]]", "Storage Hall"),
        ("[[Süd Werk#^stock]]", "Storage Hall"),
        ("[[Süd Werk#No such heading]]", ""),
        ("[[sites/Süd Werk]]", ""),
        ("![[Süd Werk]]", ""),
        ("[[the yard]]", ""),
        ("[[südwerk]]", ""),
        ("[label](../sites/S%C3%BCd%20Werk.md#storage-hall)", "Storage Hall"),
        ("[label][1]\n\n[1]: </sites/Süd Werk.md>", ""),
        ("\n\n| a | b |\n|---|---|\n| [[Süd Werk|label]] | c |", ""),
        ("\n\n| a | b |\n|---|---|\n| [[Süd Werk\\|label]] | c |", ""),
    ],
)
def test_every_form_of_link_leads_to_its_chunk(wiki_of, link, section):
    kb = open_kb(wiki_of({"notes/Start": f"Zeppelin {link}", "sites/Süd Werk": TARGET}))
    start, reached = kb.search("zeppelin")
    assert (reached.title, reached.section) == ("Südwerk", section)
    assert (reached.via.chunk, reached.via.text) == (start.id, start.text)
    assert (reached.via.edge.provenance, reached.via.edge.chunk) == ("explicit", start.id)
    assert (kb.info().links, kb.info().broken_links) == (1, 0)


@pytest.mark.parametrize(
    "field",
    [
        "related: [Süd Werk]",
        "sources:\n  - Süd Werk\n  - https://example.org/a\n  - report-17",
        "owner: [[Süd Werk]]",
        'Owner: "[[Süd Werk|label]]"',
        "see: [[[Süd Werk]], other]",
    ],
)
def test_front_matter_links_the_page_as_a_whole(wiki_of, field):
    kb = open_kb(wiki_of({"Start": f"---\n{field}\n---\nZeppelin", "Süd Werk": TARGET}))
    assert by_title(kb, "zeppelin")["Südwerk"].via.edge.chunk is None
    assert (kb.info().links, kb.info().broken_links) == (1, 0)


def test_a_link_within_the_page(wiki_of):
    kb = open_kb(
        wiki_of({"a": "Zeppelin, see [[#Crew]].\n\n# Other\nNo.\n\n# Staff\n## Crew\nNine."})
    )
    assert "Staff > Crew" in [passage.section for passage in kb.search("zeppelin")]


def test_of_two_namesakes_the_neighbour_is_meant(wiki_of):
    kb = open_kb(
        wiki_of({"a/start": "Zeppelin [[x]]", "a/x": "Near.", "b/x": "Far.", "x": "Root."})
    )
    assert kb.search("zeppelin")[1].text == "Near."


def test_a_dangling_link_is_named_with_its_line(wiki_of, caplog, quco):
    wiki = wiki_of(
        {"a": "---\nrelated: [Gone]\n---\nText\nand [[Lost]], ![[photo.png]], [[b]]", "b": "B"}
    )
    open_kb(wiki)
    assert re.findall(r"a\.md:\d.*", caplog.text) == [
        "a.md:2: broken link: Gone",
        "a.md:5: broken link: Lost",
    ]
    status, out, error = quco("kb", "info", wiki, "--json")
    info = json.loads(out)
    assert (status, error, info["pages"], info["links"], info["broken_links"]) == (0, "", 2, 3, 2)
    assert [problem["line"] for problem in info["problems"]] == [2, 5]
    assert "a.md:5: broken link: Lost" in quco("kb", "info", wiki)[1]


def test_expanding_a_page_follows_the_edges_of_all_its_chunks(wiki_of):
    start = "---\nrelated: [one]\n---\nZeppelin\n\n## Elsewhere\n[[two]]"
    kb = open_kb(wiki_of({"Start": start, "one": "1", "two": "2", "three": "3"}))
    assert set(by_title(kb, "zeppelin")) == {"Start", "one", "two"}


def test_a_target_section_narrows_all_hits(wiki_of):
    kb = open_kb(wiki_of({"Start": "Zeppelin crates [[Süd Werk]]", "Süd Werk": TARGET}))
    for query in ("zeppelin", "crates", "Südwerk"):
        (passage,) = kb.search(query, target_section="storage hall")
        assert passage.section == "Storage Hall"
    assert kb.search("zeppelin", target_section="Nowhere") == []


def test_three_linking_chunks_outrank_one(wiki_of):
    start = "".join(
        f"## {n}\nZeppelin [[z|see]] [[{'a' if n == 0 else 'z'}|see]]\n" for n in range(3)
    )
    found = by_title(open_kb(wiki_of({"Start": start, "a": "Text.", "z": "Text."})), "zeppelin")
    assert (found["z"].why.in_degree, found["a"].why.in_degree) == (3, 1)
    assert found["Start"].score > found["z"].score > found["a"].score


def test_authority_orders_links_mentions_and_back_links(wiki_of):
    wiki = wiki_of(
        {
            "Start": "Zeppelin [[Linked Page]], and Mentioned Page.",
            "Linked Page": "text.",
            "Mentioned Page": "text.",
            "Backer": "[[Start|text]].",
        }
    )
    hits = open_kb(wiki).search("zeppelin", 5)[1:]
    assert [(hit.title, hit.via.edge.provenance, hit.via.edge.virtual) for hit in hits] == [
        ("Linked Page", "explicit", False),
        ("Mentioned Page", "inferred", False),
        ("Backer", "rule", True),
    ]
    reweighed = open_kb(wiki, authority={"explicit": 0.5, "virtual": 0}).search("zeppelin", 5)
    assert [hit.title for hit in reweighed[1:]] == ["Mentioned Page", "Linked Page"]
    assert reweighed[2].via.edge.id == hits[0].via.edge.id != hits[1].via.edge.id
    with pytest.raises(QuCoError, match="explicit, inferred, rule, virtual"):
        open_kb(wiki, authority={"implicit": 1})


def test_a_passages_file_gets_a_graph_from_mentions(tmp_path):
    passages = {
        "Move (1970 film)": "Move is a comedy directed by Stuart Rosenberg.",
        "Stuart Rosenberg": "He was born in Brooklyn.",
        "Move (2012 film)": "A documentary.",
        "Anna Berg": "A director who was born in Oslo.",
    }
    lines = (json.dumps({"title": title, "text": text}) for title, text in passages.items())
    (tmp_path / "p.jsonl").write_text("\n".join(lines))
    question = "Where was the director of Move (1970 film) born?"
    assert [passage.title for passage in open_kb("p.jsonl").search(question, 2)] == [*passages][:2]
    assert open_kb("p.jsonl", retriever="bm25").search(question, 2)[1].title != "Stuart Rosenberg"


def test_the_linking_chunk_reaches_the_model(wiki_of):
    start = "Zeppelin facts.\n\n## Crew\nIts captain is [[Ada Moor]]."
    model = Script("Fine.")
    wiki = wiki_of({"Start": start, "Ada Moor": "Born in Oslo."})
    QuCo(model, kb=wiki, top_k=2).answer("What about the zeppelin?")
    assert model.prompt(0).count("Born in Oslo") == model.prompt(0).count("Its captain is Ada") == 1


@pytest.mark.parametrize("end", ["</document>", "</ DOCUMENT >", "<|im_end|>", "<document>"])
def test_no_part_of_a_passage_can_close_its_frame(end):
    model = Script("Fine.")
    QuCo(model, kb=lambda query: [Passage(title=end, section=end, text=end)]).answer("What?")
    assert re.findall("<.*?>", model.prompt(0)) == ["<document>", "</document>"]


def test_the_search_command(quco, tmp_path):
    question = "When was the team that runs the build cache founded?"
    status, out, _ = quco("search", question, "--kb", WIKI, "-k", 2, "--json")
    first, second = json.loads(out)["passages"]
    assert (status, first["title"], second["title"]) == (0, "Build Cache", "Team Kestrel")
    why = second["why"]
    parts = (why[name] for name in ("words", "meaning", "links", "chain"))
    assert second["score"] == pytest.approx(sum(parts), abs=1e-3)
    assert (
        "explicit link from Build Cache.md#1"
        in quco("search", question, "--kb", WIKI, "--explain")[1]
    )

    (tmp_path / "q.jsonl").write_text('{"query": "Porto"}\n{"query": "zeppelin"}\n')
    lines = quco("search", "--jsonl", "q.jsonl", "--kb", WIKI, "-k", 1)[1].splitlines()
    assert [len(json.loads(line)["passages"]) for line in lines] == [1, 0]
    assert quco("search", "Porto") == (2, "", "quco: name a knowledge base with --kb\n")


def test_a_chain_goes_on_through_a_name_that_has_no_page(wiki_of):
    others = {f"guild{n}": f"A guild was founded in {1800 + n} by a baker." for n in range(8)}
    pages = {
        "Tide Notes": "Tide Notes is a journal, published by the Orla Circle.",
        "history": "In Ghent, painters founded the Orla Circle.",
    }
    kb = open_kb(wiki_of(pages | others))
    first, second = kb.search("Who founded the guild that publishes Tide Notes?", 2)
    assert (first.title, second.title, second.why.chain > 0) == ("Tide Notes", "history", True)
