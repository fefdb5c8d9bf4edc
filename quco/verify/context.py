"""What an extractor is told of the sentences before the one that it reads."""

from collections.abc import Sequence

from quco.extract import Context, Triple
from quco.extract.names import KnownNames
from quco.extract.tokenizer import LIST_MARKER, plain_text, tokenize
from quco.results import Sentence

_SENTENCES_REMEMBERED = 8


def context_after(
    before: Sequence[Sentence], question: str, topics: Sequence[str], known: KnownNames
) -> Context:
    recent = before[-_SENTENCES_REMEMBERED:]
    facts = [[claim for claim in sentence.claims if claim.relation] for sentence in recent]
    earlier = [Triple(c.head, c.relation, c.tail) for claims in facts for c in claims]
    if recent and not facts[-1]:  # "Ada was a poet." has no triple, but a subject
        tokens = tokenize(plain_text(recent[-1].text.lstrip("# ")), known)
        names = [token.text for token in tokens[:3] if token.kind == "name"]
        if names and (len(tokens) > 2 or recent[-1].text.startswith("#")):
            earlier.append(Triple(names[0], "", ""))
    doubted = (c.tail for claims in facts for c in claims if c.status == "unsupported")
    return Context(question, tuple(topics), tuple(earlier), tuple(doubted), lead=_lead(before))


def _lead(before: Sequence[Sentence]) -> str:
    """The first row of the table that has just been going on, or the line before the list."""
    header = ""
    for sentence in reversed(before):
        if sentence.text.startswith("|"):
            header = sentence.text
        elif header or not LIST_MARKER.match(sentence.text):
            return header or sentence.text
    return header
