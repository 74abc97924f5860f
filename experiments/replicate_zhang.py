"""Zhang, "Some optimization techniques to improve the neural network performance", replicated."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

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


def pipelines(
    signals: list[str], hidden: tuple[int, ...], fitness: str, quick: bool
) -> dict[str, Pipeline]:
    """The first signal gets Table 1's models, and the last the GA: GSR and ALL in the paper."""
    training = Training(epochs=100 if quick else 2000, learning_rate=0.01, weight_decay=0)
    stopping = replace(training, stopping="training_accuracy")
    search = FeatureSearch(
        fitness=fitness,
        hidden=hidden,
        population=4 if quick else 15,
        generations=1 if quick else 20,
        elite=0,
        variation=ZHANG_FEATURES,
        training=stopping,
    )
    found: dict[str, Pipeline] = {}
    for signal in signals:
        base = Pipeline(
            hidden=hidden,
            scaling="minmax",
            features=signal,
            training=training,
            repeats=2 if quick else 10,
            keep_curves=signal == signals[0],
        )
        stopped = replace(base, training=stopping)
        models = {
            "baseline": base,
            "dropout 0.5": replace(base, training=replace(training, dropout=0.5)),
            "early stopping": stopped,
            "pruned": replace(stopped, pruning=Pruning(by="weights", remove_both=True)),
        }
        if signal == signals[0]:
            for rate in (0.2, 0.8):
                models[f"dropout {rate}"] = replace(base, training=replace(training, dropout=rate))
            models["pruned by activations"] = replace(stopped, pruning=Pruning())
        if signal == signals[-1]:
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
    means = (cell(paper.AVERAGES.get(n), published[n].accuracy, nested[n].estimate) for n in names)
    return [*rows, ["average", *means]]


def per_fold(fact: str, name: str, stated: dict[str, float], *results: Results) -> list[str]:
    """A column to stand beside `per_participant`: the paper's figure, then ours."""
    participants = results[0][name].data.participants
    scale = 1000 if fact == "seconds" else 1
    ours = [[scale * np.mean(getattr(own, fact)) for own in r[name].choices] for r in results]
    columns = [[*values, np.mean(values)] for values in ours]
    return [
        f"{stated.get(str(who), '–')} / {first:.1f} / {second:.1f}"
        for who, first, second in zip([*participants, "average"], *columns, strict=True)
    ]


def tables(signals: list[str], published: Results, nested: Results) -> dict[str, Table]:
    both, first, last = (published, nested), signals[0], signals[-1]
    timed = [f"{model} {last}" for model in ("early stopping", "pruned")]
    table1 = per_participant([f"{model} {first}" for model in MODELS], *both)
    units = per_fold("units", f"pruned {first}", paper.UNITS if first == "GSR" else {}, *both)
    times = [per_fold("seconds", name, paper.SECONDS.get(name, {}), *both) for name in timed]
    levels = []
    for name in [*(f"early stopping {signal}" for signal in signals), f"GA {last}"]:
        points, estimates = published[name].class_metrics(), nested[name].class_estimates()
        for k, level in enumerate(nested[name].data.classes):
            cells = [
                cell(paper.level(name, k, metric), points[metric][k], estimates[metric][k])
                for metric in points
            ]
            levels.append([name, level, *cells])
    kept = [np.mean([len(own.features) for own in r[f"GA {last}"].choices]) for r in both]
    return {
        "table1": Table(
            f"Table 1, accuracy (%) on {first}: {KEY}",
            ["participant", *MODELS, "units left"],
            [[*row, left] for row, left in zip(table1, units, strict=True)],
        ),
        "table2": Table(
            f"Table 2, time to train on {last}: paper (s) / published protocol (ms) / nested (ms)",
            ["participant", "without pruning", "with pruning"],
            [[row[0], *cells] for row, *cells in zip(table1, *times, strict=True)],
        ),
        "table3": Table(
            f"Table 3, accuracy (%) on {last}: {KEY}. Features kept: "
            f"{81 if last == 'ALL' else '–'} / {kept[0]:.0f} / {kept[1]:.1f}",
            ["participant", "all features", "selected by GA"],
            per_participant([f"early stopping {last}", f"GA {last}"], *both),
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


def claims(signals: list[str], published: Results, nested: Results) -> dict[str, Any]:
    first, last = signals[0], signals[-1]

    def gain(signal: str, model: str, other: str, needed: float = 0) -> Any:
        pairs = ((r[f"{model} {signal}"], r[f"{other} {signal}"]) for r in (published, nested))
        return claim((compare(*pair) for pair in pairs), needed)

    def time_saved(results: Results) -> Any:
        whole, pruned = (
            np.array([1000 * np.median(own.seconds) for own in results[name].choices])
            for name in (f"early stopping {last}", f"pruned {last}")
        )
        return participant_interval(whole - pruned, np.arange(len(whole)))

    return {
        "Early stopping beats dropout": gain(first, "early stopping", "dropout 0.5"),
        "Pruning costs under 2 points": gain(first, "pruned", "early stopping", -LITTLE),
        "Pruning saves time": claim(map(time_saved, (published, nested)), unit="ms"),
        "GA selection lifts accuracy": gain(last, "GA", "early stopping"),
    }


def main(
    data: experiment.Data = None,
    out: experiment.Out = Path("runs/zhang"),
    signals: experiment.Signals = ",".join(SIGNALS),
    hidden: experiment.Hidden = "50",
    fitness: Annotated[str, typer.Option(help="The fitness that selects features.")] = "accuracy",
    seed: experiment.Seed = 0,
    threads: experiment.Threads = None,
    quick: experiment.Quick = False,
) -> None:
    """Replicate the tables and figures of Zhang's paper, beside those for a new participant."""
    study, names = experiment.study_or_synthetic(data), experiment.signal_names(signals)
    widths = experiment.widths(hidden)
    methods = pipelines(names, widths, fitness, quick)
    settings = {"experiment": "zhang", "data": study.digest(), "seed": seed, "quick": quick}
    identity = settings | {"signals": names, "hidden": widths, "methods": methods}
    with experiment.begin(out, identity, threads, synthetic=study.synthetic, quick=quick) as run:
        published, nested = (run.evaluate(study, methods, p, seed) for p in ("published", "nested"))
        verdicts = claims(names, published, nested)
        found = replication.accuracies(paper.AVERAGES, published, nested)
        curves = {model: published[f"{model} {names[0]}"] for model in MODELS[:3]}
        chance = curves["baseline"].chance
        run.save_figures(
            {
                "figure2": replication.loss_figure(curves),
                "figure3": replication.accuracy_figure(found, MODELS, names, chance),
            }
        )
        written = tables(names, published, nested)
        run.save_tables(written | {"claims": replication.claims_table(verdicts)})
        run.finish(settings | {"accuracy": found, "claims": verdicts})


if __name__ == "__main__":
    experiment.run_script(main)
