"""An extractor on spaCy's entities and dependency parse, for any language that has a model."""

import threading
from collections.abc import Iterator
from typing import Any

import spacy

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.words import phrase_key
from quco.extract import references
from quco.extract.extractor import Context, Triple
from quco.extract.language import german, lexicon
from quco.extract.names import KnownNames
from quco.extract.references import Subject
from quco.extract.rules import RuleExtractor
from quco.extract.token import Token

# Models label their trees in one of three schemes: English, German and Universal Dependencies.
_SUBJECTS = frozenset({"nsubj", "nsubjpass", "nsubj:pass", "sb"})
_ATTACHED_CLAUSES = frozenset({"relcl", "acl", "acl:relcl", "rc", "appos", "app"})
_NEGATIONS = frozenset({"neg", "ng"})
_VALUES = frozenset({"DATE", "TIME", "PERCENT", "MONEY", "QUANTITY", "CARDINAL", "ORDINAL"})
_RELATION_WORDS = frozenset({"VERB", "NOUN", "ADP", "ADJ"})
_UNASSERTED = lexicon.SPEAKERS | lexicon.OPINIONS | lexicon.CONDITIONS


class Pipeline:
    """A loaded model, which serves one thread at a time."""

    def __init__(self, model: str) -> None:
        try:
            self._nlp = spacy.load(model, exclude=["lemmatizer"])
        except (OSError, ValueError) as error:
            raise QuCoError(
                f"cannot load the spaCy model '{model}'; "
                "get one with: python -m spacy download en_core_web_sm"
            ) from error
        if "parser" not in self._nlp.pipe_names:
            raise QuCoError(f"the spaCy model '{model}' has no parser")
        self._lock = threading.Lock()

    def __call__(self, text: str) -> Any:
        with self._lock:
            return self._nlp(text)


class SpacyExtractor(RuleExtractor):
    def __init__(self, pipeline: Pipeline, known: KnownNames | None = None) -> None:
        super().__init__(known)
        self._parse = pipeline

    def tokens(self, text: str) -> list[Token]:
        return self._read(text)[1]

    def statement(self, text: str, context: Context) -> list[Triple]:
        doc, tokens = self._read(text)
        if any(token.word in _UNASSERTED for token in tokens):
            return []
        mentions = {
            doc.char_span(token.start, token.end, alignment_mode="expand").root: token.text
            for token in tokens
            if token.is_mention
        }
        claims = [claim for root in mentions for claim in _claims_about(root, mentions, context)]
        # A fragment, or a tree that went wrong, must not let a fact slip through unchecked.
        return claims or super().statement(text, context)

    def _read(self, text: str) -> tuple[Any, list[Token]]:
        """Titles, dates, numbers and code are the rules' to find, and other names the model's."""
        doc = self._parse(text)
        spans = [
            token
            for token in super().tokens(text)
            if token.kind == "value"
            or (token.kind == "name" and self._known.look_up(phrase_key(token.text))[0])
        ]
        named = [entity for entity in doc.ents if entity.label_ not in _VALUES]
        for span in (*named, *_proper_nouns(doc)):
            if span[0].pos_ == "DET" and span[0].is_lower:
                span = span[1:]
            if len(span) and span[-1].text in ("'s", "’s"):
                span = span[:-1]
            if len(span) and not _covered(spans, span.start_char, span.end_char):
                spans.append(
                    Token(span.text.strip("`"), "name", "", span.start_char, span.end_char)
                )
        words = [
            Token(
                word.text,
                "mark" if word.is_punct else "word",
                _gloss(word),
                word.idx,
                word.idx + len(word),
            )
            for word in doc
            if not _covered(spans, word.idx, word.idx + len(word))
        ]
        return doc, sorted([*spans, *words], key=lambda token: token.start)


def _covered(spans: list[Token], start: int, end: int) -> bool:
    return any(span.start < end and start < span.end for span in spans)


def _proper_nouns(doc: Any) -> Iterator[Any]:
    start = None
    for word in doc:
        if word.pos_ == "PROPN" and not word.is_lower:
            start = word.i if start is None else start
        elif start is not None:
            yield doc[start : word.i]
            start = None
    if start is not None:
        yield doc[start:]


def _gloss(word: Any) -> str:
    """The word as the shared rules know it."""
    if word.lang_ == "en":
        return str(word.lower_)
    if word.lang_ == "de" and word.lower_ in german.GLOSSES:
        return german.GLOSSES[word.lower_]
    if word.pos_ == "PRON":
        return "i" if word.morph.get("Person") == ["1"] else "he"
    return "the" if word.pos_ == "DET" else str(word.lower_)


def _claims_about(tail: Any, mentions: dict[Any, str], context: Context) -> Iterator[Triple]:
    """Climbs from a mention to the nearest word that has a subject."""
    path = [tail]
    for word in (tail, *tail.ancestors):
        if word != tail:
            path.append(word)
        subjects = [child for child in word.children if child.dep_ in _SUBJECTS]
        if any(subject in path for subject in subjects):
            return
        holder = subjects[-1] if subjects else None
        if (
            word.dep_ in _ATTACHED_CLAUSES
            and word != tail
            and (holder is None or holder.pos_ == "PRON")
        ):
            holder = word.head if word.head in mentions else None
        if holder is not None:
            break
    else:
        return
    relation = _relation(path, mentions)
    subject = _subject(holder, mentions, context, names_holder=not relation)
    negated = any(
        child.dep_ in _NEGATIONS or child.morph.get("Polarity") == ["Neg"]
        for word in path
        for child in word.children
    )
    if subject:
        yield subject.claim(relation or "is", mentions[tail], negated)


def _relation(path: list[Any], mentions: dict[Any, str]) -> str:
    """The words on the path up to its first verb, with their prepositions, the verb first."""
    verbs = [place for place, word in enumerate(path) if word.pos_ == "VERB"]
    words = path[: verbs[0] + 1] if verbs else path
    markers = [child for word in words for child in word.children if child.dep_ == "case"]
    kept = [w for w in (*words, *markers) if w not in mentions and w.pos_ in _RELATION_WORDS]
    return " ".join(word.lower_ for word in sorted(kept, key=lambda w: (w.pos_ != "VERB", w.i)))


def _subject(
    root: Any, mentions: dict[Any, str], context: Context, names_holder: bool
) -> Subject | None:
    if root in mentions:
        return Subject(mentions[root])
    names = [word for word in root.subtree if word in mentions and not word.like_num]
    if names and names[-1].dep_ in ("appos", "app", "nk") and names[-1].head == root:
        return Subject(mentions[names[-1]])  # "the film X"
    nouns = " ".join(
        word.lower_ for word in root.subtree if word.pos_ == "NOUN" and word not in mentions
    )
    if names:
        return references.described(mentions[names[0]], nouns, context, names_holder)
    return references.unnamed(_gloss(root.left_edge), nouns, context, names_holder)
