"""Turn an architecture and a mask into the lists of work that the tiles run.

Every unit owns one line of the activation and delta arrays. Each layer's lines are: a constant
one, the units, then padding up to a whole bundle. A bias is the weight from that constant, so the
kernel has no code for biases.

A stage computes one layer from others. The forward stages come first. Then comes a backward
stage for each hidden layer, which is the same product with the weights transposed.
"""

from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from deap_depnet.errors import require_choice
from deap_depnet.networks import Architecture
from deap_depnet.training.cpu.bundling import WORD, order_units
from deap_depnet.training.cpu.simd import compiled
from deap_depnet.training.cpu.tiles import BUNDLE, STRIDE, TILE_SOURCES

# Those whose values and slopes are written out in `passes`.
KERNEL_ACTIVATIONS = ("relu", "sigmoid", "tanh")

STAGE = np.dtype(
    [
        (name, np.int64)
        for name in (
            "line",  # of the first unit computed
            "units",
            "activation",
            "source_line",
            "sources",
            "first_bundle",
            "last_bundle",
            "table",  # where the stage begins in Blueprint.table
        )
    ]
)


class Blueprint(NamedTuple):
    """What all masks of one architecture share.

    `table` runs over stages, their units padded to whole bundles, and sources. It gives the
    position of each weight in the parameter vector, or one past its end where there is no weight.
    """

    stages: np.ndarray
    table: np.ndarray
    layers: int
    lines: int


class Wiring(NamedTuple):
    """One mask's work. Bundle b has the entries `starts[b]` to `starts[b + 1]`.

    An entry is a source, as an offset into the activations or deltas, and BUNDLE weights.
    `origins` holds each weight's position in the parameter vector, as `Blueprint.table` does.
    `targets` has the offsets of each bundle's units. `heard` is scratch for `order_units`.
    """

    starts: np.ndarray
    sources: np.ndarray
    origins: np.ndarray
    targets: np.ndarray
    heard: np.ndarray


def _round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


@lru_cache(maxsize=32)
def make_blueprint(architecture: Architecture) -> Blueprint:
    for name in architecture.activations:
        require_choice("the numba engine's activation", name, KERNEL_ACTIVATIONS)
    widths = architecture.widths
    ones = list(accumulate((1 + _round_up(width, BUNDLE) for width in widths), initial=0))
    positions = np.arange(architecture.parameters, dtype=np.int32)
    links, biases = architecture.links(positions), architecture.biases(positions)
    layers = len(biases)
    # For each stage, the layer that it computes and its parts: first source line -> positions.
    products = []
    for layer in range(1, layers + 1):
        parts = {ones[source] + 1: link for (source, k), link in links.items() if k == layer}
        products.append((layer, parts | {ones[layer - 1]: biases[layer - 1][None]}))
    for layer in range(1, layers):
        parts = {ones[target] + 1: link.T for (k, target), link in links.items() if k == layer}
        products.append((layer, parts))

    codes = [-1, *map(KERNEL_ACTIVATIONS.index, architecture.activations), -1]
    stages, tables, bundle, filled = [], [], 0, 0
    for layer, parts in products:
        units, source_line = widths[layer], min(parts)
        sources = max(parts) + len(parts[max(parts)]) - source_line
        table = np.full(
            (_round_up(sources, TILE_SOURCES), _round_up(units, BUNDLE)),
            architecture.parameters,
            dtype=np.int32,
        )
        for line, part in parts.items():
            table[line - source_line :][: len(part), :units] = part
        tables.append(table.T.ravel())
        end = bundle + table.shape[1] // BUNDLE
        line = ones[layer] + 1
        stages.append((line, units, codes[layer], source_line, len(table), bundle, end, filled))
        bundle, filled = end, filled + table.size
    return Blueprint(np.array(stages, dtype=STAGE), np.concatenate(tables), layers, ones[-1])


def empty_wiring(blueprint: Blueprint) -> Wiring:
    """Room for the wiring of any mask."""
    stages = blueprint.stages
    bundles = stages[-1]["last_bundle"]
    most = _round_up(stages["units"].max(), BUNDLE), -(-stages["sources"].max() // WORD)
    return Wiring(
        np.empty(bundles + 1, dtype=np.int64),
        np.empty(len(blueprint.table) // BUNDLE, dtype=np.int32),
        np.empty(len(blueprint.table), dtype=np.int32),
        np.empty(bundles * BUNDLE, dtype=np.int32),
        np.empty(most, dtype=np.uint64),
    )


@compiled
def _note_sources(stage: Any, table: np.ndarray, kept: np.ndarray, heard: np.ndarray) -> None:
    for unit in range((stage.last_bundle - stage.first_bundle) * BUNDLE):
        for first in range(0, stage.sources, WORD):
            cell, bits = stage.table + unit * stage.sources + first, np.uint64(0)
            for bit in range(min(WORD, stage.sources - first)):
                present = kept[np.uint32(table[np.uint64(cell + bit)])]
                bits |= np.uint64(present) << np.uint64(bit)
            heard[unit, first // WORD] = bits


@compiled
def connect(blueprint: Blueprint, kept: np.ndarray, wiring: Wiring) -> None:
    """Fill `wiring`. `kept` flags each parameter, and ends with one False for 'no weight'."""
    table = blueprint.table
    starts, sources, origins, targets, heard = wiring
    absent = len(kept) - 1
    entry = 0
    for stage in blueprint.stages:
        order = targets[stage.first_bundle * BUNDLE : stage.last_bundle * BUNDLE]
        _note_sources(stage, table, kept, heard)
        order_units(heard, -(-stage.sources // WORD), order, len(order))
        for bundle in range(stage.first_bundle, stage.last_bundle):
            starts[bundle] = entry
            for source in range(stage.sources):
                # Write first and advance only if used: a branch on a random mask is slow.
                used = False
                for unit in range(BUNDLE):
                    row = targets[np.uint64(bundle * BUNDLE + unit)] * stage.sources
                    position = np.uint32(table[np.uint64(stage.table + row + source)])
                    present = kept[position]
                    origin = absent + (np.int64(position) - absent) * present
                    origins[np.uint64(entry * BUNDLE + unit)] = origin
                    used |= present
                sources[np.uint64(entry)] = (stage.source_line + source) * STRIDE
                entry += used
            while entry % TILE_SOURCES:
                sources[entry] = 0
                for unit in range(BUNDLE):
                    origins[entry * BUNDLE + unit] = absent
                entry += 1
        starts[stage.last_bundle] = entry
        for k in range(len(order)):
            order[k] = (stage.line + order[k]) * STRIDE
