import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import metrics
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    LeaveOneGroupOut,
    cross_val_predict,
    cross_validate,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_info

from deap_depnet import InputError
from deap_depnet.estimators import (
    CompactSearch,
    EvolvedMLPClassifier,
    EvolvedMLPRegressor,
    GeneticFeatureSelector,
    Pipeline,
)
from deap_depnet.search import Space
from deap_depnet.training import Training

TINY = {"population": 3, "generations": 1}


@parametrize_with_checks(
    [
        GeneticFeatureSelector(**TINY),
        GeneticFeatureSelector("inverse_loss", epochs=3, cv=2, **TINY),
        GeneticFeatureSelector(GaussianNB(), cv=2, **TINY),
        EvolvedMLPClassifier((30, 20), epochs=60, max_connections=100, **TINY),
        EvolvedMLPRegressor((30, 20), epochs=60, max_connections=100, **TINY),
        Pipeline(hidden=(8,), training=Training(epochs=60, learning_rate=0.05)),
    ],
    # A repeated row changes the folds and the scaling, which a weight does not.
    expected_failed_checks=lambda _: {"check_sample_weight_equivalence_on_dense_data": "folds"},
)
@pytest.mark.filterwarnings("ignore:fit got no groups")
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.fixture
def frame(small):
    return pd.DataFrame(small.X, columns=small.feature_names)


@pytest.mark.parametrize(
    ("model", "scoring", "method", "metric"),
    [
        (GaussianNB(), "roc_auc", "predict_proba", lambda y, p: metrics.roc_auc_score(y, p[:, 1])),
        (SVC(), "roc_auc", "decision_function", metrics.roc_auc_score),
        (LinearDiscriminantAnalysis(), "f1", "predict", metrics.f1_score),
    ],
)
def test_pooled_scores_reach_the_brute_force_optimum(rng, model, scoring, method, metric):
    groups = np.arange(48) // 8
    y = groups % 2  # so no fold holds both classes
    X = rng.normal(size=(48, 4)) + np.outer(y, [1, 0, 0.7, 0])
    options = {"groups": groups, "cv": LeaveOneGroupOut(), "method": method}
    scores = {
        pair: metric(y, cross_val_predict(model, X[:, pair], y, **options))
        for pair in itertools.combinations(range(4), 2)
    }
    selector = GeneticFeatureSelector(model, scoring=scoring, n_features=2, generations=1)
    assert tuple(selector.fit(X, y, groups).get_support(indices=True)) == max(
        scores, key=scores.get
    )
    assert selector.search_score_ == pytest.approx(max(scores.values()))


@pytest.mark.parametrize("fitness", ["lda", "multivariate_lda"])
def test_constants_never_push_out_informative_features(rng, fitness):
    y = np.arange(150) % 2
    X = np.hstack([rng.normal(size=(150, 3)) + np.outer(y, [3, 1, 1]), np.full((150, 4), 7.0)])
    assert GeneticFeatureSelector(fitness, n_features=3).fit(X, y).support_[:3].all()


def test_features_that_add_nothing_are_dropped(rng):
    y = np.arange(60) % 2
    X = rng.normal(size=(60, 12)) + 20 * np.outer(y, np.arange(12) == 5)
    selector = GeneticFeatureSelector(GaussianNB(), cv=2, population=6, generations=1)
    assert selector.fit(X, y, np.arange(60) // 10).get_support(indices=True).tolist() == [5]


def test_gaps_groups_and_a_splitter_reach_the_fitness(small, frame):
    frame.iloc[::4, 0] = np.nan
    imputing = make_pipeline(SimpleImputer(), GaussianNB())
    tuned = GridSearchCV(imputing, {"gaussiannb__var_smoothing": [1e-9]}, cv=GroupKFold(2))
    selector = GeneticFeatureSelector(tuned, n_features=8, cv=GroupKFold(2), **TINY)
    assert selector.fit(frame, small.y, small.groups).search_score_ > 0.6


@pytest.mark.parametrize(
    "fitness", ["discriminant", "lda", "multivariate_lda", "inverse_loss", GaussianNB()]
)
def test_weights_decide_which_rows_the_selector_listens_to(rng, fitness):
    y, early = np.arange(120) % 2, np.arange(120) // 2 % 2 == 0
    X = rng.normal(size=(120, 2)) + 3 * y[:, None] * np.column_stack([early, ~early])
    selector = GeneticFeatureSelector(fitness, n_features=1, cv=2, population=8, generations=1)
    for rows, expected in ((early, [True, False]), (~early, [False, True])):
        selector.fit(X, y, np.arange(120) // 20, sample_weight=rows + 0.01)
        assert selector.support_.tolist() == expected


def test_weights_that_cannot_be_passed_on_are_an_error(small):
    selector = GeneticFeatureSelector(LinearDiscriminantAnalysis(), **TINY)
    with pytest.raises(InputError, match="takes no sample_weight"):
        selector.fit(small.X, small.y, small.groups, sample_weight=np.arange(45.0) + 1)


def test_one_job_means_one_core_for_blas_too(small):
    seen = set()

    def fitness(individual):
        seen.update(library["num_threads"] for library in threadpool_info())
        return individual.sum()

    before = threadpool_info()
    GeneticFeatureSelector(fitness, n_jobs=1, **TINY).fit(small.X, small.y, small.groups)
    assert seen == {1}
    assert threadpool_info() == before


def test_a_pipelines_widths_bind_its_search(small):
    def units(**options):
        search = CompactSearch(population=2, generations=0, epochs=5, **options)
        return (
            Pipeline(hidden=(4,), structure=search)
            .fit(small.X, small.y, small.groups)
            .choices_.units
        )

    assert units()[0] <= 4
    with pytest.raises(InputError, match="different hidden widths"):
        units(space=Space(hidden=(9,)))


def test_names_kept_features_and_default_size(small, frame):
    selector = GeneticFeatureSelector("lda", keep=["noise_3"]).set_output(transform="pandas")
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


def test_a_category_is_one_feature_in_every_estimator(rng):
    site = rng.choice(["north", "south", "west"], 120)
    X = pd.DataFrame({"site": pd.Categorical(site), "noise": rng.normal(size=120)})
    y, groups = (site == "south") ^ (rng.random(120) < 0.15), np.arange(120) // 10
    selector = GeneticFeatureSelector("lda", n_features=1, **TINY).fit(X, y, groups)
    assert selector.get_feature_names_out().tolist() == ["site"]
    assert selector.set_output(transform="pandas").transform(X)["site"].tolist() == site.tolist()
    dense = Pipeline(hidden=(4,), training=Training(epochs=99, learning_rate=0.05)).fit(
        X, y, groups
    )
    new = pd.DataFrame({"site": ["west", "south"], "noise": 0.0})
    assert dense.predict(new).tolist() == [False, True]
