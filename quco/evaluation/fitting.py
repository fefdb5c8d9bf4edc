"""Fits the risk on answers whose errors are known."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from kb_adapter.base.errors import QuCoError, needs_extra
from quco.engine.engine import Engine
from quco.evidence.documents import documents_of
from quco.grading.labels import Labelled
from quco.results import Report
from quco.settings import Settings
from quco.verify.checker import Checker
from quco.verify.conversation import Conversation
from quco.verify.features import NEUTRAL, Features
from quco.verify.judge import Case, Verdict
from quco.verify.risk import RiskJudge
from quco.verify.weights import Tree, Weights

MIN_EXAMPLES = 10  # of each kind
_TREES, _FURTHER_TREES = 170, 60
_BOOSTING = {
    "objective": "binary",
    "num_leaves": 8,
    "max_depth": 4,
    "learning_rate": 0.075,
    "min_data_in_leaf": 20,
    "feature_fraction": 0.5,
    "lambda_l2": 20,
    "monotone_constraints_method": "advanced",
    "num_threads": 1,
    "verbose": -1,
}


class Example(NamedTuple):
    features: Features
    is_wrong: bool
    weight: float = 1.0


def report_on(answer: Labelled, engine: Engine, checker: Checker) -> Report:
    try:
        conversation = Conversation.of(answer.question, answer.history)
        engine.require_evidence(answer.documents, conversation)
        return checker.check(answer.text, conversation, documents_of(answer.documents))
    except QuCoError as error:
        raise answer.record.error(str(error)) from None


def examples_in(answer: Labelled, engine: Engine, settings: Settings) -> Iterator[Example]:
    """Its statements that the rules leave to the risk, as far as the label tells of them."""
    checker, seen = engine.checker(settings), _Recorder()
    last = next(n for n, judge in enumerate(checker.judges) if isinstance(judge, RiskJudge))
    report = report_on(answer, engine, replace(checker, judges=[*checker.judges[: last + 1], seen]))
    return labelled(seen.features, answer, report)


def labelled(seen: Mapping[str, Features], answer: Labelled, report: Report) -> Iterator[Example]:
    """`seen` has the features of some of the report's statements."""
    open_ones = [
        (sentence, seen[claim.statement])
        for sentence in report.sentences
        for claim in {claim.statement: claim for claim in sentence.claims}.values()
        if claim.statement in seen and answer.tells_of(sentence)
    ]
    if not answer.is_faulty:
        yield from (Example(features, False) for _, features in open_ones)
    elif answer.spans:
        for sentence, features in open_ones:
            # In a table's row, the marks do not tell the cell.
            if not answer.is_wrong_in(sentence):
                yield from [Example(features, False)][: not answer.has_a_twin]
            elif len({claim.statement for claim in sentence.claims}) == 1:
                yield Example(features, True)
    elif open_ones and all(sentence.risk != 1 for sentence in report.sentences):
        yield Example(max(open_ones, key=lambda found: found[0].risk or 0)[1], True)


def fitted(examples: Sequence[Example], start: Weights | None) -> Weights:
    """With `start`, a few trees are added to those, which suits a few hundred labels."""
    with needs_extra("fit", "Fitting the risk"):
        import lightgbm

    wrong = sum(example.is_wrong for example in examples)
    if min(wrong, len(examples) - wrong) < MIN_EXAMPLES:
        raise QuCoError(
            f"a fit needs {MIN_EXAMPLES} right and {MIN_EXAMPLES} wrong statements that no rule "
            f"decides; the labels have {len(examples) - wrong} and {wrong}"
        )
    names = start.features if start else list(examples[0].features)
    data = lightgbm.Dataset(
        np.array([[example.features[name] for name in names] for example in examples], float),
        np.array([example.is_wrong for example in examples], float),
        weight=[example.weight for example in examples],
        init_score=[start.log_odds(example.features) for example in examples] if start else None,
    )
    options = _BOOSTING | {"monotone_constraints": [int(name not in NEUTRAL) for name in names]}
    if start:
        # LightGBM counts a leaf's examples by their doubt, so sure ones would seem too few.
        options |= {"min_data_in_leaf": 0, "lambda_l2": 5, "feature_fraction": 1}
    model = lightgbm.train(options, data, _FURTHER_TREES if start else _TREES).dump_model()
    trees = [_tree(tree["tree_structure"]) for tree in model["tree_info"]]
    return Weights(features=names, trees=[*(start.trees if start else ()), *trees])


def _tree(node: dict[str, Any]) -> Tree:
    if "leaf_value" in node:
        return round(float(node["leaf_value"]), 4)
    limit = round(node["threshold"], 4)
    return node["split_feature"], limit, _tree(node["left_child"]), _tree(node["right_child"])


@dataclass(frozen=True)
class _Recorder:
    features: dict[str, Features] = field(default_factory=dict)  # by statement

    def judge(self, case: Case, verdict: Verdict) -> Verdict:
        if not verdict.is_settled:
            self.features[case.statement.text] = case.features
        return verdict
