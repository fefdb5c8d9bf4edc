"""Trains an adapter on examples. A run that was stopped goes on from its last checkpoint."""

import hashlib
import logging
import random
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save
from torch import Tensor
from torch.nn import functional

from kb_adapter.base.storage import write_atomically
from quco.training.examples import UNMARKED, Example, read_examples
from quco.training.network import Network
from quco.verify.detector.adapter import LABELS, Adapter

log = logging.getLogger(__name__)

Chances = NDArray[np.float32]  # a row for each example

_WIDTHS = 32  # a batch is as wide as a multiple of this
_WARM_UP, _DECAY = 50, 0.75  # steps; the share of the run over which the rate falls
_SMOOTHING, _MARKS = 0.01, 0.7  # weights in the loss
_HASTE = 8  # of the head for marks, which starts from nothing and would stay flat in a short run
_CHECKPOINT_SECONDS = 60


@dataclass(frozen=True)
class Schedule:
    rate: float
    epochs: float
    seconds: float  # the run ends with its epochs or with these, whichever comes first
    batch_tokens: int


def trained(
    network: Network,
    examples: Sequence[Example],
    schedule: Schedule,
    out: Path,
    teacher: Chances | None = None,
) -> None:
    """Writes the adapter. Until then, a checkpoint lies beside its file."""
    checkpoint = out.with_suffix(".checkpoint")
    _fit(network, examples, schedule, checkpoint, teacher)
    network.adapter().write(out)
    checkpoint.unlink(missing_ok=True)


def _fit(
    network: Network,
    examples: Sequence[Example],
    schedule: Schedule,
    checkpoint: Path,
    teacher: Chances | None,
) -> None:
    """A teacher's chances count for half of an example that has a label, and for all of another."""
    usable = [n for n, example in enumerate(examples) if example.label or teacher is not None]
    steps = schedule.epochs * len(_batches(examples, usable, schedule.batch_tokens))
    groups = [
        {"params": [one for name, one in network.own.items() if name.startswith("marks") == is_new]}
        for is_new in (False, True)
    ]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0, fused=True)
    first, spent = _resume(network, optimizer, checkpoint)
    batches = islice(_shuffled(examples, usable, schedule.batch_tokens), first, None)
    started, saved, losses = time.monotonic() - spent, spent, []
    for step, batch in enumerate(batches, first + 1):
        spent = time.monotonic() - started
        if (done := max((step - 1) / steps, spent / schedule.seconds)) >= 1:
            break
        rate = schedule.rate * min(step / min(_WARM_UP, steps / 5), 1, (1 - done) / _DECAY)
        for group, factor in zip(optimizer.param_groups, (1, _HASTE), strict=True):
            group["lr"] = factor * rate
        loss = _loss(
            network, [examples[n] for n in batch], None if teacher is None else teacher[batch]
        )
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(network.own.values(), 1)
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.detach())
        if spent - saved >= _CHECKPOINT_SECONDS:
            _save(network, optimizer, checkpoint, step, saved := spent)
            mean = torch.stack(losses).mean()
            log.info(
                "%.0f%% done, %.2f epochs: loss %.3f",
                100 * done,
                schedule.epochs * step / steps,
                mean,
            )
            losses.clear()


def taught_by(teacher: Path, examples: Path, batch_tokens: int) -> Chances:
    """They are kept beside the examples, for a resumed run and for the next student."""
    digest = hashlib.sha256(teacher.read_bytes() + examples.read_bytes()).hexdigest()
    if not (kept := examples.with_suffix(f".{digest[:12]}.chances")).exists():
        network = Network(Adapter.read(teacher))
        chances = chances_of(network, read_examples(examples), 4 * batch_tokens)
        write_atomically(kept, save({"chances": torch.from_numpy(chances)}))
    return load_file(kept)["chances"].numpy()


@torch.no_grad()
def chances_of(network: Network, examples: Sequence[Example], batch_tokens: int) -> Chances:
    batches = _batches(examples, range(len(examples)), batch_tokens)
    padded = (_padded([examples[n].ids for n in batch], 0, network) for batch in batches)
    chances = torch.cat([network(ids)[0].softmax(-1) for ids in padded]).cpu().numpy()
    return chances[np.argsort(np.concatenate(batches))]


def _loss(network: Network, batch: Sequence[Example], teacher: Chances | None) -> Tensor:
    def sent(values: Any) -> Tensor:
        return torch.as_tensor(values).to(network.device, non_blocking=True)

    ids = _padded([one.ids for one in batch], 0, network)
    marks = _padded([one.marks for one in batch], UNMARKED, network)
    allowed = sent([[bool(one.label >> bit & 1) for bit in range(len(LABELS))] for one in batch])
    weights, is_marked = sent([one.weight for one in batch]), marks != UNMARKED
    of_labels, of_marks = network(ids)
    logs = of_labels.log_softmax(-1)
    loss = -logs.masked_fill(~allowed, -1e4).logsumexp(-1)
    if teacher is not None:
        taught = -(sent(teacher) * logs).sum(-1)
        loss = torch.where(allowed.any(-1), (loss + taught) / 2, taught)
    loss = ((loss - _SMOOTHING * logs.mean(-1)) * weights).mean()
    missed = functional.binary_cross_entropy_with_logits(
        of_marks, (marks == 1).float(), is_marked.float(), reduction="sum"
    )
    return loss + _MARKS * missed / is_marked.sum().clamp(min=1)


def _shuffled(examples: Sequence[Example], usable: list[int], tokens: int) -> Iterator[list[int]]:
    for epoch in count():
        chance = random.Random(epoch)
        batches = _batches(examples, chance.sample(usable, len(usable)), tokens)
        yield from chance.sample(batches, len(batches))


def _batches(examples: Sequence[Example], order: Sequence[int], tokens: int) -> list[list[int]]:
    """Of examples of like length."""
    by_width: dict[int, list[int]] = {}
    for number in order:
        by_width.setdefault(_width(len(examples[number].ids)), []).append(number)
    return [
        [int(number) for number in batch]
        for width, numbers in by_width.items()
        for batch in np.array_split(numbers, -(-len(numbers) // max(tokens // max(width, 128), 1)))
    ]


def _width(length: int) -> int:
    return -(-length // _WIDTHS) * _WIDTHS


def _padded(rows: Sequence[NDArray[Any]], filling: int, network: Network) -> Tensor:
    table = np.full((len(rows), _width(max(map(len, rows)))), filling, np.int64)
    for line, row in zip(table, rows, strict=True):
        line[: len(row)] = row
    return torch.from_numpy(table).to(network.device, non_blocking=True)


def _save(
    network: Network, optimizer: torch.optim.Optimizer, path: Path, step: int, spent: float
) -> None:
    tensors = {"progress": torch.tensor([step, spent]), **network.own}
    for name, tensor in network.own.items():
        tensors |= {f"{name}:{part}": value for part, value in optimizer.state[tensor].items()}
    write_atomically(path, save(tensors))


def _resume(network: Network, optimizer: torch.optim.Optimizer, path: Path) -> tuple[int, float]:
    """The steps and the seconds that are done."""
    if not path.exists():
        return 0, 0
    tensors = load_file(path, network.device)
    step, spent = tensors.pop("progress").tolist()
    for key, stored in tensors.items():
        name, _, part = key.partition(":")
        if part:
            optimizer.state[network.own[name]][part] = stored
        else:
            network.own[name].data = stored
    return int(step), spent
