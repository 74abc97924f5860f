"""A float32 vector type for Numba, as wide as the target's registers.

LLVM's own vectoriser neither keeps a tile in registers nor vectorises `exp`. With this type the
kernel is written in ordinary operators, and plain numbers are broadcast. Nothing checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    register_jitable,
    register_model,
    type_callable,
)

# Numba keys its cache by the same tuple, so code for one width never loads for another.
_TRIPLE, _, _FEATURES = cpu_target.target_context.codegen().magic_tuple()
LANES = 16 if "+avx512f" in _FEATURES.split(",") else 8

INT32 = ir.IntType(32)
FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(INT32, LANES)

# A function that only compiled code calls. Division follows IEEE and never raises. It may not
# allocate, which spares each call an atomic reference count for every array that it is given.
compiled = register_jitable(error_model="numpy", _nrt=False)
inlined = register_jitable(error_model="numpy", _nrt=False, forceinline=True)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"depnet_f32x{LANES}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, FLOATS)


_VECTOR = _VectorType()


def shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    picks = ir.Constant(ir.VectorType(INT32, len(lanes)), lanes)
    return builder.shuffle_vector(first, second, picks)


def broadcast(builder: Any, scalar: Any) -> Any:
    single = builder.insert_element(ir.Constant(FLOATS, None), scalar, INT32(0))
    return shuffle(builder, single, single, [0] * LANES)


def call_llvm(builder: Any, name: str, *vectors: Any) -> Any:
    signature = ir.FunctionType(FLOATS, [FLOATS] * len(vectors))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, vectors)


def vector_pointer(builder: Any, floats: Any, offset: Any) -> Any:
    return builder.bitcast(builder.gep(floats, [offset]), FLOATS.as_pointer())


def _as_vector(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    if numba_type == _VECTOR:
        return value
    return broadcast(builder, context.cast(builder, value, numba_type, types.float32))


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Turn `emit(builder, *vectors)` into a Numba code generator that broadcasts numbers."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(args, signature.args, strict=True)
        return emit(builder, *(_as_vector(context, builder, *pair) for pair in pairs))

    return generate


def _define_operator(symbol: Any, instruction: str) -> None:
    type_callable(symbol)(lambda _: lambda a, b: _VECTOR if _VECTOR in (a, b) else None)
    # "contract" allows fused multiply-adds, and no other change to the arithmetic.
    generate = _lowering(lambda ir_, a, b: getattr(ir_, instruction)(a, b, flags=["contract"]))
    for operands in ((_VECTOR, _VECTOR), (_VECTOR, types.Number), (types.Number, _VECTOR)):
        lower_builtin(symbol, *(type(t) if t is _VECTOR else t for t in operands))(generate)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """The LANES floats of a contiguous array that begin at a flat offset."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        floats = context.make_array(array)(context, builder, args[0]).data
        return builder.load(vector_pointer(builder, floats, args[1]), align=4)

    return _VECTOR(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        floats = context.make_array(array)(context, builder, args[0]).data
        vector = _as_vector(context, builder, args[2], value)
        builder.store(vector, vector_pointer(builder, floats, args[1]), align=4)

    return types.void(array, types.intp, value), generate


@intrinsic
def if_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane, `then if a < b else otherwise`. NaN is not less."""
    emit = _lowering(lambda ir_, a, b, x, y: ir_.select(ir_.fcmp_ordered("<", a, b), x, y))
    return _VECTOR(a, b, then, otherwise), emit


@intrinsic
def if_equal(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    emit = _lowering(lambda ir_, a, b, x, y: ir_.select(ir_.fcmp_ordered("==", a, b), x, y))
    return _VECTOR(a, b, then, otherwise), emit


@intrinsic
def sqrt(_: Any, x: Any) -> Any:
    return _VECTOR(x), _lowering(lambda builder, x: call_llvm(builder, "sqrt", x))


@intrinsic
def _low_bits_as_exponent(_: Any, x: Any) -> Any:
    def emit(builder: Any, x: Any) -> Any:
        shifted = builder.shl(builder.bitcast(x, _INTEGERS), ir.Constant(_INTEGERS, [23] * LANES))
        return builder.bitcast(shifted, FLOATS)

    return _VECTOR(x), _lowering(emit)


# Adding 1.5 × 2**23 rounds a float32 to an integer, which lands in its low bits; 127 is the
# bias that those bits need to serve as an exponent.
_ROUNDER = 1.5 * 2**23 + 127


@inlined
def exp(x: Any) -> Any:
    """e**x to float32 precision, as 2**n × e**r with a Taylor series in the small rest r."""
    x = if_less(x, -87.0, -87.0, if_less(87.0, x, 87.0, x))
    rounded = x * 1.4426950408889634 + _ROUNDER
    n = rounded - _ROUNDER
    r = (x - n * 0.693359375) + n * 2.1219444005469057e-4  # ln 2 in two parts, the first exact
    series = 1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720)))
    return (1.0 + r * (1.0 + r * (0.5 + r * series))) * _low_bits_as_exponent(rounded)


FLUSH_DENORMALS = 0x9FC0


@intrinsic
def swap_float_mode(_: Any, mode: Any) -> Any:
    """Set the x86 floating-point control register and return what it held.

    Weight decay drives idle weights toward zero, and x86 is a hundred times slower on denormal
    numbers unless told to flush them. Other processors need no such help.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if not _TRIPLE.startswith("x86_64"):
            return args[0]
        before = cgutils.alloca_once(builder, INT32)
        after = cgutils.alloca_once_value(builder, args[0])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t])
        for name, slot in (("stmxcsr", before), ("ldmxcsr", after)):
            function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.sse.{name}")
            builder.call(function, [builder.bitcast(slot, cgutils.voidptr_t)])
        return builder.load(before)

    return types.int32(types.int32), generate
