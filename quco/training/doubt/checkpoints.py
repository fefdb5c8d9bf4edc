"""A training's folder: its recipe, its frozen answers, its latest state, and the adapter."""

import tempfile
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.storage import write_atomically
from quco.generate.models.adapters import WEIGHTS

_STATE = "checkpoint.safetensors"


def save_checkpoint(folder: Path, model: Any, optimizer: torch.optim.Optimizer, step: int) -> None:
    """One file, so that a kill never leaves weights and optimiser at different steps."""
    tensors = {"step": torch.tensor(step)}
    for name, parameter in _trained(model).items():
        tensors[name] = parameter.detach()
        tensors |= {f"{name}:{key}": value for key, value in optimizer.state[parameter].items()}
    write_atomically(folder / _STATE, save({name: t.cpu() for name, t in tensors.items()}))
    with tempfile.TemporaryDirectory() as draft:
        model.save_pretrained(draft, save_embedding_layers=False)  # or it would ask the hub
        for name in ("adapter_config.json", WEIGHTS):
            write_atomically(folder / name, (Path(draft) / name).read_bytes())


def load_checkpoint(folder: Path, model: Any, optimizer: torch.optim.Optimizer) -> int:
    """The steps that are done."""
    path = folder / _STATE
    if not path.exists():
        return 0
    try:
        tensors = load(path.read_bytes())
        for name, parameter in _trained(model).items():
            parameter.data.copy_(tensors[name])
            if f"{name}:step" in tensors:
                moments = {key: tensors[f"{name}:{key}"] for key in ("exp_avg", "exp_avg_sq")}
                optimizer.state[parameter] = {"step": tensors[f"{name}:step"]} | {
                    key: moment.to(parameter.device) for key, moment in moments.items()
                }
        return int(tensors["step"])
    except (KeyError, RuntimeError, SafetensorError) as error:
        raise QuCoError(f"{path}: damaged; delete it to train from the start") from error


def _trained(model: Any) -> dict[str, torch.nn.Parameter]:
    return {name: weights for name, weights in model.named_parameters() if weights.requires_grad}
