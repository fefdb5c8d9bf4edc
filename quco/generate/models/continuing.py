"""How each OpenAI-compatible server is made to go on with a partial answer."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from quco.generate.prompt import Message, asking_to_continue
from quco.settings import Continuation

# The `owned_by` of a server's model list tells which server it is.
_BY_OWNER: dict[str, Continuation] = {
    "vllm": "flags",
    "sglang": "flags",
    "llamacpp": "flags",
    "library": "prefill",  # Ollama
}
_FLAGS = {
    "continue_final_message": True,
    "add_generation_prompt": False,
    "chat_template_kwargs": {"enable_thinking": False},
}


def continuation_of(listed_models: Iterable[Mapping[str, Any]]) -> Continuation:
    """Every server understands an instruction; one that ignores a prefill does so silently."""
    owners = (str(model.get("owned_by")) for model in listed_models)
    return next(filter(None, map(_BY_OWNER.get, owners)), "instruct")


def fields_to_continue(
    messages: Sequence[Message], prefix: str, continuation: Continuation
) -> dict[str, Any]:
    if continuation == "instruct":
        return {"messages": asking_to_continue(messages, prefix)}
    prefilled = [*messages, {"role": "assistant", "content": prefix}]
    return {"messages": prefilled, **(_FLAGS if continuation == "flags" else {})}
