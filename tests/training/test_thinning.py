import itertools
from dataclasses import replace

import numpy as np
import pytest

from deap_depnet.networks import Architecture
from deap_depnet.training import Job, Trainer, Training, fold_losses, make_engine
from deap_depnet.training.thinning import path_strengths

JOB = Job(
    Architecture(10, (12, 6), 3, "relu", True), Training(epochs=20, learning_rate=0.01), thin_to=60
)


def test_path_strengths_against_every_path(rng):
    architecture = Architecture(2, (3, 2), 2, cross_layer=True)
    parameters = rng.normal(size=architecture.parameters)
    expected = np.zeros(architecture.connections)
    weights, sums = architecture.links(parameters), architecture.links(expected)
    for layers in ([0, 3], [0, 1, 3], [0, 2, 3], [0, 1, 2, 3]):
        for units in itertools.product(*(range(architecture.widths[k]) for k in layers)):
            steps = list(zip(itertools.pairwise(layers), itertools.pairwise(units), strict=True))
            for link, cell in steps:
                sums[link][cell] += np.prod([weights[a][b] ** 2 for a, b in steps])
    np.testing.assert_allclose(path_strengths(architecture, parameters), expected)


def test_each_split_thins_to_the_budget_by_its_own_training_rows(small):
    engine = Trainer(small).across_folds
    (trained,) = engine.train([JOB], parameters=True)
    masks = trained.parameters[:, : JOB.architecture.connections] != 0
    # Connections in a chain are equally strong, and go together.
    assert set(masks.sum(axis=1)) <= {58, 59, 60}
    assert len(np.unique(masks, axis=0)) == 5
    first = engine.splits[0]
    (alone,) = make_engine([replace(first, held_x=-first.held_x)]).train([JOB], parameters=True)
    np.testing.assert_array_equal(alone.parameters[0], trained.parameters[0])


def test_both_engines_thin_alike_beside_other_jobs(small):
    jobs = [replace(JOB, thin_to=None), JOB, replace(JOB, thin_to=20)]
    engines = [Trainer(small, engine=name).across_folds for name in ("numba", "torch")]
    ours, theirs = (
        np.array([fold_losses(t.logits, e.splits) for t in e.train(jobs)]) for e in engines
    )
    assert ours == pytest.approx(theirs, abs=1e-4)
