"""Holds "A is older than B" against the years in which they were born, founded or released."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from kb_adapter import Passage
from kb_adapter.base.words import contains, phrase_key, unqualified, words
from kb_adapter.content.ratings import FACT, band_of
from quco.extract.language import lexicon
from quco.extract.language.ordering import Order, order_in
from quco.extract.statements import Statement
from quco.infinigram import Match
from quco.verify.reading import dates, holders
from quco.verify.rulings import Ranked, Ruling, ruling_of

_YEAR = re.compile(r"\b(?:1\d|20)\d\d\b")
_OPENING = re.compile(r"[^(]{0,100}?(?P<apposition>\(.{0,250}?)? (?:is|was) an? (?P<kind>\w+)")
_CONCLUSION = re.compile(r"(.*?\banswer(?: is\b:?|:) *|)(.*?)(\W*)", re.IGNORECASE | re.DOTALL)
_STATEMENT = re.compile(r"(.+?)((?: [a-z]+){2,7}?)(?:(?<=than|fore|fter) (.+?))?(\.?)")
_MAX_SENTENCE_CHARS = 300


Passages = Callable[[], Sequence[Passage]]  # few sentences need them


class _Dated(NamedTuple):
    year: int
    name: str
    holder: str  # whose year it is, if not the subject's own
    source: str

    @property
    def ranked(self) -> Ranked:
        return Ranked(
            self.name, ", ".join(filter(None, (self.holder, str(self.year)))), self.source
        )


def ruling_by_dates(
    statement: Statement, question: str, pair: Sequence[str], passages: Passages
) -> Ruling | None:
    """`pair` is what the question compares. A sentence that says more than the order is left."""
    if len(statement.line) > _MAX_SENTENCE_CHARS:
        return None
    of_choice = _of_choice(statement.line.removeprefix("- "), question, pair, passages)
    return of_choice or _of_statement(statement.said, pair, passages)


def _of_choice(
    sentence: str, question: str, pair: Sequence[str], passages: Passages
) -> Ruling | None:
    order = order_in(question, pair) if pair else None
    parts = _CONCLUSION.fullmatch(sentence)
    if not (order and parts and (ranked := _ranked(pair, order, passages))):
        return None
    right, wrong = ranked
    if _is_one_of(parts[2], right.name):
        return _ruling(order, right, wrong)
    if _is_one_of(parts[2], wrong.name, wrong.holder, right.holder):
        return _ruling(order, right, wrong, f"{parts[1]}{right.name}.")
    return None


def _of_statement(sentence: str, pair: Sequence[str], passages: Passages) -> Ruling | None:
    if not (parts := _STATEMENT.fullmatch(sentence)):
        return None
    head, wording, tail, stop = parts.groups()
    others = [name for name in pair if not _is_one_of(head, name)]
    other = tail or (others[0] if len(others) == 1 else "")
    order = order_in(wording, ()) if other and not lexicon.PRONOUNS & {*words(wording)} else None
    if not (order and (ranked := _ranked((head, other), order, passages))):
        return None
    right, wrong = ranked
    turned = f"{other}{wording}{f' {head}' if tail else ''}{stop}"
    return _ruling(order, right, wrong, turned if wrong.name == head else "")


def _ruling(order: Order, right: _Dated, wrong: _Dated, correction: str = "") -> Ruling:
    return ruling_of(order.word, "date", right.ranked, wrong.ranked, correction)


def _ranked(names: Sequence[str], order: Order, passages: Passages) -> list[_Dated]:
    """First the one of which the word of order is true; nothing where the years cannot tell."""
    known = sorted(filter(None, (_dated(name, order, passages) for name in names)))
    if len(known) != 2 or known[0].year == known[1].year:
        return []
    return known if order.is_earlier else known[::-1]


def _dated(name: str, order: Order, passages: Passages) -> _Dated | None:
    holder = ""
    if order.role:
        found = [h for page in _pages(name, passages) for h in holders([name], order.role, page)]
        if not (holder := next(iter(found), "")):
            return None
    subject = holder or name
    for page in _pages(subject, passages):
        told = _implied(order.events, page.snippet) + dates(
            [unqualified(subject)], order.events, page
        )
        if year := _YEAR.search(" ".join(told)):
            return _Dated(int(year[0]), name, holder, page.source)
    return None


def _implied(events: frozenset[str], text: str) -> list[str]:
    """An opening dates its subject without a verb: "A (1901 – 1984) was", "A is a 1958 film"."""
    if not (opening := _OPENING.match(text)):
        return []
    if life := _YEAR.findall(opening["apposition"] or ""):
        if len(life) == 1 and not contains(opening["apposition"], "born", "b"):
            return []
        return life[1:2] if events == {"death"} else life[:1] if "birth" in events else []
    return [opening["kind"]] if "release" in events else []


def _pages(name: str, passages: Passages) -> list[Match]:
    """Those with exactly this title, or else the best of that name. A weak page decides nothing."""
    firm = [passage for passage in passages() if band_of(passage.confidence) == FACT]
    exact = [passage for passage in firm if phrase_key(passage.title) == phrase_key(name)]
    alike = [passage for passage in firm if _is_one_of(passage.title, name)]
    return [Match(p.title, p.source, p.text) for p in exact or alike[:1]]


def _is_one_of(text: str, *names: str) -> bool:
    return phrase_key(unqualified(text)) in {
        phrase_key(unqualified(name)) for name in names if name
    }
