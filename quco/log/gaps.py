"""Tells whether an answer shows that the sources lack what was asked."""

from itertools import islice

from kb_adapter.base.words import words
from quco.codes import CONTRADICTIONS, FAILURES, SILENCES
from quco.extract.language import lexicon
from quco.extract.language.remarks import admits_no_answer, plain
from quco.extract.language.vocabulary import EMPTY_WORDS, stem_of
from quco.log.entry import Entry
from quco.results import Answer

_READ_CHARS, _MAX_STEMS, _REMARKS_READ = 1000, 24, 3
_SURELY_SILENT = 0.5  # a risk
_SMALL_TALK = """hi hello hey hiya howdy greetings good morning afternoon evening night day today
    thanks thank thx cheers bye goodbye see ok okay yes great nice cool lot much doing going up
    help helps helped tell know explain question hallo guten morgen tag abend danke tschüss wie geht
    es dir ihnen bonjour merci hola gracias"""
_SAYS_NOTHING = EMPTY_WORDS | lexicon.REMARKS | frozenset(words(_SMALL_TALK))


def gap_in(entry: Entry) -> str | None:
    """The stems of the question, if it asks something on which no evidence was found."""
    if not _lacks_evidence(entry):
        return None
    asked = words(f"{entry.question[-_READ_CHARS:]} {entry.subject}")  # it ends a long message
    stems = dict.fromkeys(stem_of(word) for word in asked if word not in _SAYS_NOTHING)
    return " ".join(sorted(list(stems)[-_MAX_STEMS:])) or None


def _lacks_evidence(entry: Entry) -> bool:
    report = entry.report
    drafts = (*report.dropped, *report.rejected) if isinstance(report, Answer) else ()
    sentences = (*report.sentences, *drafts)
    codes = [claim.code for sentence in sentences for claim in sentence.claims]
    if not FAILURES.isdisjoint(codes):
        return False
    if entry.no_answer and entry.no_answer in report.text:
        return True
    remarks = (s for s in report.sentences if s.status != "supported")
    if any(admits_no_answer(plain(s.text[:_READ_CHARS])) for s in islice(remarks, _REMARKS_READ)):
        return True  # whatever true things it says beside that
    is_supported = any(c.status == "supported" for s in report.sentences for c in s.claims)
    if is_supported or not CONTRADICTIONS.isdisjoint(codes):  # either way, a source has an answer
        return False
    # A true sentence in other words than its source's is `unconfirmed`, or barely flagged.
    sure = (s for s in sentences if s.risk is None or s.risk >= _SURELY_SILENT)
    silent = sum(claim.code in SILENCES for sentence in sure for claim in sentence.claims)
    return silent > 0 and 2 * silent >= len(codes)
