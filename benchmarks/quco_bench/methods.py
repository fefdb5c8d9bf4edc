"""The methods by name. `paper+bm25` is `paper` with another retriever."""

from dataclasses import dataclass
from typing import Any, get_args

from kb_adapter import passages
from kb_adapter.errors import QuCoError

RETRIEVERS = get_args(passages.Method)

# What each changes in the settings. Those without a preset are baselines.
_SETTINGS: dict[str, dict[str, Any]] = {
    **{name: {} for name in ("none", "sr-rag", "fs-rag", "fl-rag", "flare", "dragin")},
    "paper": {"preset": "paper"},
    "stage1": {"preset": "paper", "max_repairs": 0},
    "stage2": {"preset": "paper", "entity_threshold": 0},
    **{
        f"without-{part}": {"preset": "default"}
        for part in ("focus", "pairs", "hop", "dates", "repairs")
    },
    "default": {"preset": "default"},
}
NAMES = tuple(_SETTINGS)
_BY_KEY = {name.replace("-", ""): name for name in NAMES} | dict.fromkeys(
    ("noretrieval", "worag"), "none"
)


@dataclass(frozen=True)
class Method:
    kind: str
    retriever: str = ""

    @classmethod
    def named(cls, text: str) -> "Method":
        kind, _, retriever = text.lower().partition("+")
        key = "".join(filter(str.isalnum, kind)).removeprefix("quco").removesuffix("only")
        if key not in _BY_KEY or retriever not in ("", *RETRIEVERS):
            raise QuCoError(
                f"no method '{text}': choose from {', '.join(NAMES)}, "
                f"optionally with +{', +'.join(RETRIEVERS)}"
            )
        return cls(_BY_KEY[key], retriever)

    @property
    def name(self) -> str:
        return "+".join(filter(None, (self.kind, self.retriever)))

    @property
    def settings(self) -> dict[str, Any]:
        return _SETTINGS[self.kind] | ({"retriever": self.retriever} if self.retriever else {})
