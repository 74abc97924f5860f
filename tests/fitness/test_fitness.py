import pickle
from functools import partial

import numpy as np
import pytest
from sklearn.metrics import log_loss

from deap_depnet import Dataset, InputError
from deap_depnet.data import group_folds
from deap_depnet.fitness import (
    WORST,
    CallableFitness,
    LdaFitness,
    MultivariateLdaFitness,
    NetworkFitness,
    connection_job,
    scatter_matrices,
)
from deap_depnet.networks import Architecture
from deap_depnet.training import Job, Split, Trainer, Training, fold_accuracies, fold_losses

# The class means are (1, 1) and (5, 2), and the overall mean is (3, 1.5).
BY_HAND = Dataset([[0, 0], [2, 2], [4, 4], [6, 0]], [0, 0, 1, 1], list("abab"))


def test_equations_2_and_3():
    within, between = scatter_matrices(BY_HAND.X, BY_HAND.codes)
    assert within.tolist() == [[4, -2], [-2, 10]]
    assert between.tolist() == [[16, 4], [4, 1]]


@pytest.mark.parametrize(
    ("bits", "value"), [([1, 1], 17 / 14), ([1, 0], 4), ([0, 1], 0.1), ([0, 0], 0)]
)
def test_equation_4(bits, value):
    assert LdaFitness(BY_HAND, scaling="none")(bits) == pytest.approx((value,))


def test_multivariate_lda_by_hand_and_on_a_copied_feature():
    # S_W⁻¹ = [[10, 2], [2, 4]] / 36.
    assert MultivariateLdaFitness(BY_HAND, shrinkage=0)([1, 1]) == pytest.approx((180 / 36,))
    copied = MultivariateLdaFitness(Dataset(BY_HAND.X[:, [0, 0]], BY_HAND.y, BY_HAND.groups))
    assert copied([1, 1])[0] == pytest.approx(copied([1, 0])[0], rel=0.06)


def test_equations_5_and_6_by_hand():
    splits = [Split(None, None, None, np.array(labels)) for labels in ([0, 1], [1])]
    logits = np.log([[0.8, 0.2], [0.75, 0.25], [0.4, 0.6]]) + 3
    assert fold_accuracies(logits, splits).tolist() == [0.5, 1]
    assert fold_losses(logits, splits) == pytest.approx([np.log(5) / 2, -np.log(0.6)])


def network_fitness(data, training, metric):
    return NetworkFitness(
        Trainer(data), partial(connection_job, Architecture(10, (6,), 3), training), metric
    )


def test_network_fitness_equals_models_fitted_fold_by_fold(small, rng):
    training, bits = Training(epochs=30, learning_rate=0.01), rng.random(78) < 0.5
    losses, accuracies = [], []
    for train, test in group_folds(small):
        model, _ = Trainer(small.take(train)).fit(Job(Architecture(10, (6,), 3), training, bits))
        losses.append(log_loss(small.y[test], model.predict_proba(small.X[test])))
        accuracies.append(np.mean(model.predict(small.X[test]) == small.y[test]))
    fitness = network_fitness(small, training, "inverse_loss")
    assert fitness(bits) == pytest.approx((1 / np.mean(losses),), abs=1e-5)
    assert pickle.loads(pickle.dumps(fitness))(bits) == fitness(bits)
    assert network_fitness(small, training, "accuracy")(bits) == pytest.approx(
        (np.mean(accuracies),)
    )


@pytest.mark.parametrize("metric", ["accuracy", "inverse_loss"])
def test_a_diverged_network_gets_the_worst_fitness(small, metric):
    make_job = partial(
        connection_job, Architecture(10, (6,), 3, "relu"), Training(learning_rate=1e30)
    )
    assert NetworkFitness(Trainer(small), make_job, metric)(np.ones(78, bool)) == (0,)


def test_a_users_nan_is_the_worst_in_each_direction():
    assert CallableFitness(lambda _: (np.nan, np.nan), (1, -1))([1]) == (-WORST, WORST)
    with pytest.raises(InputError, match="asks for 1 number"):
        CallableFitness(lambda _: (1, 2))([1])
