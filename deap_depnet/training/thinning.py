"""Cut a network's weakest connections while it trains, on either engine.

Each split thins by its own training rows. A mask found on all rows would carry the held-out rows
into the score, and a search would then prefer whatever had memorised them.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from deap_depnet.errors import InputError
from deap_depnet.networks import Architecture
from deap_depnet.training.jobs import Engine, Job, Trained

# The share of the epochs done before each cut. Every cut removes the same fraction.
CUTS = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7)


def path_strengths(architecture: Architecture, parameters: np.ndarray) -> np.ndarray:
    """For each connection, the sum of squared weight products over all paths through it.

    Unlike a weight's size it compares across layers, and it is zero on a dead end.
    """
    strengths = np.square(parameters[..., : architecture.connections], dtype=np.float64)
    links, last = architecture.links(strengths), len(architecture.widths) - 1
    into, out_of = (
        [
            np.full((*strengths.shape[:-1], w), float(k == end))
            for k, w in enumerate(architecture.widths)
        ]
        for end in (0, last)
    )
    for (source, target), link in links.items():
        into[target] += np.einsum("...i,...ij->...j", into[source], link)
    for (source, target), link in reversed(links.items()):
        out_of[source] += np.einsum("...ij,...j->...i", link, out_of[target])
    for (source, target), link in links.items():
        link *= into[source][..., None] * out_of[target][..., None, :]
    return strengths


def strongest(strengths: np.ndarray, count: int) -> np.ndarray:
    """A mask of at most `count` in each row."""
    first_out = strengths.shape[-1] - count - 1
    return strengths > np.partition(strengths, first_out, axis=-1)[..., first_out, None]


class ThinningEngine:
    """Adds `Job.thin_to` to an engine, by training in phases that each start a fresh Adam."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.splits = engine.splits

    def train(
        self, jobs: Sequence[Job], *, parameters: bool = False, curves: bool = False
    ) -> list[Trained]:
        sizes = {
            k: replace(job, thin_to=None).connections
            for k, job in enumerate(jobs)
            if job.thin_to is not None
        }
        thinned = {k: jobs[k] for k, size in sizes.items() if jobs[k].connections < size}
        if not thinned:
            return self.engine.train(jobs, parameters=parameters, curves=curves)
        if any(curves or job.training.stopping != "never" for job in thinned.values()):
            raise InputError("a network that is thinned has no early stopping and no curves")
        phases = list(jobs)
        for k, job in thinned.items():
            phases[k] = _phase(job, 0)
        for cut in range(1, len(CUTS) + 1):
            trained = self.engine.train([phases[k] for k in thinned], parameters=True)
            for (k, job), result in zip(thinned.items(), trained, strict=True):
                count = round(sizes[k] * (job.connections / sizes[k]) ** (cut / len(CUTS)))
                with np.errstate(all="ignore"):
                    strengths = path_strengths(job.architecture, result.parameters)
                mask = strongest(strengths, min(count, sizes[k] - 1))
                phases[k] = replace(_phase(job, cut), mask=mask, start=result.parameters)
        results = self.engine.train(phases, parameters=parameters, curves=curves)
        for k, job in thinned.items():
            results[k].epochs[:] = job.training.epochs
        return results


def _phase(job: Job, cuts_done: int) -> Job:
    training = job.training
    first, last = (round(share * training.epochs) for share in (0, *CUTS, 1)[cuts_done:][:2])
    # Another seed drops other units; the weights come from the phase before.
    return replace(
        job, training=replace(training, epochs=last - first, seed=training.seed + cuts_done)
    )
