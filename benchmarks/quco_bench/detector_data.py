"""The examples of the built-in adapter: written cases, and the train splits of public sets."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

from kb_adapter import Passage
from kb_adapter.base.records import Record, read_records
from quco.evidence.excerpts import ParsedPassage
from quco.evidence.sources import Documents, parse_passage
from quco.evidence.window import Ranking
from quco.extract.language.remarks import plain
from quco.extract.sentences import split_sentences
from quco.grading.labels import read_labelled
from quco.training.examples import Example, Label, example_of
from quco.training.windows import Lesson, Reply
from quco.training.written import WrittenCase, read_cases
from quco.verify.detector.inputs import Encoder, Unit
from quco_bench.detector_chat_labels import bare_names, chat_labels_of
from quco_bench.detector_templates import templated_cases

# Documents of one field may well speak of each other's subjects.
_SOFTWARE = {"uv", "vite", "prometheus", "s3", "cloud-gov"}
_RULES = {
    "tts-handbook",
    "clef-handbook",
    "automattic",
    "github-policies",
    "login-gov",
    "cloud-gov",
}
_NEAR = 6
_VITAMIN_C = {
    "SUPPORTS": Label.SUPPORTED,
    "REFUTES": Label.CONTRADICTED,
    "NOT ENOUGH INFO": Label.NOT_STATED,
}
_STRAY_SPACE = re.compile(r" (?=[.,)%;:']|n't)|(?<=[($]) ")


class Material:
    def __init__(self, passages: Path, encoder: Encoder, seed: int) -> None:
        self._encoder, self._chance = encoder, Random(seed)
        self._passages, collections = {}, defaultdict(list)
        for record in read_records(passages):
            fields = {
                name: record.text(name) for name in ("id", "title", "section", "source", "text")
            }
            self._passages[fields["id"]] = passage = Passage(**fields)  # type: ignore[arg-type]
            collections[passage.source].append(passage)
        self._collections = {name: Documents(held) for name, held in collections.items()}
        self._invented: list[Sequence[ParsedPassage]] = []

    def of_cases(self, path: Path) -> Iterator[Example]:
        for case in read_cases(path, self._passages):
            yield from self._lesson(case).examples(case)

    def of_chat_labels(self, path: Path) -> Iterator[Example]:
        for case in read_cases(path, self._passages):
            yield from chat_labels_of(case, self._lesson(case)) if case.sources else ()

    def of_templates(self, count: int) -> Iterator[Example]:
        for case in templated_cases(self._chance, count):
            yield from self._lesson(case).examples(case)

    def of_ragtruth(self, path: Path) -> Iterator[Example]:
        for answer in read_labelled(path):
            if answer.record.text("split") != "train":
                continue
            own, reply, end = _passages_in(answer.record), Reply(answer.question), 0
            far = self._found(_SOFTWARE | _RULES, f"{answer.question} {answer.text}")
            for piece in split_sentences(answer.text):
                start, end = end, end + len(str(piece))
                spans = [(max(a, start), min(b, end)) for a, b in answer.spans]
                wrong = [plain(answer.text[a:b]) for a, b in spans if answer.text[a:b].strip()]
                units, reply = reply.after(piece.text)
                for unit in units:
                    errors = [
                        (at, at + len(one)) for one in wrong if (at := unit.text.find(one)) >= 0
                    ]
                    label = Label.WRONG if wrong else Label.SOUND
                    for budget in (self._chance.choice((190, 240)), 360):
                        yield self._example(own, unit, label, budget, errors)
                    if answer.question and self._chance.random() < 0.5:
                        yield self._example(far, unit, Label.UNRELATED | Label.NO_CLAIM, 170)

    def of_vitamin_c(self, path: Path) -> Iterator[Example]:
        for record in read_records(path):
            source, claim = (
                _STRAY_SPACE.sub("", record.text(key)) for key in ("documents", "text")
            )
            if self._chance.random() < 0.5:
                parsed = ParsedPassage(Passage(title=record.text("title"), text=source))
                label = _VITAMIN_C[record.text("label_name")]
                yield self._example([parsed], Unit(claim), label, 240, weight=0.5)

    def of_factcg(self, path: Path) -> Iterator[Example]:
        for answer in read_labelled(path):
            label = Label.WRONG if answer.is_faulty else Label.SUPPORTED
            yield self._example(
                _passages_in(answer.record), Unit(answer.text), label, 360, weight=0.5
            )

    def of_2wiki(self, path: Path) -> Iterator[Example]:
        """Each triple, and the same with another of the question's names or dates."""
        for record in read_records(path):
            pages = {
                title: ParsedPassage(Passage(title=title, text=" ".join(sentences)))
                for title, sentences in record.fields["context"]
            }
            own = list({pages[title]: None for title, _ in record.fields["supporting_facts"]})
            near = [parsed for parsed in pages.values() if parsed not in own]
            lesson = Lesson(self._encoder, self._chance, own, near, ())
            yield from bare_names(record.text("question"), [p.passage.title for p in near], lesson)
            answer = Unit(record.text("answer"), question=record.text("question"))
            if answer.text not in ("yes", "no"):
                yield lesson.among_others(answer, answer, Label.SUPPORTED)
            triples = record.fields["evidences"]
            for head, relation, tail in triples:
                other = self._chance.choice([*(one[2] for one in triples), *pages])
                true, false = (
                    Unit(f"The {relation} of {head} is {value}.", question=record.text("question"))
                    for value in (tail, other)
                )
                yield lesson.among_others(true, true, Label.SUPPORTED, 0.5)
                yield lesson.among_others(false, true, Label.OPEN, 0.5)

    def _lesson(self, case: WrittenCase) -> Lesson:
        own = [parsed for source in case.sources for parsed in parse_passage(source)]
        said = " ".join((case.question, *(line.text for line in case.lines)))
        if not own:
            found = self._found(_SOFTWARE | _RULES, said)
            few = self._chance.choice(self._invented or [found])
            return Lesson(self._encoder, self._chance, (), found, few)
        if not (name := own[0].passage.source):
            self._invented.append(own)
            return Lesson(
                self._encoder, self._chance, own, (), self._found({"medquad", "uv"}, said)
            )
        cited = {source.id for source in case.sources}
        near = [parsed for parsed in self._found({name}, said) if parsed.passage.id not in cited]
        akin = {name}.union(*(field for field in (_SOFTWARE, _RULES) if name in field))
        far = self._found(self._collections.keys() - akin, said)
        return Lesson(self._encoder, self._chance, own, near, far)

    def _found(self, names: set[str], query: str) -> Sequence[ParsedPassage]:
        """In one of these collections."""
        return self._collections[self._chance.choice(sorted(names))].on_question(query, _NEAR)

    def _example(
        self,
        parsed_passages: Sequence[ParsedPassage],
        unit: Unit,
        label: Label,
        budget: int,
        errors: Sequence[tuple[int, int]] = (),
        weight: float = 1,
    ) -> Example:
        window = Ranking(unit.text, unit.context, parsed_passages).window(
            budget, self._encoder.size
        )
        return example_of(self._encoder, window, unit, label, errors, weight=weight)


def _passages_in(record: Record) -> list[ParsedPassage]:
    return [
        parsed
        for text in record.fields["documents"]
        for parsed in parse_passage(Passage(text=text))
    ]
