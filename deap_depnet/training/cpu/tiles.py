"""The kernel's two inner loops, unrolled so that their sums stay in registers.

Activations and deltas are stored units × rows, STRIDE floats to a unit, so a vector runs along
the data rows. Units are handled in bundles of BUNDLE. A bundle lists the sources that any of its
units listens to, and holds BUNDLE weights for each; a source that none listens to costs nothing.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from deap_depnet.training.cpu.simd import (
    FLOATS,
    LANES,
    broadcast,
    call_llvm,
    shuffle,
    vector_pointer,
)

BUNDLE = 4
# An odd number of cache lines, so that the units spread over all cache sets.
STRIDE = 13 * 16
# BUNDLE × TILE_VECTORS sums and their operands must fit 32 registers with AVX-512, 16 without.
TILE_VECTORS = 4 if LANES == 16 else 3
# A gradient tile makes exactly one vector of weights.
TILE_SOURCES = LANES // BUNDLE


class _Emitter:
    """Shorthand for the few LLVM instructions that the tiles need."""

    def __init__(self, context: Any, builder: Any, signature: Any, args: Any) -> None:
        self.builder = builder
        self.args = [
            context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Array)
            else value
            for kind, value in zip(signature.args, args, strict=True)
        ]

    def at(self, pointer: Any, offset: Any) -> Any:
        return self.builder.gep(pointer, [_index(offset)])

    def read(self, floats: Any, offset: Any) -> Any:
        return self.builder.load(vector_pointer(self.builder, floats, _index(offset)), align=4)

    def write(self, floats: Any, offset: Any, vector: Any) -> None:
        self.builder.store(vector, vector_pointer(self.builder, floats, _index(offset)), align=4)

    def line(self, values: Any, offsets: Any, index: Any) -> Any:
        offset = self.builder.load(self.at(offsets, index))
        return self.at(values, self.builder.sext(offset, cgutils.intp_t))

    def bundle(self, values: Any, targets: Any, bundle: Any) -> list[Any]:
        own = self.at(targets, self.builder.mul(bundle, _index(BUNDLE)))
        return [self.line(values, own, unit) for unit in range(BUNDLE)]

    def zeroed_sums(self, count: int) -> list[Any]:
        zero = ir.Constant(FLOATS, None)
        return [cgutils.alloca_once_value(self.builder, zero) for _ in range(count)]

    def add_product(self, total: Any, a: Any, b: Any) -> None:
        builder = self.builder
        builder.store(call_llvm(builder, "fmuladd", a, b, builder.load(total)), total)

    def sum_each(self, vectors: list[Any]) -> Any:
        """One vector whose lane i is the sum of `vectors[i]`."""
        # Pairs are merged by shuffles that x86 has as single instructions: first within groups
        # of four lanes, then between the groups.
        lanes = range(2 * LANES)
        within = [4 * (i // 4) + 2 * (i % 2) + LANES * (i // 2 % 2) for i in range(LANES)]
        between = [i for i in lanes if i // 4 % 2 == 0]
        while len(vectors) > 1:
            picks, step = (within, 1) if len(vectors) > LANES // 4 else (between, 4)
            vectors = [
                self.builder.fadd(
                    shuffle(self.builder, a, b, picks),
                    shuffle(self.builder, a, b, [pick + step for pick in picks]),
                )
                for a, b in zip(vectors[::2], vectors[1::2], strict=True)
            ]
        return vectors[0]


def _index(value: Any) -> Any:
    return cgutils.intp_t(value) if isinstance(value, int) else value


def _emit_weighted_sums(emit: _Emitter, width: int) -> None:
    values, column, _, targets, bundle, weights, sources, first, last, adding = emit.args
    builder = emit.builder
    values = emit.at(values, column)
    sums = [emit.zeroed_sums(width) for _ in range(BUNDLE)]
    places = [
        (line, vector * LANES, total)
        for line, own in zip(emit.bundle(values, targets, bundle), sums, strict=True)
        for vector, total in enumerate(own)
    ]
    with builder.if_then(adding):
        for line, offset, total in places:
            builder.store(emit.read(line, offset), total)
    with cgutils.for_range(builder, last, start=first) as loop:
        source = emit.line(values, sources, loop.index)
        inputs = [emit.read(source, vector * LANES) for vector in range(width)]
        entry = emit.at(weights, builder.mul(loop.index, _index(BUNDLE)))
        for unit in range(BUNDLE):
            weight = broadcast(builder, builder.load(emit.at(entry, unit)))
            for total, vector in zip(sums[unit], inputs, strict=True):
                emit.add_product(total, weight, vector)
    for line, offset, total in places:
        emit.write(line, offset, builder.load(total))


@intrinsic
def weighted_sums(
    _: Any,
    values: Any,
    column: Any,
    vectors: Any,
    targets: Any,
    bundle: Any,
    weights: Any,
    sources: Any,
    first: Any,
    last: Any,
    adding: Any,
) -> Any:
    """Set a bundle to the weighted sums of entries `first` to `last`, or add those to it.

    It covers 1 to TILE_VECTORS `vectors` of data rows, beginning at `column`.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        emit = _Emitter(context, builder, signature, args)
        for width in range(1, TILE_VECTORS + 1):
            with builder.if_then(builder.icmp_signed("==", args[2], _index(width))):
                _emit_weighted_sums(emit, width)

    size = types.intp
    kinds = values, size, size, targets, size, weights, sources, size, size, types.boolean
    return types.void(*kinds), generate


@intrinsic
def add_gradients(
    _: Any,
    gradients: Any,
    values: Any,
    deltas: Any,
    vectors: Any,
    targets: Any,
    bundle: Any,
    sources: Any,
    entry: Any,
) -> Any:
    """Add source · delta to the gradients of TILE_SOURCES entries of a bundle."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        emit = _Emitter(context, builder, signature, args)
        gradients, values, deltas, vectors, targets, bundle, sources, entry = emit.args
        inputs = [emit.line(values, emit.at(sources, entry), k) for k in range(TILE_SOURCES)]
        lines = emit.bundle(deltas, targets, bundle)
        sums = emit.zeroed_sums(LANES)
        with cgutils.for_range(builder, vectors) as loop:
            column = builder.mul(loop.index, _index(LANES))
            errors = [emit.read(line, column) for line in lines]
            for k, source in enumerate(inputs):
                vector = emit.read(source, column)
                for unit, error in enumerate(errors):
                    emit.add_product(sums[k * BUNDLE + unit], vector, error)
        offset = builder.mul(entry, _index(BUNDLE))
        added = emit.sum_each([builder.load(total) for total in sums])
        emit.write(gradients, offset, builder.fadd(emit.read(gradients, offset), added))

    size = types.intp
    return types.void(gradients, values, deltas, size, targets, size, sources, size), generate
