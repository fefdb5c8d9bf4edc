"""Rewarding Doubt: its reward, and a few real steps."""

import json
import shutil
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pytest

from conftest import WIKI
from quco import QuCo, QuCoError
from quco.confidence.stated import asking_to_rate
from quco.grading.questions import read_questions
from quco.messages import messages_of
from quco.training.doubt.answering import cases_of, request_for
from quco.training.doubt.reward import reward_for

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.mark.parametrize("several", [False, True])
@pytest.mark.parametrize("tenths", range(11))
def test_an_honest_rating_earns_most(tenths, several):
    def expected(rating):
        right, wrong = (reward_for(rating, outcome, several) for outcome in (True, False))
        return tenths * right + (10 - tenths) * wrong

    assert max([*range(12), None], key=expected) == tenths


def test_the_reward_has_the_published_corners():
    corners = [reward_for(rating, right) for rating in (10, 0) for right in (True, False)]
    assert corners == pytest.approx([12.5, -10, -7.5, 10], abs=0.01)
    assert (reward_for(None, True), reward_for(11, True, True)) == (-30, -15)


def test_each_of_several_answers_is_rated_on_its_own():
    Path("q.csv").write_text("question,all_answers\nWhich colours has the flag?,red|white\n")
    (question,) = read_questions(Path("q.csv"))
    cases = list(cases_of(question, request_for(question, False, 0), "1. Red\n2. Green\n3. Red"))
    assert [(case.is_right, case.is_one_of_several) for case in cases] == [
        (True, True),
        (False, True),
    ]
    assert '"Green"' in cases[1].request.messages[-1]["content"]


@pytest.mark.slow
def test_a_real_model_learns_to_doubt_resumes_and_feeds_the_calibrator(quco, monkeypatch):
    import torch
    from safetensors.torch import load_file

    from quco.generate.models.transformers import TransformersModel
    from quco.training.doubt import training
    from quco.training.doubt.readings import Readings

    rows = [f"What is the name of Ada's boat number {n}?,Qzx{n}" for n in range(5)]
    Path("q.csv").write_text("\n".join(["question,answer", *rows]))
    command = "train", "q.csv", "--model", MODEL, "--batch", 1, "--layers", 4, "--json"
    command += "--learning-rate", 0.001, "--epochs", 4
    save = training.save_checkpoint

    def save_and_copy(*arguments):  # the copy is what a kill would have left
        save(*arguments)
        if not Path("broken").exists():
            shutil.copytree("whole", "broken")

    monkeypatch.setattr(training, "_STEPS_BETWEEN_CHECKPOINTS", 14)
    monkeypatch.setattr(training, "save_checkpoint", save_and_copy)
    status, out, _ = quco(*command, "--out", "whole")
    scores = json.loads(out)
    assert (status, scores["after"]["accuracy"], scores["after"]["malformed"]) == (0, 0, 0)
    rewards = [
        json.loads(line)["reward"] for line in Path("whole/log.jsonl").read_text().splitlines()
    ]
    assert sum(rewards[-4:]) / 4 > sum(rewards[:4]) / 4 + 3

    with monkeypatch.context() as patch:
        patch.setattr(training.Learner, "learn_from", Mock(side_effect=KeyboardInterrupt))
        assert quco(*command, "--out", "broken")[0] == 130
    assert "another rank" in quco(*command, "--out", "broken", "--rank", 4)[2]
    assert json.loads(quco(*command, "--out", "broken")[1]) == scores
    whole, resumed = (
        load_file(f"{name}/adapter_model.safetensors") for name in ("whole", "broken")
    )
    assert all(whole[name].equal(resumed[name]) for name in whole)

    rating = replace(asking_to_rate(messages_of("Who?"), "Ada."), logprobs=True)

    def first_logprob(model, is_rating):
        chunks = list(model.stream(replace(rating, is_rating=is_rating)))
        return next(chunk.logprob for chunk in chunks if chunk.text)

    plain, adapted = (TransformersModel.load(MODEL, adapter) for adapter in (None, "whole"))
    assert first_logprob(plain, False) == pytest.approx(first_logprob(adapted, False), abs=0.03)
    assert first_logprob(adapted, True) > first_logprob(adapted, False)
    reading = Readings(adapted._model, adapted._tokenizer).of(rating)
    as_trained = reading.logits_after(torch.zeros(1, 0, dtype=torch.long)).log_softmax(dim=-1)
    assert first_logprob(adapted, True) == pytest.approx(as_trained.max().item(), abs=0.03)
    rag = QuCo(MODEL, kb=WIKI, adapter="whole", model_signals="stated", max_tokens=8)
    assert rag.answer("What is the name of Ada's boat?").signals["stated_malformed"] == 0
    with pytest.raises(QuCoError, match="no adapter is there"):
        TransformersModel.load(MODEL, "nowhere")
