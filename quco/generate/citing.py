"""The passages on which an answer rests."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath

from kb_adapter import Passage
from kb_adapter.base.words import contains
from quco.generate.merging import distinct
from quco.results import Sentence


def sources_of(sentences: Iterable[Sentence], retrieved: Sequence[Passage]) -> list[Passage]:
    return distinct(_cited(sentences, retrieved))


def _cited(sentences: Iterable[Sentence], retrieved: Sequence[Passage]) -> Iterator[Passage]:
    """The check makes its own searches, so a page may be cited that the model never saw."""
    for claim in (claim for sentence in sentences for claim in sentence.claims):
        if not (claim.status == "supported" and claim.source):
            continue
        own = [passage for passage in retrieved if passage.source == claim.source]
        snippet = claim.snippet or ""
        saying = [passage for passage in own if contains(passage.titled_text, snippet)]
        same_section = [passage for passage in own if passage.section == claim.section]
        title = claim.title or (own[0].title if own else PurePath(claim.source).stem)
        unseen = Passage(title=title, section=claim.section, source=claim.source, text=snippet)
        yield next(iter(saying + same_section), unseen)
