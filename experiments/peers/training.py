"""The same training as ours, in JAX and in a plain PyTorch loop. Each returns held-out losses."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from deap_depnet.networks import Architecture
from deap_depnet.training import Split, Training
from deap_depnet.training.settings import ADAM_BETAS, ADAM_EPSILON

Peer = Callable[[np.ndarray], np.ndarray]


def jax_peer(
    architecture: Architecture, training: Training, splits: Sequence[Split], vmap_folds: bool
) -> Peer:
    """`jit`, `lax.map` over individuals, `vmap` or `lax.map` over folds, `scan` over epochs."""
    import jax
    import jax.numpy as jnp

    def padded(parts: list[tuple[np.ndarray, np.ndarray]]) -> list[Any]:
        rows = max(len(y) for _, y in parts)
        targets = [np.eye(architecture.outputs, dtype="f4")[y] / len(y) for _, y in parts]
        return [
            jnp.stack([np.pad(array, [(0, rows - len(array)), (0, 0)]) for array in arrays])
            for arrays in ([x for x, _ in parts], targets)
        ]

    folds = padded([(s.train_x, s.train_y) for s in splits])
    folds += padded([(s.held_x, s.held_y) for s in splits])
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

        return jax.lax.map(individual, masks)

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

        optimiser = torch.optim.Adam(
            weights + biases, training.learning_rate, weight_decay=training.weight_decay, fused=True
        )
        for _ in range(training.epochs):
            optimiser.zero_grad()
            loss(split.train_x, split.train_y).backward()
            for weight, mask in zip(weights, masks, strict=True):
                weight.grad *= mask
            optimiser.step()
        return loss(split.held_x, split.held_y).item()

    def individual(mask: np.ndarray) -> float:
        masks = architecture.matrices(torch.from_numpy(mask).float())
        return float(np.mean([one_fold(masks, split) for split in splits]))

    return lambda masks: np.array([individual(mask) for mask in masks])
