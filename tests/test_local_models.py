"""The in-process back ends, with a real small model and its real tokenizer."""

import asyncio
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, MistralConfig

from conftest import WIKI
from fakes import Statistics
from quco import QuCo, QuCoError
from quco.generate import Request
from quco.generate.models.templates import ChatTemplate
from quco.generate.models.transformers import TransformersModel

pytestmark = pytest.mark.slow

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="module")
def tokenizer():
    return AutoTokenizer.from_pretrained(NAME)


@pytest.fixture(scope="module")
def network():
    return AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.float32)


def request(question, prefix="", max_tokens=12):
    return Request([{"role": "user", "content": question}], prefix, max_tokens)


def text_from(model, *arguments):
    return "".join(chunk.text for chunk in model.stream(request(*arguments)))


def test_samples_have_the_states_that_each_has_alone(network, tokenizer):
    model, asked = TransformersModel(network, tokenizer), request("Name a colour.", max_tokens=8)
    before = text_from(model, "Name a colour.")
    samples, usage = model.samples(replace(asked, temperature=1), 6)
    assert len({sample.ids for sample in samples}) > 2
    assert usage.completion_tokens == sum(len(sample.ids) for sample in samples)

    prompt = ChatTemplate(tokenizer).token_ids(asked)
    for sample in samples:
        with torch.inference_mode():
            alone = network(torch.tensor([[*prompt, *sample.ids]]), output_hidden_states=True)
        assert sample.state == pytest.approx(alone.hidden_states[15][0, -1].tolist(), abs=0.01)
        chances = alone.logits[0, len(prompt) - 1 : -1].softmax(dim=-1)
        for row, token in zip(chances, sample.ids, strict=True):
            assert row[row > row[token]].sum() < 0.9
        assert "." not in tokenizer.decode(sample.ids[:-1])
    assert text_from(model, "Name a colour.") == before


def test_a_sliding_window_is_refused_for_samples(tokenizer):
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "sliding_window": 4}
    config = MistralConfig(
        vocab_size=len(tokenizer), num_attention_heads=1, num_key_value_heads=1, **sizes
    )
    model = TransformersModel(AutoModelForCausalLM.from_config(config), tokenizer)
    with pytest.raises(QuCoError, match="full attention"):
        model.samples(replace(request("Hello"), temperature=1), 2)


def test_a_real_model_invents_a_fact_and_is_asked_again_and_the_reader_is_told():
    # A corpus in which the name is common keeps stage 1 from handing over the answer.
    corpus = Statistics({"Team Kestrel": 10**6})
    rag = QuCo(NAME, kb=WIKI, corpus=corpus, max_tokens=90, top_k=1)
    answer = rag.answer("In which city is Team Kestrel based?")
    first = answer.sentences[0]
    assert ("Tromsø" in first.text, first.status) == (False, "unsupported")
    assert (answer.usage.model_calls > 1, rag.settings.hedge in answer.text) == (True, True)


@pytest.mark.parametrize("question", ["Name a colour.", "Repeat after me: 日本語 😀😀😀"])
def test_decoding_equals_the_librarys_own(network, tokenizer, question):
    inputs = tokenizer.apply_chat_template(
        [{"role": "user", "content": question}], add_generation_prompt=True, return_tensors="pt"
    )
    ids = network.generate(**inputs, max_new_tokens=24, do_sample=False)[0]
    expected = tokenizer.decode(ids[inputs["input_ids"].shape[1] :], skip_special_tokens=True)
    assert text_from(TransformersModel(network, tokenizer), question, "", 24) == expected.rstrip(
        "\ufffd"
    )


def test_a_repair_reuses_the_cache_and_gets_the_same_text(network, tokenizer):
    question = "Tell me about the lighthouses of Norway. " * 10
    repair = f"{question}\nThey are red.", "The lighthouses are"
    expected = text_from(TransformersModel(network, tokenizer), *repair)

    model, fed = TransformersModel(network, tokenizer), []
    text_from(model, question)
    with network.get_input_embeddings().register_forward_hook(
        lambda module, inputs, output: fed.append(output.shape[1])
    ):
        assert text_from(model, *repair) == expected
    assert fed[0] < 25 < len(tokenizer.encode(question))


def test_concurrent_calls_do_not_disturb_each_other(network, tokenizer):
    model = TransformersModel(network, tokenizer)
    questions = [f"What is the capital of {country}?" for country in ("France", "Peru", "Japan")]
    alone = [text_from(model, question) for question in questions]
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(lambda question: text_from(model, question), questions)) == alone


def test_a_prompt_beyond_the_context_is_refused(network, tokenizer):
    with pytest.raises(QuCoError, match="context holds 8,192"):
        text_from(TransformersModel(network, tokenizer), "word " * 9000)


def test_users_text_is_never_a_control_token(tokenizer):
    def controls(question):
        return ChatTemplate(tokenizer).token_ids(request(question)).count(tokenizer.eos_token_id)

    assert controls(f"a {tokenizer.eos_token} b") == controls("a b")


def test_mistrals_tokenizer_renders_the_chat_itself():
    class MistralTokenizer:  # as vLLM's, it has no `chat_template`
        all_special_tokens = ("[INST]",)

        def apply_chat_template(self, messages, tokenize, return_dict):
            return [1, 3, len(messages), 4]

        def encode(self, text, add_special_tokens):
            return [1] * add_special_tokens + list(text.encode())

    asked = replace(request("Well?"), prefix="A")
    assert ChatTemplate(MistralTokenizer()).token_ids(asked) == [1, 3, 1, 4, 65]


def test_a_thought_that_the_template_opens_is_closed(tokenizer, monkeypatch):
    monkeypatch.setattr(tokenizer, "chat_template", "{{ messages[0].content }}<think>\n")
    assert "</think>" in tokenizer.decode(ChatTemplate(tokenizer).token_ids(request("Well?")))


def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(QuCoError, match="cannot load the model"):
        QuCo(tmp_path, kb=WIKI).answer("Well?")


def test_vllm_requests_are_continued_and_aborted(tokenizer, monkeypatch):
    """vLLM needs a GPU, so a stand-in plays its engine."""
    replies = [
        "Hi! Team Kestrel is based in Oslo. Oslo is far. More. More.",
        " Team Kestrel is based in Tromsø.",
    ]
    prompts, completed = [], []

    class Engine:
        model_config = SimpleNamespace(max_model_len=4096)
        get_tokenizer = staticmethod(lambda: tokenizer)
        from_engine_args = staticmethod(lambda arguments: Engine())

        async def generate(self, prompt, sampling_params, request_id):
            prompts.append(tokenizer.decode(prompt))
            ended = False
            try:
                for character in replies[len(prompts) - 1]:
                    await asyncio.sleep(0)
                    new = SimpleNamespace(text=character, token_ids=[0], finish_reason=None)
                    asked = sampling_params["logprobs"] is not None
                    new.logprobs = [{0: SimpleNamespace(logprob=-0.5)}] if asked else None
                    yield SimpleNamespace(outputs=[new])
                ended = True
            finally:
                completed.append(ended)

    stand_in = SimpleNamespace(
        AsyncEngineArgs=dict,
        SamplingParams=dict,
        VLLMError=LookupError,
        tokens_input=list,
        RequestOutputKind=SimpleNamespace(DELTA=1),
        AsyncLLM=Engine,
        __spec__=SimpleNamespace(),
    )
    for module in ("", ".exceptions", ".inputs", ".sampling_params", ".v1.engine.async_llm"):
        monkeypatch.setitem(sys.modules, f"vllm{module}", stand_in)
    try:
        rag = QuCo("any", backend="vllm", kb=WIKI, model_signals=["logprobs"], preset="paper")
        answer = rag.answer("Where is Team Kestrel based?")
    finally:
        del sys.modules["quco.generate.models.vllm"]

    assert answer.text == "Hi! Team Kestrel is based in Tromsø."
    assert prompts[1].endswith("assistant\nHi!")
    assert completed == [False, True]
    assert answer.signals["logprob_mean"] == -0.5
    assert os.environ.pop("VLLM_LOGGING_STREAM") == "ext://sys.stderr"
