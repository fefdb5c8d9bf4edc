"""Turns a team's labelled answers into training examples, through the check's own windows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from quco.engine.engine import Engine
from quco.evaluation.fitting import report_on
from quco.evidence.excerpts import Excerpt
from quco.extract.language.remarks import plain
from quco.extract.wording import Wording, all_stems_in, share_of
from quco.grading.labels import Labelled
from quco.results import Sentence
from quco.settings import Settings
from quco.training.examples import Example, Label, example_of
from quco.verify.detector.inputs import Encoder, Unit
from quco.verify.detector.judge import DetectorJudge
from quco.verify.detector.readings import Chances, Reading
from quco.verify.judge import Case, Verdict

_IN_THE_WINDOW = 0.6  # of a true sentence's words, or it would teach that no evidence is needed
_DOUBTING = Chances(0, 0, 1, 0, 0)  # so that it looks twice

Seen = tuple[Sequence[Excerpt], Unit]


@dataclass
class _Recorder:
    """A judge that has the detector's windows made, and reads none."""

    detector: DetectorJudge
    encoder: Encoder
    seen: dict[str, list[Seen]] = field(default_factory=dict)  # by statement
    _latest: list[Seen] = field(default_factory=list)

    def judge(self, case: Case, verdict: Verdict) -> Verdict:
        self._latest = self.seen[case.statement.text] = []
        replace(self.detector, detector=self).judge(case, verdict)
        return replace(verdict, doubted=())

    def size(self, text: str) -> int:
        return self.encoder.size(text)

    def read(self, window: Sequence[Excerpt], unit: Unit) -> Reading:
        self._latest.append((window, unit))
        return Reading(_DOUBTING, unit.text, (), None)


def examples_in(
    answer: Labelled, engine: Engine, settings: Settings, encoder: Encoder
) -> Iterator[Example]:
    checker = engine.checker(settings)
    *rules, detector = checker.judges
    assert isinstance(detector, DetectorJudge)
    recorder = _Recorder(detector, encoder)
    report = report_on(answer, engine, replace(checker, judges=[*rules, recorder]))
    told = [one for one in report.sentences if one.claims and answer.tells_of(one)]
    for sentence in told:
        statements = dict.fromkeys(claim.statement for claim in sentence.claims)
        seen = [one for statement in statements for one in recorder.seen.get(statement, ())]
        is_wrong = answer.is_wrong_in(sentence) if answer.spans else answer.is_faulty
        if is_wrong and len(statements) == 1 and (answer.spans or len(told) == 1):
            for window, unit in seen:
                yield example_of(
                    encoder, window, unit, Label.WRONG, _errors(answer, sentence, unit)
                )
        elif not (is_wrong or (answer.is_faulty and answer.has_a_twin)):
            for window, unit in [one for one in seen if _has_its_evidence(*one)][:1]:
                yield example_of(encoder, window, unit, Label.SOUND)


def _has_its_evidence(window: Sequence[Excerpt], unit: Unit) -> bool:
    read = all_stems_in(" ".join(map(str, window)))
    return share_of(Wording(unit.text).stems, read) >= _IN_THE_WINDOW


def _errors(answer: Labelled, sentence: Sentence, unit: Unit) -> list[tuple[int, int]]:
    """A span over the whole sentence tells no words."""
    inside = ((a, b) for a, b in answer.spans if sentence.start < a or b < sentence.end)
    words = (plain(answer.text[start:end]) for start, end in inside)
    return [(at, at + len(one)) for one in words if one and (at := unit.text.find(one)) >= 0]
