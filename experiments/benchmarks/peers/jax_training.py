"""The same training as ours in JAX, compiled whole."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from deap_depnet.networks import Architecture
from deap_depnet.training import Job, Split, Trained, Training
from deap_depnet.training.dropout import drop_threshold
from deap_depnet.training.settings import ADAM_BETAS, ADAM_EPSILON

from peers.training import Peer, padded_folds

# On a GPU the default would round products to ten bits.
jax.config.update("jax_default_matmul_precision", "float32")


def jax_peer(
    architecture: Architecture,
    training: Training,
    splits: Sequence[Split],
    device: str,
    vmap_folds: bool,
    vmap_individuals: bool = False,
) -> Peer:
    """`jit`, with `vmap` or `lax.map` over individuals and folds, and `scan` over epochs."""
    folds = jax.device_put(padded_folds(architecture, splits), jax.devices(device)[0])
    start = jnp.asarray(architecture.initial_parameters(training.seed))

    def one_fold(masks: Any, fold: Any) -> Any:
        trained = _train(architecture, training, training.seed, start, masks, *fold[:2])
        return _loss(_forward(architecture, trained, fold[2]), fold[3])

    @jax.jit
    def population(masks: Any, folds: Any) -> Any:
        def individual(mask: Any) -> Any:
            run = partial(one_fold, architecture.matrices(mask.astype("float32")))
            return (jax.vmap(run)(folds) if vmap_folds else jax.lax.map(run, folds)).mean()

        return jax.vmap(individual)(masks) if vmap_individuals else jax.lax.map(individual, masks)

    return lambda masks: np.asarray(population(masks, folds))


class JaxEngine:
    """Stands where our engines do, for jobs with a fixed number of epochs."""

    def __init__(self, splits: Sequence[Split], architecture: Architecture, vmap: bool) -> None:
        self.splits = splits
        self.vmap = vmap
        self.folds = jax.device_put(padded_folds(architecture, splits)[:3])

    def train(
        self, jobs: Sequence[Job], *, parameters: bool = False, curves: bool = False
    ) -> list[Trained]:
        return [self._train(job) for job in jobs]

    def _train(self, job: Job) -> Trained:
        shape = len(self.splits), job.architecture.parameters
        starts, kept = (np.broadcast_to(a, shape) for a in (job.starting_parameters(), job.kept()))
        run = _compiled(job.architecture, replace(job.training, seed=0), self.vmap)
        logits, flat = map(np.array, run(np.uint32(job.training.seed), (starts, kept, *self.folds)))
        held = [own[: len(split.held_y)] for own, split in zip(logits, self.splits, strict=True)]
        epochs = np.full(len(self.splits), job.training.epochs)
        return Trained(np.concatenate(held), epochs, flat, np.empty(0))


@cache
def _compiled(architecture: Architecture, training: Training, vmap: bool) -> Callable[..., Any]:
    def one_fold(seed: Any, fold: Any) -> Any:
        start, kept, x, targets, held = fold
        masks = architecture.matrices(kept.astype("float32"))
        trained = _train(architecture, training, seed, start, masks, x, targets)
        flat = jnp.concatenate([part.ravel() for part in jax.tree.leaves(trained)])
        return _forward(architecture, trained, held), flat

    def all_folds(seed: Any, folds: Any) -> Any:
        run = partial(one_fold, seed)
        return jax.vmap(run)(folds) if vmap else jax.lax.map(run, folds)

    return jax.jit(all_folds)


def _forward(architecture: Architecture, parameters: Any, x: Any, drop: Any = None) -> Any:
    for layer, (weight, bias) in enumerate(zip(*parameters, strict=True)):
        output = x @ weight + bias
        if layer < len(architecture.hidden):
            output = getattr(jax.nn, architecture.activations[layer])(output)
            output = drop(sum(architecture.hidden[:layer]), output) if drop else output
            x = jnp.hstack([x, output]) if architecture.cross_layer else output
    return output


def _loss(logits: Any, targets: Any) -> Any:
    return -(jax.nn.log_softmax(logits) * targets).sum()


def _scramble(value: Any) -> Any:
    """Our dropout's hash in 32 bits. It costs less than JAX's own generator."""
    for _ in range(2):
        value = (value ^ (value >> 16)) * jnp.uint32(0x45D9F3B)
    return value ^ (value >> 16)


def _train(
    architecture: Architecture,
    training: Training,
    seed: Any,
    start: Any,
    masks: Any,
    x: Any,
    targets: Any,
) -> Any:
    """The trained weights and biases."""
    beta1, beta2 = ADAM_BETAS

    def loss(parameters: Any, epoch: Any) -> Any:
        def drop(first_unit: int, outputs: Any) -> Any:
            rows, units = (jnp.arange(size, dtype="uint32") for size in outputs.shape)
            of_epoch = _scramble(_scramble(jnp.uint32(seed) + 1) + epoch.astype("uint32"))
            draws = _scramble(_scramble(of_epoch + units + first_unit) + rows[:, None])
            kept = draws >= jnp.uint32(drop_threshold(training.dropout))
            return jnp.where(kept, outputs / (1 - training.dropout), 0)

        return _loss(_forward(architecture, parameters, x, training.dropout and drop), targets)

    def step(state: Any, epoch: Any) -> Any:
        parameters, mean, square = state
        of_weights, of_biases = jax.grad(loss)(parameters, epoch)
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
    return jax.lax.scan(step, (parameters, zeros, zeros), epochs)[0][0]
