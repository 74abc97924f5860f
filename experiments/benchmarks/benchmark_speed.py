"""Our speed beside the fastest peers, in one run. It needs Linux and the `bench` extra."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple
from unittest import mock

# Where these are set, they force a slow BLAS on the peers. They must go before NumPy loads.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)

import numpy as np
import typer

from deap_depnet import Dataset, evolve, feature_toolbox, structure_toolbox
from deap_depnet.cli import experiment
from deap_depnet.cli.console import say
from deap_depnet.data import group_folds
from deap_depnet.estimators import EvolvedMLPClassifier
from deap_depnet.networks import Architecture
from deap_depnet.report.tables import Table
from deap_depnet.search import GUO_FEATURES
from deap_depnet.training import Job, Split, Training, make_engine
from deap_depnet.training.thinning import ThinningEngine

from peers.jax_training import JaxEngine, jax_peer
from peers.searches import genetic_opt_mlp, stock_deap_lda
from peers.training import torch_loop_peer, torch_vmap_peer
from timing import one_core, race

# Features, rows, classes, hidden widths, participants. The rows never divide evenly among them.
SHAPES = [
    (10, 100, 2, (17,), 7),
    (13, 990, 11, (64, 33), 9),
    (30, 5000, 3, (45, 21, 11), 6),
    (77, 1080, 8, (100, 50), 7),
    (166, 476, 2, (99,), 11),
    (250, 300, 5, (129, 65, 31), 7),
    (500, 150, 4, (100, 50), 8),
    (500, 2000, 6, (75,), 6),
]


class Row(NamedTuple):
    """Seconds for the same work."""

    job: str
    ours: float
    peer: str
    theirs: float


def check(agrees: bool, job: str) -> None:
    if not agrees:
        raise AssertionError(f"{job}: the two sides did not do the same work")


def training_rows(
    job: str,
    data: Dataset,
    hidden: tuple[int, ...],
    density: float,
    count: int,
    rounds: int,
    *,
    device: str = "cpu",
    training: Training = Training(),
    folds: Any = None,
    with_loop: bool = False,
) -> Iterator[Row]:
    """Time for one fitness value. Ours goes through the toolbox, with no cache."""
    architecture = Architecture(data.X.shape[1], hidden, len(data.classes))
    masks = np.random.default_rng(0).random((count, architecture.connections)) < density
    options = {"training": training, "folds": folds, "device": device}
    toolbox = structure_toolbox(data, hidden, scaling="zscore", threads=1, cache_size=0, **options)
    work = architecture, training, toolbox.trainer.across_folds.splits
    forms = {
        "JAX, vmap over folds": jax_peer(*work, device, vmap_folds=True),
        "JAX, map over folds": jax_peer(*work, device, vmap_folds=False),
    }
    if device != "cpu":
        forms = {
            "JAX, vmap over both": jax_peer(*work, device, vmap_folds=True, vmap_individuals=True),
            "torch.func.vmap": torch_vmap_peer(*work, device),
        }
    rivals: dict[str, Any] = {name: partial(peer, masks) for name, peer in forms.items()}
    if with_loop:
        rivals["PyTorch loop"] = partial(torch_loop_peer(*work), masks)
    rivals["ours"] = lambda: 1 / np.ravel(toolbox.map(toolbox.evaluate, masks))
    timings = race(rivals, rounds)
    ours = timings.pop("ours")
    # Rounding differences grow over thousands of epochs.
    tolerance = 1e-5 if training.epochs <= 5 else 1e-2
    for timing in timings.values():
        check(np.allclose(timing.result, ours.result, rtol=0, atol=tolerance), job)
    best = min(forms, key=lambda name: timings[name].seconds)
    peer = f"{best} (compiles in {timings[best].warm_up:.1f} s)"
    yield Row(job, ours.seconds / count, peer, timings[best].seconds / count)
    if with_loop:
        yield Row(
            job, ours.seconds / count, "PyTorch loop", timings["PyTorch loop"].seconds / count
        )


def shape_rows(rounds: int, quick: bool) -> Iterator[Row]:
    rng = np.random.default_rng(1)
    rows: list[Row] = []
    for features, size, classes, hidden, participants in SHAPES[:1] if quick else SHAPES:
        columns = rng.integers(classes, size=size), rng.integers(participants, size=size)
        data = Dataset(rng.normal(size=(size, features)), *columns)
        job = f"{'-'.join(map(str, [features, *hidden, classes]))}, {size:,} rows"
        rows += training_rows(job, data, hidden, 0.5, max(2, 2000 // size), rounds)
    yield from rows
    narrow = [
        row for row, shape in zip(rows, SHAPES, strict=False) if max(shape[0], *shape[3]) <= 128
    ]
    for job, some in (("Those shapes", rows), ("Those with layers of up to 128", narrow)):
        ours, theirs = np.exp(np.log([[row.ours, row.theirs] for row in some]).mean(axis=0))
        yield Row(f"{job}, geometric mean", ours, "JAX", theirs)


def default_search_row(data: Dataset, rounds: int, quick: bool) -> Row:
    """Every network that one default fit trains, with its dropout and its thinning."""
    work: list[tuple[Sequence[Split], Job]] = []
    train = ThinningEngine.train

    def recording(engine: ThinningEngine, jobs: Sequence[Job], **options: bool) -> Any:
        work.extend((engine.splits, job) for job in jobs)
        return train(engine, jobs, **options)

    with mock.patch.object(ThinningEngine, "train", recording):
        EvolvedMLPClassifier().fit(data.X, data.y, data.groups)
    ours = theirs = 0.0
    agreements = []
    for splits, job in work[-2:] if quick else work:
        engines = {
            "ours": make_engine(splits),
            "vmap": ThinningEngine(JaxEngine(splits, job.architecture, vmap=True)),
            "map": ThinningEngine(JaxEngine(splits, job.architecture, vmap=False)),
        }
        if len(splits) == 1:
            del engines["vmap"]
        timings = race({name: partial(own.train, [job]) for name, own in engines.items()}, rounds)
        named = [timing.result[0].logits.argmax(axis=1) for timing in timings.values()]
        agreements.append(np.mean(named[0] == named[-1]))
        ours += timings.pop("ours").seconds
        theirs += min(timing.seconds for timing in timings.values())
    # Rounding sends a few networks apart, as it does between JAX's own two forms.
    check(np.median(agreements) > 0.9, "The default search's networks")
    return Row("The networks of one default fit", ours, "JAX, the faster form for each", theirs)


def search_rows(data: Dataset, rounds: int, quick: bool) -> Iterator[Row]:
    generations, epochs = (20, 10) if quick else (1000, 100)

    def our_network_search() -> tuple[int, float]:
        run = evolve(feature_toolbox(data, "accuracy", epochs=epochs, threads=1), 8, 1)
        return run.evaluations, run.logbook[0]["avg"]

    job = f"Feature search by a 50-unit network, {epochs} epochs, one individual"
    rivals: dict[str, Any] = {
        "ours": our_network_search,
        "theirs": partial(genetic_opt_mlp, data, 4, epochs),
    }
    ours, theirs = race(rivals, min(rounds, 3)).values()
    check(quick or abs(ours.result[1] - theirs.result[1]) < 0.1, job)
    each = ours.seconds / ours.result[0], theirs.seconds / theirs.result[0]
    yield Row(job, each[0], "sklearn-genetic-opt", each[1])

    def our_lda_search() -> float:
        toolbox = feature_toolbox(data, variation=GUO_FEATURES, min_features=0, threads=1)
        return evolve(toolbox, 100, generations, elite=0).logbook[-1]["max"]

    job = f"LDA feature search, 100 × {generations:,} generations"
    stock = partial(stock_deap_lda, data, 100, generations)
    searches: dict[str, Any] = {
        "ours": our_lda_search,
        "stock DEAP": partial(stock, fast_clone=False),
        "stock DEAP with a hand-written clone": partial(stock, fast_clone=True),
    }
    timings = race(searches, min(rounds, 3))
    ours = timings.pop("ours")
    for name, timing in timings.items():
        # The two draw different random numbers, so they agree only roughly.
        check(0.5 < ours.result / timing.result < 2, job)
        yield Row(job, ours.seconds, name, timing.seconds)


def time_search(
    *options: object, scoop: int = 0, environment: dict[str, str] | None = None
) -> dict[str, float]:
    launcher = ["-m", "scoop", "-n", str(scoop)] if scoop else []
    script = Path(__file__).with_name("time_search.py")
    command = [sys.executable, *launcher, str(script), *map(str, options)]
    done = subprocess.run(
        command, capture_output=True, text=True, check=True, env=os.environ | (environment or {})
    )
    return json.loads(done.stdout.splitlines()[-1])


def scaling_rows(options: list[object], facts: dict[str, str]) -> Iterator[Row]:
    one, two = (time_search(*options, "--threads", count) for count in (1, 2))
    lone, pair = (time_search(*options, scoop=count) for count in (1, 2))
    check(one["best"] == two["best"] == lone["best"] == pair["best"], "Guo's search")
    yield Row("Guo's search, two threads", two["seconds"], "one thread", one["seconds"])
    yield Row("Guo's search, two SCOOP workers", pair["seconds"], "one worker", lone["seconds"])
    facts["Everything but the kernel, in that search"] = (
        f"{1 - one['training'] / one['seconds']:.1%}"
    )


def kernel_facts(options: list[object], data: Dataset, facts: dict[str, str]) -> None:
    """The arithmetic counted is that of the dense network, as a peer must do it."""
    architecture = Architecture(data.X.shape[1], (100, 50), len(data.classes))
    backward = 2 * architecture.connections - 100 * architecture.inputs
    products = sum(
        5 * len(train) * (architecture.connections + backward)
        + len(test) * architecture.connections
        for train, test in group_folds(data)
    )
    brief = [*options, "--threads", 1, "--population", 100, "--generations", 3]
    targets = {
        "this processor": {},
        "AVX2 alone": {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"},
    }
    for name, target in targets.items():
        with tempfile.TemporaryDirectory() as cache:
            found = time_search(*brief, environment=target | {"NUMBA_CACHE_DIR": cache})
        each = found["training"] / found["evaluations"]
        speed = 2 * products / each / 1e9
        facts[f"The kernel, for {name}"] = (
            f"{1000 * each:.1f} ms a fitness value; {speed:.0f} GFLOPS, "
            f"{speed / found['peak']:.0%} "
            f"of a peak of {found['peak']:.0f}; compiles in {found['compiling']:.0f} s"
        )


def main(
    data: experiment.Data = None,
    out: experiment.Out = Path("runs/speed"),
    device: Annotated[str, typer.Option(help="With cuda, time only the GPU engine.")] = "cpu",
    seed: experiment.Seed = 0,
    quick: experiment.Quick = False,
) -> None:
    """Time each job on one core, interleaved with its peers, and check that the results agree."""
    study, rounds = experiment.study_or_synthetic(data), 1 if quick else 7
    options: list[object] = ["--data", data] if data else []
    facts: dict[str, str] = {}

    def all_rows() -> Iterator[Row]:
        guo = partial(
            training_rows, data=study, hidden=(100, 50), rounds=rounds, training=Training(seed=seed)
        )
        if device != "cpu":
            yield from guo("Structure fitness", density=0.5, count=500, device=device)
            return
        with one_core():
            count = 4 if quick else 20
            yield from guo(
                "Structure fitness, half masked", density=0.5, count=count, with_loop=True
            )
            yield from guo("The same at 10% density", density=0.1, count=count)
            long = Training(epochs=100 if quick else 2000, learning_rate=0.01)
            job = f"Long training, 23-50-4, {long.epochs:,} epochs"
            yield from training_rows(
                job,
                study.select("GSR"),
                (50,),
                1,
                1,
                rounds,
                training=long,
                folds=group_folds(study)[:1],
            )
            yield from shape_rows(rounds, quick)
            yield default_search_row(study, min(rounds, 3), quick)
            yield from search_rows(study, rounds, quick)
        if not quick:
            yield from scaling_rows(options, facts)
            kernel_facts(options, study, facts)

    settings = {
        "experiment": "speed",
        "data": study.digest(),
        "seed": seed,
        "quick": quick,
        "device": device,
    }
    with experiment.begin(out, settings, 1, synthetic=study.synthetic, quick=quick) as run:
        rows = []
        for row in all_rows():
            say(f"{row.job}: {row.theirs / row.ours:.2f}× the speed of {row.peer}")
            rows.append(row)
        cells = [
            [
                r.job,
                f"{1000 * r.ours:,.2f}",
                r.peer,
                f"{1000 * r.theirs:,.2f}",
                f"{r.theirs / r.ours:.2f}×",
            ]
            for r in rows
        ]
        tables = {
            "kernel": Table("The kernel", ["measure", "value"], list(facts.items())),
            "speed": Table(
                "Median times",
                ["job", "ours (ms)", "peer", "peer (ms)", "speed-up"],
                cells,
            ),
        }
        run.save_tables(tables)
        run.finish({"rows": [r._asdict() for r in rows], "facts": facts})


if __name__ == "__main__":
    experiment.run_script(main)
