"""Guo's search for the connections of a ReLU-100, sigmoid-50 network."""

import io
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import deap_depnet
from deap_depnet import evolve, structure_toolbox
from deap_depnet.cli import experiment
from deap_depnet.cli.console import progress, say
from deap_depnet.files import stamp, write_atomically
from deap_depnet.report.tables import Table
from deap_depnet.runtime.spreading import workers_seen
from deap_depnet.search.migration import restate
from deap_depnet.search.toolboxes import NetworkScore


def main(
    data: experiment.Data = None,
    out: experiment.Out = Path("runs/structure_search"),
    features: Annotated[str, typer.Option(help="GSR, ST, PD or ALL.")] = "ALL",
    fitness: Annotated[NetworkScore, typer.Option(help="What scores a network.")] = "inverse_loss",
    population: Annotated[int | None, typer.Option(min=2, help="500 by default.")] = None,
    generations: Annotated[int | None, typer.Option(min=0, help="20 by default.")] = None,
    engine: Annotated[str, typer.Option(help="auto, numba or torch.")] = "auto",
    device: Annotated[str, typer.Option(help="cpu, or a PyTorch device such as cuda.")] = "cpu",
    seed: experiment.Seed = 0,
    threads: experiment.Threads = None,
    quick: experiment.Quick = False,
) -> None:
    """Evolve a network's connections, scoring each by leave-one-participant-out training."""
    size = population or (20 if quick else 500)
    rounds = (2 if quick else 20) if generations is None else generations
    study = experiment.study_or_synthetic(data).select(features)
    toolbox = structure_toolbox(
        study, fitness=fitness, scaling="zscore", engine=engine, device=device, seed=seed
    )

    with experiment.begin(
        out,
        toolbox.settings | {"population": size},
        threads,
        synthetic=study.synthetic,
        quick=quick,
        extent=rounds,
        from_version_1=restate,
    ) as folder:
        with progress(f"Evolving {size} networks for {rounds} generations") as update:
            run = evolve(
                toolbox,
                size,
                rounds,
                elite=0,
                callbacks=[lambda run: update(run.generation + 1, rounds + 1)],
                checkpoint=folder.store.part("search"),
            )

        # Loaded only now, so that SCOOP's workers start quickly.
        from deap_depnet.report.figures import fitness_figure

        masks = io.BytesIO()
        content = {"synthetic": study.synthetic, **toolbox.decode(run.best)}
        np.savez_compressed(masks, **stamp(content, "masks", 1))
        write_atomically(out / "masks.npz", masks.getvalue())
        deap_depnet.save_model(toolbox.model(run.best), out / "model")
        entries = [list(entry.values()) for entry in run.logbook]
        Table("Logbook", run.logbook.header, entries).save(out / "logbook", folder.mark)
        folder.save_figures({"fitness": fitness_figure(run.logbook, fitness)})

        best = run.best.fitness.values[0]
        note = (
            "a search score, not an accuracy to expect: "
            "the participants that it was measured on also guided the search"
        )
        say(f"Best {fitness}: {best:.5f}. This is {note}.")
        say(
            f"{run.best.sum():,} of {len(run.best):,} connections kept; {run.evaluations:,} "
            f"evaluations in {run.seconds:.0f} s."
        )
        result = {
            "best_fitness": best,
            "best_fitness_is": note,
            "fitness": fitness,
            "evaluations": run.evaluations,
            "connections": run.best.sum(),
            "dense_connections": len(run.best),
            "population": size,
            "generations": rounds,
            "seed": seed,
            "workers": max(len(workers_seen), 1),
        }
        folder.finish(result)


if __name__ == "__main__":
    experiment.run_script(main)
