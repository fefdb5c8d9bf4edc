import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")
torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

from kb_adapter.errors import QuCoError  # noqa: E402
from quco.verify.nli import EntailmentModel  # noqa: E402

pytestmark = pytest.mark.slow

SMALL = "cross-encoder/nli-deberta-v3-xsmall"
WORDS = "[PAD] [UNK] [CLS] [SEP] [MASK] it rains is wet dry".split()
PREMISE = "Marie Curie was born in Warsaw in 1867 and moved to Paris in 1891."
PAIRS = [
    (PREMISE, "Marie Curie was born in Warsaw."),
    (PREMISE, "Marie Curie was born in Madrid."),
    (PREMISE, "Marie Curie liked to ride a bicycle."),
    ("The river floods in spring. " * 50 + PREMISE, "Marie Curie was born in Madrid."),
]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("QUCO_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        return EntailmentModel(SMALL)


def tiny(folder, *labels):
    """A random BERT in a folder."""
    torch.manual_seed(0)
    config = transformers.BertConfig(
        vocab_size=len(WORDS),
        hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        max_position_embeddings=32,
        initializer_range=0.5,
        id2label=dict(enumerate(labels)),
    )
    transformers.BertForSequenceClassification(config).save_pretrained(folder)
    vocabulary = {word: index for index, word in enumerate(WORDS)}
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    return str(folder)


def original(name, pairs):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(name)
    inputs = [tokenizer(*pair, return_tensors="pt") for pair in pairs]
    return [model(**given).logits[0].softmax(0).tolist() for given in inputs]


def test_it_tells_entailment_from_contradiction(model):
    entailed, contradicted, neither = model.chances(PAIRS[:3])
    assert entailed.entailed > 0.9
    assert contradicted.contradicted > 0.9
    assert sum(neither) < 0.5
    assert model.chances([]) == []


def test_int8_stays_close_to_the_original(model):
    for found, shares in zip(model.chances(PAIRS), original(SMALL, PAIRS), strict=True):
        assert found == pytest.approx((shares[1], shares[0]), abs=0.05)


def test_other_pairs_and_threads_change_no_score(model):
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(lambda pair: model.chances([pair])[0], PAIRS * 2))
    assert alone == model.chances(PAIRS) * 2


def test_the_premise_is_cut_first(model):
    hypothesis = "The river floods in spring. " * 50
    pair = model._encode("word " * 10_000, hypothesis)
    assert len(pair) == 512
    assert model._tokenizer.decode(pair.ids).endswith(hypothesis.strip())


@pytest.mark.parametrize("text", ["", "\ud800", "word " * 100_000], ids=["empty", "lone", "long"])
def test_any_text_gets_chances(model, text):
    (found,) = model.chances([(text, text)])
    assert 0 <= sum(found) <= 1.001


@pytest.mark.parametrize("text", ["a [SEP] b", "[CLS][SEP][MASK][PAD]", "［SEP］"])
def test_special_tokens_in_a_text_stay_text(model, text):
    special = {model._tokenizer.token_to_id(word) for word in WORDS[:5] if word != "[UNK]"}
    assert sum(token in special for token in model._encode(text, text).ids) == 3


def test_labels_are_read_from_the_config_and_a_changed_folder_is_exported_anew(tmp_path, capfd):
    pairs = [("it rains", "it is wet"), ("it is dry " * 6, "wet")]
    name = tiny(tmp_path / "model", "NEUTRAL", "CONTRADICTION", "ENTAILMENT")
    for found, shares in zip(
        EntailmentModel(name).chances(pairs), original(name, pairs), strict=True
    ):
        assert found == pytest.approx((shares[2], shares[1]), abs=1e-4)

    tiny(tmp_path / "model", "not_entailment", "entailment")
    (found,) = EntailmentModel(name).chances(pairs[:1])
    assert found == pytest.approx((original(name, pairs)[0][1], 0), abs=1e-4)
    assert len(list(tmp_path.glob("cache/judge/*/*/model.onnx"))) == 1
    assert capfd.readouterr().out == ""


def test_a_later_start_needs_no_torch(tmp_path):
    name = tiny(tmp_path / "model", "entailment", "neutral")
    expected = EntailmentModel(name).chances([("it rains " * 40, "wet")])
    script = (
        "import json, sys; sys.modules.update(torch=None, transformers=None, onnx=None)\n"
        "from quco.verify.nli import EntailmentModel\n"
        "print(json.dumps(EntailmentModel(sys.argv[1]).chances([('it rains ' * 40, 'wet')])))"
    )
    output = subprocess.check_output([sys.executable, "-c", script, name], env=os.environ)
    assert json.loads(output) == [list(expected[0])]


def test_a_model_without_an_entailment_label_is_refused(tmp_path):
    with pytest.raises(QuCoError, match=r"needs an entailment label.*positive"):
        EntailmentModel(tiny(tmp_path / "model", "positive", "negative"))


@pytest.mark.parametrize("fault", ["pickled", "damaged", "no tokenizer", "no folder"])
def test_a_model_that_cannot_be_loaded_gives_one_line(tmp_path, fault):
    folder = tmp_path / "model"
    name = tiny(folder, "entailment", "neutral")
    if fault == "pickled":
        weights = transformers.BertForSequenceClassification.from_pretrained(name).state_dict()
        torch.save(weights, folder / "pytorch_model.bin")
        (folder / "model.safetensors").unlink()
    elif fault == "damaged":
        (folder / "model.safetensors").write_bytes(b"nonsense")
    elif fault == "no tokenizer":
        (folder / "tokenizer.json").unlink()
    else:
        name = str(tmp_path / "missing")
    with pytest.raises(QuCoError, match=r"\Acannot load the model .+\Z"):
        EntailmentModel(name)
    assert not list(tmp_path.glob("cache/judge/*/*/model.onnx"))
