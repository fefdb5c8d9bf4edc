"""Turns each sentence of an answer into what it would say if it stood alone."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Literal

from kb_adapter.base.words import words
from quco.base.lazy import lazy
from quco.extract.language import lexicon
from quco.extract.language.remarks import admits_no_answer, asserted_in, plain
from quco.extract.rules import FINAL_ANSWER
from quco.extract.sentences import Piece
from quco.extract.wording import Value, Wording, is_within

_MARKER = re.compile(r"(?:> ?)*+(?:(?P<bullet>[-*+•]|\d{1,3}[.)])(?:\s+|\Z)(?:\[[ xX]\] )?)?")
_HEADING = re.compile(r"(#{1,6}) +(.*)|(\*\*|__)(?!.*[.!]\3\Z)((?:(?!\3).){1,80})\3:?\Z", re.S)
_LABEL = re.compile(r"((?:`[^`]{1,80}`|[^`:.!?,]){1,60}?)(?::| [—–-]) (?=\S)")
_NO_LABEL = re.compile(
    r"(?:note|tip|warning|caution|important|summary|example|hint|caveat|tl;dr|nb"
    r"|(?:short |final )?answer|(?:step|option|method) \d+)",
    re.I,
)
_REFERENCES = re.compile(r"(?:sources?|references?|see also|citations?|quellen?)\b:?\Z", re.I)
_RULE = re.compile(r"[\s|:=*_—–-]*")
CELL_END = re.compile(r"(?<!\\)\|")
_PRONOUN = re.compile(
    r"(?:(it|they|he|she)(?![\w-])(?!(?: is|['’]s) \w+ (?:to|that)\b)|(its|their|his|her)\b)", re.I
)
_ITEM = r"(?:`[^`]+`|[A-Z\d$€£][\w.%'’-]*(?<!\.)(?: [A-Z][\w'’-]*)*)"
_LIST = re.compile(rf"{_ITEM}(?:, {_ITEM}){{0,8}},? and {_ITEM}")
_ANNOUNCES = re.compile(r"\b(?:follow\w*|these|steps|like (?:this|so)|below|example|here)\b", re.I)
_ADVERBIAL = re.compile(r"\b(?:in|on|at|with|for|to|from|it) `?\Z", re.I)
_LONGEST_ANSWER = 200  # characters
_FEW_WORDS = 3
_MAX_LABEL_WORDS = 6
_MAX_LEAD_IN_TERMS = 4
_MAX_DEPTH = 8


@dataclass(frozen=True)
class Statement:
    """What one sentence, table cell or line of code says."""

    said: str  # its own words, without markup and citations
    about: tuple[str, ...] = ()  # its heading, lead, label, row and column; the outermost first
    subject: str = ""  # what its opening pronoun stands for
    kind: Literal["prose", "item", "cell", "code"] = "prose"
    language: str = ""  # of a code block
    prefix: str = ""  # its list marker and label, or its row's first cell
    column: str = ""
    written: str = ""  # its whole sentence, with any label, "Yes," or courtesy
    is_remark: bool = False  # whether the rules find no claim in it; the detector still may

    @property
    def line(self) -> str:
        """For an extractor."""
        return self.prefix + self.said

    @lazy
    def text(self) -> str:
        """As it would stand alone."""
        return self.under(self.about)

    def under(self, headings: Sequence[str]) -> str:
        said = self.said
        if self.subject and (pronoun := _PRONOUN.match(said)):
            rest = re.sub(r"\A['’]s\b", " is", re.sub(r"\A['’]re\b", " are", said[pronoun.end() :]))
            said = self.subject + "'s" * bool(pronoun[2]) + rest
        return ": ".join(filter(None, (", ".join(headings), said)))

    @lazy
    def is_answer(self) -> bool:
        """Whether it means nothing without the question, as "In Porto." does."""
        if FINAL_ANSWER.search(self.line):
            return True
        if len(self.said) > _LONGEST_ANSWER:
            return False
        wording = self.wording
        values: list[Value] = [
            *wording.names,
            *wording.quantities,
            *wording.identifiers,
            *wording.code,
        ]
        if self.kind != "prose" or any(" " in code.text for code in wording.code):
            return False
        if wording.language == "german":
            return len(wording.terms) <= _FEW_WORDS and self.said[0].isupper()
        others = len(self.said.split()) - sum(len(value.text.split()) for value in values)
        return others <= _FEW_WORDS and all(is_within(term.start, values) for term in wording.terms)

    @lazy
    def wording(self) -> Wording:
        return Wording(self.said)

    @lazy
    def context(self) -> Wording:
        return Wording("; ".join(filter(None, (*self.about, self.subject))), self.wording.language)


@dataclass(frozen=True)
class Outline:
    """Where in an answer the next sentence stands."""

    subject: str = ""  # for which a pronoun would stand
    headings: tuple[tuple[int, str], ...] = ()  # with their levels
    leads: tuple[tuple[int, str], ...] = ()  # the lines that open the lists, with their indents
    label: str = ""  # of the current line
    last: tuple[int, str] = (-1, "")  # the latest sentence, with the indent of its item
    header: tuple[str, ...] = ()  # of the current table
    is_unanswered: bool = False  # whether the reply has said that its sources have no answer
    asked_about: str = ""  # the question's subject

    def read(self, piece: Piece) -> tuple[list[Statement], "Outline"]:
        """The statements of the next piece, and the outline after it."""
        if piece.kind == "code":
            code = Statement(piece.text, kind="code", language=piece.language)
            return [code], self
        marker = _MARKER.match(piece.text)
        assert marker
        text = piece.text[marker.end() :]
        if not piece.prose or _RULE.fullmatch(text):
            return [], self
        if text.startswith("|") or " | " in re.sub("`[^`]*`", "", text):
            in_table = self.header and piece.before.count("\n") < 2
            if in_table or text.startswith("|") or not text.endswith("."):
                return self._row(text) if in_table else ([], replace(self, header=_cells(text)))
        if (heading := _HEADING.match(text)) and (heading[1] or not marker["bullet"]):
            level, title = (
                len(heading[1] or "#" * 7),
                plain(heading[2] or heading[4] or "").strip(":# "),
            )
            above = tuple(entry for entry in self.headings if entry[0] < level)
            return [], Outline(_name_in(title) or self.subject, (*above, (level, title)))
        if piece.about is not None:
            return self._of_json(plain(text), *piece.about)
        return self._moved_to(piece.before, marker["bullet"])._sentence(plain(text))

    def _of_json(self, text: str, name: str, key: str) -> tuple[list[Statement], "Outline"]:
        """A bare value is read like a table's cell, under its record's name and its key."""
        row = name or ("" if self.asked_about in text else self.asked_about)
        if row and key and len(text.split()) <= _MAX_LABEL_WORDS and not text.endswith("."):
            cell = Statement(text, (row, key), kind="cell", prefix=f"| {row} | ", column=key)
            return [cell][: bool(asserted_in(text))], self
        headings = tuple(enumerate(filter(None, (name, key))))
        around = replace(
            self, subject=_name_in(name) or self.subject, headings=headings, last=(-1, ""), label=""
        )
        statements, after = around._sentence(text)
        return statements, replace(after, headings=())

    def _moved_to(self, before: str, bullet: str | None) -> "Outline":
        if "\n" not in before and not bullet:
            return self
        indent, (last_indent, last) = len(before.rpartition("\n")[2]), self.last
        leads = tuple(lead for lead in self.leads if lead[0] < indent or (not bullet and indent))
        if not (bullet or indent):
            return replace(self, leads=(), label="", last=(-1, ""), header=())
        if bullet and last_indent < indent and (last_indent >= 0 or last.endswith(":")):
            leads = (*leads, (last_indent, last.rstrip(":")))[-_MAX_DEPTH:]
        return replace(self, leads=leads, label="", last=(indent, ""), header=())

    def _sentence(self, text: str) -> tuple[list[Statement], "Outline"]:
        label, indent = self.label, self.last[0]
        said = asserted_in(text, self.is_unanswered)
        found = None if self.last[1] else _LABEL.match(said)
        if found and _is_label(found[1]):
            label = "" if _NO_LABEL.fullmatch(found[1]) else found[1]
            said = said if _has_values(Wording(label)) else asserted_in(said[found.end() :])
        around = [*(title for _, title in self.headings[-2:]), *(lead for _, lead in self.leads)]
        if is_reference := any(map(_REFERENCES.match, (*around[-1:], label))):
            said = said if len(said.split()) > _MAX_LABEL_WORDS and said.endswith(".") else ""
        about = tuple(filter(None, (*around, "" if said.startswith(label) else label)))
        holder = _name_in(label) or self.subject
        pronoun = _PRONOUN.match(said)
        prefix = "- " * (indent >= 0 and not self.last[1]) + f"{label}: " * bool(
            found and label in about
        )
        kind: Literal["prose", "item"] = "prose" if indent < 0 else "item"
        whole = Statement(said, about, holder if pronoun else "", kind, prefix=prefix, written=text)
        subject = holder if pronoun else _subject_of(whole.wording)
        if not subject and (indent >= 0 or not (said or admits_no_answer(text))):
            subject = holder  # a list keeps to its subject, and small talk changes none
        lead = said if said or not text.endswith(":") else ":"
        after = replace(self, subject=subject, label=label, last=(indent, lead or " "))
        if said != text and admits_no_answer(text):
            after = replace(after, is_unanswered=True)
        if not said or _is_lead_in(whole):
            remark = replace(whole, said=text, is_remark=True)
            return [remark][: any(map(str.isalpha, text)) and not is_reference], after
        parts = [replace(whole, said=part, written=part) for part in _respectively(said)]
        return parts or [whole], after

    def _row(self, row: str) -> tuple[list[Statement], "Outline"]:
        """The first cell with words names the row, and each after it says something of that."""
        cells = _cells(row)
        first = next((n for n, cell in enumerate(cells) if any(map(str.isalpha, cell))), 0)
        key, around = cells[first], tuple(title for _, title in self.headings[-1:])
        named = zip_longest(self.header[first + 1 : len(cells)], cells[first + 1 :], fillvalue="")
        statements = [
            Statement(
                cell,
                tuple(filter(None, (*around, key, column))),
                kind="cell",
                prefix=f"| {key} | ",
                column=column,
            )
            for column, cell in named
            if not _RULE.fullmatch(cell)
        ]
        if key and (not statements or _has_values(Wording(key))):
            statements.insert(0, Statement(key, around, kind="cell"))
        return statements, self


def subject_asked_about(question: str, earlier: list[tuple[str, str]]) -> str:
    """`earlier` has each turn's role and text. A follow-up goes back to the latest subject."""
    if own := _subject_of(Wording(plain(question[-2000:])), anywhere=True):
        return own
    # "She" is mostly someone whom the reply has named, and "it" what was asked about.
    is_person = not lexicon.PERSON_PRONOUNS.isdisjoint(words(question[-2000:]))
    for start in range(len(earlier), max(len(earlier) - 6, 0), -2):
        exchange = earlier[max(start - 2, 0) : start]
        for _, text in sorted(exchange, key=lambda turn: (turn[0] == "user") == is_person):
            if subject := _subject_of(Wording(plain(text[:2000])), anywhere=True):
                return subject
    return ""


def _subject_of(wording: Wording, anywhere: bool = False) -> str:
    """The first thing that it names, if that comes early enough to be its subject."""
    named = [(name.start, name.text) for name in wording.proper_names]
    named += [(code.start, f"`{code.text}`") for code in wording.code]
    free = (one for one in named if not _ADVERBIAL.search(wording.text, max(one[0] - 8, 0), one[0]))
    start, name = min(free, default=(0, ""))
    terms_before = sum(term.start < start for term in wording.terms)
    is_early = terms_before < (_FEW_WORDS if name.startswith("`") else 1)  # "Run `sync`"
    return name if anywhere or is_early else ""


def _name_in(title: str) -> str:
    """A heading or label that is one name is the subject of what follows."""
    wording = Wording(title)
    is_name = any(name.text == title for name in wording.proper_names)
    return (
        title if is_name or (wording.code and len(wording.code[0].text) + 2 == len(title)) else ""
    )


def _is_label(text: str) -> bool:
    said = re.sub("`[^`]*`", "x", text).lower().split()
    return 0 < len(said) <= _MAX_LABEL_WORDS and lexicon.COPULAS.isdisjoint(said[-1:])


def _has_values(wording: Wording) -> bool:
    numbers = (quantity for quantity in wording.quantities if not quantity.is_in_words)
    return bool(wording.code or wording.identifiers or any(numbers))


def _is_lead_in(statement: Statement) -> bool:
    if not statement.said.endswith(":") or _has_values(wording := statement.wording):
        return False
    return len(wording.terms) <= _MAX_LEAD_IN_TERMS * (2 if _ANNOUNCES.search(wording.text) else 1)


def _cells(row: str) -> tuple[str, ...]:
    inner = row.strip().removeprefix("|").removesuffix("|")
    return tuple(plain(cell.replace("\\|", "|")) for cell in CELL_END.split(inner))


def _respectively(said: str) -> Iterator[str]:
    """ "A and B are in X and Y, respectively" says that A is in X, and that B is in Y."""
    text, marks = re.subn(r",? respectively,?", "", said)
    lists = list(_LIST.finditer(text)) if marks else []
    if len(lists) == 2:
        first, second = lists
        heads, tails = (re.split(r",? and |, ", found[0]) for found in lists)
        for head, tail in zip(heads, tails, strict=True) if len(heads) == len(tails) else ():
            between = text[first.end() : second.start()]
            yield f"{text[: first.start()]}{head}{between}{tail}{text[second.end() :]}"
