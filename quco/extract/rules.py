"""The default extractor: rules over capitalisation and function words, with nothing to download."""

import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace
from itertools import groupby

from kb_adapter.words import contains, phrase_key
from quco.extract import lexicon
from quco.extract.clauses import Clause, clauses_of, is_verb
from quco.extract.extractor import ANSWER, Context, Triple
from quco.extract.sentences import split_sentences
from quco.extract.tokens import Token, tokenize

MAX_ENTITIES = 16
_TURNS_REMEMBERED = 6
_CARRIED_ENTITIES = 4

_FINAL_ANSWER = re.compile(r"\b(?:the (?:final |correct )?answer is|answer:)", re.IGNORECASE)
_COMPARISON = re.compile(
    r"(?<!more )(?<!less )(?<!fewer )\bthan\b|\bthe same\b|\b(?:earlier|later|first)\W*$",
    re.IGNORECASE,
)
_REPORTING = re.compile(
    r"\A(?:(?!\bnot?\b|\bnone\b|n't).){0,80}?"
    r"\b(?:state|say|show|indicate|mention|note|confirm|suggest)s? that\b",
    re.IGNORECASE,
)
_QUALIFIER = re.compile(r"(?<=\w) \([^()]*\)")
_SUBJECT_MATTER = frozenset({"film", "movie", "song", "book", "album", "novel", "series"})


@dataclass(frozen=True)
class _Subject:
    head: str
    other_heads: tuple[str, ...] = ()
    role: str = ""  # "director", where the subject is "the director of" the head


class RuleExtractor:
    def __init__(self, titles: Set[str] = frozenset()) -> None:
        """`titles` holds the phrase keys of names that are known, such as a wiki's titles."""
        self._titles = titles

    def entities(self, question: str, history: Sequence[str] = ()) -> list[str]:
        tokens = self._tokens(question)
        names = _names(tokens)
        first = next((t for t in tokens if t.kind == "name" or t.word in lexicon.PRONOUNS), None)
        carried: list[str] = []
        if first is None or first.kind != "name":
            for message in reversed(history[-_TURNS_REMEMBERED:]):
                carried += _names(self._tokens(message))
        carried = list(dict.fromkeys(carried))[:_CARRIED_ENTITIES]
        own = names or ([] if carried and first else _noun_phrases(tokens))
        return list({phrase_key(name): name for name in own + carried}.values())[:MAX_ENTITIES]

    def claims(self, sentence: str, context: Context) -> list[Triple]:
        if sentence.startswith("#") or sentence.rstrip("\"'”’)*_").endswith(("?", "？")):
            return []
        if marker := _FINAL_ANSWER.search(sentence):
            reasons = self.claims(sentence[: marker.start()], context)
            return reasons + _answer(tokenize(sentence[marker.end() :], self._titles), context)
        if _COMPARISON.search(sentence):
            return []
        sentence = _REPORTING.sub("", sentence)
        found: list[Triple] = []
        subject = None
        for clause in clauses_of(tokenize(sentence, self._titles)):
            so_far = replace(context, earlier=(*context.earlier, *found))
            if not clause.predicate:
                found += _fragment(clause.subject, so_far)
                continue
            subject, side_claims = _subject(clause, so_far, subject)
            if subject and _asserts(clause):
                found += [*side_claims, *_predicated(subject, clause.predicate)]
        return [
            triple
            for triple in dict.fromkeys(found)
            if phrase_key(triple.tail) and not _overlap(triple.head, triple.tail)
        ]

    def _tokens(self, text: str) -> list[Token]:
        prose = (piece.text for piece in split_sentences(text) if piece.prose)
        return [t for part in prose for t in tokenize(_QUALIFIER.sub("", part), self._titles)]


def _names(tokens: Sequence[Token]) -> list[str]:
    return [token.text for token in tokens if token.kind == "name"]


def _noun_phrases(tokens: Sequence[Token]) -> list[str]:
    def nominal(index: int) -> bool:
        verb = is_verb(tokens, index) or tokens[index].word in lexicon.PLAIN_VERBS
        return tokens[index].is_content and not verb

    runs = (run for is_noun, run in groupby(range(len(tokens)), nominal) if is_noun)
    phrases = [" ".join(tokens[index].text for index in run) for run in runs]
    return [phrase for phrase in phrases if " " in phrase] or phrases


def _overlap(one: str, other: str) -> bool:
    return contains(one, other) or contains(other, one)


def _asserts(clause: Clause) -> bool:
    """False for what is denied, supposed, or said about the speaker."""
    words = [token.word for token in (*clause.subject, *clause.predicate)]
    if words[:2] == ["no", ","]:
        del words[:2]
    if "," in words and words[words.index(",") :][1:2] == ["not"]:  # "in Oslo, not in Bergen"
        del words[words.index(",") :]
    doubts = lexicon.NEGATIONS | lexicon.CONDITIONS | lexicon.SPEAKERS
    return not any(word in doubts or word.endswith("n't") for word in words)


def _antecedents(context: Context, *, prefer_tail: bool) -> list[str]:
    """What a pronoun or description may stand for, the likeliest first."""
    latest = [t for t in context.earlier if t.head == context.earlier[-1].head][-3:]
    heads = [triple.head for triple in latest]
    # "run by Ada" and "the director is Ada" bring someone on stage; "born in Oslo" does not.
    agents = [
        triple.tail
        for triple in reversed(latest)
        if not triple.tail[0].isdigit() and triple.relation.endswith((" by", " is", " was"))
    ]
    likeliest = agents + heads if prefer_tail else heads + agents
    return list(dict.fromkeys(likeliest or context.topics))


def _subject(
    clause: Clause, context: Context, previous: _Subject | None
) -> tuple[_Subject | None, list[Triple]]:
    """Whom the clause is about, and what its subject says of them on the side."""
    opening, tokens = _without_opening(clause.subject)
    named = [index for index, token in enumerate(tokens) if token.kind == "name"]
    core = tokens[: named[0]] if named else tokens
    if named and tokens[named[0] + 1 :][:1] and tokens[named[0] + 1].word == "'s":
        core = tokens
    words = [token.word for token in core if token.kind == "word" or token.word == "'s"]
    nouns = " ".join(t.word for t in core if t.is_content and t.word not in _SUBJECT_MATTER)
    described = bool(nouns) and ("of" in words or "for" in words or "'s" in words)

    if not named:
        subject = _unnamed_subject(words, nouns, context) if words else previous
        asides = tokens
    elif not described:
        subject, asides = _Subject(tokens[named[0]].text), tokens[named[0] + 1 :]
        if asides[:1] and asides[0].word == "and":
            asides = []  # a second subject, of which the first says nothing
    elif len(named) > 1:  # "the director of X, Y, was born"
        owner, holder = tokens[named[0]].text, tokens[named[-1]].text
        return _Subject(holder, (owner,)), [Triple(owner, f"{nouns} is", holder)]
    else:
        subject, asides = _description(tokens[named[0]].text, nouns, clause, context), []
    if subject is None:
        return None, []
    return subject, [*_predicated(subject, opening), *_predicated(subject, asides)]


def _without_opening(tokens: Sequence[Token]) -> tuple[Sequence[Token], Sequence[Token]]:
    """Splits "Born in Oslo, Ada" at the comma; "According to X," is left out."""
    while tokens and (tokens[0].word in lexicon.OPENERS | {"no"} or tokens[0].kind == "mark"):
        tokens = tokens[1:]
    commas = [index for index, token in enumerate(tokens) if token.word == ","]
    if not commas or not (tokens[0].word in lexicon.PREPOSITIONS or is_verb(tokens, 0)):
        return [], tokens
    attribution = tokens[0].word in ("according", "based", "from", "as")
    return [] if attribution else tokens[: commas[-1]], tokens[commas[-1] + 1 :]


def _unnamed_subject(words: list[str], nouns: str, context: Context) -> _Subject | None:
    refers_back = words[0] in lexicon.PRONOUNS or words[0] in lexicon.DEFINITE
    candidates = _antecedents(context, prefer_tail=words[0] in lexicon.PERSON_PRONOUNS)
    asked_about = any(phrase_key(nouns) == phrase_key(topic) for topic in context.topics)
    if refers_back and candidates and not asked_about:
        return _Subject(candidates[0], tuple(candidates[1:]), nouns)
    return _Subject(nouns) if nouns else None


def _description(owner: str, role: str, clause: Clause, context: Context) -> _Subject:
    """Stands for the role's holder, if an earlier claim named one and this does not."""
    names_holder = clause.predicate[0].word in lexicon.COPULAS and any(
        token.is_mention for token in clause.predicate[1:2]
    )
    holders = [
        triple.tail
        for triple in context.earlier
        if _overlap(triple.head, owner) and role[:4] in triple.relation
    ]
    if holders and not names_holder:
        return _Subject(holders[-1], (owner,))
    return _Subject(owner, role=role)


def _predicated(subject: _Subject, tokens: Sequence[Token]) -> Iterator[Triple]:
    """One claim for each name or value; the words before it are the relation."""
    stem: list[str] = []
    since: list[str] = []
    relation = ""
    for token in tokens:
        if token.word == "not":
            return
        if token.kind == "word" and token.word not in lexicon.ARTICLES | lexicon.CONJUNCTIONS:
            since.append(token.word)
        if not token.is_mention:
            continue
        since = [word for word in since if word not in lexicon.AUXILIARIES] or since
        if any(word not in lexicon.PREPOSITIONS for word in since):
            stem = since[:-1] if since[-1] in lexicon.PREPOSITIONS else since
            relation = " ".join(since)
        elif since:  # "born on DATE in PLACE"
            relation = " ".join(stem + since)
        since = []
        yield Triple(
            subject.head, f"{subject.role} {relation}".strip(), token.text, subject.other_heads
        )


def _fragment(tokens: Sequence[Token], context: Context) -> list[Triple]:
    """Without a verb: "Build Cache: Team Nord", or a bare answer."""
    if not _asserts(Clause(tokens, [])):
        return []
    mentions = [index for index, token in enumerate(tokens) if token.is_mention]
    if len(mentions) > 1 and tokens[mentions[0] + 1].word not in (",", "and", "or"):
        return list(_predicated(_Subject(tokens[mentions[0]].text), tokens[mentions[0] + 1 :]))
    chatty = any(token.word in ("!", ":") for token in tokens[-1:])
    return [] if chatty else _answer(tokens, context)


def _answer(tokens: Sequence[Token], context: Context) -> list[Triple]:
    """Ties an answer to what the question, or the reasoning so far, is about."""
    reached = [name for triple in reversed(context.earlier) for name in (triple.head, triple.tail)]
    claims = []
    for token in tokens:
        # A choice among the question's own entities is a conclusion, not a new fact.
        if token.is_mention and not contains(context.question, token.text):
            subjects = (name for name in (*context.topics, *reached) if not name[0].isdigit())
            heads = [name for name in dict.fromkeys(subjects) if not _overlap(name, token.text)]
            if heads:
                claims.append(Triple(heads[0], ANSWER, token.text, tuple(heads[1:])))
    return claims
