"""Model back ends. Each loads its libraries only when it is chosen."""

import logging
import os
from importlib.util import find_spec

from kb_adapter.base.errors import QuCoError, needs_extra
from quco.generate.models.function import ModelFunction, model_of
from quco.model import Model
from quco.settings import Settings

__all__ = ["DEFAULT_MODEL", "ModelFunction", "named", "open_model"]

log = logging.getLogger(__name__)

DEFAULT_MODEL = "allenai/OLMo-2-0425-1B-Instruct"


def open_model(ready: Model | ModelFunction | None, settings: Settings) -> Model:
    """The user's own model or function, or else the one that the settings name."""
    if settings.adapter and (ready or settings.base_url or settings.backend != "transformers"):
        raise QuCoError("an adapter needs a Transformers model in this process")
    if isinstance(ready, Model):
        return ready
    if callable(ready):
        return model_of(ready)
    if ready is not None:
        raise QuCoError("model must be a name, a function, or an object with stream(request)")
    if settings.base_url is not None:
        from quco.generate.models.server import ServerModel

        return ServerModel(settings.base_url, settings)
    name = settings.model or DEFAULT_MODEL
    if find_spec(settings.backend):
        log.info("Loading %s (downloaded on first use)", name)
    if settings.backend == "vllm":
        # Standard output is for the answer. vLLM reads this as it is imported.
        os.environ.setdefault("VLLM_LOGGING_STREAM", "ext://sys.stderr")
        with needs_extra("vllm", "Running vLLM in process"):
            from quco.generate.models.vllm import VLLMModel
        return VLLMModel.load(name)
    with needs_extra("local", "Running a model in process (without --base-url)"):
        from quco.generate.models.transformers import TransformersModel
    return TransformersModel.load(name, settings.adapter)


def named(settings: Settings, model: Model) -> Settings:
    """With the model's name even where it was left to the server or the default."""
    name = settings.model or getattr(model, "name", None)
    return settings.model_copy(update={"model": name if isinstance(name, str) else None})
