"""Reads evidence with the same rules as claims, to see in which role a value stands there."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

from kb_adapter.base.languages import ENGLISH, stemmer_for
from kb_adapter.base.words import contains, phrase_key, unqualified
from quco.extract import Context, Triple
from quco.extract.language.roles import LIFE, PARENTS, PEOPLE, cue_words, meaning_of
from quco.extract.names import KnownNames
from quco.extract.references import overlap
from quco.extract.sentences import split_sentences
from quco.extract.tokenizer import tokenize
from quco.extract.triples import claims_in
from quco.infinigram import Match
from quco.verify.spellings import kind_of_value

_NO_NAMES = KnownNames()
# Roles with one holder as a rule, so that naming another speaks against a claim.
_SINGLE = frozenset({"director", "composer", "operator"})
_DATED = LIFE - {"wedding"} | {"founding"}
_SAME_WORK = (frozenset({"composer", "writer"}), frozenset({"founder", "operator"}))


@dataclass(frozen=True)
class Fact:
    """A claim turned so that the value holds the role: "X directed Y" is Y's director X."""

    owner: Sequence[str]  # spellings
    roles: frozenset[str]
    key_word: str
    value: Sequence[str]
    negated: bool = False
    has_verb: bool = False

    @cached_property
    def kind(self) -> str:
        return kind_of_value(self.value[0])

    @property
    def is_exclusive(self) -> bool:
        """Whether the owner has only one such value, so that any other rules it out."""
        dated = self.kind == "date" and self.roles <= _DATED
        return bool(self.roles) and (dated or self.roles <= _SINGLE)


def fact_of(relation: str, heads: Sequence[str], tails: Sequence[str], negated: bool) -> Fact:
    meaning = meaning_of(relation)
    owner, value = (tails, heads) if meaning.inverse else (heads, tails)
    return Fact(owner, meaning.roles, _stem(meaning.key_word), value, negated, meaning.has_verb)


def role_and_relation(triple: Triple) -> tuple[str, str]:
    """Of "X's director was born in Y": "director" and "born in". Of X itself, the role is empty."""
    relation = triple.relation.removeprefix(triple.via).strip()
    meaning = meaning_of(relation)
    names_role = meaning.roles & PEOPLE and not meaning.inverse and not relation.endswith(" by")
    if names_role and kind_of_value(triple.tail) == "country":  # "X's director is Swiss"
        return meaning.key_word, "is"
    return triple.via, relation


class Finding(NamedTuple):
    stance: Literal["states", "mentions", "other role", "other value", "denies"]
    sentence: str
    document: Match
    detail: str = ""


class _Sentence:
    """Read only if it turns out to matter."""

    def __init__(self, text: str, title: str) -> None:
        self.text, self._title, self._key = text, title, f" {phrase_key(text)} "

    def has(self, keys: Sequence[str]) -> bool:
        return any(key in self._key for key in keys)

    @cached_property
    def facts(self) -> list[Fact]:
        # In a page, a pronoun mostly stands for the page's subject.
        context = Context(topics=(unqualified(self._title) or "it",))
        found: list[Fact] = []
        for triple in claims_in(tokenize(self.text, _NO_NAMES), context):
            found += _facts(triple, found)
        return found


def finding_in(document: Match, claim: Fact) -> Finding | None:
    """What the document says of the claim's value, or else of its role."""
    sentences = _sentences(document.snippet, document.title)
    value_keys = _keys(claim.value)
    about_owner = contains(document.title, *claim.owner)
    if contains(document.title, *claim.value):  # on its own page, the value goes without saying
        value_keys = _keys(claim.owner)
    with_value = [sentence for sentence in sentences if sentence.has(value_keys)]
    other_roles = []
    for sentence in with_value:
        for fact in sentence.facts:
            ends = *fact.owner, *fact.value
            if not (_same(ends, claim.value) and (about_owner or _same(ends, claim.owner))):
                continue
            if _agrees(claim, fact):
                return Finding("denies" if fact.negated else "states", sentence.text, document)
            if _same(fact.value, claim.value) or _same(fact.value, claim.owner):
                other_roles.append((fact, sentence))
    rival = next(_rivals(claim, sentences, about_owner), None)
    if rival and _is_surname(rival[0].value[0], claim.value[0]):
        return Finding("states", rival[1].text, document)
    clash = next(((f, s) for f, s in other_roles if _clash(claim, f)), None)
    worded_otherwise = not claim.roles and any(
        fact.has_verb or (fact.key_word and claim.kind == "number") for fact, _ in other_roles
    )
    akin = any(_akin(claim.roles, fact.roles) for fact, _ in other_roles)
    if clash and not akin:
        return Finding("other role", clash[1].text, document, " and ".join(sorted(clash[0].roles)))
    if rival and not akin and (not with_value or claim.is_exclusive or worded_otherwise):
        return Finding("other value", rival[1].text, document, rival[0].value[0])
    if with_value or contains(document.title, *claim.value):
        near = [s for s in with_value if s.has(_keys(claim.owner))] or with_value or sentences
        return Finding("mentions", near[0].text, document)
    return None


def holders(owner: Sequence[str], noun: str, document: Match) -> list[str]:
    """Who the document says is the owner's director, father or the like."""
    return _values(Fact(owner, meaning_of(noun).roles, "", ["Anyone"]), document)


def dates(owner: Sequence[str], events: frozenset[str], document: Match) -> list[str]:
    """When the document says that the owner was born, founded or the like."""
    wanted = (Fact(owner, frozenset({event}), "", ["1000"]) for event in sorted(events))
    return [date for fact in wanted for date in _values(fact, document)]


def _values(wanted: Fact, document: Match) -> list[str]:
    """Those of the same kind as the one that `wanted` holds in their place."""
    sentences = _sentences(document.snippet, document.title)
    rivals = _rivals(wanted, sentences, contains(document.title, *wanted.owner))
    return [fact.value[0] for fact, _ in rivals]


@lru_cache(maxsize=256)
def _sentences(text: str, title: str) -> list[_Sentence]:
    lines = text.removeprefix(f"{title}\n").split("\n")
    return [
        _Sentence(piece.text, title) for line in lines for piece in split_sentences(line or " ")
    ]


def _facts(triple: Triple, before: Sequence[Fact]) -> Iterator[Fact]:
    if triple.via:  # "his father, X, was born in Y" says nothing of him
        return
    fact = fact_of(triple.relation, [triple.head], [triple.tail], triple.negated)
    yield fact
    # In "the son of A and his wife B", B is a parent too.
    if "spouse" in fact.roles and any(earlier.roles == PARENTS for earlier in before[-3:]):
        yield Fact([triple.head], PARENTS, "", [triple.tail])


def _agrees(claim: Fact, fact: Fact) -> bool:
    if not claim.roles:
        return bool(claim.key_word) and claim.key_word == fact.key_word
    if not claim.roles & fact.roles:
        return False
    if claim.roles <= PARENTS:  # the one role in which the direction is often all that differs
        return not (_exactly(fact.owner, claim.value) and _exactly(fact.value, claim.owner))
    return True


def _rivals(
    claim: Fact, sentences: Sequence[_Sentence], about_owner: bool
) -> Iterator[tuple[Fact, _Sentence]]:
    """Facts that give the owner another value for the claimed role."""
    if not claim.roles and not claim.key_word:
        return
    cues = _cue_keys(claim.roles) or [f" {claim.key_word[:-1]}"]
    for number, sentence in enumerate(sentences):
        opens_biography = number == 0 and claim.roles <= LIFE  # its dates need no cue
        if not (opens_biography or sentence.has(cues)):
            continue
        for fact in sentence.facts:
            same_role = claim.roles & fact.roles if claim.roles else claim.key_word == fact.key_word
            if not same_role or fact.negated or fact.kind != claim.kind:
                continue
            of_owner = _same(fact.owner, claim.owner) or (about_owner and number == 0)
            if (
                of_owner
                and not _exactly(fact.value, claim.value)
                and not _same(fact.value, claim.owner)
            ):
                yield fact, sentence


def _clash(claim: Fact, fact: Fact) -> bool:
    if claim.roles <= PARENTS and claim.roles & fact.roles:
        return True  # in the other direction
    families = (PEOPLE, LIFE)
    return not claim.roles & fact.roles and any(
        claim.roles & family and fact.roles & family for family in families
    )


def _akin(roles: frozenset[str], others: frozenset[str]) -> bool:
    return not roles & others and any(
        roles <= work and others & work for work in _SAME_WORK if roles
    )


def _same(names: Sequence[str], others: Sequence[str]) -> bool:
    return any(overlap(name, other) for name in names for other in others)


def _exactly(names: Sequence[str], others: Sequence[str]) -> bool:
    return contains(names[0], *others)


def _is_surname(short: str, full: str) -> bool:
    return (
        " " in full
        and not full[-1].isdigit()
        and phrase_key(full).endswith(f" {phrase_key(short)}")
    )


def _keys(phrases: Sequence[str]) -> list[str]:
    return [f" {phrase_key(phrase)} " for phrase in phrases]


@lru_cache(maxsize=256)
def _cue_keys(roles: frozenset[str]) -> list[str]:
    return _keys(cue_words(roles))


@lru_cache(maxsize=4096)
def _stem(word: str) -> str:
    return str(stemmer_for(ENGLISH).stemWord(word))
