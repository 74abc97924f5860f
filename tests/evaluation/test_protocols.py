from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from deap_depnet import Dataset, synthetic_study
from deap_depnet.evaluation import (
    BASELINES,
    FeatureSearch,
    Pipeline,
    Pruning,
    RandomMask,
    StructureSearch,
    evaluate,
    evaluate_shuffled,
)
from deap_depnet.search import tasks
from deap_depnet.search.tasks import Runner
from deap_depnet.training import Training

EVERY_STAGE = Pipeline(
    hidden=(8, 6),
    training=Training(epochs=200, learning_rate=0.02, dropout=0.1, stopping="validation_loss"),
    selection=(FeatureSearch(population=8, generations=4, min_features=4, max_features=6),),
    structure=StructureSearch(population=8, generations=2),
    pruning=Pruning(),
    keep_weights=True,
)


def fitted_parts(data, pipeline, protocol, **options):
    fold = evaluate(data, {"it": pipeline}, protocol, **options)["it"].folds[0]
    return {
        "scaler": fold["scaler"]["offset"].tobytes() + fold["scaler"]["gain"].tobytes(),
        "features": fold["design"]["features"],
        "chromosome": fold["design"]["structure"]["bits"].tobytes(),
        "epochs": fold["epochs"].tolist(),
        "weights": fold["weights"].tobytes(),
    }


def with_first_participant_replaced(small):
    rng = np.random.default_rng(0)
    X, y, rows = small.X.copy(), small.y.copy(), small.groups == small.participants[0]
    X[rows], y[rows] = rng.normal(3, 9, X[rows].shape), rng.integers(3, size=rows.sum())
    return Dataset(X, y, small.groups, small.feature_names)


def test_nested_choices_never_see_the_held_out_participant(small):
    before = fitted_parts(small, EVERY_STAGE, "nested")
    assert fitted_parts(with_first_participant_replaced(small), EVERY_STAGE, "nested") == before


def test_published_choices_do(small):
    before = fitted_parts(small, EVERY_STAGE, "published")
    after = fitted_parts(with_first_participant_replaced(small), EVERY_STAGE, "published")
    assert after["epochs"] != before["epochs"]
    assert after["weights"] != before["weights"]


def test_pausing_at_every_chance_changes_nothing(small, monkeypatch):
    whole = fitted_parts(small, EVERY_STAGE, "nested", runner=Runner(threads=1))
    monkeypatch.setattr(tasks, "SLICE_SECONDS", 0)
    assert fitted_parts(small, EVERY_STAGE, "nested", runner=Runner(threads=2)) == whole


def test_a_baseline_matches_scikit_learns_own_cross_validation(small):
    shuffled = small.take(np.random.default_rng(0).permutation(len(small)))
    expected = cross_val_predict(
        make_pipeline(StandardScaler(), LogisticRegression()),
        shuffled.X,
        shuffled.y,
        groups=shuffled.groups,
        cv=LeaveOneGroupOut(),
        method="predict_proba",
    )
    ours = evaluate(shuffled, BASELINES)["logistic regression"]
    np.testing.assert_allclose(ours.probabilities[0], expected, atol=1e-3)


def test_a_random_mask_has_the_evolved_size_and_repeats_differ(small):
    evolved = replace(EVERY_STAGE, pruning=None, repeats=2)
    control = replace(evolved, structure=RandomMask(evolved.structure))
    found = evaluate(small, {"evolved": evolved, "random": control})
    ours, theirs = (found[name].folds[0]["design"]["job"]["mask"] for name in found)
    assert ours.sum() == theirs.sum()
    assert (ours != theirs).any()
    assert not np.array_equal(*found["evolved"].probabilities)


def test_shuffled_labels_score_chance_only_when_nested():
    data = synthetic_study(participants=8)
    pipeline = Pipeline(
        hidden=(8,),
        training=Training(epochs=60, learning_rate=0.02, stopping="validation_loss"),
        selection=(FeatureSearch(population=20, generations=10, min_features=10, max_features=10),),
        structure=StructureSearch(population=6, generations=1),
        inner_folds=3,
    )
    nested, published = (
        np.mean([run["it"].accuracy for run in evaluate_shuffled(data, {"it": pipeline}, 20, name)])
        for name in ("nested", "published")
    )
    assert nested == pytest.approx(0.25, abs=0.02)
    assert published > 0.29
    assert evaluate(data, {"it": pipeline})["it"].estimate.low > 0.5
