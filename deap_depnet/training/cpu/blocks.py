"""The splits as the kernel reads them: transposed, in blocks of rows that fit the cache."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from deap_depnet.training.cpu.simd import LANES
from deap_depnet.training.cpu.tiles import STRIDE
from deap_depnet.training.splits import Split

BLOCK = np.dtype(
    [
        (name, np.int64)
        for name in (
            "start",  # in Blocks.labels, where every block is padded to whole vectors
            "rows",
            "vectors",
            "first_row",  # within its split's training rows, or among all held-out rows
        )
    ]
)


class Blocks(NamedTuple):
    """Split s trains on blocks `bounds[2s]` to `bounds[2s + 1]` and holds out the next run.

    `features` has each block's features × padded rows, one block after another. `shares` has each
    row's weight in the loss: plain in its first line, and with classes balanced in its second.
    `targets` is laid out as `features` is, and is empty unless the splits have `train_targets`.
    """

    table: np.ndarray
    bounds: np.ndarray
    inputs: int
    features: np.ndarray
    labels: np.ndarray
    shares: np.ndarray
    targets: np.ndarray


def aligned_zeros(count: int) -> np.ndarray:
    """Float32 zeros that begin on a cache line."""
    room = np.zeros(count + 16, dtype=np.float32)
    skip = -room.__array_interface__["data"][0] % 64 // 4
    return room[skip : skip + count]


def _even_blocks(rows: int) -> list[tuple[int, int]]:
    vectors = -(-rows // LANES)
    count = -(-vectors * LANES // STRIDE)
    ends = [min(rows, vectors * (k + 1) // count * LANES) for k in range(count)]
    return list(pairwise([0, *ends]))


def make_blocks(splits: Sequence[Split]) -> Blocks:
    parts, held_rows = [], 0
    for split in splits:
        held = len(split.held_y)
        weights = np.stack([split.row_weights(balance) for balance in (False, True)])
        parts.append((split.train_x, split.train_y, split.train_targets, weights, 0))
        evenly = np.full((2, held), 1 / max(held, 1))
        parts.append((split.held_x, split.held_y, None, evenly, held_rows))
        held_rows += held

    inputs = splits[0].train_x.shape[1]
    outputs = 0 if splits[0].train_targets is None else splits[0].train_targets.shape[1]
    padded = sum(-(-len(y) // LANES) * LANES for _, y, *_ in parts)
    features, labels = aligned_zeros(padded * inputs), aligned_zeros(padded)
    shares = np.zeros((2, padded), dtype=np.float32)
    targets = aligned_zeros(padded * outputs)
    table: list[tuple[int, int, int, int]] = []
    bounds, start = [0], 0
    for x, y, aims, weights, first_row in parts:
        for first, last in _even_blocks(len(y)):
            rows = last - first
            vectors = -(-rows // LANES)
            end = start + vectors * LANES
            features[start * inputs : end * inputs].reshape(inputs, -1)[:, :rows] = x[first:last].T
            if aims is not None:
                block = targets[start * outputs : end * outputs].reshape(outputs, -1)
                block[:, :rows] = aims[first:last].T
            labels[start : start + rows] = y[first:last]
            shares[:, start : start + rows] = weights[:, first:last]
            table.append((start, rows, vectors, first_row + first))
            start = end
        bounds.append(len(table))
    return Blocks(
        np.array(table, dtype=BLOCK), np.array(bounds), inputs, features, labels, shares, targets
    )
