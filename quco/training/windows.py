"""Turns a written case into examples, through the product's own units and windows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from random import Random

from quco.evidence.excerpts import Excerpt, ParsedPassage
from quco.evidence.window import Ranking
from quco.extract.code import names_used_in
from quco.extract.json_text import JsonText
from quco.extract.sentences import split_sentences
from quco.extract.statements import Outline
from quco.extract.wording import Wording
from quco.training.examples import Example, Label, example_of
from quco.training.written import Line, WrittenCase
from quco.verify.detector.inputs import Encoder, Unit

BUDGETS = 110, 150, 150, 190, 190, 240, 320  # tokens of evidence
_NEARLY_ALL = 0.8  # of a source, with which a window has it for sure
_WORD = re.compile(r"\w+|\S")


@dataclass(frozen=True)
class Reply:
    """The units of a reply so far."""

    question: str
    history: Sequence[str] = ()
    outline: Outline = Outline()  # noqa: RUF009  # it is frozen
    before: tuple[str, ...] = ()

    def after(self, text: str) -> tuple[dict[Unit, bool], "Reply"]:
        """The units of a further line, with whether each is code; and the reply with that line."""
        units, outline, before = {}, self.outline, self.before
        in_json = JsonText.within(text, is_asked_for=False)
        for piece in (
            [one[0] for one in in_json.placed()] if in_json else split_sentences(f"\n{text}")
        ):
            statements, outline = outline.read(piece)
            for statement in statements:
                is_code = statement.kind == "code"
                if not is_code or any(names_used_in(statement.said, statement.language)):
                    units[Unit.of(statement, before, self.question, self.history)] = is_code
            before = *before[-3:], piece.text
        return units, replace(self, outline=outline, before=before)


@dataclass(frozen=True)
class Lesson:
    """One case, with the passages that it may be shown among."""

    encoder: Encoder
    chance: Random
    own: Sequence[ParsedPassage]
    near: Sequence[ParsedPassage]  # what a search of the same documents would bring beside them
    far: Sequence[ParsedPassage]  # what a search of documents on another field would bring

    def examples(self, case: WrittenCase) -> Iterator[Example]:
        reply = Reply(case.question, case.history)
        has_header = any(line.text.startswith(("|-", "| -", "|:")) for line in case.lines)
        for line in case.lines:
            if has_header or not line.text.startswith("|"):
                yield from self._of_line(line, reply) if self.own else self._off_topic(line, reply)
            wrong = [text for _, text, _ in line.variants(self.chance)]
            follows_an_error = wrong and self.chance.random() < 0.1 and "|" not in line.text
            _, reply = reply.after(self.chance.choice(wrong) if follows_an_error else line.text)

    def _of_line(self, line: Line, reply: Reply) -> Iterator[Example]:
        units, _ = reply.after(line.text)
        is_sound = line.label & Label.SOUND
        for unit, is_code in units.items():
            label = line.label if is_sound or len(units) == 1 else Label.OPEN
            label = Label.SOUND if is_code and is_sound else label
            for _ in range(1 + (len(units) == 1 and label != Label.NO_CLAIM)):
                yield self.among_others(unit, unit, label)
            yield from self._without_its_source(unit, label)
        for without, within, label in line.variants(self.chance):
            true, varied = reply.after(without)[0], reply.after(within)[0]
            gone = [unit for unit in true if unit.text not in {one.text for one in varied}]
            new = [unit for unit in varied if unit.text not in {one.text for one in true}]
            for unit in new if gone else ():
                is_clear = len(new) == 1 or label == Label.SUPPORTED
                yield self.among_others(unit, gone[0], label if is_clear else Label.OPEN)
            if len(gone) == 1 and label != Label.SUPPORTED and self.chance.random() < 0.3:
                yield self.among_others(gone[0], gone[0], Label.SUPPORTED)

    def among_others(self, unit: Unit, true: Unit, label: Label, weight: float = 1) -> Example:
        """`true` is the unit without its error, and so tells which excerpts decide."""
        others = self.chance.sample(self.near, self.chance.randint(0, len(self.near)))
        ranking = Ranking(unit.text, unit.context, [*others, *self.own])
        in_own = Ranking(true.text, true.context, self.own)
        needed = in_own.excerpts[: len(in_own.anchors) + 1]
        is_helped = self.chance.random() < 0.5
        first = [*ranking.anchors[:1], *needed] if is_helped else []
        window = ranking.window(self.chance.choice(BUDGETS), self.encoder.size, first)
        if label in (Label.NO_CLAIM, Label.NOT_STATED):
            return example_of(self.encoder, window, unit, label, _errors(unit, true), None, weight)
        shown = sum(len(one.text) for one in window if one.parsed in self.own)
        is_whole = shown >= _NEARLY_ALL * sum(len(one.text) for one in in_own.excerpts)
        if not (set(window) >= set(in_own.anchors if is_whole else needed)):
            return example_of(self.encoder, window, unit, Label.OPEN, weight=weight)
        deciding = dict.fromkeys((one for one in window if one not in needed), False)
        deciding[_deciding(in_own, true, unit)] = True
        errors = _errors(unit, true) if label & Label.WRONG else None
        return example_of(self.encoder, window, unit, label, errors, deciding, weight)

    def _without_its_source(self, unit: Unit, label: Label) -> Iterator[Example]:
        roll = self.chance.random()
        if roll < 0.12 and self.near:
            # Other pages may say the same, so only a teacher can label a true sentence here.
            is_kept = label in (Label.NO_CLAIM, Label.NOT_STATED)
            has_twin = _overlap(unit, self.near) > 0.6 * _overlap(unit, self.own)
            missing = Label.OPEN if has_twin or label & Label.NO_CLAIM else Label.WRONG
            yield self.beside(self.near, unit, label if is_kept else missing)
        elif roll > 0.93 and self.far:
            yield self.beside(self.far, unit, Label.UNRELATED | label & Label.NO_CLAIM)

    def _off_topic(self, line: Line, reply: Reply) -> Iterator[Example]:
        label = Label.NO_CLAIM if line.label == Label.NO_CLAIM else Label.UNRELATED
        for unit, is_code in reply.after(line.text)[0].items():
            for parsed_passages in (self.near, self.far):
                yield self.beside(parsed_passages, unit, label | Label.NO_CLAIM * is_code)

    def beside(self, parsed_passages: Sequence[ParsedPassage], unit: Unit, label: Label) -> Example:
        ranking = Ranking(unit.text, unit.context, parsed_passages)
        window = ranking.window(self.chance.choice(BUDGETS), self.encoder.size)
        return example_of(self.encoder, window, unit, label)


def _overlap(unit: Unit, parsed_passages: Sequence[ParsedPassage]) -> int:
    stems = Wording(unit.text).stems
    return max(len(stems & parsed.known) for parsed in parsed_passages)


def _errors(unit: Unit, true: Unit) -> list[tuple[int, int]]:
    """Where it differs from the true one. Of a dropped condition: the word before the gap."""
    own, other = list(_WORD.finditer(unit.text)), _WORD.findall(true.text)
    matcher = SequenceMatcher(None, [word[0] for word in own], other, autojunk=False)
    changes = [(start, end) for kind, start, end, *_ in matcher.get_opcodes() if kind != "equal"]
    if not changes:
        return []
    first, last = changes[0][0], max(changes[-1][1] - 1, 0)
    return [(own[min(first, last)].start(), own[last].end())]


def _deciding(in_own: Ranking, true: Unit, unit: Unit) -> Excerpt:
    """Of the excerpts on a true unit, the one with most of the words that an error replaced."""
    replaced = Wording(true.text).stems - Wording(unit.text).stems
    return max(in_own.anchors, key=lambda excerpt: len(replaced & excerpt.own))
