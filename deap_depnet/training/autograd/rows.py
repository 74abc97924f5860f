"""The splits as tensors, with their loss and accuracy."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from deap_depnet.training.splits import Split


class Rows(NamedTuple):
    """Splits × rows, padded to one length. Padding is not `present`, and has a share of zero.

    `losses` gives each row's loss from outputs and `aims`: the targets `y`, or soft targets.
    """

    x: Tensor
    y: Tensor
    aims: Tensor
    shares: Tensor
    present: Tensor
    losses: Callable[[Tensor, Tensor], Tensor]

    def loss(self, outputs: Tensor) -> Tensor:
        return (self.losses(outputs, self.aims) * self.shares).sum(-1)

    def accuracy(self, outputs: Tensor) -> Tensor:
        """NaN for a measurement."""
        if self.y.is_floating_point():
            return outputs.new_full(outputs.shape[:-2], torch.nan)
        right = ((outputs.argmax(-1) == self.y) & self.present).sum(-1)
        return right.double() / self.present.sum(-1)

    def of_split(self, split: int) -> "Rows":
        """One split alone, with no padding."""
        rows = int(self.present[split].sum())
        x, y, aims, shares, present = (tensor[split : split + 1, :rows] for tensor in self[:-1])
        return Rows(x, y, aims, shares, present, self.losses)


def training_rows(splits: Sequence[Split], balance_classes: bool, device: torch.device) -> Rows:
    y = _padded([split.train_y for split in splits], device)
    soft = [split.train_targets for split in splits if split.train_targets is not None]
    loss = splits[0].label.loss
    return Rows(
        _padded([split.train_x for split in splits], device),
        y,
        _padded(soft, device) if soft else y,
        _padded([split.row_weights(balance_classes) for split in splits], device),
        _padded([np.ones(len(split.train_y), bool) for split in splits], device),
        _SOFT_LOSSES[loss] if soft else _LOSSES[loss],
    )


def held_rows(splits: Sequence[Split], device: torch.device) -> Rows:
    y = _padded([split.held_y for split in splits], device)
    return Rows(
        _padded([split.held_x for split in splits], device),
        y,
        y,
        _padded([split.held_shares() for split in splits], device),
        _padded([np.ones(len(split.held_y), bool) for split in splits], device),
        _LOSSES[splits[0].label.loss],
    )


def _padded(arrays: list[np.ndarray], device: torch.device) -> Tensor:
    padded = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, arrays)), batch_first=True)
    return (padded.float() if padded.is_floating_point() else padded).to(device)


def _cross_entropy(logits: Tensor, codes: Tensor) -> Tensor:
    codes = codes.expand(logits.shape[:-1]).unsqueeze(-1)
    return logits.logsumexp(-1) - logits.gather(-1, codes).squeeze(-1)


def _soft_cross_entropy(logits: Tensor, probabilities: Tensor) -> Tensor:
    return logits.logsumexp(-1) - (logits * probabilities).sum(-1)


def _squared_error(outputs: Tensor, values: Tensor) -> Tensor:
    return (outputs.squeeze(-1) - values).square()


def _soft_squared_error(outputs: Tensor, values: Tensor) -> Tensor:
    return _squared_error(outputs, values.squeeze(-1))


_LOSSES = {"cross_entropy": _cross_entropy, "squared_error": _squared_error}
_SOFT_LOSSES = {"cross_entropy": _soft_cross_entropy, "squared_error": _soft_squared_error}
