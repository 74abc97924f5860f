"""Do the intervals hold the truth, and does noise stay at chance? See docs/verdict.md."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from deap_depnet.cli import experiment
from deap_depnet.cli.console import progress
from deap_depnet.evaluation.metrics import METRICS
from deap_depnet.report.tables import Table
from deap_depnet.runtime.tasks import Step, run_tasks

from calibration.designs import SIGNALS, Design, grid, variations
from calibration.models import Model, evolved, ridge
from calibration.trials import Calibration, Rates, calibrate

TRIALS = 300
POWER = "24 participants at 85%"
FAMILIES = {
    "two classes": grid((4, 6, 8, 12, 24, 40, 60)),
    "awkward variations": variations(),
    "an outside cohort": grid((8, 40), cohort=True),
    "four ordered classes": grid((24,), task="ordinal", classes=4),
    "a measurement": grid((12, 40), task="regression"),
}
# The smallest study that can beat chance with one label each, and the designs where the quick model
# comes nearest to a false finding or a missed truth.
HARDEST = [
    Design(8, "one", SIGNALS["none"]),
    Design(40, "one", SIGNALS["none"], imbalance=3, equal_rows=False),
    Design(24, "one", SIGNALS["weak"], equal_rows=False),
    Design(24, "several", SIGNALS["weak"], equal_rows=False),
    Design(60, "one", SIGNALS["weak"], imbalance=3, equal_rows=False),
    Design(40, "one", SIGNALS["strong"], equal_rows=False),
]


def at_85_percent(seed: int, trials: int) -> list[Design]:
    """Designs of 24 participants, with the signal that makes the true balanced accuracy 85%."""
    signals, designs = (0.85, 0.9, 0.95), []
    for design in grid((24,)):
        if not design.has_signal:
            pilots = [calibrate(replace(design, signal=one), trials, seed) for one in signals]
            truths = [pilot.rates["balanced_accuracy"].truth for pilot in pilots]
            signal = round(float(np.interp(0.85, truths, signals)), 3)
            designs.append(replace(design, signal=signal))
    return designs


def task(design: Design, trials: int, seed: int, model: Model, state: None) -> Iterator[Step]:
    found = calibrate(design, trials, seed, model)
    yield Step(1, lambda: found)


def worst_cases(families: dict[str, list[Calibration]]) -> Table:
    def worst(pick: Callable[[list[float]], float], shares: Iterable[float], pattern: str) -> str:
        found = list(shares)
        return pattern.format(pick(found)) if found else ""

    rows = []
    for family, results in families.items():
        noise = [one for one in results if not one.design.has_signal]
        signal = [one for one in results if one.design.has_signal]
        for name in results[0].rates:
            rows.append(
                [
                    f"{family} ({len(results)})",
                    METRICS[name].title,
                    worst(max, (one.rates[name].beats_chance for one in noise), "{:.1%}"),
                    worst(max, (one.rates[name].too_good for one in results), "{:.1%}"),
                    worst(min, (one.rates[name].covered for one in signal), "{:.1%}"),
                    worst(max, width_ratios(results) if name == "accuracy" else [], "{:.2f}"),
                    worst(min, (one.rates[name].difference_covered for one in results), "{:.1%}"),
                ]
            )
    header = ["designs", "metric", "noise beats chance", "too good", "holds the truth"]
    return Table("The worst design of each family", [*header, "width at 40", "differences"], rows)


def width_ratios(results: list[Calibration]) -> list[float]:
    """At 40 participants, the accuracy's mean width over that of the bootstrap."""
    return [
        one.rates["accuracy"].width / one.bootstrap_width
        for one in results
        if one.bootstrap_width and one.design.participants == 40
    ]


def power(results: list[Calibration]) -> Table:
    rows = [
        [
            one.design.labels,
            f"{one.design.imbalance} to 1",
            "equal" if one.design.equal_rows else "unequal",
            f"{one.rates['balanced_accuracy'].truth:.1%}",
            *(f"{rates.beats_chance:.0%}" for rates in one.rates.values()),
        ]
        for one in results
    ]
    metrics = [f"by {METRICS[name].title}" for name in results[0].rates]
    header = ["labels each", "classes", "rows", "true balanced accuracy", *metrics]
    return Table("How often 24 participants beat chance", header, rows)


def every_design(families: dict[str, list[Calibration]]) -> Table:
    rows = [
        [family, str(one.design), name, *(f"{share:.3f}" for share in rates)]
        for family, results in families.items()
        for one in results
        for name, rates in one.rates.items()
    ]
    return Table("Every design", ["family", "design", "metric", *Rates._fields], rows)


def main(
    out: experiment.Out = Path("runs/calibration"),
    trials: Annotated[int, typer.Option(min=1, help="Studies for each design.")] = TRIALS,
    real: Annotated[
        bool, typer.Option("--real", help="Only the hardest designs, with the default search.")
    ] = False,
    seed: experiment.Seed = 0,
    quick: experiment.Quick = False,
    threads: experiment.Threads = None,
) -> None:
    """Cross-validate many simulated studies, and compare each result with its known truth."""
    settings = {"experiment": "calibration", "trials": trials, "real": real, "seed": seed}
    with experiment.begin(out, settings, threads, synthetic=True, quick=quick) as run:
        if real or quick:
            designs = {"the hardest": HARDEST[:1] if real and quick else HARDEST}
        else:
            designs = FAMILIES | {POWER: at_85_percent(seed + 1, trials // 5 + 1)}
        smaller = {"population": 4, "generations": 0, "epochs": 20} if quick else {}
        model = partial(evolved, **smaller) if real else ridge
        flat = [design for own in designs.values() for design in own]
        tasks = {f"design{k}": partial(task, one, trials, seed) for k, one in enumerate(flat)}
        with progress("Simulating studies") as update:
            found = {one.design: one for one in run_tasks(tasks, model, run.store, update).values()}
        families = {family: [found[one] for one in own] for family, own in designs.items()}

        tables = {"designs": every_design(families)}
        if POWER in families:
            tables["power"] = power(families[POWER])
        run.save_tables(tables | {"worst": worst_cases(families)})
        results = [
            {
                "family": family,
                "design": asdict(one.design),
                "rates": {name: rates._asdict() for name, rates in one.rates.items()},
                "bootstrap_width": one.bootstrap_width,
            }
            for family, own in families.items()
            for one in own
        ]
        run.finish(settings | {"designs": results})


if __name__ == "__main__":
    experiment.run_script(main)
