"""The methods by name. `paper+bm25` is `paper` with another retriever, and `etc@2` is
`etc` with another threshold."""

import re
from dataclasses import dataclass
from typing import Any, get_args

from kb_adapter.base.errors import QuCoError
from kb_adapter.content import passages

RETRIEVERS = get_args(passages.Method)

# Those that watch the model's own doubt, with their thresholds: the usual one, and HotpotQA's.
# FLARE's and DRAGIN's are those of QuCo-RAG for OLMo, and the others those of their authors' code.
_THRESHOLDS = {"flare": (0.1, 0.08), "dragin": (1.0, 1.3), "etc": (1.3, 1.3), "seakr": (-6.0, -6.0)}

# What each changes in the settings. Those without a preset are baselines.
_SETTINGS: dict[str, dict[str, Any]] = {
    **{name: {} for name in ("none", "sr-rag", "fs-rag", "fl-rag", *_THRESHOLDS)},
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
    threshold: float | None = None

    @classmethod
    def named(cls, text: str) -> "Method":
        kind, _, retriever = text.lower().partition("+")
        kind, at, number = kind.partition("@")
        key = "".join(filter(str.isalnum, kind)).removeprefix("quco").removesuffix("only")
        if key not in _BY_KEY or retriever not in ("", *RETRIEVERS):
            raise QuCoError(
                f"no method '{text}': choose from {', '.join(NAMES)}, "
                f"optionally with +{', +'.join(RETRIEVERS)}"
            )
        if at and not (key in _THRESHOLDS and re.fullmatch(r"-?\d{1,4}(\.\d{1,4})?", number)):
            raise QuCoError(
                f"no method '{text}': a threshold is a number, as in etc@1.5, "
                f"and only for {', '.join(_THRESHOLDS)}"
            )
        return cls(_BY_KEY[key], retriever, float(number) if at else None)

    @property
    def name(self) -> str:
        kind = self.kind if self.threshold is None else f"{self.kind}@{self.threshold:.8g}"
        return "+".join(filter(None, (kind, self.retriever)))

    @property
    def watches_tokens(self) -> bool:
        return self.kind in _THRESHOLDS

    def threshold_on(self, dataset: str) -> float:
        usual, on_hotpotqa = _THRESHOLDS[self.kind]
        published = on_hotpotqa if dataset == "hotpotqa" else usual
        return published if self.threshold is None else self.threshold

    @property
    def settings(self) -> dict[str, Any]:
        return _SETTINGS[self.kind] | ({"retriever": self.retriever} if self.retriever else {})
