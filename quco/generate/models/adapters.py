"""A LoRA adapter on a Transformers model: new, or from its folder."""

from pathlib import Path
from typing import Any

from peft import LoraConfig, PeftModel, get_peft_model
from safetensors import SafetensorError
from torch.nn import Linear

from quco.model import ModelError

WEIGHTS = "adapter_model.safetensors"


def with_new_adapter(model: Any, rank: int, layers: int | None) -> Any:
    """On the last `layers` alone, no gradient has to pass through the others."""
    depth = model.config.get_text_config().num_hidden_layers
    marks = tuple(f".{layer}." for layer in range(depth)[-(layers or depth) :])
    targets = [
        name
        for name, module in model.named_modules()
        if (isinstance(module, Linear) or type(module).__name__ == "Conv1D")
        and any(mark in name for mark in marks)
    ]
    config = LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=targets, task_type="CAUSAL_LM")
    return get_peft_model(model, config)


def with_adapter(model: Any, folder: Path) -> Any:
    if not (folder / WEIGHTS).is_file():  # PEFT would take a pickle, or ask the hub
        raise ModelError(f"{folder}: no adapter is there ({WEIGHTS} is missing)")
    try:
        return PeftModel.from_pretrained(model, folder)
    except (OSError, RuntimeError, SafetensorError, TypeError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(f"{folder}: damaged, or for another model: {cause}") from error
