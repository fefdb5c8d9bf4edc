"""The detector in PyTorch: a frozen DeBERTa-v3, with a low-rank adapter and new heads."""

import json
from collections.abc import Callable, Mapping
from functools import cache

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from quco.verify.detector.adapter import LABELS, Adapter, Base
from quco.verify.detector.positions import HEAD_SIZE, SCALE, rows_for

Weights = Mapping[str, Tensor]

_PROJECTIONS = [f"attention.self.{part}_proj" for part in ("query", "key", "value")]
_LINEARS = *_PROJECTIONS, "attention.output.dense", "intermediate.dense", "output.dense"
_BELOW_THE_LAYERS = "embeddings.", "encoder.LayerNorm."


class Network:
    def __init__(self, start: Adapter, kept_layers: int = 0) -> None:
        """The lowest `kept_layers` stay as they are, which makes a step much cheaper."""
        self._base = start.base
        self.device = device = "cuda" if torch.cuda.is_available() else "cpu"
        self._adapted = {
            name: torch.tensor(tensor, dtype=torch.float32, device=device)
            for name, tensor in start.tensors.items()
        }
        self._in_halves = _has_bfloat16()
        frozen = {
            name: one.to(device, torch.bfloat16 if self._is_halved(name, one) else torch.float32)
            for name, one in _weights_of(start.base).items()
        }
        kept = (*_BELOW_THE_LAYERS, *_layers_in(frozen)[:kept_layers]) if kept_layers else ()
        self.own = {
            name: one.requires_grad_()
            for name, one in self._adapted.items()
            if not name.startswith(kept)
        }
        self._all = frozen | self._adapted
        self._layers = [
            {n.removeprefix(prefix): one for n, one in self._all.items() if n.startswith(prefix)}
            for prefix in _layers_in(frozen)
        ]
        self._layer = _fused_layer if device == "cuda" else _layer

    def adapter(self) -> Adapter:
        return Adapter(
            self._base, {n: one.detach().cpu().numpy() for n, one in self._adapted.items()}
        )

    def __call__(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """The logits of the labels, and of each token's mark."""
        weights = self._all
        rows = torch.from_numpy(rows_for(ids.shape[1] + 1)).to(self.device, non_blocking=True)
        places = _normed(weights, "encoder", weights["encoder.rel_embeddings.weight"])
        ahead, behind = places[rows[1:]], places[rows.flip(0)[1:]]
        embedded = weights["embeddings.word_embeddings.weight"][ids]
        states = below = _normed(weights, "embeddings", embedded)
        padding = (ids == 0)[:, None, None, :] * -1e4
        with torch.autocast(self.device, torch.bfloat16, enabled=self._in_halves):
            for layer in self._layers:
                is_last = layer is self._layers[-1]
                below, states = states, self._layer(layer, states, ahead, behind, padding, is_last)
        pooled = functional.gelu(_linear(weights, "pooler.dense", states[:, 0]))
        return _linear(weights, "classifier", pooled), _linear(weights, "marks", below)[..., 0]

    def _is_halved(self, name: str, tensor: Tensor) -> bool:
        return self._in_halves and name.startswith("encoder.layer.") and tensor.ndim == 2


def untrained(base: Base, rank: int) -> Adapter:
    """One that answers as the entailment model does."""
    frozen = _weights_of(base)
    order = json.loads(base.file("config.json").read_bytes())["label2id"]
    tensors = {name: one for name, one in frozen.items() if one.ndim == 1}
    alike = [
        order[name] for name in ("entailment", "neutral", "contradiction", "neutral", "neutral")
    ]
    shares = torch.tensor([1, 1, 1, 0.5, 0.5])[:, None]
    tensors["classifier.weight"] = frozen["classifier.weight"][alike] * shares
    tensors["classifier.bias"] = torch.zeros(len(LABELS))
    tensors["marks.weight"] = torch.zeros_like(frozen["classifier.weight"][:1])
    tensors["marks.bias"] = torch.tensor([-2.0])
    for name in ("pooler.dense", *(a + b for a in _layers_in(frozen) for b in _LINEARS)):
        outputs, inputs = frozen[f"{name}.weight"].shape
        tensors[f"{name}.up"] = torch.zeros(outputs, rank)
        tensors[f"{name}.down"] = torch.randn(rank, inputs) * inputs**-0.5
    return Adapter(base, {name: one.float().numpy() for name, one in tensors.items()})


def _has_bfloat16() -> bool:
    return torch.cuda.is_available() or torch.cpu._is_avx512_bf16_supported()


def _weights_of(base: Base) -> dict[str, Tensor]:
    stored = load_file(base.file("model.safetensors"))
    return {name.removeprefix("deberta."): one for name, one in stored.items()}


def _layers_in(weights: Weights) -> list[str]:
    depth = sum(name.endswith("intermediate.dense.weight") for name in weights)
    return [f"encoder.layer.{number}." for number in range(depth)]


def _layer(
    weights: Weights, states: Tensor, ahead: Tensor, behind: Tensor, padding: Tensor, is_last: bool
) -> Tensor:
    def by_head(name: str, rows: Tensor) -> Tensor:
        return torch.unflatten(_linear(weights, name, rows), -1, (-1, HEAD_SIZE)).transpose(-2, -3)

    def added(name: str, new: Tensor, residual: Tensor) -> Tensor:
        return _normed(weights, name, residual + _linear(weights, f"{name}.dense", new))

    query, key, value = (by_head(name, states) for name in _PROJECTIONS)
    query = query * SCALE
    of_queries = query @ by_head(_PROJECTIONS[1], behind).mT
    of_keys = key @ (by_head(_PROJECTIONS[0], ahead) * SCALE).mT
    # PyTorch's own attention falls back to float32 on a CPU where the bias needs a gradient.
    scores = query @ key.mT + _skewed(of_queries) + _skewed(of_keys).mT + padding.to(query.dtype)
    mixed = scores.softmax(-1) @ value
    if is_last:  # the classifier reads only the first token
        mixed, states = mixed[:, :, :1], states[:, :1]
    states = added("attention.output", mixed.transpose(1, 2).flatten(2), states)
    return added("output", functional.gelu(_linear(weights, "intermediate.dense", states)), states)


def _fused_layer(
    weights: Weights, states: Tensor, ahead: Tensor, behind: Tensor, padding: Tensor, is_last: bool
) -> Tensor:
    """Compiled once for all sizes of a batch, with those of the weights fixed."""
    for tensor, axes in ((states, (0, 1)), (ahead, (0,)), (behind, (0,)), (padding, (0, 3))):
        torch._dynamo.maybe_mark_dynamic(tensor, axes)
    return _compiled_layer()(weights, states, ahead, behind, padding, is_last)


@cache
def _compiled_layer() -> Callable[..., Tensor]:
    return torch.compile(_layer)


def _skewed(band: Tensor) -> Tensor:
    """result[i, j] = band[i, n - 1 - i + j]"""
    count = band.shape[-2]
    flat = band.flatten(-2).narrow(-1, count - 1, count * (2 * count - 1))
    return torch.unflatten(flat, -1, (count, 2 * count - 1))[..., :count]


def _linear(weights: Weights, name: str, rows: Tensor) -> Tensor:
    result = functional.linear(rows, weights[f"{name}.weight"], weights[f"{name}.bias"])
    if f"{name}.up" in weights:
        return result + rows @ weights[f"{name}.down"].T @ weights[f"{name}.up"].T
    return result


def _normed(weights: Weights, name: str, rows: Tensor) -> Tensor:
    factors = weights[f"{name}.LayerNorm.weight"], weights[f"{name}.LayerNorm.bias"]
    return functional.layer_norm(rows, rows.shape[-1:], *factors, eps=1e-7)
