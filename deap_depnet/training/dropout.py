"""Which units drop out: a hash of the seed, epoch, unit and row.

A hash needs no state, so both engines drop exactly the same units however they order their work.
The functions use only operators, to run on integers in Numba and on tensors in PyTorch.
"""

from typing import Any

from numba.extending import register_jitable

_LOW_32 = 0xFFFFFFFF


@register_jitable
def _scramble(value: Any) -> Any:
    # The multiplier is below 2**31, so a signed 64-bit product cannot overflow.
    value = value & _LOW_32
    value = ((value ^ (value >> 16)) * 0x45D9F3B) & _LOW_32
    value = ((value ^ (value >> 16)) * 0x45D9F3B) & _LOW_32
    return value ^ (value >> 16)


@register_jitable
def unit_key(seed: int, epoch: int, unit: Any) -> Any:
    """Units are numbered from 0 through all hidden layers, and epochs from 1."""
    return _scramble(_scramble(_scramble(seed + 1) + epoch) + unit)


@register_jitable
def survives(key: Any, row: Any, threshold: int) -> Any:
    return _scramble(key + row) >= threshold


@register_jitable
def drop_threshold(dropout: float) -> int:
    return int(dropout * _LOW_32)
