from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import brier_score_loss
from sklearn.utils.class_weight import compute_sample_weight

from deap_depnet import Dataset
from deap_depnet.data.labels import Classes
from deap_depnet.fusion import Assessed, Member, MemberTrainer, Recipe, by_contribution, fuse
from deap_depnet.fusion.calibration import Judge
from deap_depnet.training import Split, Trainer

LABEL = Classes(np.arange(3))
RECIPE = Recipe(features=10, hidden=(), activations=(), epochs=1, learning_rate=0, weight_decay=0)


def judge_of(y, weights=None, balance_classes=False):
    x = np.zeros((len(y), 1))
    split = Split(x, y, x, y, label=LABEL, held_weights=weights)
    return Judge.of_held_rows(LABEL, [split], balance_classes)


def assessed(judge, outputs, features=None):
    return [
        Assessed(Member(replace(RECIPE, epochs=k, features=count), judge.loss(own), 1), own)
        for k, (own, count) in enumerate(zip(outputs, features or [10] * len(outputs), strict=True))
    ]


@pytest.fixture
def world(rng):
    """True logits, and labels drawn from them."""
    logits = 1.5 * rng.normal(size=(3000, 3))
    return logits, (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


def test_the_loss_is_the_weighted_brier_score(world, rng):
    (logits, y), weights = world, rng.random(3000)
    probabilities = softmax(logits, axis=1)
    for judge, shares in [
        (judge_of(y, weights), weights),
        (judge_of(y, balance_classes=True), compute_sample_weight("balanced", y)),
    ]:
        expected = brier_score_loss(y, probabilities, sample_weight=shares)
        assert judge.loss(logits) == pytest.approx(expected)


@pytest.mark.parametrize("factor", [0.4, 1, 5])
def test_the_temperature_undoes_wrong_confidence(world, factor):
    logits, y = world
    assert judge_of(y).calibrate(factor * logits)[0] == pytest.approx(factor, rel=0.1)


def test_few_participants_move_the_temperature_less_than_many(world):
    logits, y = world

    def temperature(participants):
        data = Dataset(logits, y, np.arange(3000) % participants, check=False)
        judge = MemberTrainer(Trainer(data, 3)).judge
        truth = judge.aims.argmax(axis=1)
        right = np.where(np.arange(3000) % 2, truth, (truth + 1) % 3)
        return judge.calibrate(4 * np.eye(3)[right])[0]

    assert 1 < temperature(6) < 0.7 * temperature(1000)


def test_noise_is_calibrated_to_the_shares_of_the_classes(rng):
    y = rng.choice(3, 2000, p=[0.8, 0.15, 0.05])
    _, outputs = judge_of(y).calibrate(rng.normal(size=(2000, 3)))
    assert softmax(outputs, axis=1).mean(axis=0) == pytest.approx([0.8, 0.15, 0.05], abs=0.04)


def test_each_next_network_is_the_one_that_lowers_the_teams_loss_most(world, rng):
    logits, y = world
    judge = judge_of(y)
    outputs = [logits + rng.random() * rng.normal(size=logits.shape) for _ in range(7)]
    order = by_contribution(judge, assessed(judge, outputs))
    for size in range(7):
        losses = {
            k: brier_score_loss(y, np.mean([softmax(outputs[j], 1) for j in [*order[:size], k]], 0))
            for k in order[size:]
        }
        assert min(losses, key=losses.get) == order[size]


def test_a_complement_beats_a_better_twin_and_repeats_come_last(world, rng):
    logits, y = world
    judge, mistake = judge_of(y), rng.normal(size=logits.shape)
    best, twin, complement = assessed(judge, [logits + k * mistake for k in (1, 1.1, -1.3)])
    diverged = Assessed(Member(replace(RECIPE, epochs=9), np.inf, 1), 0 * logits)
    assert by_contribution(judge, [diverged, twin, best, best, complement]) == [2, 4, 1, 0, 3]


def test_a_fusion_beats_its_members_and_leaves_out_the_useless(world, rng):
    logits, y = world
    judge = judge_of(y)
    good = [logits + 0.7 * rng.normal(size=logits.shape) for _ in range(4)]
    fusion = fuse(judge, assessed(judge, [*good, -logits]))
    assert sorted(member.recipe.epochs for member in fusion.members) == [0, 1, 2, 3]
    assert fusion.loss < min(member.loss for member in fusion.members) - 0.02


@pytest.mark.parametrize(("noise", "features"), [(0.05, 3), (1, 10)])
def test_features_are_dropped_only_where_that_costs_nothing(world, rng, noise, features):
    logits, y = world
    judge, outputs = judge_of(y), [logits, logits + noise * rng.normal(size=logits.shape)]
    assert fuse(judge, assessed(judge, outputs, [10, 3])).features == features
