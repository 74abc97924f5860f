"""Guo, "Neural Network Structure Optimization Based on Genetic Algorithm", under both protocols."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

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
from deap_depnet.evaluation.stages import state_job
from deap_depnet.report import replication
from deap_depnet.report.drawing import genotype_figure
from deap_depnet.report.figures import save_figure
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
MODELS = [*TABLE_3, "dense 100-50", "random mask"]
PAPER = {
    f"{model} {signal}": percent / 100
    for model, row in TABLE_3.items()
    for signal, percent in zip(SIGNALS, row, strict=True)
} | {"NN2 (lr 1e-3) ALL": TABLE_2["NN2 (lr 1e-3)"] / 100}


def pipelines(quick: bool) -> dict[str, Pipeline]:
    lda = FeatureSearch(variation=GUO_FEATURES, generations=1000, elite=0)
    search = StructureSearch()
    training = Training(epochs=800, stopping="validation_loss")
    slow = replace(training, epochs=8000, learning_rate=1e-5)
    if quick:
        lda = replace(lda, population=10, generations=5)
        search = replace(search, population=4, generations=1)
        training, slow = replace(training, epochs=20), replace(slow, epochs=20)

    found: dict[str, Pipeline] = {}
    for signal in SIGNALS:
        parts = list(SELECTED) if signal == "ALL" else [signal]
        pinned = tuple(
            replace(lda, among=part, min_features=SELECTED[part], max_features=SELECTED[part])
            for part in parts
        )
        dense = Pipeline(selection=pinned, training=training, keep_curves=signal == "ALL")
        unbounded = tuple(replace(lda, among=part) for part in parts)
        models = {
            "NN1": replace(dense, hidden=(50,)),
            "NN2": replace(dense, hidden=(50, 10), training=slow),
            "NN2_acc": replace(dense, structure=replace(search, fitness="accuracy")),
            "NN2 (lr 1e-3)": replace(dense, hidden=(50, 10)),
            "dense 100-50": dense,
            "NN1 unbounded": replace(dense, hidden=(50,), selection=unbounded),
            "NN2_loss": replace(dense, structure=search),
            "random mask": replace(dense, structure=RandomMask(search)),
        }
        found |= {f"{model} {signal}": pipeline for model, pipeline in models.items()}
    return found


def tables(published: Results, nested: Results) -> dict[str, Table]:
    def accuracy(name: str, paper: float | None) -> str:
        return cell(paper, published[name].accuracy, nested[name].estimate)

    def features(name: str) -> str:
        counts = [
            [len(f["design"]["features"]) for f in r[name].folds] for r in (published, nested)
        ]
        return f"{counts[0][0]} / {np.mean(counts[1]):.1f}"

    def epochs(name: str) -> str:
        return f"{published[name].mean_of('epochs'):.0f} / {nested[name].mean_of('epochs'):.0f}"

    sizes = SELECTED | {"ALL": sum(SELECTED.values())}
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
                for signal in SIGNALS
            ],
        ),
        "table2": Table(
            f"Table 2, accuracy (%) on ALL: {KEY}",
            ["model", "accuracy"],
            [[model, accuracy(f"{model} ALL", paper / 100)] for model, paper in TABLE_2.items()],
        ),
        "table3": Table(
            f"Table 3, accuracy (%): {KEY}",
            ["model", *SIGNALS],
            [[m, *(accuracy(f"{m} {s}", PAPER.get(f"{m} {s}")) for s in SIGNALS)] for m in MODELS],
        ),
        "epochs": Table(
            "Mean epochs to converge (published protocol / nested); NN2 has lr 1e-5, the rest 1e-3",
            ["model", *SIGNALS],
            [[m, *(epochs(f"{m} {s}") for s in SIGNALS)] for m in [*MODELS, "NN2 (lr 1e-3)"]],
        ),
    }


def claims(published: Results, nested: Results) -> dict[str, Any]:
    """Each is averaged over the four signals."""

    def across(results: Results, *models: str) -> list[Evaluation]:
        return [results[f"{model} {signal}"] for model in models for signal in SIGNALS]

    def gain(model: str, *others: str) -> Any:
        return claim(compare(across(r, model), across(r, *others)) for r in (published, nested))

    def sooner_than(other: str) -> Any:
        def saved(results: Results) -> Any:
            ours, theirs = (
                np.mean([[fold["epochs"][0] for fold in e.folds] for e in across(results, m)], 0)
                for m in ("NN2_loss", other)
            )
            return participant_interval(theirs - ours, np.arange(len(ours)))

        return claim(map(saved, (published, nested)), unit="epochs")

    return {
        "Evolved structure beats hand-made (NN2_loss against NN1 and NN2)": gain(
            "NN2_loss", "NN1", "NN2"
        ),
        "It beats the dense 100-50 network": gain("NN2_loss", "dense 100-50"),
        "It beats a random mask of the same density": gain("NN2_loss", "random mask"),
        "It converges sooner than NN2 at the paper's lr of 1e-5": sooner_than("NN2"),
        "It converges sooner than NN2 at the same lr": sooner_than("NN2 (lr 1e-3)"),
        "It converges sooner than the dense 100-50 network": sooner_than("dense 100-50"),
        "Inverse loss beats accuracy as a fitness": gain("NN2_loss", "NN2_acc"),
    }


def main(
    data: experiment.Data = None,
    out: experiment.Out = Path("runs/guo"),
    seed: experiment.Seed = 0,
    threads: experiment.Threads = None,
    quick: experiment.Quick = False,
) -> None:
    """Replicate every table and figure of Guo's paper, beside the figures for a new participant."""
    study = experiment.study_or_synthetic(data)
    settings = {"experiment": "guo", "data": study.digest(), "seed": seed, "quick": quick}
    with experiment.experiment_runner(out, settings, threads) as runner:
        published, nested, seconds = experiment.both_protocols(
            study, pipelines(quick), seed, runner
        )
        verdicts = claims(published, nested)
        found = replication.accuracies(PAPER, published, nested)
        best = state_job(published["NN2_loss ALL"].folds[0]["design"]["job"])
        curves = {model: published[f"{model} ALL"] for model in TABLE_2}
        figures = {
            "figure1": genotype_figure(best.architecture, np.asarray(best.mask)),
            "figure2": replication.loss_figure(curves),
            "figure3": replication.accuracy_figure(
                found, MODELS, SIGNALS, nested["NN1 ALL"].chance
            ),
        }
        for name, figure in figures.items():
            save_figure(figure, out / f"{name}.png", study.synthetic)
        written = tables(published, nested) | {"claims": replication.claims_table(verdicts)}
        experiment.save_tables(out, written, study.synthetic)
        result = settings | {"accuracy": found, "claims": verdicts, "seconds": seconds}
        experiment.finish(out, result, study.synthetic, len(runner.workers))


if __name__ == "__main__":
    experiment.run_script(main)
