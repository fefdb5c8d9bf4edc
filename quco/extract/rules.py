"""The default extractor: rules over capitalisation and function words, with nothing to download."""

import re
from collections.abc import Sequence
from itertools import groupby

from kb_adapter.base.words import phrase_key
from quco.extract import references
from quco.extract.extractor import Context, Triple
from quco.extract.language import lexicon
from quco.extract.language.clauses import is_verb
from quco.extract.language.roles import CUES
from quco.extract.names import KnownNames
from quco.extract.sentences import split_sentences
from quco.extract.token import Token
from quco.extract.tokenizer import LIST_MARKER, plain_text, tokenize
from quco.extract.triples import claims_in

MAX_ENTITIES = 16
_TURNS_REMEMBERED = 6
_CARRIED_ENTITIES = 4

FINAL_ANSWER = re.compile(
    r"\b(?:the (?:final |correct )?answer is|die antwort (?:ist|lautet)|answer:|antwort:)", re.I
)
_COMPARISON = re.compile(
    r"(?<!more )(?<!less )(?<!fewer )\bthan\b|\bthe same\b|\b(?:earlier|later|first)\W*$"
    r"|\b(?:älter|jünger|früher|später|länger|größer|kleiner) als\b"
)
_REPORTING = re.compile(
    r"\A(?:based on|according to|given|laut)\b[^,]{0,100},"
    r"|\A(?:(?!\bnot?\b|\bnone\b|n't).){0,80}?"
    r"\b(?:state|say|show|indicate|mention|note|confirm|suggest|report|agree|known|implie|specifie"
    r"|mean)s? that\b",
    re.IGNORECASE,
)
_QUOTED_QUESTION = re.compile(r'\bquestion ["“]')
_CLEFT = re.compile(r"\AIt (?:was|is) (.{1,80}?) (?:who|that) ")
_QUALIFIER = re.compile(r"(?<=\w) \([^()]*\)")


class RuleExtractor:
    """Sorts out what is no statement; a subclass may read names and statements its own way."""

    def __init__(self, known: KnownNames | None = None) -> None:
        self._known = known or KnownNames()

    def entities(self, question: str, history: Sequence[str] = ()) -> list[str]:
        tokens = self._tokens_of_message(question)
        first = _first_name_or_pronoun(tokens)
        carried: list[str] = []
        if first is None or first.kind != "name":
            for message in reversed(history[-_TURNS_REMEMBERED:]):
                carried += _names(self._tokens_of_message(message))
        carried = list(dict.fromkeys(carried))[:_CARRIED_ENTITIES]
        own = _names(tokens) or ([] if carried and first else _noun_phrases(tokens))
        return list({phrase_key(name): name for name in own + carried}.values())[:MAX_ENTITIES]

    def claims(self, sentence: str, context: Context) -> list[Triple]:
        return [
            triple
            for triple in dict.fromkeys(self._candidates(sentence, context))
            if phrase_key(triple.tail) and not references.overlap(triple.head, triple.tail)
        ]

    def tokens(self, text: str) -> list[Token]:
        return tokenize(text, self._known)

    def statement(self, text: str, context: Context) -> list[Triple]:
        """The claims of a declarative sentence in plain text."""
        return claims_in(self.tokens(_CLEFT.sub(r"\1 ", text)), context)

    def _candidates(self, sentence: str, context: Context) -> list[Triple]:
        if sentence.startswith("|"):
            return self._table_row(sentence, context.lead)
        text = plain_text(sentence)
        if text.startswith("#") or text.rstrip("\"'”’)").endswith(("?", "？")):
            return []
        if marker := FINAL_ANSWER.search(text):
            said = (token.text for token in self.tokens(text[marker.end() :]) if token.is_mention)
            reasons = self._candidates(text[: marker.start()].strip(), context)
            return reasons + references.answers(said, context)
        if not text or _QUOTED_QUESTION.search(text) or _COMPARISON.search(text):
            return []
        if context.lead.endswith(":") and LIST_MARKER.match(sentence):
            tokens = self.tokens(text)
            if all(token.is_mention or token.kind == "mark" for token in tokens[:2]):
                item = next((token.text for token in tokens if token.is_mention), "")
                completed = self.statement(f"{plain_text(context.lead)[:-1]} {item}.", context)
                own = self.statement(text, context) if len(tokens) > 2 else []
                return [triple for triple in completed if triple.tail == item] + own
        return self.statement(_REPORTING.sub("", text).strip(), context)

    def _table_row(self, row: str, header: str) -> list[Triple]:
        """The first cell is the head, and a column's heading is the relation."""
        if not header.startswith("|"):
            return []
        head, *cells = _cells(row)
        return [
            Triple(head, heading.lower(), token.text)
            for heading, cell in zip(_cells(header)[1:], cells, strict=False)
            for token in self.tokens(f"is {cell}")
            if token.is_mention
        ]

    def _tokens_of_message(self, text: str) -> list[Token]:
        prose = (piece.text for piece in split_sentences(text) if piece.prose)
        return [t for part in prose for t in self.tokens(plain_text(_QUALIFIER.sub("", part)))]


def _cells(row: str) -> list[str]:
    return [plain_text(cell.strip()) for cell in re.split(r"(?<!\\)\|", row.strip("| "))]


def _names(tokens: Sequence[Token]) -> list[str]:
    return [token.text for token in tokens if token.kind == "name"]


def _noun_phrases(tokens: Sequence[Token]) -> list[str]:
    def nominal(index: int) -> bool:
        word = tokens[index].word
        verb = is_verb(tokens, index) or word in lexicon.PLAIN_VERBS
        return tokens[index].is_content and not verb and word not in CUES

    runs = (run for is_noun, run in groupby(range(len(tokens)), nominal) if is_noun)
    phrases = [" ".join(tokens[index].text for index in run) for run in runs]
    return [phrase for phrase in phrases if " " in phrase] or phrases


def _first_name_or_pronoun(tokens: Sequence[Token]) -> Token | None:
    for place, token in enumerate(tokens):
        # As in "the firm that bought Aixam", which needs no earlier turn.
        before = tokens[max(place - 4, 0) : place]
        after_noun = any(t.word in lexicon.ARTICLES for t in before) and before[-1].is_content
        is_relative = token.word == "that" and after_noun
        if token.kind == "name" or (token.word in lexicon.PRONOUNS and not is_relative):
            return token
    return None
