"""The judge of plain facts between names: it counts them in the corpora, and reads their roles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from kb_adapter import Passage
from kb_adapter.base.words import contains, words
from quco.base.concurrency import side_by_side
from quco.codes import Code
from quco.extract import Triple
from quco.extract.extractor import ANSWER
from quco.extract.language.roles import CUES, LIFE, meaning_of
from quco.extract.language.vocabulary import IMPERATIVES, stem_of
from quco.extract.references import overlap
from quco.extract.statements import Statement
from quco.extract.wording import Value, all_stems_in, is_within
from quco.infinigram import CorpusUnavailable
from quco.results import Claim, worst
from quco.verify.judge import Case, Verdict
from quco.verify.verifier import Verifier, claim_of

_PLAIN_WORDS = 3  # beside its names and roles; the rules misread a sentence that has more
_ASKING = frozenset(words("who whose where when which what wer wo wann welche welcher"))
_SHORT_WORDS = 7
_READ_IN_A_ROLE = Code.OTHER_VALUE, Code.OTHER_ROLE, Code.DENIED, Code.OPPOSITE
_CLASSIFIERS = """film movie song book album novel date place year jahr answer nationality
    citizenship man woman person"""


@dataclass(frozen=True)
class RelationJudge:
    verifier: Verifier  # of the knowledge base and the corpora
    of_corpora: Verifier | None  # for what the knowledge base has nothing to do with
    is_remote: bool = False
    refuses: bool = False  # whether an outage is an error, and not a verdict

    def judge(self, case: Case, verdict: Verdict) -> Verdict:
        verifier = self.verifier if case.is_on_topic else self.of_corpora
        if not (verifier and case.triples) or verdict.risk is not None:
            return verdict
        if not (self.of_corpora or (_is_plain(case) and _is_between_names(case))):
            return verdict
        claims = claims_on(case, case.evidence.shown(), verifier, self.is_remote, self.refuses)
        upheld = tuple(c for c in claims if c.status != "unsupported" or _holds(c, case))
        found = verdict_of(upheld) if upheld else verdict
        if found.status != "unsupported" and upheld != claims:
            return verdict
        if found.code == Code.UNRELATED and case.is_on_topic:
            return verdict
        if found.code in (Code.STATED, Code.NEAR) and _says_more(case, claims):
            return replace(found, code=Code.UNCONFIRMED)
        if found.status == "supported" and case.is_on_topic and not self._is_in_a_corpus(case):
            return replace(found, code=Code.NEAR)  # a page is for the detector to read
        return found

    def _is_in_a_corpus(self, case: Case) -> bool:
        if not self.of_corpora:
            return False
        claims = claims_on(case, (), self.of_corpora, self.is_remote, self.refuses)
        return bool(claims) and verdict_of(claims).status == "supported"


def claims_on(
    case: Case, passages: Sequence[Passage], verifier: Verifier, is_remote: bool, refuses: bool
) -> tuple[Claim, ...]:
    def claim_on(triple: Triple) -> Claim | None:
        try:
            return verifier.verdict(triple, case.context, passages)
        except CorpusUnavailable as error:
            if refuses:
                raise
            return claim_of(triple, Code.OUTAGE, str(error))

    claims = side_by_side(claim_on, case.triples) if is_remote else map(claim_on, case.triples)
    return tuple(filter(None, claims))


def verdict_of(claims: tuple[Claim, ...]) -> Verdict:
    status = worst(claim.status for claim in claims)
    code = next(claim.code for claim in claims if claim.status == status) or Code.UNCONFIRMED
    return Verdict(code, 1 if status == "unsupported" else None, claims=claims)


def may_be_plain(statement: Statement) -> bool:
    """Whether its triples are worth extracting."""
    wording = statement.wording
    named: list[Value] = [*wording.names, *wording.quantities]
    rest = {term.stem for term in wording.terms if not is_within(term.start, named)} - _role_stems()
    return len(rest) <= 2 * _PLAIN_WORDS and not (wording.code or wording.identifiers)


def _is_plain(case: Case) -> bool:
    return len(_beside_the_triples(case)) <= _PLAIN_WORDS and may_be_plain(case.statement)


def _is_between_names(case: Case) -> bool:
    """Other sentences are left to the rules that compare values."""
    names = _names_in(case.statement)
    return any(
        triple.relation == ANSWER
        or meaning_of(triple.relation).roles
        or any(overlap(triple.tail, name) for name in names)
        for triple in case.triples
    )


def _holds(objection: Claim, case: Case) -> bool:
    """Whether the rules have read the sentence well enough to object to it."""
    if not case.is_on_topic:  # only a corpus is left to ask
        return True
    if not _is_plain(case) or case.comparison.is_quotation:
        return False
    if objection.code == Code.RESTS_ON_DOUBT:
        return True
    if objection.code == Code.OFF_TOPIC:
        # A request for an account leaves the answer free to begin with something else.
        return case.statement.kind == "prose" and not _ASKING.isdisjoint(words(case.question)[:2])
    if any(
        one.sort != "date" and one.text == objection.tail
        for one in case.statement.wording.quantities
    ):
        return False  # the exact rules compare it by value
    # A few passages are no place to count in, and have no second mention to correct a misreading.
    is_short = len(case.evidence.weights) <= _SHORT_WORDS
    if not (case.evidence.is_counted or (objection.snippet and is_short)):
        return False
    roles = meaning_of(objection.relation).roles
    if objection.relation == ANSWER or (roles and objection.code in _READ_IN_A_ROLE):
        return True
    return _is_a_name(objection.head, case) and (
        bool(roles & LIFE) or _is_a_name(objection.tail, case)
    )


def _is_a_name(text: str, case: Case) -> bool:
    """The rules take any word with a capital for one, as in "Click Save"."""
    if not IMPERATIVES.isdisjoint(words(text)[:1]) and not case.evidence.is_title(text):
        return False
    topics = [t for t in case.context.topics if not t.islower() or contains(t, text)]
    if any(overlap(text, name) for name in (*_names_in(case.statement), *topics)):
        return True
    is_antecedent = " " in text and not contains(case.statement.line, text)
    return is_antecedent or ((" " in text or not text.islower()) and case.evidence.is_title(text))


def _names_in(statement: Statement) -> list[str]:
    dates = [one.text for one in statement.wording.quantities if one.sort == "date"]
    return dates + [
        name.text for w in (statement.wording, statement.context) for name in w.proper_names
    ]


def _says_more(case: Case, claims: Sequence[Claim]) -> bool:
    """Whether it has words that neither its triples nor their sources account for."""
    read = all_stems_in(" ".join(f"{c.head} {c.tail} {c.snippet or ''}" for c in claims))
    pages = [
        parsed.known
        for parsed in case.evidence.parsed_passages
        if any(c.source == parsed.passage.source for c in claims)
    ]
    # A description, as "the database of X" is, stands elsewhere on the page.
    return bool(_beside_the_triples(case).difference(read, *pages))


def _beside_the_triples(case: Case) -> set[str]:
    ends = all_stems_in(" ".join(f"{t.head} {t.tail} {t.via}" for t in case.triples))
    return case.evidence.weights.keys() - ends - _role_stems()


@cache
def _role_stems() -> frozenset[str]:
    return frozenset(map(stem_of, (*CUES, *_CLASSIFIERS.split())))
