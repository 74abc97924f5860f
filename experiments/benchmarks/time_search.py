"""Print the timing of Guo's search as JSON. The speed benchmark starts it in several ways."""

import json
import time
from pathlib import Path
from typing import Any

import numba
import numpy as np

from deap_depnet import evolve, load, structure_toolbox, synthetic_study
from deap_depnet.cli import experiment
from deap_depnet.training.cpu import engine
from deap_depnet.training.cpu.blocks import aligned_zeros
from deap_depnet.training.cpu.simd import LANES
from deap_depnet.training.cpu.tiles import BUNDLE, STRIDE, TILE_VECTORS, weighted_sums

from timing import race


def peak_gflops() -> float:
    """One core's rate of fused multiply-adds: our own tile, on data that stays in cache."""

    @numba.njit
    def spin(values: Any, weights: Any, sources: Any, repeats: int) -> None:
        units, last = np.arange(1, BUNDLE + 1, dtype=np.int32) * np.int32(STRIDE), len(sources)
        for _ in range(repeats):
            weighted_sums(values, 0, TILE_VECTORS, units, 0, weights, sources, 0, last, False)

    entries, repeats = 512, 20_000
    arrays = aligned_zeros(8 * STRIDE), aligned_zeros(entries * BUNDLE), np.zeros(entries, np.int32)
    seconds = race({"tile": lambda: spin(*arrays, repeats)}, 9)["tile"].seconds
    return 2 * BUNDLE * TILE_VECTORS * LANES * entries * repeats / seconds / 1e9


def main(
    data: experiment.Data = None,
    population: int = 500,
    generations: int = 20,
    threads: experiment.Threads = None,
) -> None:
    """The first generation is left out, since it includes the workers' start."""
    study = synthetic_study() if data is None else load(Path(data))
    kernel, in_kernel, marks = engine.call_kernel, [0.0], []

    def timed_kernel(*arguments: Any) -> None:
        started = time.perf_counter()
        kernel(*arguments)
        in_kernel[0] += time.perf_counter() - started

    engine.call_kernel = timed_kernel
    run = evolve(
        structure_toolbox(study, threads=threads),
        population,
        generations,
        elite=0,
        callbacks=[lambda run: marks.append((run.seconds, in_kernel[0], run.evaluations))],
    )
    seconds, training, evaluations = (
        last - first for first, last in zip(marks[0], marks[-1], strict=True)
    )
    found = {"seconds": seconds, "training": training, "evaluations": evaluations}
    found |= {
        "compiling": marks[0][1] - marks[0][2] * training / evaluations,
        "peak": peak_gflops(),
    }
    print(json.dumps(found | {"best": run.best.fitness.values[0]}))


if __name__ == "__main__":
    experiment.run_script(main)
