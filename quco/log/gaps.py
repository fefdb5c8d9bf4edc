"""Tells whether an answer shows that the sources lack what was asked."""

from kb_adapter.words import words
from quco.codes import CONTRADICTIONS, FAILURES, SILENCES
from quco.extract.language import lexicon
from quco.extract.language.remarks import admits_no_answer, plain
from quco.extract.language.vocabulary import EMPTY_WORDS, stem_of
from quco.log.entry import Entry
from quco.results import Answer

_READ_CHARS, _MAX_STEMS = 1000, 24
_SMALL_TALK = """hi hello hey hiya howdy greetings good morning afternoon evening night day today
    thanks thank thx cheers bye goodbye see ok okay yes great nice cool lot much doing going up
    help helps helped tell know explain question hallo guten morgen tag abend danke tschüss wie geht
    es dir ihnen bonjour merci hola gracias"""
_SAYS_NOTHING = EMPTY_WORDS | lexicon.REMARKS | frozenset(words(_SMALL_TALK))


def gap_in(entry: Entry) -> str | None:
    """The stems of the question, if it asks something on which no evidence was found."""
    if not _lacks_evidence(entry):
        return None
    asked = words(entry.question[-_READ_CHARS:])  # a question ends a long message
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
    is_supported = any(c.status == "supported" for s in report.sentences for c in s.claims)
    if is_supported or not CONTRADICTIONS.isdisjoint(codes):  # either way, a source has an answer
        return False
    if any(admits_no_answer(plain(s.text[:_READ_CHARS])) for s in report.sentences[:2]):
        return True
    # Half of all true sentences are in other words than their source's, and so `unconfirmed`.
    silent = sum(code in SILENCES for code in codes)
    return silent > 0 and 2 * silent >= len(codes)
