import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GroupKFold, LeaveOneGroupOut, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from deap_depnet.estimators import EvolvedMLPClassifier, GeneticFeatureSelector

TINY = {"population": 3, "generations": 1}


@parametrize_with_checks(
    [
        GeneticFeatureSelector(**TINY),
        GeneticFeatureSelector("inverse_loss", epochs=3, cv=2, **TINY),
        GeneticFeatureSelector(LinearDiscriminantAnalysis(), cv=2, **TINY),
        EvolvedMLPClassifier((30, 20), epochs=60, max_connections=100, **TINY),
    ]
)
@pytest.mark.filterwarnings("ignore:fit got no groups")
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.fixture
def frame(small):
    return pd.DataFrame(small.X, columns=small.feature_names)


def test_any_estimator_and_scorer_reach_the_brute_force_optimum(small, frame):
    model, scoring = LinearDiscriminantAnalysis(), "neg_log_loss"
    options = {"groups": small.groups, "cv": LeaveOneGroupOut(), "scoring": scoring}
    scores = {
        frozenset(pair): cross_val_score(model, frame[[*pair]], small.y, **options).mean()
        for pair in itertools.combinations(frame, 2)
    }
    selector = GeneticFeatureSelector(model, scoring=scoring, n_features=2, generations=10)
    selector.fit(frame, small.y, small.groups)
    assert set(selector.get_feature_names_out()) == max(scores, key=scores.get)
    assert selector.search_score_ == pytest.approx(max(scores.values()))


def test_names_kept_features_and_default_size(small, frame):
    selector = GeneticFeatureSelector(keep=["noise_3"]).set_output(transform="pandas")
    chosen = set(pickle.loads(pickle.dumps(selector.fit(frame, small.y))).transform(frame))
    assert chosen == {"noise_3", "redundant_0", *small.feature_sets["informative"]}


def test_groups_reach_both_steps_of_a_pipeline_in_parallel(small, frame):
    pipeline = make_pipeline(
        GeneticFeatureSelector("accuracy", n_features=6, epochs=10, **TINY),
        EvolvedMLPClassifier(epochs=50, **TINY),
    )
    labels = np.array(["a", "b", "c"])[small.y]
    options = {"cv": GroupKFold(3), "n_jobs": 2, "return_estimator": True, "return_indices": True}
    with sklearn.config_context(enable_metadata_routing=True):
        found = cross_validate(pipeline, frame, labels, params={"groups": small.groups}, **options)
        rows = found["indices"]["train"][0]
        direct = pipeline.fit(frame.iloc[rows], labels[rows], groups=small.groups[rows])
    assert found["test_score"].mean() > 0.55  # chance is a third
    np.testing.assert_allclose(
        found["estimator"][0].predict_proba(frame), direct.predict_proba(frame)
    )


def test_missing_groups_are_pointed_out(small):
    with pytest.warns(UserWarning, match="no groups"):
        EvolvedMLPClassifier(epochs=5, **TINY).fit(small.X, small.y)
