"""Answers, trains and evaluates, in a folder from which the same command resumes."""

import hashlib
import json
import math
import random
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from pydantic import Field

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.json_cache import JsonCache
from kb_adapter.base.storage import writing_in
from quco.base.stored import Stored
from quco.confidence.metrics import summary_of
from quco.confidence.stated import HIGHEST, rating_in
from quco.generate import Request
from quco.generate.models.adapters import with_new_adapter
from quco.generate.models.transformers import TransformersModel, load_pretrained
from quco.grading.questions import Question
from quco.training.doubt.answering import Case, cases_of, reply_to, request_for
from quco.training.doubt.checkpoints import load_checkpoint, save_checkpoint
from quco.training.doubt.policy_gradient import Learner
from quco.training.doubt.readings import Readings

Progress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]
Scores = dict[str, float]

_STEPS_BETWEEN_CHECKPOINTS = 10


class Recipe(Stored):
    model: str
    questions: str = ""  # a digest
    with_paragraphs: bool = False
    temperature: float = Field(0.6, ge=0)
    epochs: int = Field(4, ge=1)
    batch: int = Field(8, ge=1)
    samples: int = Field(16, ge=2)
    learning_rate: float = Field(3e-4, gt=0)
    kl_weight: float = Field(0.05, ge=0)
    entropy_weight: float = Field(1.0, ge=0)
    rank: int = Field(8, ge=1)
    layers: int | None = Field(None, ge=1)
    seed: int = 0


def train(
    recipe: Recipe,
    questions: Sequence[Question],
    held_out: Sequence[Question],
    out: Path,
    progress: Progress,
) -> dict[str, Scores]:
    """Leaves the adapter in `out`, and gives the scores on the held-out questions."""
    digest = hashlib.sha256(json.dumps([(q.text, q.answers) for q in questions]).encode())
    recipe = recipe.model_copy(update={"questions": digest.hexdigest()[:16]})
    with writing_in(out):
        _record(recipe, out / "training.json")
        torch.manual_seed(recipe.seed)
        base, tokenizer = load_pretrained(recipe.model)
        model = with_new_adapter(base, recipe.rank, recipe.layers)
        run = _Training(recipe, model, tokenizer, out, progress)
        cases = run.cases_for(questions, "answering")
        run.learn(cases)
        return run.evaluate(held_out, fmean(case.is_right for case in cases)) if held_out else {}


def _record(recipe: Recipe, path: Path) -> None:
    earlier = Recipe.read(path) if path.exists() else recipe
    changed = [name for name, value in recipe if value != getattr(earlier, name)]
    if changed and (path.parent / "answers").exists():
        raise QuCoError(
            f"{path.parent} holds a training with another {', '.join(changed)}; choose a new --out"
        )
    recipe.write(path)


@dataclass(frozen=True)
class _Training:
    recipe: Recipe
    model: Any
    tokenizer: Any
    out: Path
    progress: Progress

    def cases_for(self, questions: Sequence[Question], label: str) -> list[Case]:
        recipe, model = self.recipe, TransformersModel(self.model, self.tokenizer)
        replies, cases = JsonCache(self.out / "answers"), list[Case]()
        with self.progress(label, len(questions)) as show:
            for number, question in enumerate(questions, 1):
                request = request_for(question, recipe.with_paragraphs, recipe.temperature)
                if (reply := replies.get(request.messages)) is None:
                    torch.manual_seed(recipe.seed + number)
                    replies.set(request.messages, reply := reply_to(request, model))
                cases += cases_of(question, request, reply)
                show(number)
        if not cases:
            raise QuCoError("the model gave no answer to any question")
        return cases

    def learn(self, cases: Sequence[Case]) -> None:
        recipe, chance = self.recipe, random.Random(self.recipe.seed)
        order = [case for _ in range(recipe.epochs) for case in chance.sample(cases, len(cases))]
        trained = [weights for weights in self.model.parameters() if weights.requires_grad]
        optimizer = torch.optim.AdamW(trained, recipe.learning_rate, weight_decay=0)
        learner = Learner(self.tokenizer, recipe.samples, recipe.kl_weight, recipe.entropy_weight)
        readings = Readings(self.model, self.tokenizer)
        steps = math.ceil(len(order) / recipe.batch)
        with self.progress("training", steps) as show:
            for step in range(load_checkpoint(self.out, self.model, optimizer), steps):
                torch.manual_seed(recipe.seed + step)  # so that a resumed run is the same run
                optimizer.zero_grad()
                batch = order[step * recipe.batch :][: recipe.batch]
                outcomes = [learner.learn_from(case, readings.of(case.request)) for case in batch]
                torch.nn.utils.clip_grad_norm_(trained, 1.0, error_if_nonfinite=True)
                optimizer.param_groups[0]["lr"] = recipe.learning_rate * (1 - step / steps)
                optimizer.step()
                reward, malformed = (
                    round(fmean(column), 3) for column in zip(*outcomes, strict=True)
                )
                with (self.out / "log.jsonl").open("a") as log:
                    print(
                        json.dumps({"step": step + 1, "reward": reward, "malformed": malformed}),
                        file=log,
                    )
                if (step + 1) % _STEPS_BETWEEN_CHECKPOINTS == 0:
                    save_checkpoint(self.out, self.model, optimizer, step + 1)
                show(step + 1)
        save_checkpoint(self.out, self.model, optimizer, steps)

    def evaluate(self, questions: Sequence[Question], base_rate: float) -> dict[str, Scores]:
        cases = self.cases_for(questions, "answering held-out questions")
        model, before, after = TransformersModel(self.model, self.tokenizer), [], []
        with self.progress("rating", len(cases)) as show:
            for number, case in enumerate(cases, 1):
                before.append(_confidence(replace(case.request, is_rating=False), model))
                after.append(_confidence(case.request, model))
                show(number)
        return {
            "base rate": _scores([base_rate] * len(cases), cases),
            "before": _scores(before, cases),
            "after": _scores(after, cases),
        }


def _confidence(request: Request, model: TransformersModel) -> float | None:
    rating = rating_in(reply_to(request, model))
    return None if rating is None else rating / HIGHEST


def _scores(confidences: Sequence[float | None], cases: Sequence[Case]) -> Scores:
    """A malformed rating is not dropped: it counts as one half."""
    right = [case.is_right for case in cases]
    stated = (0.5 if confidence is None else confidence for confidence in confidences)
    return {
        "answers": len(cases),
        "accuracy": round(fmean(right), 3),
        **summary_of(list(zip(stated, right, strict=True))),
        "malformed": list(confidences).count(None),
    }
