import pytest
from hypothesis import given
from hypothesis import strategies as st

from quco.extract.sentences import MAX_SENTENCE_CHARS, SentenceCutter, split_sentences


@pytest.mark.parametrize(
    "sentences",
    [
        ["It rains.", "Does it?", "Yes!"],
        ["J. R. R. Tolkien met Dr. Smith in St. Louis.", "He left."],
        ["It is in the U.S.", "She is not."],
        ["The U.S. Army uses v2.1, e.g. Windows at 3.5 GHz."],
        ["See https://example.org/a.B?c=D.", "Then stop."],
        ['He said "Go."', "(She went.)", "**Done.**", "Really.[1]", "End"],
        ["Er kam am 3. Mai 1900 z. B. nach Ulm.", "Er war 45.", "Sie nicht."],
        ["Yahoo! is a site."],
        ["東京は首都です。", "「本当？」はい。", "終"],
    ],
)
def test_cuts_between_sentences_only(sentences):
    separator = "" if "。" in sentences[0] else " "
    assert [piece.text for piece in split_sentences(separator.join(sentences))] == sentences


def test_lines_are_cut_unless_they_are_wrapped_prose():
    text = "# Title\n1. First item\n2. Second item\n- a bullet that is\nwrapped\n\nlast"
    expected = ["# Title", "1. First item", "2. Second item", "- a bullet that is\nwrapped", "last"]
    assert [piece.text for piece in split_sentences(text)] == expected


@pytest.mark.parametrize(
    "block",
    ["```py\nx = 1. Y\n\nA is B.\n```", "~~~~\n~~~\n~~~~"],
)
def test_code_is_not_prose(block):
    pieces = split_sentences(f"Before.\n{block}\nafter it.")
    assert [piece.text for piece in pieces if piece.prose] == ["Before.", "after it."]


@pytest.mark.parametrize("unit", ["word ", "x", " ", "."])
def test_no_piece_outgrows_the_limit(unit):
    text = unit * 20_000
    pieces = split_sentences(text)
    assert "".join(map(str, pieces)) == text
    assert max(len(str(piece)) for piece in pieces) <= 2 * MAX_SENTENCE_CHARS


FRAGMENTS = st.sampled_from(
    [
        *' \n.!?"。」xA3',
        "He",
        "Dr",
        "U.S",
        "Mai",
        "```",
        "<think>",
        "</think>",
        "\r\n",
        ". ",
        "y" * 1999,
    ]
)


@given(st.lists(FRAGMENTS, max_size=40).map("".join), st.data())
def test_any_chunking_gives_the_same_pieces_and_loses_nothing(text, data):
    cuts = sorted(data.draw(st.sets(st.integers(0, len(text)))))
    in_chunks = [text[a:b] for a, b in zip([0, *cuts], [*cuts, len(text)], strict=True)]
    whole = split_sentences(text)
    assert "".join(map(str, whole)) == text
    for chunks in (in_chunks, text):
        cutter = SentenceCutter()
        assert [
            piece for chunk in chunks for piece in cutter.feed(chunk)
        ] + cutter.finish() == whole
