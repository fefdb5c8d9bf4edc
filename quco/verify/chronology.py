"""Holds "A is older than B" against the dates in the passages, and turns it round if need be.

A small model that has just read both years still gets their order wrong half of the time, and
showing them again does not help.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from kb_adapter import Passage
from kb_adapter.confidence import FACT, band_of
from kb_adapter.words import contains, phrase_key, unqualified, words
from quco.codes import Code
from quco.extract import lexicon
from quco.extract.ordering import Order, order_in
from quco.extract.pairs import sides_of
from quco.infinigram import Match
from quco.results import Claim
from quco.verify.judge import Case, Verdict
from quco.verify.reading import dates, holders

_YEAR = re.compile(r"\b(?:1\d|20)\d\d\b")
_OPENING = re.compile(r"[^(]{0,100}?(?P<apposition>\(.{0,250}?)? (?:is|was) an? (?P<kind>\w+)")
_CONCLUSION = re.compile(r"(.*?\banswer(?: is\b:?|:) *|)(.*?)(\W*)", re.IGNORECASE | re.DOTALL)
_STATEMENT = re.compile(r"(.+?)((?: [a-z]+){2,7}?)(?:(?<=than|fore|fter) (.+?))?(\.?)")
_MAX_SENTENCE_CHARS = 300


Passages = Callable[[], Sequence[Passage]]  # few sentences need them


class Ruling(NamedTuple):
    supported: Claim
    refuted: Claim | None = None
    correction: str = ""


class _Dated(NamedTuple):
    year: int
    name: str
    holder: str  # whose year it is, if not the subject's own
    source: str

    def __str__(self) -> str:
        return f"{self.name} ({', '.join(filter(None, (self.holder, str(self.year))))})"


class OrderJudge:
    def judge(self, case: Case, verdict: Verdict) -> Verdict:
        pair = [side.name for side in sides_of(case.question, case.context.topics)]

        def passages() -> list[Passage]:
            return [*case.evidence.shown(), *(sheet.passage for sheet in case.evidence.sheets)]

        ruling = ruling_on(case.statement.line, case.question, pair, passages)
        if not ruling or any(_states_an_order(e.text, ruling.supported) for e in case.excerpts[:3]):
            return verdict
        right = Verdict(Code.RIGHT_ORDER, 0, claims=(ruling.supported,))
        if not ruling.refuted:
            return right
        correction = ruling.correction, right
        return Verdict(Code.WRONG_ORDER, 1, claims=(ruling.refuted,), correction=correction)


def _states_an_order(text: str, claim: Claim) -> bool:
    """Then it may be another order than that of the dates, as when services start."""
    has_both = contains(text, claim.head) and contains(text, claim.tail)
    return has_both and contains(text, claim.relation, "before", "after", "than")


def ruling_on(
    sentence: str, question: str, pair: Sequence[str], passages: Passages
) -> Ruling | None:
    """`pair` is what the question compares. A sentence that says more than the order is left."""
    if len(sentence) > _MAX_SENTENCE_CHARS:
        return None
    return _of_choice(sentence, question, pair, passages) or _of_statement(sentence, pair, passages)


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
    supported = Claim(
        head=right.name,
        relation=order.word,
        tail=wrong.name,
        status="supported",
        code=Code.RIGHT_ORDER,
        reason=Code.RIGHT_ORDER.reason(f"{right} and {wrong}"),
        source=right.source or None,
    )
    turned = {
        "head": wrong.name,
        "tail": right.name,
        "status": "unsupported",
        "code": Code.WRONG_ORDER,
    }
    return Ruling(
        supported, supported.model_copy(update=turned) if correction else None, correction
    )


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
