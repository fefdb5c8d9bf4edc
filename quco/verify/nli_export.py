"""Writes an entailment model as ONNX, for `nli`. Only this needs PyTorch."""

import json
import warnings
from pathlib import Path
from typing import Any

import onnx  # noqa: F401  # the exporter would miss it only after all its work
import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

_MAX_TOKENS = 512


def export(source: str, folder: Path) -> None:
    config = AutoConfig.from_pretrained(source, trust_remote_code=False)
    labels = {str(label).lower(): index for index, label in config.id2label.items()}
    entailed, contradicted = (
        next((index for label, index in labels.items() if label.startswith(stem)), None)
        for stem in ("entail", "contradict")
    )
    if entailed is None or len(labels) < 2:
        raise ValueError(f"it needs an entailment label and another, but has {list(labels)}")
    tokenizer: Any = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    if len(tokenizer) <= len(tokenizer.all_special_ids):  # Transformers makes up an empty one
        raise ValueError("it has no tokenizer")
    model, report = AutoModelForSequenceClassification.from_pretrained(
        source,
        dtype=torch.float32,
        attn_implementation="eager",
        use_safetensors=True,  # the other format is a pickle
        trust_remote_code=False,
        output_loading_info=True,
    )
    if report["missing_keys"]:  # they would be random
        raise ValueError(f"its weights lack {min(report['missing_keys'])}")
    model.eval().requires_grad_(False)
    positions = getattr(config, "max_position_embeddings", _MAX_TOKENS)
    max_tokens = min(_MAX_TOKENS, positions, tokenizer.model_max_length)

    example = tokenizer("It rains in the town.", "It is wet.", return_tensors="pt")
    inputs = {"ids": example["input_ids"]}
    if "token_type_ids" in example and getattr(config, "type_vocab_size", 0) > 1:
        inputs["types"] = example["token_type_ids"]
    graph = _Deberta(model) if _is_deberta_v3(config) else _Plain(model)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            graph.eval(),
            tuple(inputs.values()),
            str(folder / "model.onnx"),
            input_names=list(inputs),
            dynamic_axes={name: {1: "tokens"} for name in inputs},
            opset_version=20,
            dynamo=False,  # the newer exporter needs a further package
        )
    settings = {"entailed": entailed, "contradicted": contradicted, "max_tokens": max_tokens}
    (folder / "settings.json").write_text(json.dumps(settings))
    (folder / "tokenizer.json").write_text(json.dumps(_described(tokenizer)))


def _described(tokenizer: Any) -> Any:
    described = json.loads(tokenizer.backend_tokenizer.to_str())
    if described["model"]["type"] == "Unigram":
        # Its vocabulary has "[SEP]" as a piece, at a score that beats spelling it out.
        special = set(tokenizer.all_special_tokens)
        for entry in described["model"]["vocab"]:
            if entry[0] in special:
                entry[1] = -1e4
    return described | {"padding": None, "truncation": None}


def _is_deberta_v3(config: Any) -> bool:
    return (
        config.model_type == "deberta-v2"
        and config.relative_attention
        and getattr(config, "share_att_key", False)
        and set(config.pos_att_type or ()) == {"c2p", "p2c"}
        and not getattr(config, "conv_kernel_size", 0)
    )


class _Plain(nn.Module):
    """Any other architecture, as it is and in float32."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: Tensor, types: Tensor | None = None) -> Any:
        optional = {} if types is None else {"token_type_ids": types}
        return self.model(input_ids=ids, **optional).logits


class _Deberta(nn.Module):
    """DeBERTa-v3 for one unpadded pair, in int8, with its positions projected beforehand."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model, self.layers = model, model.deberta.encoder.layer
        self.heads = model.config.num_attention_heads
        self.width = self.layers[0].attention.self.attention_head_size
        table = model.deberta.encoder.get_rel_embedding()
        distances = model.deberta.encoder.get_rel_pos(torch.zeros(1, _MAX_TOKENS, 1))[0]
        self.buckets = (distances + len(table) // 2).clamp(0, len(table) - 1)
        self.positions = [
            (self._by_head(own.key_proj(table)), self._by_head(own.query_proj(table)))
            for own in (layer.attention.self for layer in self.layers)
        ]
        for name, module in list(self.layers.named_modules()):
            if isinstance(module, nn.Linear):
                self.layers.set_submodule(name, _Int8Linear(module))
        words = model.deberta.embeddings.word_embeddings
        words.half().register_forward_hook(lambda _, __, rows: rows.float())  # most of the file

    def forward(self, ids: Tensor, types: Tensor | None = None) -> Any:
        states = self.model.deberta.embeddings(ids, types)[0]
        count = ids.size(1)
        buckets = self.buckets[:count, :count]
        low, high = buckets.min(), buckets.max() + 1  # a short pair meets few of the distances
        by_query = (buckets - low).expand(self.heads, count, count)
        by_key = by_query.transpose(1, 2)
        for layer, (position_keys, position_queries) in zip(
            self.layers, self.positions, strict=True
        ):
            own = layer.attention.self
            keys = self._by_head(own.key_proj(states))
            values = self._by_head(own.value_proj(states))
            if layer is self.layers[-1]:  # the classifier reads only the first token
                states, by_query, by_key = states[:1], by_query[:, :1], by_key[:, :, :1]
            queries = self._by_head(own.query_proj(states))
            scores = (
                _dots(queries, keys)
                + _dots(queries, position_keys[:, low:high]).gather(2, by_query)
                + _dots(keys, position_queries[:, low:high]).gather(2, by_key).transpose(1, 2)
            )
            mixed = (scores * (3 * self.width) ** -0.5).softmax(-1) @ values
            mixed = mixed.transpose(0, 1).reshape(-1, self.heads * self.width)
            states = layer.attention.output(mixed, states)
            states = layer.output(layer.intermediate(states), states)
        return self.model.classifier(self.model.pooler(states[None]))

    def _by_head(self, rows: Tensor) -> Tensor:
        return rows.reshape(-1, self.heads, self.width).transpose(0, 1).contiguous()


def _dots(left: Tensor, right: Tensor) -> Tensor:
    return left @ right.transpose(1, 2)


class _Int8Linear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight = linear.weight.T
        # Without VNNI, x86 adds the products of two neighbours in 16 bits, which must not overflow.
        neighbours = (weight[:-1:2] + weight[1::2]).abs().amax(0)
        self.scale = torch.maximum(neighbours, weight.abs().amax(0)).clamp(min=1e-9) / 127
        self.weight = (weight / self.scale).round().to(torch.int8).contiguous()
        self.bias = linear.bias

    def forward(self, rows: Tensor) -> Any:
        # Each token gets its own scale: a few have outliers that would round the rest to zero.
        peaks = rows.abs().amax(-1, keepdim=True) + 1e-9
        return _Int8Product.apply(rows / peaks, self.weight, self.scale) * peaks + self.bias  # type: ignore[no-untyped-call]


class _Int8Product(torch.autograd.Function):
    """Stands for an operator of ONNX Runtime. Tracing needs only the shape of its result."""

    @staticmethod
    def forward(_: Any, rows: Tensor, weight: Tensor, scale: Tensor) -> Tensor:
        return rows.new_zeros(rows.shape[0], weight.shape[1])

    @staticmethod
    def symbolic(graph: Any, rows: Any, weight: Any, scale: Any) -> Any:
        product = graph.op("com.microsoft::DynamicQuantizeMatMul", rows, weight, scale)
        return product.setType(rows.type().with_sizes([None, weight.type().sizes()[1]]))
