"""The same training as ours, in PyTorch. Each peer maps masks to held-out losses."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from deap_depnet.networks import Architecture
from deap_depnet.training import Split, Training

Peer = Callable[[np.ndarray], np.ndarray]


def padded_folds(architecture: Architecture, splits: Sequence[Split]) -> list[np.ndarray]:
    """Training rows, their targets, held-out rows and theirs. A target includes its row's share."""
    one_hot = np.eye(architecture.outputs, dtype="f4")
    aims = [one_hot[s.train_y] if s.train_targets is None else s.train_targets for s in splits]
    parts = (
        [s.train_x for s in splits],
        [own * s.row_weights(False)[:, None] for own, s in zip(aims, splits, strict=True)],
        [s.held_x for s in splits],
        [one_hot[s.held_y] / len(s.held_y) for s in splits],
    )
    return [
        np.stack([np.pad(a, [(0, max(map(len, arrays)) - len(a)), (0, 0)]) for a in arrays])
        for arrays in parts
    ]


def torch_loop_peer(
    architecture: Architecture, training: Training, splits: Sequence[Split]
) -> Peer:
    """One network and one fold at a time, with fused Adam."""
    import torch
    from torch.nn.functional import cross_entropy

    torch.set_num_threads(1)
    start = torch.tensor(architecture.initial_parameters(training.seed))

    def one_fold(masks: list[Any], split: Split) -> float:
        pairs = zip(architecture.matrices(start), masks, strict=True)
        weights = [(weight * mask).requires_grad_() for weight, mask in pairs]
        biases = [bias.clone().requires_grad_() for bias in architecture.biases(start)]

        def loss(rows: np.ndarray, labels: np.ndarray) -> Any:
            x = torch.from_numpy(rows)
            for layer, (weight, bias) in enumerate(zip(weights, biases, strict=True)):
                x = torch.addmm(bias, x, weight)
                if layer < len(architecture.hidden):
                    x = getattr(torch, architecture.activations[layer])(x)
            return cross_entropy(x, torch.from_numpy(labels))

        optimiser = _fused_adam(weights + biases, training)
        for _ in range(training.epochs):
            _step(optimiser, loss(split.train_x, split.train_y), weights, masks)
        return loss(split.held_x, split.held_y).item()

    def individual(mask: np.ndarray) -> float:
        masks = architecture.matrices(torch.from_numpy(mask).float())
        return float(np.mean([one_fold(masks, split) for split in splits]))

    return lambda masks: np.array([individual(mask) for mask in masks])


def torch_vmap_peer(
    architecture: Architecture, training: Training, splits: Sequence[Split], device: str
) -> Peer:
    """`torch.func.vmap` over individuals and folds, with fused Adam."""
    import torch

    from deap_depnet.networks.mlp import propagate

    folds = [torch.tensor(array, device=device) for array in padded_folds(architecture, splits)]
    start = torch.tensor(architecture.initial_parameters(training.seed), device=device)

    def loss(weights: Any, biases: Any, x: Any, targets: Any) -> Any:
        return -(propagate(architecture, x, weights, biases)[-1].log_softmax(-1) * targets).sum()

    losses = torch.func.vmap(torch.func.vmap(loss), in_dims=(0, 0, None, None))

    def population(bits: np.ndarray) -> np.ndarray:
        masks = architecture.matrices(torch.tensor(bits, device=device)[:, None])
        copies = start.expand(len(bits), len(splits), -1)
        pairs = zip(architecture.matrices(copies), masks, strict=True)
        weights = [(weight * mask).contiguous().requires_grad_() for weight, mask in pairs]
        biases = [bias.contiguous().requires_grad_() for bias in architecture.biases(copies)]
        optimiser = _fused_adam(weights + biases, training)
        for _ in range(training.epochs):
            _step(optimiser, losses(weights, biases, *folds[:2]).sum(), weights, masks)
        return losses(weights, biases, *folds[2:]).mean(1).numpy(force=True)

    return population


def _fused_adam(parameters: list[Any], training: Training) -> Any:
    import torch

    return torch.optim.Adam(
        parameters, training.learning_rate, weight_decay=training.weight_decay, fused=True
    )


def _step(optimiser: Any, loss: Any, weights: list[Any], masks: list[Any]) -> None:
    optimiser.zero_grad()
    loss.backward()
    for weight, mask in zip(weights, masks, strict=True):
        weight.grad *= mask
    optimiser.step()
