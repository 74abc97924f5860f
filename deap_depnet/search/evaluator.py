"""`toolbox.evaluate` and `toolbox.map`: a fitness function that is cached, batched and spread."""

import hashlib
import math
import pickle
import threading
import warnings
from collections import OrderedDict
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from deap_depnet.errors import InputError, require_count
from deap_depnet.fitness import FitnessFunction
from deap_depnet.genome import bits_of
from deap_depnet.runtime import scoop_map
from deap_depnet.runtime.parcels import Parcel
from deap_depnet.runtime.spreading import spread, worker_count, worker_name

CACHE_SIZE = 50_000
_KEY_BYTES = 16
_MOST_IN_CHUNK = 64

Values = tuple[float, ...]


class Evaluator:
    """Remembers the `cache_size` chromosomes used most recently.

    `evaluations` counts the chromosomes really scored, and `workers` names those who did it.
    """

    # `Toolbox.register` would copy an instance dictionary, and pickle it with every task.
    __slots__ = (
        "_cache",
        "_lock",
        "_parcel",
        "cache_size",
        "evaluations",
        "length",
        "threads",
        "workers",
    )

    def __init__(
        self,
        fitness: FitnessFunction | Parcel[FitnessFunction],
        length: int,
        threads: int | None = None,
        cache_size: int = CACHE_SIZE,
    ) -> None:
        require_count("cache_size", cache_size, minimum=0)
        self._parcel = fitness if isinstance(fitness, Parcel) else Parcel(fitness)
        self._cache: OrderedDict[bytes, Values] = OrderedDict()
        self._lock = threading.Lock()
        self.length = length
        self.threads = threads
        self.cache_size = cache_size
        self.evaluations = 0
        self.workers: set[str] = set()

    def __reduce__(self) -> tuple[Any, ...]:
        return Evaluator, (self._parcel, self.length, 1, self.cache_size)

    @property
    def fitness(self) -> FitnessFunction:
        return self._parcel.open()

    def __call__(self, individual: Any) -> Values:
        return self.evaluate([individual])[0]

    def map(self, function: Callable[..., Any], *iterables: Iterable[Any]) -> list[Any]:
        """Like the built-in map, but spread, and batched if the function is this evaluator.

        Another function may not be thread-safe, so it gets threads only if a number was given.
        """
        if unwrap(function) is self:
            return self.evaluate(*iterables)
        calls = list(zip(*iterables, strict=False))
        if scoop_map.launched_workers() and not _can_be_pickled(function):
            warnings.warn(f"{function} cannot be pickled, so it runs on one worker", stacklevel=2)
            return [function(*call) for call in calls]
        return list(spread(partial(_call, function), calls, self.threads or 1))

    def evaluate(
        self, individuals: Iterable[Any], map_chunks: Callable[..., Iterable[Any]] | None = None
    ) -> list[Values]:
        """Score what the cache lacks, each once. `map_chunks` replaces our way of spreading."""
        rows = list(map(bits_of, individuals))
        for length in set(map(len, rows)) - {self.length}:
            raise InputError(f"this search has chromosomes of {self.length} bits, not {length}")
        if not rows:
            return []
        packed = np.packbits(np.array(rows), axis=1)
        keys = [hashlib.blake2b(row, digest_size=_KEY_BYTES).digest() for row in _as_bytes(packed)]
        with self._lock:
            known = {key: self._cache[key] for key in keys if key in self._cache}
        new = {key: row for row, key in enumerate(keys) if key not in known}
        if new:
            known.update(zip(new, self._score(packed[list(new.values())], map_chunks), strict=True))
        with self._lock:
            self.evaluations += len(new)
            for key, values in known.items():
                self._cache[key] = values
                self._cache.move_to_end(key)
            while len(self._cache) > self.cache_size:
                self._cache.popitem(last=False)
        return [known[key] for key in keys]

    def _score(
        self, packed: np.ndarray, map_chunks: Callable[..., Iterable[Any]] | None
    ) -> list[Values]:
        parcel, chunks = self._parcel, [packed]
        if self.fitness.spreads:
            # Several chunks a worker even out the load.
            workers = worker_count(None if map_chunks else self.threads)
            each = max(4 if workers > 1 else 1, math.ceil(len(packed) / workers / _MOST_IN_CHUNK))
            chunks = np.array_split(packed, min(workers * each, len(packed)))
            if len(chunks) > 1 and map_chunks is None:
                parcel = parcel.for_workers()
        score = partial(_score_chunk, parcel, self.length)
        if map_chunks and self.fitness.spreads:
            outcomes = map_chunks(score, chunks)
        else:
            outcomes = spread(score, chunks, self.threads if len(chunks) > 1 else 1)
        values: list[Values] = []
        for worker, scores in outcomes:
            self.workers.add(worker)
            values += map(tuple, scores.tolist())
        return values

    def state(self) -> dict[str, Any]:
        """What a checkpoint needs for a resumed run to count the same evaluations."""
        return {
            "evaluations": self.evaluations,
            "keys": np.frombuffer(b"".join(self._cache), np.uint8).reshape(-1, _KEY_BYTES),
            "values": np.array(list(self._cache.values())),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.evaluations = state["evaluations"]
        keys = _as_bytes(state["keys"])
        self._cache = OrderedDict(zip(keys, map(tuple, state["values"].tolist()), strict=True))


def unwrap(function: Any) -> Any:
    """The function that a toolbox entry registers, if the entry adds no arguments to it."""
    while isinstance(function, partial) and not function.args and not function.keywords:
        function = function.func
    return function


def _as_bytes(rows: np.ndarray) -> list[bytes]:
    return rows.view(f"V{rows.shape[1]}").ravel().tolist()


def _score_chunk(
    parcel: Parcel[FitnessFunction], length: int, packed: np.ndarray
) -> tuple[str, np.ndarray]:
    bits = np.unpackbits(packed, axis=1, count=length).view(bool)
    return worker_name(), parcel.open().score(bits)


def _call(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    return function(*arguments)


def _can_be_pickled(function: Any) -> bool:
    try:
        pickle.dumps(function)
    except (pickle.PicklingError, AttributeError, TypeError, InputError):
        return False
    return True
