"""Score a whole-network chromosome on three objectives: loss, connections and features."""

from dataclasses import dataclass, replace

import numpy as np

from deap_depnet.fitness.base import WORST, FitnessFunction
from deap_depnet.genome.network import NetworkLayout
from deap_depnet.networks import Architecture
from deap_depnet.training import Job, Trainer, Training, brier_scores


@dataclass(frozen=True)
class NetworkDecoder:
    """Turns the bits of a `NetworkLayout` into a `Job`.

    Its choices must include "activation" and "connections", the count to thin to. The others
    are fields of `Training`. Units that are off are left out of the job, so they cost no time.
    """

    layout: NetworkLayout
    training: Training

    def __call__(self, bits: np.ndarray) -> Job:
        layout = self.layout
        segments = layout.decode(bits)
        genes = layout.hyperparameters(segments)
        features, *hidden = (segments[name] for name in layout.layers)
        on = [np.ones_like(features), *hidden, np.ones(layout.widths[-1], dtype=bool)]
        layers = [layer for layer, units in enumerate(on) if units.any()]
        inputs, *widths, outputs = (int(on[layer].sum()) for layer in layers)
        cross_layer = any(segments[name].any() for name in layout.cross_layer_segments)
        architecture = Architecture(inputs, widths, outputs, genes.pop("activation"), cross_layer)

        # A connection starts from the same draw in every individual, so that a small change to
        # the chromosome is a small change to the network.
        whole = Architecture(inputs, layout.widths[1:-1], outputs, cross_layer=True)
        draws = whole.initial_parameters(self.training.seed)
        mask, start = np.zeros(architecture.connections, bool), np.zeros(architecture.parameters)
        weights, drawn = architecture.links(start), whole.links(draws)
        for (source, target), matrix in architecture.links(mask).items():
            link = layers[source], layers[target]
            cells = np.ix_(on[link[0]], on[link[1]])
            matrix[:] = segments[layout.links[link]][cells]
            weights[source, target][:] = drawn[link][cells]
        mask &= architecture.feature_mask(features)
        for layer, matrix, kept, bias in zip(
            layers[1:],
            architecture.matrices(start),
            architecture.matrices(mask),
            architecture.biases(start),
            strict=True,
        ):
            # The draws are within ±1/√(all possible inputs); make that ±1/√(inputs in use).
            gain = np.sqrt(whole.shapes[layer - 1][0] / max(kept.any(axis=1).sum(), 1))
            matrix *= gain
            bias[:] = gain * whole.biases(draws)[layer - 1][on[layer]]
        thin_to = genes.pop("connections")
        return Job(architecture, replace(self.training, **genes), mask, start, thin_to)


class CompactFitness(FitnessFunction):
    """The held-out loss, and the folds' mean numbers of connections and features. All minimised.

    The loss is the Brier score. Cross-entropy is unbounded, so one confident mistake about one
    participant could decide a search.
    """

    weights = (-1.0, -1.0, -1.0)

    def __init__(self, trainer: Trainer, make_job: NetworkDecoder) -> None:
        self.trainer = trainer
        self.make_job = make_job
        self.spreads = trainer.device == "cpu"

    def score(self, bits: np.ndarray) -> np.ndarray:
        engine, jobs = self.trainer.across_folds, [self.make_job(own) for own in bits]
        values = []
        for job, trained in zip(jobs, engine.train(jobs, parameters=True), strict=True):
            links = job.architecture.links(trained.parameters != 0)
            connections = sum(link.sum() for link in links.values())
            used = np.concatenate([link for pair, link in links.items() if pair[0] == 0], axis=-1)
            counts = np.array([connections, used.any(axis=-1).sum()]) / len(engine.splits)
            diverged = not np.abs(trained.logits).max() < 1e6
            values.append(
                [WORST] * 3
                if diverged
                else [brier_scores(trained.logits, engine.splits).mean(), *counts]
            )
        return np.array(values)
