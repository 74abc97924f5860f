"""The loops over splits, epochs and blocks of rows. It allocates nothing."""

import math
from typing import Any, NamedTuple

import numpy as np

from deap_depnet.data.labels import LOSSES
from deap_depnet.training.cpu import passes
from deap_depnet.training.cpu.blocks import Blocks
from deap_depnet.training.cpu.simd import LANES, compiled, inlined, load, store
from deap_depnet.training.cpu.tiles import BUNDLE, STRIDE
from deap_depnet.training.cpu.wiring import Blueprint, Wiring, connect
from deap_depnet.training.settings import STOPPING_RULES

BY_LOSS = STOPPING_RULES.index("validation_loss")
BY_ACCURACY = STOPPING_RULES.index("training_accuracy")
SQUARED_ERROR = LOSSES.index("squared_error")


class Workspace(NamedTuple):
    """One thread's scratch arrays."""

    values: np.ndarray
    deltas: np.ndarray
    initial: np.ndarray
    best: np.ndarray
    slots: np.ndarray  # for each parameter, its place among the forward weights
    mirrors: np.ndarray  # for each backward weight, the forward weight that it copies


class Results(NamedTuple):
    """The fields of `Trained`, where an array with no rows is not wanted, and the stop flag."""

    logits: np.ndarray
    epochs: np.ndarray
    parameters: np.ndarray
    curves: np.ndarray
    stop: np.ndarray


@compiled
def _copy(source: np.ndarray, target: np.ndarray, count: int) -> None:
    for at in range(0, count, LANES):
        store(target, at, load(source, at))


@compiled
def _squared_error(
    output: Any, values: np.ndarray, block: Any, labels: np.ndarray, shares: np.ndarray
) -> float:
    """A block's share of the loss."""
    loss = 0.0
    for row in range(block.rows):
        error = values[output.line * STRIDE + row] - labels[block.start + row]
        loss += error * error * shares[block.start + row]
    return loss


@compiled
def _cross_entropy(
    output: Any,
    values: np.ndarray,
    block: Any,
    labels: np.ndarray,
    soft: np.ndarray,
    shares: np.ndarray,
) -> tuple[float, int]:
    """A block's share of the loss, and how many of its rows are right."""
    loss, right = 0.0, 0
    for row in range(block.rows):
        first = output.line * STRIDE + row
        label = int(labels[block.start + row])
        top, winner = values[first], 0
        for unit in range(1, output.units):
            if values[first + unit * STRIDE] > top:
                top, winner = values[first + unit * STRIDE], unit
        total = 0.0
        for unit in range(output.units):
            total += math.exp(values[first + unit * STRIDE] - top)
        surprise = math.log(total) + top
        if len(soft):
            for unit in range(output.units):
                at = block.start * output.units + unit * block.vectors * LANES + row
                surprise -= soft[at] * values[first + unit * STRIDE]
        else:
            surprise -= values[first + label * STRIDE]
        loss += surprise * shares[block.start + row]
        right += winner == label
    return loss, right


@compiled
def _sweep(
    blueprint: Blueprint,
    wiring: Wiring,
    adam: passes.Adam,
    space: Workspace,
    blocks: Blocks,
    part: int,
    training: Any,
    epoch: int,
    measuring: bool,
    logits: np.ndarray,
) -> tuple[float, float]:
    """Pass over one part of a split, and return its loss and accuracy if `measuring`.

    An even part is training rows, which add to the gradients. An odd part is held-out rows, which
    leave their logits.
    """
    stages, layers = blueprint.stages, blueprint.layers
    output = stages[layers - 1]
    values, deltas, weights = space.values, space.deltas, adam.weights
    features, labels, shares = blocks.features, blocks.labels, blocks.shares[training.balance]
    learning, squared = part % 2 == 0, blocks.loss == SQUARED_ERROR
    soft = blocks.soft if learning else blocks.soft[:0]
    if squared and len(soft):
        labels = soft  # with one output, the two are laid out alike
    loss, right, rows = 0.0, 0, 0
    for index in range(blocks.bounds[part], blocks.bounds[part + 1]):
        block = blocks.table[index]
        vectors = block.vectors
        at = block.start * blocks.inputs
        for feature in range(blocks.inputs):
            for vector in range(vectors):
                store(values, (feature + 1) * STRIDE + vector * LANES, load(features, at))
                at += LANES

        unit = np.int64(0)
        for layer in range(layers):
            stage = stages[layer]
            passes.multiply(stage, wiring, weights, values, vectors)
            if layer < layers - 1:
                passes.activate(stage, values, vectors)
                if learning and training.dropout > 0:
                    passes.drop_units(
                        stage, values, block.rows, block.first_row, unit, epoch, training
                    )
                unit += stage.units

        rows += block.rows
        if measuring and squared:
            loss += _squared_error(output, values, block, labels, shares)
        elif measuring:
            block_loss, block_right = _cross_entropy(output, values, block, labels, soft, shares)
            loss, right = loss + block_loss, right + block_right
        if not learning:
            for row in range(block.rows):
                for label in range(output.units):
                    logit = values[(output.line + label) * STRIDE + row]
                    logits[block.first_row + row, label] = logit
            continue

        start = block.start
        if squared:
            passes.squared_error_deltas(output, values, deltas, vectors, labels, shares, start)
        else:
            passes.cross_entropy_deltas(
                output, values, deltas, vectors, labels, soft, shares, start
            )
        for layer in range(layers - 1, -1, -1):
            if layer < layers - 1:
                passes.multiply(stages[layers + layer], wiring, weights, deltas, vectors)
                passes.apply_slopes(stages[layer], values, deltas, vectors, training.dropout)
            passes.accumulate_gradients(
                stages[layer], wiring, adam.gradients, values, deltas, vectors
            )
    return loss, np.nan if squared else right / rows


@inlined
def _weight_counts(blueprint: Blueprint, wiring: Wiring) -> tuple[int, int]:
    """How many weights the forward stages have, and how many all stages have."""
    forward = wiring.starts[blueprint.stages[blueprint.layers - 1].last_bundle]
    return forward * BUNDLE, wiring.starts[-1] * BUNDLE


@compiled
def _train_split(
    blueprint: Blueprint,
    wiring: Wiring,
    adam: passes.Adam,
    space: Workspace,
    blocks: Blocks,
    split: int,
    training: Any,
    results: Results,
) -> None:
    count, total = _weight_counts(blueprint, wiring)
    weights, mirrors, logits, curves = adam.weights, space.mirrors, results.logits, results.curves
    recording = len(curves) > 0
    by_loss = training.stopping == BY_LOSS
    train, held = 2 * split, 2 * split + 1
    best_loss, last_accuracy = np.inf, 0.0
    kept_epoch: Any = np.int64(0)  # a plain 0 would make Numba compile `_sweep` twice

    _copy(space.initial, weights, count)
    if by_loss:
        _copy(weights, space.best, count)
    for at in range(0, count, LANES):
        store(adam.momentum, at, 0.0)
        store(adam.variance, at, 0.0)

    for epoch in range(1, training.epochs + 1):
        if results.stop[0]:
            return
        for slot in range(count, total):
            weights[np.uint64(slot)] = weights[np.uint32(mirrors[np.uint64(slot)])]
        checking = training.stopping == BY_ACCURACY and epoch % training.check_every == 0
        watching = recording or by_loss
        measuring = recording or checking
        loss, accuracy = _sweep(
            blueprint, wiring, adam, space, blocks, train, training, epoch, measuring, logits
        )
        passes.adam_step(adam, count, epoch, training)
        held_loss, held_accuracy = np.nan, np.nan
        if watching:
            held_loss, held_accuracy = _sweep(
                blueprint, wiring, adam, space, blocks, held, training, epoch, watching, logits
            )
        if recording:
            for curve, value in enumerate((loss, accuracy, held_loss, held_accuracy)):
                curves[split, epoch - 1, curve] = value

        if not by_loss:
            kept_epoch = epoch
        elif held_loss < best_loss:
            best_loss, kept_epoch = held_loss, epoch
            _copy(weights, space.best, count)
        elif epoch - kept_epoch >= training.patience:
            break
        if checking:
            if accuracy - last_accuracy <= training.min_gain + 1e-9:
                break
            last_accuracy = accuracy

    if by_loss:
        _copy(space.best, weights, count)
    results.epochs[split] = kept_epoch
    _sweep(blueprint, wiring, adam, space, blocks, held, training, kept_epoch, by_loss, logits)


@inlined
def _index_weights(
    blueprint: Blueprint, wiring: Wiring, adam: passes.Adam, space: Workspace
) -> None:
    count, total = _weight_counts(blueprint, wiring)
    origins, absent = wiring.origins, len(space.slots) - 1
    for slot in range(count):
        origin = np.uint32(origins[slot])
        adam.exists[slot] = origin != absent
        space.slots[origin] = slot
    # Gaps among the backward weights copy the last weight of all, which is always zero.
    space.slots[absent] = len(adam.weights) - 1
    for slot in range(count, total):
        space.mirrors[np.uint64(slot)] = space.slots[np.uint32(origins[np.uint64(slot)])]


@inlined
def train_splits(
    blueprint: Blueprint,
    wiring: Wiring,
    adam: passes.Adam,
    space: Workspace,
    blocks: Blocks,
    training: Any,
    kept: np.ndarray,
    starts: np.ndarray,
    results: Results,
) -> None:
    """`kept` and `starts` each have one row for all splits, or a row for each."""
    origins, absent = wiring.origins, starts.shape[1]
    for split in range(len(results.epochs)):
        if split < len(kept):
            connect(blueprint, kept[split], wiring)
            _index_weights(blueprint, wiring, adam, space)
        count, _ = _weight_counts(blueprint, wiring)
        if split < max(len(kept), len(starts)):
            start = starts[min(split, len(starts) - 1)]
            for slot in range(count):
                value = start[np.uint32(min(origins[slot], absent - 1))]
                space.initial[slot] = value * adam.exists[slot]
        _train_split(blueprint, wiring, adam, space, blocks, split, training, results)
        if len(results.parameters):
            for slot in range(count):
                if origins[slot] != absent:
                    results.parameters[split, origins[slot]] = adam.weights[slot]
