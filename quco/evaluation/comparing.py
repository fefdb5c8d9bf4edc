"""Has a model answer questions with known answers: alone, after one search, and through QuCo."""

from collections.abc import Sequence
from functools import partial

from quco.engine.assembly import build_engine
from quco.engine.engine import Engine
from quco.evaluation.checking import Progress, resumable
from quco.evaluation.scores import Share
from quco.extract.language.remarks import admits_no_answer
from quco.generate import Model, Opening, Review, Search, Turn
from quco.generate.models import named, open_model
from quco.grading.answers import holds_an_answer
from quco.grading.questions import Question
from quco.messages import messages_of
from quco.settings import Settings


class NoRetrieval:
    def start(self, turn: Turn) -> Opening:
        return Opening()

    def review(self, sentence: str, turn: Turn) -> Review:
        return Review()


class RetrieveOnce(NoRetrieval):
    def start(self, turn: Turn) -> Opening:
        return Opening(search=Search((turn.question,), "every question"))


def compared(
    questions: Sequence[Question], settings: Settings, show: Progress
) -> dict[str, dict[str, Share]]:
    model = open_model(None, settings)
    settings = named(settings, model).model_copy(update={"on_outage": "refuse"})
    ours = build_engine(settings, lambda: model)
    ours.require_evidence(None)
    engines = {
        "no retrieval": build_engine(settings, lambda: model, ours.kb, policy=NoRetrieval()),
        "one retrieval": build_engine(settings, lambda: model, ours.kb, policy=RetrieveOnce()),
        "QuCo": ours,
    }
    outcomes: dict[str, list[list[bool]]] = {name: [] for name in engines}
    with resumable(settings) as remembered:
        for number, question in enumerate(questions, 1):
            for name, engine in engines.items():
                work = partial(_outcome, question, engine, model, settings)
                outcomes[name].append(remembered([name, question.text, question.answers], work))
            show(number)
    return {
        name: {
            "right": Share.of(is_right for is_right, _ in own),
            "wrong_and_unmarked": Share.of(not any(outcome) for outcome in own),
        }
        for name, own in outcomes.items()
    }


def _outcome(question: Question, engine: Engine, model: Model, settings: Settings) -> list[bool]:
    """Whether the reply is right, and whether it warns its reader."""
    answer = engine.answer(model, messages_of(question.text), settings)
    said = " ".join(sentence.text for sentence in answer.sentences)  # a hedge may quote the truth
    is_flagged = any(sentence.status == "unsupported" for sentence in answer.sentences)
    warns = is_flagged or answer.abstained or admits_no_answer(said) or not said.strip()
    return [holds_an_answer(said, question.text, question.answers), warns]
