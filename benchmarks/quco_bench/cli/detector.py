"""The commands that rebuild the detector's built-in adapter."""

import argparse
import logging
from itertools import product
from pathlib import Path

from kb_adapter.base.errors import needs_extra
from quco.cli.running import Commands, positive

log = logging.getLogger(__name__)

# Each with its revision, rank, rate of learning, and tokens in a batch.
_BASES = {
    "large": (
        "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli",
        "b3546ea6b0346eb6f8d5d68b13c7dc6d0376b3d7",
        (16, 3.5e-4, 12_000),
    ),
    "base": (
        "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
        "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
        (16, 7e-4, 16_000),
    ),
    "xsmall": (
        "cross-encoder/nli-deberta-v3-xsmall",
        "a150876415327c80daeff35ca6f68f5ed8cf5c24",
        (48, 1.2e-3, 28_000),
    ),
}


def add_commands(commands: Commands) -> None:
    examples = commands.add_parser("examples", help="make the detector's training examples")
    summary = "files of written cases"
    examples.add_argument("cases", nargs="+", type=Path, metavar="CASES", help=summary)
    summary = "those that the cases cite"
    examples.add_argument("--passages", required=True, type=Path, metavar="FILE", help=summary)
    for name in ("ragtruth", "vitaminc", "factcg", "2wiki"):
        examples.add_argument(f"--{name}", type=Path, metavar="FILE")
    summary = "cases on rows, ticks and bare names"
    examples.add_argument("--templates", type=int, default=0, metavar="N", help=summary)
    examples.add_argument("--seed", type=int, default=0, help="each gives other windows")
    examples.add_argument("--out", required=True, type=Path, metavar="FILE")
    examples.set_defaults(run=_examples)

    train = commands.add_parser("train", help="train an adapter; a stopped run goes on")
    train.add_argument("examples", nargs="+", type=Path, metavar="EXAMPLES")
    train.add_argument("--base", choices=_BASES, default="base")
    train.add_argument("--start", type=Path, metavar="FILE", help="an adapter to go on from")
    summary = "leave the lowest ones as they are, which suits a CPU"
    train.add_argument("--keep-layers", type=int, default=0, metavar="N", help=summary)
    train.add_argument("--teacher", type=Path, metavar="FILE", help="an adapter to learn from")
    train.add_argument("--epochs", type=float, default=1)
    train.add_argument("--seconds", type=positive, help="end by then, with fewer epochs")
    train.add_argument("--batch-tokens", type=positive, metavar="N", help="fewer need less memory")
    train.add_argument("--out", required=True, type=Path, metavar="FILE")
    train.set_defaults(run=_train)


def _examples(arguments: argparse.Namespace) -> int:
    from quco.training.examples import write_examples
    from quco.verify.detector.adapter import Base
    from quco.verify.detector.inputs import Encoder
    from quco_bench.detector_data import Material

    encoder = Encoder(Base(*_BASES["base"][:2]).file("tokenizer.json"))
    material = Material(arguments.passages, encoder, arguments.seed)
    readers = list(product((material.of_cases, material.of_chat_labels), arguments.cases))
    readers += [
        (material.of_ragtruth, arguments.ragtruth),
        (material.of_vitamin_c, arguments.vitaminc),
        (material.of_factcg, arguments.factcg),
        (material.of_2wiki, getattr(arguments, "2wiki")),
    ]
    examples = [example for read, path in readers if path for example in read(path)]
    examples += material.of_templates(arguments.templates)
    write_examples(examples, arguments.out)
    print(f"{len(examples):,} examples")
    return 0


def _train(arguments: argparse.Namespace) -> int:
    with needs_extra("train", "Training the detector"):
        from quco.training.fitting import Schedule, taught_by, trained
        from quco.training.network import Network, untrained
    import numpy as np

    from quco.training.examples import read_examples
    from quco.verify.detector.adapter import Adapter, Base

    name, revision, (rank, rate, tokens) = _BASES[arguments.base]
    batch = arguments.batch_tokens or tokens
    rate *= (batch / tokens) ** 0.5  # a smaller batch's gradient is noisier
    schedule = Schedule(rate, arguments.epochs, arguments.seconds or np.inf, batch)
    examples = [example for path in arguments.examples for example in read_examples(path)]
    teacher = arguments.teacher and np.concatenate(
        [taught_by(arguments.teacher, path, schedule.batch_tokens) for path in arguments.examples]
    )
    start = (
        Adapter.read(arguments.start) if arguments.start else untrained(Base(name, revision), rank)
    )
    trained(Network(start, arguments.keep_layers), examples, schedule, arguments.out, teacher)
    return 0
