import random
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from deap import algorithms, tools
from sklearn import metrics
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    cross_val_predict,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from deap_depnet import (
    Chromosome,
    Dataset,
    InputError,
    compact_toolbox,
    evolve,
    feature_toolbox,
    structure_toolbox,
    synthetic_study,
)
from deap_depnet.estimators import EvolvedMLPClassifier, ToolboxClassifier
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
from deap_depnet.runtime import store
from deap_depnet.search import Variation
from deap_depnet.search.loop import Loop
from deap_depnet.training import Training

EVERY_STAGE = Pipeline(
    hidden=(8, 6),
    training=Training(epochs=200, learning_rate=0.02, dropout=0.1, stopping="validation_loss"),
    selection=(FeatureSearch(population=8, generations=4, min_features=4, max_features=6),),
    structure=StructureSearch(population=8, generations=2),
    pruning=Pruning(),
)


def stock(toolbox):
    """Every operator here draws from the global `random`."""
    toolbox.register("select", tools.selTournament, tournsize=2)
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("mutate", tools.mutFlipBit, indpb=0.1)
    population, _ = algorithms.eaSimple(
        toolbox.population(n=4), toolbox, 0.7, 0.5, 2, verbose=False
    )
    return tools.selBest(population, 1)[0]


def own_module(inputs, outputs):
    layers = torch.nn.Linear(inputs, 6), torch.nn.Dropout(0.2), torch.nn.Linear(6, outputs)
    return torch.nn.Sequential(*layers)


def quick_module_toolbox(data):
    toolbox = structure_toolbox(data, module=own_module, folds=2)
    toolbox.register("model", toolbox.model, epochs=20)
    return toolbox


METHODS = {
    "every stage": EVERY_STAGE,
    "default": EvolvedMLPClassifier((8, 6), max_connections=40, population=4, generations=1),
    "own algorithm": ToolboxClassifier(partial(feature_toolbox, max_features=4), stock),
    "own module": ToolboxClassifier(quick_module_toolbox, stock),
    "own selection": replace(
        EVERY_STAGE,
        selection=(SelectKBest(k=5),),
        structure=StructureSearch(
            population=4, generations=2, variation=Variation(selection=tools.selRandom)
        ),
    ),
    "tuned": GridSearchCV(SVC(), {"C": [0.01, 1]}, cv=GroupKFold(2)),
}


def witnessed(data, method, protocol):
    """Two participants are held out. What is predicted for the second, and what was chosen."""
    fold = np.arange(18, len(data)), np.arange(18)
    (result,) = evaluate(data, {"it": method}, protocol, folds=[fold])["it"].folds
    return result.estimates[:, 9:].tobytes(), result.choices.features, result.choices.parameters


def tampered(small):
    """The first participant has other features, and both held-out ones have other labels."""
    rng = np.random.default_rng(0)
    X, y = small.X.copy(), small.y.copy()
    X[:9], y[:18] = rng.normal(3, 9, X[:9].shape), rng.integers(3, size=18)
    return Dataset(X, y, small.groups, small.feature_names)


@pytest.mark.parametrize("name", METHODS)
def test_nothing_fitted_or_chosen_sees_the_held_out_participants(small, name):
    before, after = (witnessed(data, METHODS[name], "nested") for data in (small, tampered(small)))
    assert before == after


@pytest.mark.parametrize("structure", [None, EVERY_STAGE.structure])
def test_under_the_published_protocol_it_does(small, structure):
    method = replace(EVERY_STAGE, selection=(), structure=structure)
    assert witnessed(small, method, "published") != witnessed(tampered(small), method, "published")


def test_one_seed_gives_one_result_on_any_threads_and_leaves_the_global_generators(small):
    def estimates(**options):
        found = evaluate(small, METHODS, folds=3, **options)
        return [own.probabilities.tobytes() for own in found.values()]

    one = estimates(threads=1)
    random.seed(5)
    before = random.getstate(), torch.get_rng_state().tolist()
    assert estimates(threads=2) == one
    assert (random.getstate(), torch.get_rng_state().tolist()) == before


def test_the_seed_reaches_every_method(small):
    methods = {name: METHODS[name] for name in ("every stage", "own algorithm")} | BASELINES
    first, second = (evaluate(small, methods, seed=seed) for seed in (0, 1))
    changed = [not np.array_equal(first[n].probabilities, second[n].probabilities) for n in methods]
    assert changed == [True, True, False, True]  # logistic regression draws nothing


class Crash(Exception):
    pass


@pytest.mark.parametrize("protocol", ["nested", "published"])
def test_after_a_crash_in_every_generation_no_generation_is_done_twice(
    small, tmp_path, monkeypatch, protocol
):
    methods = {"first": EVERY_STAGE, "sharing": replace(EVERY_STAGE, pruning=None), **BASELINES}
    run = partial(evaluate, small, methods, protocol, folds=2, threads=1)
    whole, advance, calls = run(), Loop.advance, []

    def crash_every_other_time(loop, evolution):
        calls.append(1)
        if len(calls) % 2:
            raise Crash
        advance(loop, evolution)

    monkeypatch.setattr(store, "SAVE_EVERY_SECONDS", 0)
    monkeypatch.setattr(Loop, "advance", crash_every_other_time)
    generations = (4 + 2) * (2 if protocol == "nested" else 1)
    for _ in range(generations):
        with pytest.raises(Crash):
            run(checkpoint=tmp_path)
    resumed = run(checkpoint=tmp_path)
    assert len(calls) == 2 * generations
    for name in methods:
        np.testing.assert_array_equal(resumed[name].probabilities, whole[name].probabilities)


def test_a_checkpoint_belongs_to_its_methods_folds_and_data(small, tmp_path):
    run = partial(evaluate, data=small, methods={"it": SVC()}, checkpoint=tmp_path)
    assert run()["it"].accuracy == run()["it"].accuracy > 0.5
    for change, named in [
        ({"methods": {"it": DummyClassifier()}}, "class: SVC, now DummyClassifier"),
        ({"methods": {"it": SVC(C=2)}}, r"it\.C: 1\.0, now 2"),
        ({"folds": 2}, "folds"),
        ({"seed": 1}, "seed"),
        ({"data": small.shuffle_labels(0)}, "data"),
    ]:
        with pytest.raises(InputError, match=named):
            run(**change)


def test_any_estimator_matches_scikit_learns_own_cross_validation(small):
    data = small.take(np.random.default_rng(0).permutation(len(small)))
    data = Dataset(data.X, np.where(data.y == 0, "yes", "no"), data.groups)
    own = partial(cross_val_predict, X=data.X, y=data.y, groups=data.groups, cv=LeaveOneGroupOut())
    found = evaluate(data, {"svm": SVC(C=0.5), **BASELINES})
    scaled = make_pipeline(StandardScaler(), LogisticRegression())
    expected = own(scaled, method="predict_proba")
    np.testing.assert_allclose(found["logistic regression"].probabilities[0], expected, atol=1e-3)
    assert found["svm"].predictions()["prediction"].tolist() == own(SVC(C=0.5)).tolist()
    area = metrics.roc_auc_score(data.y, own(SVC(C=0.5), method="decision_function"))
    assert found["svm"].metric("auc").value == pytest.approx(area)


def test_each_fold_says_what_it_chose(small):
    methods = {"filter": make_pipeline(SelectKBest(k=2), SVC())} | METHODS
    found = evaluate(small, methods, folds=2)
    assert [len(choices.features) for choices in found["filter"].choices] == [2, 2]
    train = small.take(np.setdiff1d(np.arange(45), found["tuned"].folds[0].rows))
    tuned = clone(METHODS["tuned"]).fit(train.X, train.y, groups=train.groups)
    assert found["tuned"].choices[0].parameters == tuned.best_params_
    for choices in found["own algorithm"].choices:
        assert len(choices.features) == choices.structure.bits.sum() <= 4
    assert sum(found["every stage"].feature_importance().values()) == pytest.approx(1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": KFold(4)}, "participant"),
        ({"folds": [(range(9, 45), range(9))] * 2}, "more than once"),
        ({"methods": {"it": StandardScaler()}}, "scikit-learn estimator that predicts"),
        ({"methods": {"it": ToolboxClassifier(feature_toolbox, lambda t: None)}}, "its winner"),
        ({"methods": {"it": Pipeline(repeats=0)}}, "repeats"),
        ({"thread": 2}, "did you mean threads"),
    ],
)
def test_mistakes_are_named(small, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(**{"data": small, "methods": BASELINES} | options)


@pytest.mark.parametrize("factory", [feature_toolbox, structure_toolbox, compact_toolbox])
def test_bare_chromosomes_from_an_eda_work_with_any_toolbox(small, factory):
    def draw_three(toolbox):
        drawn = [Chromosome.random(len(toolbox.layout), rng=toolbox.rng) for _ in range(3)]
        for individual in drawn:
            individual.fitness.values = toolbox.evaluate(individual)
        return tools.selBest(drawn, 1)[0]

    fitted = ToolboxClassifier(factory, draw_three).fit(small.X, small.y, small.groups)
    assert fitted.score(small.X, small.y) > 0.5


def test_two_searches_in_one_algorithm_are_each_their_own(small, tmp_path, monkeypatch):
    seen = []

    def islands(toolbox):
        seen.append([evolve(toolbox, 4, 2).population for _ in range(2)])
        return seen[-1][1][0]

    monkeypatch.setattr(store, "SAVE_EVERY_SECONDS", 0)
    evaluate(small, {"it": ToolboxClassifier(feature_toolbox, islands)}, checkpoint=tmp_path)
    assert len(seen) == 5
    assert all(first != second for first, second in seen)


def test_a_random_mask_has_the_evolved_size_and_repeats_differ(small):
    evolved = replace(EVERY_STAGE, pruning=None, repeats=2)
    control = replace(evolved, structure=RandomMask(evolved.structure))
    found = evaluate(small, {"evolved": evolved, "random": control})
    ours, theirs = (found[name].choices[0].structure.bits for name in found)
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
