import json

import pytest

from kb_adapter import confirm, contradict, open_kb, reinforce
from kb_adapter.base.errors import QuCoError

DAY = "2026-07-26"
BODY = "# Café\n\nText  with   spaces. \n\n---\nlast_confirmed: in the body"
PAGE = f"""---
# a comment
Title:   'Café'
related: [[Other]]
Last_Confirmed: 2020-01-01   # why
sources:
    - one  # the first

tags: [a,b]
---
{BODY}"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_only_the_named_fields_change(wiki_of, encoding, newline):
    def saved(text):
        return text.replace("\n", newline).encode(encoding)

    wiki = wiki_of({"cafe": saved(PAGE), "Other": "Text"})
    (wiki / "cafe.md").chmod(0o640)
    revision = confirm(wiki, "café", "two", quality="official", as_of=DAY, write=True)

    expected = PAGE.replace("2020-01-01", DAY).replace("first\n", "first\n    - two\n")
    expected = expected.replace("b]\n", f"b]\nsource_dates: [{DAY}]\nquality_flags: [official]\n")
    assert (wiki / "cafe.md").read_bytes() == saved(expected)
    assert (wiki / "cafe.md").stat().st_mode & 0o777 == 0o640
    assert (round(revision.before, 2), revision.after, revision.written) == (0.31, 1, True)
    assert sorted(path.name for path in wiki.iterdir()) == ["Other.md", "cafe.md"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("sources: [a, b ]", "sources: [a, b, new ]"),
        ("sources: []", "sources: [new]"),
        ("sources:", "sources: [new]"),
        ("sources: a, b", 'sources: ["a, b", new]'),
        ("sources:\n- title: a\n  url: b\n# end", "sources:\n- title: a\n  url: b\n- new\n# end"),
        ("confidence: 0.5", "confidence: 0.7\nsources: [new]"),
        ("confidence_base: low", "confidence_base: 0.5\nsources: [new]"),
    ],
)
def test_a_source_is_added_in_the_style_of_the_page(wiki_of, before, after):
    wiki = wiki_of({"a": f"---\n{before}\n---\nText"})
    confirm(wiki, "a", "new", as_of=DAY, write=True)
    added = f"source_dates: [{DAY}]\nlast_confirmed: {DAY}"
    assert (wiki / "a.md").read_text() == f"---\n{after}\n{added}\n---\nText"


@pytest.mark.parametrize(
    "source", ["x]\nconfidence: 1", "https://example.org/?a=b#c", "Müller: 2", "null"]
)
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_source_stays_text_and_counts_once(wiki_of, source, encoding):
    wiki = wiki_of({"a": BODY.encode(encoding)})
    first = confirm(wiki, "a", source, as_of=DAY, write=True)
    assert (first.before, first.after) == (None, 0.9)
    assert open_kb(wiki).current().head(0).fields["sources"] == [source]
    assert (wiki / "a.md").read_bytes().endswith(b"---\n" + BODY.encode(encoding))
    assert not confirm(wiki, "a", source, as_of=DAY, write=True).written


def test_the_commands_write_only_when_asked(wiki_of, quco):
    wiki = wiki_of({"cafe": PAGE, "new/Bistro": "Text"})
    events = [("confirm", "--source", "two"), ("reinforce",), ("contradict", "--by", "bistro")]
    for event, *options in events:
        status, out, _ = quco("kb", event, wiki, "cafe", *options)
        assert (status, (wiki / "cafe.md").read_text()) == (0, PAGE)
        assert "not written: add --write" in out
    revision = json.loads(quco("kb", "reinforce", wiki, wiki / "cafe.md", "--write", "--json")[1])
    assert revision["before"] < revision["after"] == 0.7


def test_a_contradicted_page_is_superseded(wiki_of):
    wiki = wiki_of({"Old": "Zeppelin", "new/Newer": "Kite"})
    kb = open_kb(wiki)
    contradict(wiki, "Old", "Newer", write=True)
    assert (wiki / "Old.md").read_text() == '---\nsuperseded_by: "[[new/Newer]]"\n---\nZeppelin'
    assert [passage.text for passage in kb.search("zeppelin")] == ["Kite"]
    with pytest.raises(QuCoError, match="superseded by it"):
        contradict(wiki, "Newer", "Old")


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("Text", "a", "unrated"),
        ("Text", "../outside", "no page is called"),
        ("---\nsource: a\ntags: [b\n---\nText", "a", "a.md:3: .*mend that first"),
        ("---\n{source: a}\n---\nText", "a", "cannot be changed safely"),
        ("---\nsource: a\nlast_confirmed: &d 2020-01-01\ncreated: *d\n---\nText", "a", "safely"),
    ],
)
def test_what_cannot_be_changed_safely_is_left(wiki_of, tmp_path, content, name, cause):
    wiki = wiki_of({"a": content, "../outside": "---\nsource: a\n---\nText"})
    with pytest.raises(QuCoError, match=cause):
        reinforce(wiki, name, write=True)
    assert (wiki / "a.md").read_text() == content
