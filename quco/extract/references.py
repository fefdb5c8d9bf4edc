"""What pronouns, descriptions and bare answers refer to."""

from collections.abc import Iterable
from dataclasses import dataclass

from kb_adapter.base.words import contains, phrase_key
from quco.extract.extractor import ANSWER, Context, Triple
from quco.extract.language import lexicon
from quco.extract.language.roles import CUES, FAMILY, PEOPLE, meaning_of

_THE_CONVERSATION = frozenset({"document", "documents", "information", "passage", "question"})


@dataclass(frozen=True)
class Subject:
    head: str
    other_heads: tuple[str, ...] = ()
    role: str = ""  # "director", in "the director of HEAD is Y"
    via: str = ""  # "director", in "the director of HEAD was born in Y"

    def claim(self, relation: str, tail: str, negated: bool = False) -> Triple:
        relation = " ".join(filter(None, (self.via, self.role, relation)))
        return Triple(self.head, relation, tail, self.other_heads, self.via, negated)


def overlap(one: str, other: str) -> bool:
    return contains(one, other) or contains(other, one)


def unnamed(opening_word: str, nouns: str, context: Context, names_holder: bool) -> Subject | None:
    """For "she", "its director", "the film" or "the coffee machine"."""
    refers_back = opening_word in lexicon.PRONOUNS or opening_word in lexicon.DEFINITE
    candidates = _antecedents(context, opening_word in lexicon.PERSON_PRONOUNS)
    asked_about = any(phrase_key(nouns) == phrase_key(topic) for topic in context.topics)
    if opening_word in lexicon.QUANTIFIERS or _THE_CONVERSATION.intersection(nouns.split()):
        return None
    if not refers_back or not candidates or asked_about:
        return Subject(nouns) if nouns else None
    owner, *others = candidates
    if " " in nouns and CUES.isdisjoint(nouns.split()):
        others.append(nouns)  # it may be a name of its own
    found = described(owner, nouns, context, names_holder)
    return Subject(found.head, (*found.other_heads, *others), found.role, found.via)


def described(owner: str, nouns: str, context: Context, names_holder: bool) -> Subject:
    """For "the director of X". `names_holder` if the sentence goes on "is Y"."""
    parts = nouns.split()
    people = [noun for noun in parts if meaning_of(noun).roles & PEOPLE]
    # With one role, the sentence is about its holder; with two, about the last one's father, say.
    if names_holder and len(people) == 1 and not _has_other_cue(parts, people):
        people = []
    via = people[-1] if people else ""
    role = " ".join(noun for noun in parts if noun != via)
    wanted = meaning_of(via).roles
    for triple in reversed(context.earlier):
        meaning = meaning_of(triple.relation)
        known_owner, holder = (triple.head, triple.tail)[:: -1 if meaning.inverse else 1]
        if wanted & meaning.roles and overlap(known_owner, owner):
            return Subject(holder, (), role)
    return Subject(owner, (), role, via)


def _has_other_cue(nouns: list[str], people: list[str]) -> bool:
    """As in "the birthplace of the director of X"."""
    return any(
        meaning_of(noun).roles or noun == "nationality" for noun in nouns if noun not in people
    )


def answers(names: Iterable[str], context: Context) -> list[Triple]:
    """Ties an answer to what the question, or the reasoning so far, is about."""
    reached = [name for triple in reversed(context.earlier) for name in (triple.head, triple.tail)]
    subjects = [name for name in dict.fromkeys((*context.topics, *reached)) if _is_name(name)]
    claims = []
    for name in names:
        # A choice among the question's own entities is a conclusion, not a new fact.
        if not contains(context.question, name):
            heads = [subject for subject in subjects if not overlap(subject, name)]
            if heads:
                claims.append(Triple(heads[0], ANSWER, name, tuple(heads[1:])))
    return claims


def _antecedents(context: Context, is_person: bool) -> list[str]:
    """The likeliest first."""
    latest = [t for t in context.earlier if t.head == context.earlier[-1].head][-4:]
    heads = [triple.head for triple in latest]
    # "run by Ada" and "the director is Ada" bring someone on stage; "born in Oslo" does not.
    agents = [
        triple.tail
        for triple in reversed(latest)
        if _is_name(triple.tail) and triple.relation.endswith((" by", " is", " was"))
    ]
    objects = [triple.tail for triple in latest if meaning_of(triple.relation).inverse]
    if is_person and any(_is_about_a_work(triple) for triple in latest) and agents:
        return list(dict.fromkeys(agents))
    likeliest = agents + heads if is_person else objects + heads + agents
    return list(dict.fromkeys(likeliest or context.topics))


def _is_about_a_work(triple: Triple) -> bool:
    meaning = meaning_of(triple.relation)
    return bool(meaning.roles & PEOPLE - FAMILY) and not meaning.inverse


def _is_name(text: str) -> bool:
    return bool(text) and not text[0].isdigit() and not text[-4:].isdigit()
