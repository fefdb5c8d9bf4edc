"""Turns an entry into the rows that the log keeps of it."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from kb_adapter import Passage
from kb_adapter.base.words import encodable
from quco.codes import BY_RISK, CONTRADICTIONS, FAILURES, Code
from quco.log.entry import Entry
from quco.log.file import SECOND
from quco.log.gaps import gap_in
from quco.results import Answer, Claim, Sentence
from quco.tracing.masking import masked

MAX_DOCUMENT_CHARS = 1_000_000  # of one answer; more are not kept

Outcome = Literal["passed", "failed", "flagged", "dropped", "repaired", "discarded"]
Row = tuple[str | float | None, ...]

_UNNAMED_DOCUMENT = re.compile(r"document \d+")


class Scope(NamedTuple):
    """Decides who may see a record."""

    key: str
    sources: str  # as JSON

    @classmethod
    def of(cls, entry: Entry) -> "Scope":
        return cls(encodable(entry.key), json.dumps(sorted(set(entry.sources))))


class Rows(NamedTuple):
    """In the order of the tables' columns, after the moment and the scope."""

    moment: int
    scope: Scope
    answer: Row
    sentences: list[Row]
    details: Row


def rows_of(entry: Entry) -> Rows:
    report, documents = entry.report, entry.documents
    fates, hidden = list(_fates(entry)), _as_it_is if entry.keeps_personal_data else masked
    question, subject = hidden(entry.question), hidden(entry.subject)
    retrievals = [
        {"query": one.query, "reason": one.reason, "sources": [p.source for p in one.passages]}
        for one in (report.retrievals if isinstance(report, Answer) else ())
    ]
    are_kept = sum(len(document.text) for document in documents) <= MAX_DOCUMENT_CHARS
    answer = (
        sum(outcome not in ("repaired", "discarded") for _, outcome, _ in fates),
        gap_in(replace(entry, question=question, subject=subject)),
        entry.id,
        entry.via,
        entry.mode,
        entry.model,
        entry.risk_threshold,
        _json({name: round(value, 6) for name, value in entry.seconds.items()}),
        question,
        hidden(report.text),
        _json(hidden(retrievals)),
        _json(hidden(list(map(_document, documents)))) if are_kept else None,
    )
    sentences = [_storable((place, *_sentence(*fate, hidden))) for place, fate in enumerate(fates)]
    details = _storable((entry.user and digest_of(entry.user), subject))
    return Rows(round(entry.time * SECOND), Scope.of(entry), _storable(answer), sentences, details)


def digest_of(user: str) -> str:
    """The id may be an address."""
    return hashlib.sha256(encodable(user).encode()).hexdigest()


def _as_it_is(value: Any) -> Any:
    return value


def _fates(entry: Entry) -> Iterator[tuple[Sentence, Outcome, str | None]]:
    """Each sentence and draft, what became of it, and what took its place."""
    report = entry.report
    for sentence in report.sentences:
        yield sentence, _outcome_of(sentence), None
    if not isinstance(report, Answer):
        return
    for sentence in report.dropped:  # an orphan goes without any fault of its own
        yield sentence, "dropped" if sentence.status == "unsupported" else "discarded", None
    repaired: set[int] = set()
    # A place counts as one repair, however many drafts failed there.
    for draft in sorted(report.rejected, key=lambda draft: draft.status != "unsupported"):
        final = next((s for s in report.sentences if s.end > draft.start), None)
        is_dropped = any(sentence.start == draft.start for sentence in report.dropped)
        is_mended = not final or (final.text != draft.text and final.status != "unsupported")
        is_repair = draft.status == "unsupported" and is_mended and not is_dropped
        if is_repair and draft.start not in repaired:
            repaired.add(draft.start)
            yield draft, "repaired", final.text if final else ""
        else:
            yield draft, "discarded", None


def _outcome_of(sentence: Sentence) -> Outcome:
    if sentence.status == "unsupported":
        return "flagged"
    return "failed" if any(claim.code in FAILURES for claim in sentence.claims) else "passed"


def _sentence(
    sentence: Sentence, outcome: Outcome, replacement: str | None, hidden: Callable[[Any], Any]
) -> Row:
    claims = sorted(sentence.claims, key=lambda claim: _rank(claim, sentence))
    code = claims[0].code if claims else Code.NO_CLAIM
    page, title = _page_of(claims[0]) if claims else (None, None)
    text = hidden(sentence.text)
    told = hidden([_claim(claim, sentence.text, text) for claim in claims])
    about = outcome, code and code.value, sentence.risk, page, title
    return *about, sentence.start, text, hidden(replacement), _json(told)


def _claim(claim: Claim, written: str, shown: str) -> dict[str, object]:
    """A reason quotes pieces of its sentence, and a piece of a number would pass no pattern."""
    evidence = [
        {"text": quote.text, "source": quote.source, "title": quote.title, "section": quote.section}
        for quote in claim.quotes
    ]
    told = claim.model_dump(
        mode="json", include={"statement", "status", "code", "reason", "doubted"}
    )
    told["doubted"] = (
        told["doubted"] or [claim.tail][: bool(claim.relation and claim.status == "unsupported")]
    )
    if shown != written:
        told |= {"statement": shown, "doubted": [one for one in told["doubted"] if one in shown]}
        told |= (
            {"reason": claim.code.reason() or claim.reason}
            if claim.code and claim.code not in FAILURES
            else {}
        )
    return told | {"evidence" if claim.snippet else "closest": evidence}


def _rank(claim: Claim, sentence: Sentence) -> tuple[bool, ...]:
    """The claim that decides comes first: a rule's before the risk's, a source's before silence."""
    code = claim.code
    is_aside = claim.status != sentence.status
    return is_aside, code not in FAILURES, code in BY_RISK, code not in CONTRADICTIONS


def _page_of(claim: Claim) -> tuple[str | None, str | None]:
    for quote in claim.quotes[:1]:
        if (source := quote.source) and not _UNNAMED_DOCUMENT.fullmatch(source):
            return source.partition("#")[0] if "://" in source else source, quote.title
    return None, None


def _document(document: Passage) -> dict[str, str]:
    return {"text": document.text, "title": document.title, "url": document.source}


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _storable(row: Row) -> Row:
    """SQLite's functions take a NUL for the end of a text."""
    return tuple(encodable(v).replace("\0", "\ufffd") if isinstance(v, str) else v for v in row)
