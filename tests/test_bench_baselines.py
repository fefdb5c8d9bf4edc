"""ETC and SeaKR: their formulas, and what they do with a model whose insides are made up."""

import json
import math
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from fakes import tokens_of
from kb_adapter.base.errors import QuCoError
from quco.generate import Chunk
from quco.results import Usage
from quco_bench import runs
from quco_bench.cli import main
from quco_bench.etc import trend_of
from quco_bench.methods import Method
from quco_bench.seakr import spread_of

QUESTION = {
    "_id": "1",
    "question": "Where is Kestrel based?",
    "answer": "Tromsø",
    "context": [
        ["Kestrel", ["Kestrel is a team, and is based somewhere."]],
        ["Offices", ["One office of Kestrel is in Tromsø."]],
        ["Birds", ["A kestrel is a falcon."]],
    ],
}


class Guesser:
    """Says Rome, and is unsure, unless its prompt has the city. It attends to all alike."""

    def __init__(self, entropies=()):
        self.entropies, self.prompts = dict(entropies), []

    def stream(self, request):
        self.prompts.append(request.messages[-1]["content"])
        city = "Tromsø" if "Tromsø" in self.prompts[-1] else "Rome"
        text = f"Kestrel works. Kestrel sits in {city}. So the answer is {city}."
        for token in tokens_of(text.removeprefix(request.prefix)):
            logprob = -2 if "Rome" in token else 0
            yield Chunk(token, logprob=logprob, entropy=self.entropies.get(token.strip(), 0))

    def attention(self, text):
        offsets = [word.span() for word in re.finditer(r"\S+", text)]
        return offsets, [[0] * len(offsets)] * len(offsets)

    def samples(self, request, count):
        is_sure = "Tromsø" in request.messages[-1]["content"] or not request.prefix
        states = np.eye(count)[[0] * count if is_sure else list(range(count))]
        usage = Usage(completion_tokens=1000, model_calls=1)
        return [SimpleNamespace(state=state) for state in states], usage


@pytest.fixture
def run(monkeypatch):
    """Gives the prediction and the trace's searches and rejections."""
    Path("data.json").write_text(json.dumps([QUESTION]))

    def run(method, model, *options):
        if model:
            monkeypatch.setattr(runs, "open_model", lambda *_: model)
        data = "--dataset", "2wiki", "--data", "data.json"
        assert main(["run", *data, "--method", method, "--out", method, *options]) == 0
        steps = json.loads(Path(method, "traces", f"{method}.jsonl").read_text())["steps"]
        shown = [step["text"] for step in steps if step["kind"] in ("rejected", "search")]
        return json.loads(Path(method, f"{method}.jsonl").read_text()), shown

    return run


def test_the_trend_is_the_smoothed_second_difference():
    # Second differences 2, -4, 1, with running means 2, -1, -1/3 and so shares 1, 1/2, 11/15.
    weight = 0.9 + 0.1 * 11 / 15
    expected = [0, 0, 2, 0.95 * -4 + 0.05 * 2, weight * 1 + (1 - weight) * -4]
    assert trend_of([1, 2, 5, 4, 4]) == pytest.approx(expected)
    assert trend_of([1, 3, 5, 7]) == [0] * 4
    assert [trend_of([7] * length) for length in range(3)] == [[], [0], [0, 0]]


def test_the_spread_is_the_mean_log_eigenvalue_of_the_covariance():
    states = np.random.default_rng(0).normal(3, 2, size=(5, 12))
    eigenvalues = np.linalg.eigvalsh(np.cov(states) * 11)
    assert spread_of(states.tolist()) == pytest.approx(np.log(eigenvalues + 0.001).mean())
    # Four equal states of squared length 2 have the eigenvalues 8, 0, 0 and 0.
    assert spread_of([[1, 3]] * 4) == pytest.approx((math.log(8.001) + 3 * math.log(0.001)) / 4)


def test_etc_retrieves_where_entropy_turns_upwards(run):
    prediction, steps = run("etc", Guesser({"Rome.": 2}))
    assert steps[:2] == ["Kestrel sits in Rome.", "Kestrel based? Kestrel works. Kestrel sits"]
    assert prediction["answer"] == "Tromsø"


def test_etc_passes_high_entropy_that_is_steady_and_dragin_does_not(run):
    words = "Kestrel works. sits Rome. answer".split()
    model = Guesser(dict.fromkeys(words, 5) | {"in": 9})
    assert run("etc", model)[0]["retrievals"] == 0
    assert run("dragin", model)[0]["retrievals"] > 0


def test_a_threshold_in_the_name_replaces_the_published_one(run):
    prediction, steps = run("etc@5", Guesser({"Rome.": 2}))
    assert (steps, prediction["answer"]) == ([], "Rome")
    # The second differences are 0, 0 and 2, whose mean gives the last a share of 1/3.
    assert prediction["scores"][:2] == [0, round(2 * (0.9 + 0.1 / 3), 3)]
    assert Method.named("SeaKR@-6.50+bm25").name == "seakr@-6.5+bm25"


@pytest.mark.parametrize("name", ["etc@", "etc@nan", "etc@../x", "default@1"])
def test_a_threshold_must_be_a_number_and_have_a_use(name):
    with pytest.raises(QuCoError, match="a threshold is a number"):
        Method.named(name)


def test_seakr_searches_for_the_likely_words_and_keeps_the_surest_passage(run):
    model = Guesser()
    prediction, steps = run("seakr", model)
    assert steps == ["Kestrel sits in Rome.", "Kestrel sits"]
    assert re.findall(r"^# (.*)", model.prompts[-1], re.M) == ["Offices"]
    assert prediction["answer"] == "Tromsø"
    # Samples for two drafts and three passages, none for the rewrite or the conclusion.
    assert (prediction["tokens"] // 1000, prediction["model_calls"]) == (5, 7)


@pytest.mark.slow
def test_both_retrieve_under_a_real_models_scores_and_not_over_them(run):
    model = "--model", "HuggingFaceTB/SmolLM2-135M-Instruct", "--max-tokens", "24", "--top-k", "1"
    for method in "etc", "seakr":
        calm, _ = run(f"{method}@100", None, *model)
        uneasy, _ = run(f"{method}@{math.floor(max(calm['scores'])) - 1}", None, *model)
        assert calm["retrievals"] == 0 < uneasy["retrievals"]
