"""What each protocol reports when the labels mean nothing."""

from pathlib import Path
from typing import Annotated, get_args

import numpy as np
import typer

from deap_depnet.cli import experiment
from deap_depnet.cli.console import progress
from deap_depnet.evaluation import (
    FeatureSearch,
    Pipeline,
    StructureSearch,
    evaluate_shuffled,
)
from deap_depnet.evaluation.protocols import Protocol
from deap_depnet.report.tables import Table
from deap_depnet.search import GUO_FEATURES, ZHANG_FEATURES
from deap_depnet.training import Training


def reduced_pipelines(quick: bool) -> dict[str, Pipeline]:
    """Each paper's whole procedure with smaller searches, guided by 4 group folds."""
    population, generations = (4, 1) if quick else (20, 5)
    lda = FeatureSearch(
        variation=GUO_FEATURES, min_features=45, max_features=45, generations=4 * generations
    )
    stopping = Training(
        epochs=100, learning_rate=0.01, weight_decay=0, stopping="training_accuracy"
    )
    wrapper = FeatureSearch(
        fitness="accuracy",
        population=min(population, 15),
        generations=generations,
        variation=ZHANG_FEATURES,
        training=stopping,
    )
    structure = StructureSearch(population=population, generations=generations)
    return {
        "Guo": Pipeline(selection=(lda,), structure=structure, scaling="zscore", inner_folds=4),
        "Zhang": Pipeline(
            hidden=(50,), scaling="minmax", selection=(wrapper,), training=stopping, inner_folds=4
        ),
    }


def main(
    data: experiment.Data = None,
    out: experiment.Out = Path("runs/shuffled"),
    shuffles: Annotated[int | None, typer.Option(min=2, help="20 by default.")] = None,
    seed: experiment.Seed = 0,
    threads: experiment.Threads = None,
    quick: experiment.Quick = False,
) -> None:
    """Run reduced forms of both papers on shuffled labels. An honest protocol scores chance."""
    study, methods = experiment.study_or_synthetic(data), reduced_pipelines(quick)
    count = shuffles or (2 if quick else 20)
    settings = {"experiment": "shuffled", "data": study.digest(), "seed": seed, "quick": quick}
    identity = settings | {"methods": methods}
    with experiment.begin(
        out, identity, threads, synthetic=study.synthetic, quick=quick, extent=count
    ) as run:
        found: dict[str, dict[str, list[float]]] = {name: {} for name in methods}
        for protocol in get_args(Protocol):
            with progress(f"{count} shuffles, {protocol} protocol") as update:
                runs = evaluate_shuffled(
                    study,
                    methods,
                    count,
                    protocol,
                    seed=seed,
                    checkpoint=run.store.part(protocol),
                    progress=update,
                )
            for name in methods:
                found[name][protocol] = [own[name].accuracy for own in runs]

        def summary(values: list[float]) -> str:
            return f"{100 * np.mean(values):.1f} ± {100 * np.std(values, ddof=1) / count**0.5:.1f}"

        table = Table(
            f"Mean accuracy (%) ± its standard error over {count} label shuffles; "
            f"chance is {100 * runs[0]['Guo'].chance:.1f}",
            ["procedure", "published protocol", "nested"],
            [
                [name, summary(own["published"]), summary(own["nested"])]
                for name, own in found.items()
            ],
        )
        run.save_tables({"shuffled": table})
        run.finish(settings | {"accuracy": found})


if __name__ == "__main__":
    experiment.run_script(main)
