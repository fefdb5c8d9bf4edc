"""Measures juries: one of recorded answers, and simulated ones against their bounds."""

from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np

from kb_adapter.base.errors import QuCoError
from quco.evaluation.chart import Chart
from quco.jury import Juror, Jury
from quco.jury.beliefs import mass_above
from quco.jury.bounds import bounds_for, chance_of_admission
from quco_bench.recorded import Recorded
from quco_bench.scoring import short_answer

Row = dict[str, float]

SIZES = 5, 10, 20, 40, 80, 120, 160, 200
_COMPETENCES = 0.35, 0.45, 0.55, 0.7, 0.8  # in equal shares
_CALIBRATION_QUESTIONS = 20


def real_jury(
    members: Mapping[str, Sequence[Recorded]], calibrating: int, critical: float | None
) -> dict[str, Row]:
    """Calibrates on the last of the questions that all have answered, and reports on the others."""
    said = {name: {one.question.text: one for one in own} for name, own in members.items()}
    first = next(iter(members.values()))
    shared = [one.question for one in first if all(one.question.text in s for s in said.values())]
    tested, known = shared[:-calibrating], shared[-calibrating:]
    if not tested:
        raise QuCoError(f"the members share {len(shared)} questions, too few to leave any to test")

    def juror(name: str) -> Juror:
        return Juror(lambda question: said[name][question].line["answer"], name)

    gated, plain = (Jury(map(juror, said), critical=least) for least in (critical, 0))
    standings = gated.calibrate((question.text, question.answers) for question in known)
    rows: dict[str, Row] = {}
    for standing in standings:
        own = said[standing.juror]
        rows[standing.juror] = _row([own[q.text].is_right for q in tested], len(tested))
        rows[standing.juror] |= {"confidence": round(standing.confidence, 2)}
    for name, jury in ("plain majority", plain), ("jury", gated):
        given = [(jury.decide(question.text).answer, question) for question in tested]
        rows[name] = _row([short_answer(a, q).em == 1 for a, q in given if a], len(tested))
    return rows


def _row(right: Sequence[bool], asked: int) -> Row:
    shares = {
        "right": sum(right),
        "wrong": len(right) - sum(right),
        "abstained": asked - len(right),
    }
    return {name: round(100 * count / asked, 1) for name, count in shares.items()}


def simulated(size: int, trials: int, seed: int = 0) -> Row:
    """On a question with two answers, each juror is right by its own competence."""
    chance, asked = np.random.default_rng(seed), _CALIBRATION_QUESTIONS
    competences = np.resize(_COMPETENCES, size)
    passes = np.array([mass_above(0.5, 1 + n, 1 + asked - n) > 0.5 for n in range(asked + 1)])
    votes = np.where(chance.random((trials, size)) < competences, 1, -1)
    admitted = passes[chance.binomial(asked, competences, (trials, size))]
    admissions = {p: chance_of_admission(p, asked) for p in _COMPETENCES}
    row: Row = {}
    for name, leads, chances in (
        ("gated", (votes * admitted).sum(axis=1), [admissions[p] for p in competences.tolist()]),
        ("ungated", votes.sum(axis=1), [1.0] * size),
    ):
        least, most = bounds_for(competences.tolist(), chances)
        row |= {f"{name} right": fmean(leads > 0), f"{name} right, bound": least}
        row |= {f"{name} wrong": fmean(leads < 0), f"{name} wrong, bound": most}
    return {name: round(value, 4) for name, value in row.items()}


def chart_of(rows: Mapping[int, Row]) -> Chart:
    chart = Chart("jurors", "chance of a right verdict", max(rows))
    for name in ("gated right", "ungated right", "gated right, bound", "ungated right, bound"):
        points = [(size, row[name]) for size, row in rows.items()]
        chart.line(name.replace(" right", ""), points, dashed=name.endswith("bound"))
    return chart
