"""The splits as the kernel reads them: transposed, in blocks of rows that fit the cache."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from deap_depnet.data.labels import LOSSES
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
    `soft` has the splits' `train_targets`, laid out as `features` is, or is empty. `loss` is a
    position in `LOSSES`.
    """

    table: np.ndarray
    bounds: np.ndarray
    inputs: int
    features: np.ndarray
    labels: np.ndarray
    shares: np.ndarray
    soft: np.ndarray
    loss: int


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


def _fill(lines: np.ndarray, start: int, end: int, rows: np.ndarray) -> None:
    """Write one block's rows, transposed."""
    columns = rows.shape[1]
    lines[start * columns : end * columns].reshape(columns, -1)[:, : len(rows)] = rows.T


def make_blocks(splits: Sequence[Split]) -> Blocks:
    parts, held_rows = [], 0
    for split in splits:
        weights = np.stack([split.row_weights(balance) for balance in (False, True)])
        parts.append((split.train_x, split.train_y, split.train_targets, weights, 0))
        parts.append((split.held_x, split.held_y, None, split.held_shares()[None], held_rows))
        held_rows += len(split.held_y)

    inputs = splits[0].train_x.shape[1]
    classes = 0 if splits[0].train_targets is None else splits[0].train_targets.shape[1]
    padded = sum(-(-len(y) // LANES) * LANES for _, y, *_ in parts)
    features, labels, soft = (aligned_zeros(padded * lines) for lines in (inputs, 1, classes))
    shares = np.zeros((2, padded), dtype=np.float32)
    table: list[tuple[int, int, int, int]] = []
    bounds, start = [0], 0
    for x, y, probabilities, weights, first_row in parts:
        for first, last in _even_blocks(len(y)):
            rows = last - first
            vectors = -(-rows // LANES)
            end = start + vectors * LANES
            _fill(features, start, end, x[first:last])
            if probabilities is not None:
                _fill(soft, start, end, probabilities[first:last])
            labels[start : start + rows] = y[first:last]
            shares[:, start : start + rows] = weights[:, first:last]
            table.append((start, rows, vectors, first_row + first))
            start = end
        bounds.append(len(table))
    loss = LOSSES.index(splits[0].label.loss)
    return Blocks(
        np.array(table, dtype=BLOCK), np.array(bounds), inputs, features, labels, shares, soft, loss
    )
