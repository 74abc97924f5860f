"""Forward pass, backpropagation and Adam over one block of rows: the hand-written calculus."""

import math
from typing import Any, NamedTuple

import numpy as np

from deap_depnet.training.cpu.simd import (
    LANES,
    compiled,
    exp,
    if_equal,
    if_less,
    inlined,
    load,
    sqrt,
    store,
)
from deap_depnet.training.cpu.tiles import (
    STRIDE,
    TILE_SOURCES,
    TILE_VECTORS,
    add_gradients,
    weighted_sums,
)
from deap_depnet.training.cpu.wiring import KERNEL_ACTIVATIONS, Wiring
from deap_depnet.training.dropout import drop_threshold, survives, unit_key
from deap_depnet.training.settings import ADAM_BETAS, ADAM_EPSILON

RELU, SIGMOID = map(KERNEL_ACTIVATIONS.index, ("relu", "sigmoid"))
# So many sources stay in the first-level cache while every bundle passes over them: whole lines
# of them for the gradients, and one tile's width for the products.
CACHED_SOURCES = 32
CACHED_TILE_SOURCES = 112


class Adam(NamedTuple):
    """Arrays in the order of the wiring. `exists` is 1 for a weight and 0 for a gap."""

    weights: np.ndarray
    exists: np.ndarray
    gradients: np.ndarray
    momentum: np.ndarray
    variance: np.ndarray


@compiled
def multiply(
    stage: Any, wiring: Wiring, weights: np.ndarray, values: np.ndarray, vectors: int
) -> None:
    starts, sources, targets = wiring.starts, wiring.sources, wiring.targets
    # Tiles of even width: a narrow last one would wait on its own sums.
    tiles = -(-vectors // TILE_VECTORS)
    runs = -(-stage.sources // CACHED_TILE_SOURCES)
    run = -(-stage.sources // runs)
    column = 0
    for tile in range(tiles):
        width = (vectors + tile) // tiles
        for skipped in range(0, stage.sources, run):
            for bundle in range(stage.first_bundle, stage.last_bundle):
                first = starts[bundle] + skipped
                last, add = min(first + run, starts[bundle + 1]), skipped > 0
                if first < last or not add:
                    weighted_sums(
                        values, column, width, targets, bundle, weights, sources, first, last, add
                    )
        column += width * LANES


@compiled
def activate(stage: Any, values: np.ndarray, vectors: int) -> None:
    activation = stage.activation
    for line in range(stage.line, stage.line + stage.units):
        for vector in range(vectors):
            at = line * STRIDE + vector * LANES
            x = load(values, at)
            if activation == RELU:
                store(values, at, if_less(x, 0.0, 0.0, x))
            elif activation == SIGMOID:
                store(values, at, 1.0 / (1.0 + exp(x * -1.0)))
            else:
                store(values, at, 2.0 / (1.0 + exp(x * -2.0)) - 1.0)


@compiled
def drop_units(
    stage: Any,
    values: np.ndarray,
    rows: int,
    first_row: int,
    first_unit: int,
    epoch: int,
    training: Any,
) -> None:
    threshold = drop_threshold(training.dropout)
    gain = np.float32(1 / (1 - training.dropout))
    for unit in range(stage.units):
        key = unit_key(training.seed, epoch, first_unit + unit)
        line = (stage.line + unit) * STRIDE
        for row in range(rows):
            kept = survives(key, first_row + row, threshold)
            values[np.uint64(line + row)] *= gain if kept else np.float32(0)


@inlined
def _slope(activation: int, output: Any, dropout: float) -> Any:
    """The derivative of a unit, dropout included, from its output alone."""
    share = 1 - dropout
    if activation == RELU:
        return if_less(0.0, output, 1 / share, 0.0)
    if activation == SIGMOID:
        return output * (1.0 - output * share)
    slope = 1 / share - output * output * share
    return if_equal(output, 0.0, 0.0, slope) if dropout > 0 else slope


@compiled
def apply_slopes(
    stage: Any, values: np.ndarray, deltas: np.ndarray, vectors: int, dropout: float
) -> None:
    activation = stage.activation
    for line in range(stage.line, stage.line + stage.units):
        for vector in range(vectors):
            at = line * STRIDE + vector * LANES
            store(deltas, at, load(deltas, at) * _slope(activation, load(values, at), dropout))


@compiled
def cross_entropy_deltas(
    stage: Any,
    values: np.ndarray,
    deltas: np.ndarray,
    vectors: int,
    labels: np.ndarray,
    soft: np.ndarray,
    shares: np.ndarray,
    start: int,
) -> None:
    """The gradient of the cross-entropy at the logits. Padding rows have a share of zero."""
    for vector in range(vectors):
        first = stage.line * STRIDE + vector * LANES
        top = load(values, first)
        for unit in range(1, stage.units):
            logit = load(values, first + unit * STRIDE)
            top = if_less(top, logit, logit, top)
        total = top * 0.0
        for unit in range(stage.units):
            power = exp(load(values, first + unit * STRIDE) - top)
            store(deltas, first + unit * STRIDE, power)
            total = total + power
        label = load(labels, start + vector * LANES)
        share = load(shares, start + vector * LANES)
        scale = share / total
        for unit in range(stage.units):
            at = first + unit * STRIDE
            if len(soft):
                aim = share * load(soft, start * stage.units + (unit * vectors + vector) * LANES)
            else:
                aim = if_equal(label, unit, share, 0.0)
            store(deltas, at, load(deltas, at) * scale - aim)


@compiled
def squared_error_deltas(
    stage: Any,
    values: np.ndarray,
    deltas: np.ndarray,
    vectors: int,
    labels: np.ndarray,
    shares: np.ndarray,
    start: int,
) -> None:
    """The gradient of the squared error at the one output."""
    for vector in range(vectors):
        at, row = stage.line * STRIDE + vector * LANES, start + vector * LANES
        store(deltas, at, (load(values, at) - load(labels, row)) * load(shares, row) * 2.0)


@compiled
def accumulate_gradients(
    stage: Any,
    wiring: Wiring,
    gradients: np.ndarray,
    values: np.ndarray,
    deltas: np.ndarray,
    vectors: int,
) -> None:
    starts, sources, targets = wiring.starts, wiring.sources, wiring.targets
    for skipped in range(0, stage.sources, CACHED_SOURCES):
        for bundle in range(stage.first_bundle, stage.last_bundle):
            entry = starts[bundle] + skipped
            last = min(entry + CACHED_SOURCES, starts[bundle + 1])
            while entry < last:
                add_gradients(gradients, values, deltas, vectors, targets, bundle, sources, entry)
                entry += TILE_SOURCES


@compiled
def adam_step(adam: Adam, count: int, epoch: int, training: Any) -> None:
    """Update the first `count` weights as `torch.optim.Adam` does, and clear their gradients."""
    weights, exists, gradients, momentum, variance = adam
    beta1, beta2 = ADAM_BETAS
    step = training.learning_rate / (1 - math.pow(beta1, float(epoch)))
    unbias = 1 / math.sqrt(1 - math.pow(beta2, float(epoch)))
    decay = training.weight_decay
    for at in range(0, count, LANES):
        weight = load(weights, at)
        gradient = load(gradients, at) + weight * decay
        mean = load(momentum, at) * beta1 + gradient * (1 - beta1)
        square = load(variance, at) * beta2 + gradient * gradient * (1 - beta2)
        weight = weight - mean * step / (sqrt(square) * unbias + ADAM_EPSILON)
        store(weights, at, if_equal(load(exists, at), 0.0, 0.0, weight))
        store(momentum, at, mean)
        store(variance, at, square)
        store(gradients, at, 0.0)
