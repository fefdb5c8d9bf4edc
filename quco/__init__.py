"""QuCo stops a language model from stating facts it has no evidence for."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kb_adapter.base.errors import QuCoError
    from quco.infinigram import open_corpus
    from quco.jury import Juror, Jury
    from quco.proxy.client import wrap
    from quco.rag import QuCo
    from quco.results import Answer, Report
    from quco.settings import Settings

__all__ = [
    "Answer",
    "Juror",
    "Jury",
    "QuCo",
    "QuCoError",
    "Report",
    "Settings",
    "open_corpus",
    "wrap",
]

# Loaded on first use, so that the command starts at once.
_HOMES = {
    "Answer": "quco.results",
    "Juror": "quco.jury",
    "Jury": "quco.jury",
    "QuCo": "quco.rag",
    "QuCoError": "kb_adapter.base.errors",
    "Report": "quco.results",
    "Settings": "quco.settings",
    "open_corpus": "quco.infinigram",
    "wrap": "quco.proxy.client",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'quco' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
