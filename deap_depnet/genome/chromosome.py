"""A string of bits that behaves like a list toward DEAP and like an array toward NumPy."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from deap import base

from deap_depnet.errors import InputError, require_between


class Fitness(base.Fitness):
    """DEAP's fitness with the weights on the instance, so no `creator` class is needed."""

    def __init__(self, weights: Sequence[float] = (1.0,)) -> None:
        self.weights = tuple(weights)

    def __deepcopy__(self, memo: Any) -> "Fitness":
        clone = Fitness(self.weights)
        clone.wvalues = self.wvalues
        return clone


class Chromosome:
    """A DEAP individual: a string of bits, with a `fitness`. No `creator` class is needed.

    It behaves like a list toward DEAP and like an array toward NumPy. It is no subclass of
    `ndarray`, because DEAP needs slices that are copies and an `==` that gives one answer. Its
    length is fixed, and it refuses values other than 0 and 1.

    Args:
        bits: Zeros and ones, or booleans. They are copied to the boolean array `bits`.
        weights: DEAP's weights, one for each objective: positive to maximise, negative to minimise.
    """

    def __init__(self, bits: Any, weights: Sequence[float] = (1.0,)) -> None:
        self.bits = np.array(_checked(list(bits) if isinstance(bits, Iterator) else bits))
        if self.bits.ndim != 1:
            raise InputError(f"a chromosome is one row of bits, not of shape {self.bits.shape}")
        # A class from DEAP's `creator` has set its own fitness by now.
        self.fitness: Any = vars(self).get("fitness", Fitness(weights))

    @classmethod
    def ones(cls, length: int, weights: Sequence[float] = (1.0,)) -> "Chromosome":
        """A chromosome of `length` ones, whose fitness has these `weights`."""
        return cls(np.ones(length, dtype=bool), weights)

    @classmethod
    def random(
        cls,
        length: int,
        density: float = 0.5,
        weights: Sequence[float] = (1.0,),
        *,
        rng: np.random.Generator,
    ) -> "Chromosome":
        """Draw `length` bits from `rng`, each 1 with probability `density`.

        Its fitness has these `weights`.
        """
        require_between("density", density, 0, 1)
        return cls(rng.random(length, dtype=np.float32) < density, weights)

    def sum(self, **options: Any) -> int:
        """How many bits are 1. `numpy.sum` calls this too, and its `options` are ignored."""
        return int(np.count_nonzero(self.bits))

    def copy(self) -> "Chromosome":
        """An independent copy, with the fitness and any other attributes."""
        clone = object.__new__(type(self))
        clone.bits, clone.fitness = self.bits.copy(), self.fitness.__deepcopy__({})
        for name, value in self.__dict__.items():
            if name not in ("bits", "fitness"):
                # Named tuples of numbers need no copy.
                setattr(clone, name, value if hasattr(value, "_fields") else copy.deepcopy(value))
        return clone

    __copy__ = copy

    def __deepcopy__(self, memo: Any) -> "Chromosome":
        return self.copy()

    def __len__(self) -> int:
        return len(self.bits)

    def __iter__(self) -> Iterator[int]:
        return iter(self.bits.tobytes())

    def __getitem__(self, index: Any) -> Any:
        picked = self.bits[index]
        return picked.copy() if picked.ndim else int(picked)

    def __setitem__(self, index: Any, value: Any) -> None:
        bits = _checked(value)
        if bits.ndim and bits.shape != self.bits[index].shape:
            raise InputError("a chromosome's length cannot change")
        self.bits[index] = bits

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.bits, dtype=dtype, copy=copy)

    def __eq__(self, other: Any) -> bool:
        return np.array_equal(self.bits, other)

    def __repr__(self) -> str:
        shown = "".join(map(str, self.bits[:32].view(np.uint8))) + "..." * (len(self) > 32)
        return f"<Chromosome {shown}: {self.sum()} of {len(self)} bits set>"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"bits": (np.packbits(self.bits).tobytes(), len(self))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        packed, length = state["bits"]
        bits = np.unpackbits(np.frombuffer(packed, np.uint8), count=length).view(bool)
        vars(self).update(state, bits=bits)


def _checked(values: Any) -> np.ndarray:
    array = np.asarray(values)
    if array.dtype != bool and not ((array == 0) | (array == 1)).all():
        raise InputError("a chromosome holds only 0 and 1")
    return array.astype(bool, copy=False)


def bits_of(individual: Any) -> np.ndarray:
    """Any binary `individual` (ours, a list or an array) as a boolean array, to be read only."""
    return individual.bits if isinstance(individual, Chromosome) else _checked(individual)


def flip(individual: Any, where: np.ndarray) -> None:
    """Invert any binary `individual` in place, where the boolean array `where` is set."""
    if isinstance(individual, Chromosome):
        individual.bits ^= where
    else:
        for position in np.flatnonzero(where).tolist():
            individual[position] = type(individual[position])(not individual[position])
