"""`toolbox.evaluate` and `toolbox.map`: a fitness function that is cached, batched and spread."""

import hashlib
import math
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from deap_depnet.errors import InputError
from deap_depnet.fitness import CallableFitness, FitnessFunction
from deap_depnet.genome import Fitness, bits_of, flip
from deap_depnet.runtime.global_random import without_random
from deap_depnet.runtime.parcels import Parcel
from deap_depnet.runtime.spreading import spread, worker_count
from deap_depnet.runtime.states import stored
from deap_depnet.search.bounds import Bounds

CACHE_SIZE = 50_000
_KEY_BYTES = 16
_MOST_IN_CHUNK = 64

Values = tuple[float, ...]
Map = Callable[..., Iterable[Any]]


@stored("cache")
class Cache(NamedTuple):
    """What a resumed search needs to score nothing twice. Each key has a row of `scores`."""

    evaluations: int
    keys: np.ndarray
    scores: np.ndarray


class Evaluator:
    """Scores chromosomes of `length` bits, and remembers the `cache_size` used most recently.

    Whatever made an individual, it leaves here within the `bounds`, and with the fitness's
    direction. `evaluations` counts the chromosomes really scored.
    """

    # `Toolbox.register` would copy an instance dictionary, and pickle it with every task.
    __slots__ = (
        "_cache",
        "_lock",
        "_parcel",
        "bounds",
        "cache_size",
        "evaluations",
        "length",
        "threads",
    )

    def __init__(
        self,
        fitness: FitnessFunction | Parcel[FitnessFunction],
        length: int,
        threads: int | None = None,
        cache_size: int = CACHE_SIZE,
        bounds: Bounds | None = None,
    ) -> None:
        self._parcel = fitness if isinstance(fitness, Parcel) else Parcel(fitness)
        self._cache: OrderedDict[bytes, np.ndarray] = OrderedDict()
        self._lock = threading.Lock()
        self.length = length
        self.threads = threads
        self.cache_size = cache_size
        self.bounds = bounds
        self.evaluations = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return Evaluator, (self._parcel, self.length, 1, self.cache_size, self.bounds)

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
        return list(
            spread(partial(_call, Parcel(function).for_workers()), calls, self.threads or 1)
        )

    def evaluate(self, individuals: Iterable[Any], map_chunks: Map | None = None) -> list[Values]:
        """Score what the cache lacks, each once. `map_chunks` replaces our way of spreading."""
        individuals, weights = list(individuals), self.fitness.weights
        for individual in individuals:
            fitness = getattr(individual, "fitness", None)
            if fitness is not None and fitness.weights != weights:
                _redirect(fitness, weights)
        return list(map(tuple, self._scores(individuals, map_chunks)[:, : len(weights)].tolist()))

    def details(self, individuals: Iterable[Any]) -> np.ndarray:
        """For each individual, what the fitness function gave after its objectives."""
        return self._scores(list(individuals), None)[:, len(self.fitness.weights) :]

    def within_bounds(self, individuals: Sequence[Any]) -> np.ndarray:
        """A row of repaired bits for each. DEAP's individuals are repaired in place too."""
        bits = list(map(bits_of, individuals))
        if wrong := set(map(len, bits)) - {self.length}:
            raise InputError(f"this search has chromosomes of {self.length} bits, not {min(wrong)}")
        rows = np.array(bits, dtype=bool).reshape(len(bits), self.length)
        if self.bounds is not None:
            for k in np.flatnonzero(self.bounds.broken_by(rows)).tolist():
                self.bounds.repair(rows[k])
                if hasattr(individuals[k], "fitness"):
                    flip(individuals[k], bits[k] ^ rows[k])
        return rows

    def require_score(self, best: Any) -> None:
        """Refuse the winner of a search if even it could not be scored."""
        if best.fitness.values[:1] == (self.fitness.no_score,):
            raise InputError(
                "no candidate of the search got a score: the fitness was NaN, or training "
                "diverged, for every one"
            )

    def state(self) -> Cache:
        keys = np.frombuffer(b"".join(self._cache), np.uint8).reshape(-1, _KEY_BYTES)
        return Cache(self.evaluations, keys, np.array(list(self._cache.values())))

    def restore(self, state: Cache) -> None:
        self.evaluations = state.evaluations
        self._cache = OrderedDict(zip(_as_bytes(state.keys), state.scores, strict=True))

    def _scores(self, individuals: list[Any], map_chunks: Map | None) -> np.ndarray:
        packed = np.packbits(self.within_bounds(individuals), axis=1)
        keys = [hashlib.blake2b(row, digest_size=_KEY_BYTES).digest() for row in _as_bytes(packed)]
        with self._lock:
            known = {key: self._cache[key] for key in keys if key in self._cache}
        new = {key: row for row, key in enumerate(keys) if key not in known}
        if new:
            known.update(zip(new, self._score(packed[list(new.values())], map_chunks), strict=True))
        with self._lock:
            self.evaluations += len(new)
            for key, scores in known.items():
                self._cache[key] = scores
                self._cache.move_to_end(key)
            while len(self._cache) > self.cache_size:
                self._cache.popitem(last=False)
        return np.array([known[key] for key in keys]) if keys else np.empty((0, 0))

    def _score(self, packed: np.ndarray, map_chunks: Map | None) -> np.ndarray:
        if not self.fitness.spreads:
            return next(spread(partial(_score_chunk, self._parcel, self.length), [packed], 1))
        # Several chunks a worker even out the load.
        workers = worker_count(None if map_chunks else self.threads)
        each = max(4 if workers > 1 else 1, math.ceil(len(packed) / workers / _MOST_IN_CHUNK))
        chunks = np.array_split(packed, min(workers * each, len(packed)))
        parcel = self._parcel if map_chunks or len(chunks) == 1 else self._parcel.for_workers()
        score = partial(_score_chunk, parcel, self.length)
        # A user's own function may draw from the global generators.
        with nullcontext() if isinstance(self.fitness, CallableFitness) else without_random():
            scores = (
                map_chunks(score, chunks) if map_chunks else spread(score, chunks, self.threads)
            )
            return np.concatenate(list(scores))


def unwrap(function: Any) -> Any:
    """The function that a toolbox entry registers, if the entry adds no arguments to it."""
    while isinstance(function, partial) and not function.args and not function.keywords:
        function = function.func
    return function


def _redirect(fitness: Any, weights: Values) -> None:
    if isinstance(fitness, Fitness):
        fitness.weights, fitness.wvalues = weights, ()
    elif np.sign(fitness.weights).tolist() != np.sign(weights).tolist():
        raise InputError(
            f"the individuals' fitness has the weights {fitness.weights}, but the toolbox's has "
            f"{weights}; give both the same"
        )


def _as_bytes(rows: np.ndarray) -> list[bytes]:
    return rows.view(f"V{rows.shape[1]}").ravel().tolist()


def _score_chunk(parcel: Parcel[FitnessFunction], length: int, packed: np.ndarray) -> np.ndarray:
    return parcel.open().score(np.unpackbits(packed, axis=1, count=length).view(bool))


def _call(function: Parcel[Callable[..., Any]], arguments: tuple[Any, ...]) -> Any:
    return function.open()(*arguments)
