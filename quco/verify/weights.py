"""The fitted risk as it is stored: small decision trees, whose leaves add up to log-odds."""

import math
from functools import lru_cache
from pathlib import Path
from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator
from typing_extensions import TypeAliasType

from quco.base.stored import Stored
from quco.verify.features import feature_names

BUILT_IN = Path(__file__).with_name("weights.json")

#: A leaf; or a feature's number, a limit, the tree for values up to it, and that for the rest.
Tree = TypeAliasType("Tree", "float | tuple[int, float, Tree, Tree]")

Signal = Literal["bias", "detector", "contradiction", "words", "is_searched", "is_record"]


class Weights(Stored):
    FORMAT: ClassVar[int] = 2

    features: list[str]
    trees: list[Tree]
    #: The factors that join the detector with the trees. Without any, the built-in ones hold.
    joining: dict[Signal, float] = Field(default_factory=dict)

    @classmethod
    def of(cls, name: str | None) -> "Weights":
        path = Path(name).absolute() if name else BUILT_IN
        return _read(path, path.stat().st_mtime_ns if path.exists() else 0)

    def risk(self, features: dict[str, float]) -> float:
        return risk_at(self.log_odds(features))

    def joined_risk(self, features: dict[str, float]) -> float:
        factors, signals = self.joining or Weights.of(None).joining, self.signals(features)
        return risk_at(sum(factor * signals[name] for name, factor in factors.items()))

    def signals(self, features: dict[str, float]) -> dict[str, float]:
        return features | {"bias": 1, "words": self.log_odds(features)}

    def log_odds(self, features: dict[str, float]) -> float:
        values, odds = [features[name] for name in self.features], 0.0
        for tree in self.trees:
            while isinstance(tree, tuple):
                tree = tree[2] if values[tree[0]] <= tree[1] else tree[3]
            odds += tree
        return odds

    @model_validator(mode="after")
    def _features_exist(self) -> Self:
        if unknown := set(self.features) - feature_names():
            raise ValueError(f"QuCo has no feature '{min(unknown)}'")
        trees = list(self.trees)
        while trees:
            if isinstance(tree := trees.pop(), tuple):
                if not 0 <= tree[0] < len(self.features):
                    raise ValueError("a tree asks for a feature that is not listed")
                trees += tree[2:]
        return self


def risk_at(log_odds: float) -> float:
    """Short of 0 and 1, which are for rules."""
    return min(max(round(0.5 + math.tanh(log_odds / 2) / 2, 3), 0.001), 0.999)


@lru_cache(maxsize=8)
def _read(path: Path, stamp: int) -> Weights:
    return Weights.read(path)
