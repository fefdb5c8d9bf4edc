"""Fetching, preparing and training the detector, on a tiny DeBERTa with random weights."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file
from transformers import DebertaV2Config, DebertaV2ForSequenceClassification

from conftest import ROOT, WIKI
from manual import KEEPS
from quco import QuCo, QuCoError
from quco.training import fitting
from quco.training.examples import Label, read_examples
from quco.training.network import Network, untrained
from quco.verify.detector.adapter import BUILT_IN, Adapter, Base
from quco.verify.detector.inputs import Encoder
from quco.verify.detector.model import Detector, Files
from quco.verify.detector.prepared import prepared
from quco_bench.cli import main as bench
from quco_bench.detector_data import Material

TINY = Base("tiny", "1")
CASES = """@new Can I take the van home?
> § Vans › Use
> Drivers may take a van home if they are on call. Fuel is paid by the depot.
~ Good question.
You may take it home<< if you are on call||! at any time>>.
<<The depot||!The driver||=Your depot>> pays for fuel.
+ Parking fines are refunded.
"""


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """The folder of the base, and the model as Transformers runs it."""
    folder = tmp_path_factory.mktemp("tiny")
    real = Adapter.read(BUILT_IN).base
    shutil.copyfile(real.file("tokenizer.json"), folder / "tokenizer.json")
    sizes = {"hidden_size": 128, "pooler_hidden_size": 128, "intermediate_size": 64}
    sizes |= {"num_attention_heads": 2, "num_hidden_layers": 2, "initializer_range": 0.1}
    torch.manual_seed(0)
    config = DebertaV2Config(**json.loads(real.file("config.json").read_text()) | sizes)
    model = DebertaV2ForSequenceClassification(config).float().eval()
    model.save_pretrained(folder)
    return folder, model


@pytest.fixture
def hub(tiny, monkeypatch):
    """Serves every base from the tiny one's folder, and lists the files that were asked for."""
    asked = []
    monkeypatch.setattr(Base, "file", lambda _, name: asked.append(name) or tiny[0] / name)
    monkeypatch.setenv("QUCO_DETECTOR_DIR", "detector")
    monkeypatch.setattr("quco.training.network._has_bfloat16", lambda: False)
    return asked


@pytest.fixture
def adapter_file(hub):
    start, chance = untrained(TINY, 2), np.random.default_rng(0)
    moved = {name: t + chance.normal(0, 0.05, t.shape) for name, t in start.tensors.items()}
    Adapter(TINY, moved).write(path := Path("own.safetensors"))
    return path


@pytest.fixture
def cases(hub):
    rows = (
        {"id": f"p{n}", "title": name, "section": "", "source": name, "text": "Set a timer."}
        for n, name in enumerate(("medquad", "uv"))
    )
    Path("passages.jsonl").write_text("\n".join(map(json.dumps, rows)))
    Path("cases.txt").write_text(CASES * 4)
    assert (
        bench("examples cases.txt --passages passages.jsonl --out examples.safetensors".split())
        == 0
    )
    return Path("examples.safetensors")


def ids_of(length):
    return np.random.default_rng(length).integers(4, 9000, length)


@pytest.mark.parametrize(("in_halves", "tolerance"), [(False, 0.002), (True, 0.05)])
@pytest.mark.parametrize("length", [7, 300])
def test_an_untrained_adapter_answers_as_transformers_does(
    tiny, hub, monkeypatch, in_halves, tolerance, length
):
    monkeypatch.setattr("quco.training.network._has_bfloat16", lambda: in_halves)
    ids, model = torch.tensor(ids_of(length))[None], tiny[1]
    padded = torch.nn.functional.pad(ids, (0, 9))
    order = [model.config.label2id[name] for name in ("entailment", "neutral", "contradiction")]
    network = Network(untrained(TINY, 2))
    ours = network(padded.to(network.device))[0][0, :3].cpu()
    assert torch.allclose(ours, model(ids).logits[0, order], atol=tolerance)


@pytest.mark.parametrize(("in_int8", "tolerance"), [(False, 0.005), (True, 0.06)])
@pytest.mark.parametrize("length", [7, 300])
def test_the_graph_answers_as_the_trained_network_does(adapter_file, in_int8, tolerance, length):
    folder = prepared(adapter_file, Path("detector"), in_int8)
    chances, marks = Detector(Files(folder, ("CPUExecutionProvider",)))._run(tuple(ids_of(length)))
    network = Network(Adapter.read(adapter_file))
    labels, tokens = network(torch.tensor(ids_of(length), device=network.device)[None])
    assert chances == pytest.approx(labels.softmax(-1)[0].tolist(), abs=tolerance)
    assert marks == pytest.approx(tokens.sigmoid()[0].tolist(), abs=tolerance)


def test_after_a_fetch_no_network_is_needed(adapter_file, hub, quco):
    status, out, _ = quco("fetch", "--judge", f"detector:{adapter_file}", "--detector-dir", "ahead")
    assert (status, "ahead" in out) == (0, True)
    hub.clear()
    rag = QuCo(kb=WIKI, judge=f"detector:{adapter_file}", detector_dir="ahead")
    (claim,) = rag.check("The build cache forgets its entries.").sentences[0].claims
    assert (hub, claim.code != "failed") == ([], True)


def test_a_detector_that_cannot_be_fetched_is_an_error_and_leaves_nothing(monkeypatch, quco):
    def offline(base, name):
        raise OSError("the hub cannot be reached")

    monkeypatch.setattr(Base, "file", offline)
    command = "check", "Team Marlin was founded in 2021.", "--kb", WIKI, "--detector-dir", "empty"
    status, _, errors = quco(*command)
    said = " ".join(errors.split())
    assert (status, "--judge none" in said, "cannot be reached" in said) == (2, True, True)
    assert not list(Path("empty").rglob("*.onnx"))
    assert [quco(*command, *flags)[0] for flags in (["--judge=none"], ["--preset=paper"])] == [0, 0]


@pytest.mark.parametrize(
    ("about", "cause"),
    [
        (None, "cannot be read as a detector adapter"),
        ({}, "not a detector adapter"),
        ({"kind": "quco detector adapter", "base": "b", "revision": "1", "format": "2"}, "upgrade"),
    ],
)
def test_a_bad_adapter_is_refused_at_the_start(about, cause):
    Path("own").write_text("no tensors")
    if about is not None:
        save_file({"bias": np.zeros(1)}, "own", about)
    with pytest.raises(QuCoError, match=cause):
        QuCo(kb=WIKI, judge="detector:own")


def test_a_written_case_gives_labels_and_marks_the_words_of_its_errors(tiny, cases):
    from tokenizers import Tokenizer

    decode, found = Tokenizer.from_file(str(tiny[0] / "tokenizer.json")).decode, set()
    for ids, marks, label, _ in read_examples(cases):
        start = np.flatnonzero(ids == 2)[1] + 1
        if "Fuel" in decode(ids[:start].tolist()):
            said, marked = ids[start:], marks[start:] == 1
            found.add((decode(said.tolist()), label, decode(said[marked].tolist())))
    titles_and_names = {
        one for one in found if one[1] in (Label.NO_CLAIM, Label.WRONG | Label.UNRELATED)
    }
    assert {label for _, label, _ in titles_and_names} == {
        Label.NO_CLAIM,
        Label.WRONG | Label.UNRELATED,
    }
    assert ("Good question.", Label.NO_CLAIM, "") in titles_and_names
    assert found - titles_and_names == {
        ("You may take it home if you are on call.", Label.SUPPORTED, ""),
        ("You may take it home at any time.", Label.CONTRADICTED, "at any time"),
        ("The depot pays for fuel.", Label.SUPPORTED, ""),
        ("Your depot pays for fuel.", Label.SUPPORTED, ""),
        ("The driver pays for fuel.", Label.CONTRADICTED, "driver"),
        ("Parking fines are refunded.", Label.NOT_STATED, ""),
    }


def test_ragtruths_test_split_gives_no_examples(tiny, cases):
    answer = {"text": "Vans are red.", "spans": [], "documents": ["Vans are red."]}
    material = Material(Path("passages.jsonl"), Encoder(tiny[0] / "tokenizer.json"), 0)
    material._found = lambda names, query: []
    counts = []
    for split in ("train", "test"):
        Path("ragtruth.jsonl").write_text(json.dumps(answer | {"split": split}))
        counts.append(len(list(material.of_ragtruth(Path("ragtruth.jsonl")))))
    assert counts == [2, 0]


def chance_of_the_labels(path, examples):
    chances = fitting.chances_of(Network(Adapter.read(Path(path))), examples, 4000)
    return np.mean(
        [
            (row * [e.label >> bit & 1 for bit in range(5)]).sum()
            for row, e in zip(chances, examples, strict=True)
        ]
    )


def test_training_learns_and_a_student_learns_from_it(cases, monkeypatch):
    monkeypatch.setattr(fitting, "_WARM_UP", 1)
    untrained(TINY, 2).write(Path("before"))
    command = f"train {cases} --base xsmall --epochs 12 --batch-tokens 2000"
    assert bench(f"{command} --out teacher".split()) == 0
    assert bench(f"{command} --teacher teacher --out student".split()) == 0
    examples = [example for example in read_examples(cases) if example.label]
    before, *after = (chance_of_the_labels(n, examples) for n in ("before", "teacher", "student"))
    assert min(after) > before + 0.2


def test_a_stopped_training_goes_on_where_it_was(cases, adapter_file, monkeypatch):
    monkeypatch.setattr(fitting, "_CHECKPOINT_SECONDS", 0)
    command = f"train {cases} --start {adapter_file} --batch-tokens 1000 --out".split()
    assert bench([*command, "whole"]) == 0
    loss, steps = fitting._loss, []

    def stopped_at_the_fourth(*arguments):
        steps.append(arguments)
        if len(steps) == 4:
            raise QuCoError("stopped")
        return loss(*arguments)

    monkeypatch.setattr(fitting, "_loss", stopped_at_the_fourth)
    assert [bench([*command, "resumed"]) for _ in range(2)] == [2, 0]
    assert steps[4][1][0].ids.tolist() == steps[3][1][0].ids.tolist()
    whole, resumed = (Adapter.read(Path(name)).tensors for name in ("whole", "resumed"))
    assert all(np.allclose(whole[name], resumed[name], atol=1e-4) for name in whole)


def test_an_adapter_of_format_1_opens_whole():
    adapter = Adapter.read(ROOT / "tests" / "formats" / "adapter-1.safetensors")
    assert adapter.base == ("owner/model", "0123abc")
    assert {name: t.tolist() for name, t in adapter.tensors.items()} == {"marks.bias": [-2]}


def test_a_teams_answers_adapt_the_detector_and_a_quarter_is_held_out(adapter_file, manual, quco):
    pair = {"question": "How long are invoices kept?", "right": KEEPS, "error": "never"}
    pair["wrong"] = KEEPS.replace("keeps", "never keeps")
    Path("set.jsonl").write_text("\n".join(json.dumps(pair | {"id": n}) for n in range(8)))
    flags = "--kb", manual, "--judge", f"detector:{adapter_file}", "--json"
    status, out, _ = quco("train", "detector", "set.jsonl", "--out", "new", *flags)
    found = json.loads(out)
    assert (status, found["held_out"], found["after"].keys()) == (0, 4, found["before"].keys())
    old, new = (Adapter.read(Path(name)).tensors for name in (adapter_file, "new"))
    assert not np.array_equal(old["classifier.weight"], new["classifier.weight"])
    assert quco("check", KEEPS, "--kb", manual, "--judge", "detector:new")[0] in (0, 1)
    assert quco("train", "detector", "set.jsonl", "--out", "set.jsonl", *flags)[0] == 2
