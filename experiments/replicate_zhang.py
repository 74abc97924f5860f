"""Zhang, "Some optimization techniques to improve the neural network performance", replicated."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from deap_depnet.cli import experiment
from deap_depnet.evaluation import (
    Evaluation,
    FeatureSearch,
    Pipeline,
    Pruning,
    compare,
    participant_interval,
)
from deap_depnet.report import replication
from deap_depnet.report.figures import save_figure
from deap_depnet.report.replication import KEY, cell, claim
from deap_depnet.report.tables import Table
from deap_depnet.search import ZHANG_FEATURES
from deap_depnet.training import Training

import zhang_results as paper

Results = dict[str, Evaluation]

SIGNALS = ["GSR", "ST", "PD", "ALL"]
MODELS = ["baseline", "dropout 0.5", "early stopping", "pruned"]
# "Costs little" is read as no more than two points.
LITTLE = 0.02


def pipelines(quick: bool) -> dict[str, Pipeline]:
    training = Training(epochs=100 if quick else 2000, learning_rate=0.01, weight_decay=0)
    stopping = replace(training, stopping="training_accuracy")
    search = FeatureSearch(
        fitness="accuracy",
        population=4 if quick else 15,
        generations=1 if quick else 20,
        elite=0,
        variation=ZHANG_FEATURES,
        training=stopping,
    )
    found: dict[str, Pipeline] = {}
    for signal in SIGNALS:
        base = Pipeline(
            hidden=(50,),
            scaling="minmax",
            features=signal,
            training=training,
            repeats=2 if quick else 10,
            keep_curves=signal == "GSR",
        )
        stopped = replace(base, training=stopping)
        models = {
            "baseline": base,
            "dropout 0.5": replace(base, training=replace(training, dropout=0.5)),
            "early stopping": stopped,
            "pruned": replace(stopped, pruning=Pruning(by="weights", remove_both=True)),
        }
        if signal == "GSR":
            for rate in (0.2, 0.8):
                models[f"dropout {rate}"] = replace(base, training=replace(training, dropout=rate))
            models["pruned by activations"] = replace(stopped, pruning=Pruning())
        if signal == "ALL":
            models["GA"] = replace(stopped, selection=(search,))
        found |= {f"{model} {signal}": pipeline for model, pipeline in models.items()}
    return found


def per_participant(names: list[str], published: Results, nested: Results) -> list[list[str]]:
    """One participant gives no interval, so only the average has one."""
    scores = {n: (published[n].by_participant(), nested[n].by_participant()) for n in names}
    rows = [
        [str(who), *(cell(paper.accuracy(n, who), *(s[who] for s in scores[n])) for n in names)]
        for who in scores[names[0]][0]
    ]
    means = (cell(paper.AVERAGES[n], published[n].accuracy, nested[n].estimate) for n in names)
    return [*rows, ["average", *means]]


def per_fold(fact: str, name: str, stated: dict[str, float], *results: Results) -> list[str]:
    """A column to stand beside `per_participant`: the paper's figure, then ours."""
    participants = results[0][name].data.participants
    scale = 1000 if fact == "seconds" else 1
    ours = [[scale * fold[fact].mean() for fold in r[name].folds] for r in results]
    columns = [[*values, np.mean(values)] for values in ours]
    return [
        f"{stated.get(str(who), '–')} / {first:.1f} / {second:.1f}"
        for who, first, second in zip([*participants, "average"], *columns, strict=True)
    ]


def tables(published: Results, nested: Results) -> dict[str, Table]:
    both = published, nested
    table1 = per_participant([f"{model} GSR" for model in MODELS], *both)
    units = per_fold("units", "pruned GSR", paper.UNITS, *both)
    times = [per_fold("seconds", name, paper.SECONDS[name], *both) for name in paper.SECONDS]
    levels = []
    for name, stated in paper.LEVELS.items():
        points, estimates = published[name].class_metrics(), nested[name].class_estimates()
        for k, level in enumerate(nested[name].data.classes):
            cells = [
                cell(figure, points[metric][k], estimates[metric][k])
                for metric, figure in zip(points, [*stated[k], None], strict=True)
            ]
            levels.append([name, level, *cells])
    kept = [np.mean([fold["used"].sum() for fold in r["GA ALL"].folds]) for r in both]
    return {
        "table1": Table(
            f"Table 1, accuracy (%) on GSR: {KEY}",
            ["participant", *MODELS, "units left"],
            [[*row, left] for row, left in zip(table1, units, strict=True)],
        ),
        "table2": Table(
            "Table 2, time to train on ALL: paper (s) / published protocol (ms) / nested (ms)",
            ["participant", "without pruning", "with pruning"],
            [[row[0], *cells] for row, *cells in zip(table1, *times, strict=True)],
        ),
        "table3": Table(
            f"Table 3, accuracy (%): {KEY}. Features kept: 81 / {kept[0]:.0f} / {kept[1]:.1f}",
            ["participant", "all features", "selected by GA"],
            per_participant(["early stopping ALL", "GA ALL"], *both),
        ),
        "table4": Table(
            f"Table 4, metrics (%) for each level: {KEY}",
            ["model", "level", "precision", "recall", "F1", "L or non-L (chance 62.5)"],
            levels,
        ),
        "averages": Table(
            f"Accuracy (%) of every model: {KEY}",
            ["model", "accuracy", "epochs", "units"],
            [
                [
                    name,
                    cell(paper.AVERAGES.get(name), published[name].accuracy, found.estimate),
                    *(f"{found.mean_of(fact):.1f}" for fact in ("epochs", "units")),
                ]
                for name, found in nested.items()
            ],
        ),
    }


def claims(published: Results, nested: Results) -> dict[str, Any]:
    def gain(name: str, other: str, needed: float = 0) -> Any:
        return claim((compare(r[name], r[other]) for r in (published, nested)), needed)

    def time_saved(results: Results) -> Any:
        whole, pruned = (
            np.array([1000 * np.median(fold["seconds"]) for fold in results[name].folds])
            for name in paper.SECONDS
        )
        return participant_interval(whole - pruned, np.arange(len(whole)))

    return {
        "Early stopping beats dropout": gain("early stopping GSR", "dropout 0.5 GSR"),
        "Pruning costs under 2 points": gain("pruned GSR", "early stopping GSR", -LITTLE),
        "Pruning saves time": claim(map(time_saved, (published, nested)), unit="ms"),
        "GA selection lifts accuracy": gain("GA ALL", "early stopping ALL"),
    }


def main(
    data: experiment.Data = None,
    out: experiment.Out = Path("runs/zhang"),
    seed: experiment.Seed = 0,
    threads: experiment.Threads = None,
    quick: experiment.Quick = False,
) -> None:
    """Replicate the tables and figures of Zhang's paper, beside those for a new participant."""
    study = experiment.study_or_synthetic(data)
    settings = {"experiment": "zhang", "data": study.digest(), "seed": seed, "quick": quick}
    with experiment.experiment_runner(out, settings, threads) as runner:
        published, nested, seconds = experiment.both_protocols(
            study, pipelines(quick), seed, runner
        )
        verdicts = claims(published, nested)
        found = replication.accuracies(paper.AVERAGES, published, nested)
        figures = {
            "figure2": replication.loss_figure({m: published[f"{m} GSR"] for m in MODELS[:3]}),
            "figure3": replication.accuracy_figure(found, MODELS, SIGNALS, nested["GA ALL"].chance),
        }
        for name, figure in figures.items():
            save_figure(figure, out / f"{name}.png", study.synthetic)
        written = tables(published, nested) | {"claims": replication.claims_table(verdicts)}
        experiment.save_tables(out, written, study.synthetic)
        result = settings | {"accuracy": found, "claims": verdicts, "seconds": seconds}
        experiment.finish(out, result, study.synthetic, len(runner.workers))


if __name__ == "__main__":
    experiment.run_script(main)
