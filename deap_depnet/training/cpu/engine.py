"""The Python side of the CPU engine: give the kernel its memory, and call it."""

import sys
import threading
from collections.abc import Container, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from deap_depnet.networks import Architecture
from deap_depnet.runtime.threads import (
    in_worker_thread,
    map_in_threads,
    raise_if_stopped,
    stop_flag,
)
from deap_depnet.training.cpu.blocks import Blocks, aligned_zeros, make_blocks
from deap_depnet.training.cpu.compilation import call_kernel
from deap_depnet.training.cpu.kernel import SQUARED_ERROR, Results, Workspace
from deap_depnet.training.cpu.passes import Adam
from deap_depnet.training.cpu.simd import LANES
from deap_depnet.training.cpu.tiles import STRIDE
from deap_depnet.training.cpu.wiring import Wiring, empty_wiring, make_blueprint
from deap_depnet.training.jobs import CURVES, Job, Trained
from deap_depnet.training.settings import STOPPING_RULES, Training
from deap_depnet.training.splits import Split

# Parameters × rows × epochs that take the kernel about a tenth of a second.
_BRIEF_WORK = 2e9


class _Settings(NamedTuple):
    """`Training` in the fixed types that the kernel is compiled for."""

    epochs: int
    learning_rate: float
    weight_decay: float
    dropout: float
    balance: int
    stopping: int
    patience: int
    check_every: int
    min_gain: float
    seed: int


def _settings(training: Training) -> _Settings:
    return _Settings(
        int(training.epochs),
        float(training.learning_rate),
        float(training.weight_decay),
        float(training.dropout),
        int(training.balance_classes),
        STOPPING_RULES.index(training.stopping),
        int(training.patience),
        int(training.check_every),
        float(training.min_gain),
        int(training.seed) % 2**32,
    )


class _ThreadMemory(threading.local):
    """Each thread reuses its last arrays: fresh pages would cost as much as a sparse network."""

    def __init__(self) -> None:
        self.scratch = lru_cache(maxsize=1)(_scratch)


def _scratch(architecture: Architecture) -> tuple[Wiring, Adam, Workspace]:
    blueprint = make_blueprint(architecture)
    size = len(blueprint.table) + LANES
    values, deltas = (aligned_zeros(blueprint.lines * STRIDE) for _ in range(2))
    values.reshape(-1, STRIDE)[[0, *blueprint.stages["line"] - 1]] = 1
    space = Workspace(
        values,
        deltas,
        initial=aligned_zeros(size),
        best=aligned_zeros(size),
        slots=np.empty(architecture.parameters + 1, dtype=np.int32),
        mirrors=np.empty(size, dtype=np.int32),
    )
    return empty_wiring(blueprint), Adam(*(aligned_zeros(size) for _ in Adam._fields)), space


_memory = _ThreadMemory()


def _possible_outputs(blocks: Blocks) -> Container[int]:
    """The widths of an output layer that fit the targets."""
    if blocks.loss == SQUARED_ERROR:
        return [1]
    enough = range(int(blocks.labels.max()) + 1, sys.maxsize)
    soft_classes = len(blocks.soft) // len(blocks.labels)
    if not soft_classes:
        return enough
    return [soft_classes] if soft_classes in enough else []


class CpuEngine:
    """Trains one job at a time with the GIL released, so threads scale."""

    def __init__(self, splits: Sequence[Split]) -> None:
        self.splits = splits
        self._blocks = make_blocks(splits)
        self._outputs = _possible_outputs(self._blocks)
        self._held_rows = sum(len(split.held_y) for split in splits)

    def train(
        self, jobs: Sequence[Job], *, parameters: bool = False, curves: bool = False
    ) -> list[Trained]:
        train = partial(self._train, parameters=parameters, curves=curves)
        longest = max(
            (job.architecture.parameters * job.training.epochs for job in jobs), default=0
        )
        if longest * len(self._blocks.labels) > _BRIEF_WORK and not in_worker_thread():
            # Python handles Ctrl-C only in the main thread, and only outside compiled code.
            return list(map_in_threads(train, jobs, 1))
        return [train(job) for job in jobs]

    def _train(self, job: Job, parameters: bool, curves: bool) -> Trained:
        architecture, count = job.architecture, len(self.splits)
        starts = job.starting_parameters()
        kept = job.kept()
        # The kernel checks no bounds.
        fits = architecture.inputs == self._blocks.inputs and architecture.outputs in self._outputs
        if not fits or {len(starts), len(kept)} - {1, count}:
            raise ValueError(
                "the job's architecture, masks or starting parameters do not fit the splits"
            )
        results = Results(
            np.empty((self._held_rows, architecture.outputs), dtype=np.float32),
            np.empty(count, dtype=np.int64),
            np.zeros((count * parameters, architecture.parameters), dtype=np.float32),
            np.full((count * curves, job.training.epochs, len(CURVES)), np.nan),
            stop_flag(),
        )
        call_kernel(
            make_blueprint(architecture),
            *_memory.scratch(architecture),
            self._blocks,
            _settings(job.training),
            np.hstack([kept, np.zeros((len(kept), 1), dtype=bool)]),
            starts,
            results,
        )
        raise_if_stopped()
        return Trained(*results[:-1])
