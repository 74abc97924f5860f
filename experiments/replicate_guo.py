"""Guo, "Neural Network Structure Optimization Based on Genetic Algorithm", under both protocols."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from deap_depnet.cli import experiment
from deap_depnet.evaluation import (
    Evaluation,
    FeatureSearch,
    Pipeline,
    RandomMask,
    StructureSearch,
    compare,
    participant_interval,
)
from deap_depnet.networks import Architecture
from deap_depnet.report import replication
from deap_depnet.report.drawing import genotype_figure
from deap_depnet.report.replication import KEY, cell, claim
from deap_depnet.report.tables import Table
from deap_depnet.search import GUO_FEATURES
from deap_depnet.training import Training

Results = dict[str, Evaluation]

SIGNALS = ["GSR", "ST", "PD", "ALL"]
SELECTED = {"GSR": 16, "ST": 7, "PD": 22}
TABLE_3 = {
    "NN1": [34.375, 27.083, 31.771, 34.375],
    "NN2": [31.250, 30.208, 29.688, 32.813],
    "NN2_acc": [31.771, 31.250, 30.729, 33.333],
    "NN2_loss": [34.896, 32.813, 30.729, 35.417],
}
TABLE_2 = {"NN2 (lr 1e-3)": 25.000, "NN2": 33.333, "NN2_loss": 35.417}
MODELS = [*TABLE_3, "dense", "random mask"]
PAPER = {
    f"{model} {signal}": percent / 100
    for model, row in TABLE_3.items()
    for signal, percent in zip(SIGNALS, row, strict=True)
} | {"NN2 (lr 1e-3) ALL": TABLE_2["NN2 (lr 1e-3)"] / 100}


def pipelines(
    signals: list[str], hidden: tuple[int, ...], fitness: str, quick: bool
) -> dict[str, Pipeline]:
    size: Any = {"population": 10, "generations": 5} if quick else {"generations": 1000}
    selection = partial(FeatureSearch, fitness=fitness, variation=GUO_FEATURES, elite=0, **size)
    search = partial(StructureSearch, population=4, generations=1) if quick else StructureSearch
    training = Training(epochs=800, stopping="validation_loss")
    slow = replace(training, epochs=8000, learning_rate=1e-5)
    if quick:
        training, slow = replace(training, epochs=20), replace(slow, epochs=20)

    found: dict[str, Pipeline] = {}
    for signal in signals:
        parts = list(SELECTED) if signal == "ALL" else [signal]
        pinned = tuple(
            selection(among=part, min_features=SELECTED[part], max_features=SELECTED[part])
            for part in parts
        )
        dense = Pipeline(
            hidden=hidden,
            selection=pinned,
            training=training,
            scaling="zscore",
            keep_curves=signal == signals[-1],
        )
        unbounded = tuple(selection(among=part) for part in parts)
        models = {
            "NN1": replace(dense, hidden=(50,)),
            "NN2": replace(dense, hidden=(50, 10), training=slow),
            "NN2_acc": replace(dense, structure=search(fitness="accuracy")),
            "NN2 (lr 1e-3)": replace(dense, hidden=(50, 10)),
            "dense": dense,
            "NN1 unbounded": replace(dense, hidden=(50,), selection=unbounded),
            "NN2_loss": replace(dense, structure=search()),
            "random mask": replace(dense, structure=RandomMask(search())),
        }
        found |= {f"{model} {signal}": pipeline for model, pipeline in models.items()}
    return found


def tables(signals: list[str], published: Results, nested: Results) -> dict[str, Table]:
    def accuracy(name: str, paper: float | None) -> str:
        return cell(paper, published[name].accuracy, nested[name].estimate)

    def features(name: str) -> str:
        counts = [[len(own.features) for own in r[name].choices] for r in (published, nested)]
        return f"{counts[0][0]} / {np.mean(counts[1]):.1f}"

    def epochs(name: str) -> str:
        return f"{published[name].mean_of('epochs'):.0f} / {nested[name].mean_of('epochs'):.0f}"

    sizes, last = SELECTED | {"ALL": sum(SELECTED.values())}, signals[-1]
    return {
        "table1_selection": Table(
            "LDA feature selection with Table 1's settings (published protocol / nested)",
            ["signal", "paper", "pinned", "unbounded", f"NN1 on the unbounded choice: {KEY}"],
            [
                [
                    signal,
                    sizes[signal],
                    features(f"NN1 {signal}"),
                    features(f"NN1 unbounded {signal}"),
                    accuracy(f"NN1 unbounded {signal}", None),
                ]
                for signal in signals
            ],
        ),
        "table2": Table(
            f"Table 2, accuracy (%) on {last}: {KEY}",
            ["model", "accuracy"],
            [
                [model, accuracy(f"{model} {last}", paper / 100 if last == "ALL" else None)]
                for model, paper in TABLE_2.items()
            ],
        ),
        "table3": Table(
            f"Table 3, accuracy (%): {KEY}",
            ["model", *signals],
            [[m, *(accuracy(f"{m} {s}", PAPER.get(f"{m} {s}")) for s in signals)] for m in MODELS],
        ),
        "epochs": Table(
            "Mean epochs to converge (published protocol / nested); NN2 has lr 1e-5, the rest 1e-3",
            ["model", *signals],
            [[m, *(epochs(f"{m} {s}") for s in signals)] for m in [*MODELS, "NN2 (lr 1e-3)"]],
        ),
    }


def claims(signals: list[str], published: Results, nested: Results) -> dict[str, Any]:
    """Each is averaged over the signals."""

    def across(results: Results, *models: str) -> list[Evaluation]:
        return [results[f"{model} {signal}"] for model in models for signal in signals]

    def gain(model: str, *others: str) -> Any:
        return claim(compare(across(r, model), across(r, *others)) for r in (published, nested))

    def sooner_than(other: str) -> Any:
        def saved(results: Results) -> Any:
            ours, theirs = (
                np.mean([[own.epochs[0] for own in e.choices] for e in across(results, m)], 0)
                for m in ("NN2_loss", other)
            )
            return participant_interval(theirs - ours, np.arange(len(ours)))

        return claim(map(saved, (published, nested)), unit="epochs")

    return {
        "Evolved structure beats hand-made (NN2_loss against NN1 and NN2)": gain(
            "NN2_loss", "NN1", "NN2"
        ),
        "It beats the dense network": gain("NN2_loss", "dense"),
        "It beats a random mask of the same density": gain("NN2_loss", "random mask"),
        "It converges sooner than NN2 at the paper's lr of 1e-5": sooner_than("NN2"),
        "It converges sooner than NN2 at the same lr": sooner_than("NN2 (lr 1e-3)"),
        "It converges sooner than the dense network": sooner_than("dense"),
        "Inverse loss beats accuracy as a fitness": gain("NN2_loss", "NN2_acc"),
    }


def main(
    data: experiment.Data = None,
    out: experiment.Out = Path("runs/guo"),
    signals: experiment.Signals = ",".join(SIGNALS),
    hidden: experiment.Hidden = "100,50",
    fitness: Annotated[str, typer.Option(help="The fitness that selects features.")] = "lda",
    seed: experiment.Seed = 0,
    threads: experiment.Threads = None,
    quick: experiment.Quick = False,
) -> None:
    """Replicate every table and figure of Guo's paper, beside the figures for a new participant."""
    study, names = experiment.study_or_synthetic(data), experiment.signal_names(signals)
    widths = experiment.widths(hidden)
    methods = pipelines(names, widths, fitness, quick)
    settings = {"experiment": "guo", "data": study.digest(), "seed": seed, "quick": quick}
    identity = settings | {"signals": names, "hidden": widths, "methods": methods}
    with experiment.begin(out, identity, threads, synthetic=study.synthetic, quick=quick) as run:
        published, nested = (run.evaluate(study, methods, p, seed) for p in ("published", "nested"))
        verdicts = claims(names, published, nested)
        found = replication.accuracies(PAPER, published, nested)
        best = published[f"NN2_loss {names[-1]}"].choices[0].structure
        assert best is not None
        network = Architecture(len(best.features), widths, len(study.classes))
        curves = {model: published[f"{model} {names[-1]}"] for model in TABLE_2}
        chance = curves["NN2"].chance
        run.save_figures(
            {
                "figure1": genotype_figure(network, best.bits),
                "figure2": replication.loss_figure(curves),
                "figure3": replication.accuracy_figure(found, MODELS, names, chance),
            }
        )
        written = tables(names, published, nested)
        run.save_tables(written | {"claims": replication.claims_table(verdicts)})
        run.finish(settings | {"accuracy": found, "claims": verdicts})


if __name__ == "__main__":
    experiment.run_script(main)
