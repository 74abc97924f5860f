import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import StandardScaler

from deap_depnet import Dataset
from deap_depnet.data import group_folds
from deap_depnet.evaluation.permutation import PermutationTest
from deap_depnet.evaluation.scores import Scores
from deap_depnet.evaluation.verdict import Finding, judge


def scored(y, groups, estimates=None, task=None):
    """Perfect predictions by default, with a fold for each participant."""
    data = Dataset(np.ones((len(y), 1)), y, groups, task=task, check=False)
    estimates = data.label.truth(data.y) if estimates is None else estimates
    return Scores(data, estimates[None], groups)


@pytest.mark.parametrize(
    ("controls", "patients", "enough"),
    [(2, 2, False), (3, 3, False), (1, 30, False), (2, 5, False), (4, 4, True), (3, 30, True)],
)
def test_a_perfect_score_needs_enough_participants_in_each_class(controls, patients, enough):
    groups = np.arange(controls + patients).repeat(50)
    y = (groups >= controls).astype(int)
    for odd_row in (False, True):
        y[-1] = not odd_row
        verdict = judge(scored(y, groups))
        assert verdict.finding is (Finding.BEATS_CHANCE if enough else Finding.TOO_FEW)
        assert verdict.above_chance == (verdict.estimate.low > 0.5) == enough
        assert ("too few participants" in verdict.headline) != enough


@pytest.mark.parametrize(("participants", "enough"), [(3, False), (4, False), (5, True)])
def test_fewer_will_do_where_each_has_every_label(participants, enough):
    groups = np.arange(participants).repeat(50)
    assert judge(scored(np.arange(len(groups)) % 2, groups)).above_chance == enough


def test_always_wrong_is_not_called_worse_than_chance():
    y = np.arange(20) % 2
    assert judge(scored(y, np.arange(20), np.eye(2)[1 - y])).finding is Finding.CHANCE


def test_a_good_ranking_does_not_pass_for_a_good_accuracy(rng):
    y = (np.arange(80) % 4 == 0).astype(int)
    positive = 0.2 + 0.1 * y + 0.04 * rng.normal(size=80)
    scores = scored(y, np.arange(80), np.column_stack([1 - positive, positive]))
    verdict = judge(scores)
    assert (verdict.metric, verdict.above_chance) == ("auc", True)
    assert verdict.beats_largest_class is False
    assert "accuracy is no better than always naming the largest class" in verdict.headline
    assert f"AUC is {scores.value('auc'):.2f}" in verdict.sentences()[0]
    assert "accuracy is 75.0%" in verdict.sentences()[1]
    for metric in ("accuracy", "balanced_accuracy"):
        assert judge(scores, metric).finding is Finding.CHANCE
        assert metric.replace("_", " ") in judge(scores, metric).methods()


@pytest.mark.parametrize(
    ("shuffled", "p_value", "above_chance"),
    [
        ([], None, True),
        ([0.5] * 19, 0.05, True),
        ([0.5] * 18 + [1 - 1e-16], 0.1, False),
        ([0.5] * 4, 0.2, True),
    ],
)
def test_enough_shuffles_can_overrule_the_interval(shuffled, p_value, above_chance):
    scores = scored(np.arange(20) % 2, np.arange(20))
    test = PermutationTest("auc", 4, scores.value("auc"), tuple(shuffled)) if shuffled else None
    verdict = judge(scores, test=test)
    assert (verdict.p_value, verdict.above_chance) == (p_value, above_chance)
    assert ("p = " in verdict.sentences()[-1]) == ("p-value" in verdict.methods()) == bool(shuffled)


def test_less_error_is_better(rng):
    y, noise = rng.normal(size=(2, 60))
    good, bad = (
        scored(y, np.arange(60), estimates[:, None], "regression")
        for estimates in (y + 0.3 * noise, noise)
    )
    assert (judge(good).metric, judge(good).headline) == ("r2", "The model beats chance.")
    assert judge(good, "mae", PermutationTest("mae", 4, good.value("mae"), [1.0] * 19)).above_chance
    assert not judge(
        good, "mae", PermutationTest("mae", 4, good.value("mae"), [0.01] * 19)
    ).above_chance
    assert judge(bad).finding is judge(bad, "mae").finding is Finding.CHANCE


@pytest.mark.parametrize(
    ("name", "task", "above_chance"),
    [
        ("pd_speech", "classes", True),
        ("parkinsons", "classes", True),
        ("music_eeg", "classes", False),
        ("thermal", "regression", True),
        ("updrs", "regression", False),
    ],
)
def test_real_tables_with_a_linear_model(real_data, name, task, above_chance):
    frame = pd.read_csv(real_data / "tables" / f"{name}.csv").dropna()
    data = Dataset(frame.iloc[:, 2:], frame.label, frame.group, task=task, check=False)
    estimates, folds = np.zeros((len(data), data.label.outputs)), np.zeros(len(data), int)
    for number, (train, test) in enumerate(group_folds(data)):
        X, folds[test] = StandardScaler().fit(data.X[train]).transform(data.X), number
        if task == "regression":
            estimates[test, 0] = Ridge().fit(X[train], data.y[train]).predict(X[test])
        else:
            model = LogisticRegression(C=0.1).fit(X[train], data.y[train])
            estimates[test] = model.predict_proba(X[test])
    assert judge(Scores(data, estimates[None], folds)).above_chance == above_chance
