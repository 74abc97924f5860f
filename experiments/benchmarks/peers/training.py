"""The same training as ours, in JAX and in PyTorch. Each peer maps masks to held-out losses."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from deap_depnet.networks import Architecture
from deap_depnet.training import Split, Training
from deap_depnet.training.settings import ADAM_BETAS, ADAM_EPSILON

Peer = Callable[[np.ndarray], np.ndarray]


def _padded_folds(architecture: Architecture, splits: Sequence[Split]) -> list[np.ndarray]:
    """Training rows, their targets, held-out rows and theirs. A target includes its row's share."""
    stacked = []
    for parts in ([(s.train_x, s.train_y) for s in splits], [(s.held_x, s.held_y) for s in splits]):
        rows = max(len(y) for _, y in parts)
        targets = [np.eye(architecture.outputs, dtype="f4")[y] / len(y) for _, y in parts]
        for arrays in ([x for x, _ in parts], targets):
            stacked.append(np.stack([np.pad(a, [(0, rows - len(a)), (0, 0)]) for a in arrays]))
    return stacked


def jax_peer(
    architecture: Architecture,
    training: Training,
    splits: Sequence[Split],
    device: str,
    vmap_folds: bool,
    vmap_individuals: bool = False,
) -> Peer:
    """`jit`, with `vmap` or `lax.map` over individuals and folds, and `scan` over epochs."""
    import jax
    import jax.numpy as jnp

    # On a GPU the default would round products to ten bits.
    jax.config.update("jax_default_matmul_precision", "float32")
    folds = jax.device_put(_padded_folds(architecture, splits), jax.devices(device)[0])
    start = jnp.asarray(architecture.initial_parameters(training.seed))
    beta1, beta2 = ADAM_BETAS

    def loss(parameters: Any, x: Any, targets: Any) -> Any:
        for layer, (weight, bias) in enumerate(zip(*parameters, strict=True)):
            x = x @ weight + bias
            if layer < len(architecture.hidden):
                x = getattr(jax.nn, architecture.activations[layer])(x)
        return -(jax.nn.log_softmax(x) * targets).sum()

    def one_fold(masks: Any, fold: Any) -> Any:
        def step(state: Any, epoch: Any) -> Any:
            parameters, mean, square = state
            of_weights, of_biases = jax.grad(loss)(parameters, *fold[:2])
            gradient = jax.tree.map(
                lambda g, p: g + training.weight_decay * p,
                (jax.tree.map(jnp.multiply, of_weights, masks), of_biases),
                parameters,
            )
            mean = jax.tree.map(lambda m, g: beta1 * m + (1 - beta1) * g, mean, gradient)
            square = jax.tree.map(lambda v, g: beta2 * v + (1 - beta2) * g * g, square, gradient)
            size, unbias = training.learning_rate / (1 - beta1**epoch), (1 - beta2**epoch) ** -0.5
            parameters = jax.tree.map(
                lambda p, m, v: p - size * m / (jnp.sqrt(v) * unbias + ADAM_EPSILON),
                parameters,
                mean,
                square,
            )
            return (parameters, mean, square), None

        weights = jax.tree.map(jnp.multiply, architecture.matrices(start), masks)
        parameters = (weights, architecture.biases(start))
        zeros = jax.tree.map(jnp.zeros_like, parameters)
        epochs = jnp.arange(1, training.epochs + 1, dtype="float32")
        return loss(jax.lax.scan(step, (parameters, zeros, zeros), epochs)[0][0], *fold[2:])

    @jax.jit
    def population(masks: Any, folds: Any) -> Any:
        def individual(mask: Any) -> Any:
            run = partial(one_fold, architecture.matrices(mask.astype("float32")))
            return (jax.vmap(run)(folds) if vmap_folds else jax.lax.map(run, folds)).mean()

        return jax.vmap(individual)(masks) if vmap_individuals else jax.lax.map(individual, masks)

    return lambda masks: np.asarray(population(masks, folds))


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

    folds = [torch.tensor(array, device=device) for array in _padded_folds(architecture, splits)]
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
