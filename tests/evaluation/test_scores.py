import numpy as np
import pytest
from scipy import special, stats
from sklearn import metrics

from deap_depnet import Dataset
from deap_depnet.data.labels import Classes
from deap_depnet.errors import InputError
from deap_depnet.evaluation.metrics import SCORINGS
from deap_depnet.evaluation.scores import Outcomes, Scores, compare


def table(y, groups, task=None):
    return Dataset(np.ones((len(y), 1)), y, groups, task=task, check=False)


def naming(data, named, folds=None):
    """Scores of certain predictions: the codes `named`, with a row for each repeat."""
    return Scores(data, np.eye(len(data.classes))[np.atleast_2d(named)], folds)


def noisy(data, rng, folds=None):
    """Estimates with some signal, and many ties."""
    if data.label.task == "regression":
        return Scores(data, (data.y + rng.normal(size=len(data)))[None, :, None], folds)
    weights = rng.integers(1, 4, (len(data), len(data.classes))) + data.label.truth(data.y)
    return Scores(data, (weights / weights.sum(axis=1, keepdims=True))[None], folds)


def values(estimates):
    return {name: one.value for name, one in estimates.items()}


@pytest.mark.parametrize("classes", [2, 4])
def test_metrics_can_be_recomputed_from_the_predictions(rng, classes):
    y, groups = rng.integers(classes, size=90), np.arange(90) % 7
    found = noisy(table(y, groups), rng, groups)
    frame = found.predictions()
    columns = [f"probability_{code}" for code in range(classes)]
    assert list(frame) == ["row", "participant", "fold", "label", "prediction", *columns]
    assert frame.iloc[8, :4].tolist() == [9, 1, 2, y[8]]
    scored = frame[columns] if classes > 2 else frame.probability_1
    assert values(found.metrics()) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(frame.label, frame.prediction),
            "balanced_accuracy": metrics.balanced_accuracy_score(frame.label, frame.prediction),
            "auc": metrics.roc_auc_score(frame.label, scored, multi_class="ovr"),
        }
    )


def test_ordered_classes_count_steps_in_their_own_order(rng):
    order, steps = np.array(["none", "mild", "severe"]), rng.integers(3, size=90)
    data = Dataset(
        np.ones((90, 1)), order[steps], np.arange(90) % 7, task="ordinal", order=order, check=False
    )
    found = noisy(data, rng)
    frame = found.predictions()
    named = [order.tolist().index(name) for name in frame.prediction]
    assert list(frame)[5:] == [f"probability_{name}" for name in order]
    assert found.value("mae") == pytest.approx(metrics.mean_absolute_error(steps, named))
    kappa = metrics.cohen_kappa_score(steps, named, weights="quadratic")
    assert found.value("kappa") == pytest.approx(kappa)
    assert found.chance_of("mae") == min(np.abs(steps - step).mean() for step in range(3))


def test_a_measurement_has_r2_and_error_in_any_unit(rng):
    y, groups = rng.gamma(2, size=90), np.arange(90) % 30
    found = noisy(table(y, groups, "regression"), rng, groups % 10)
    frame = found.predictions()
    assert list(frame)[-1] == "prediction"
    assert values(found.metrics()) == pytest.approx(
        {
            "r2": metrics.r2_score(frame.label, frame.prediction),
            "mae": metrics.mean_absolute_error(frame.label, frame.prediction),
        }
    )
    rescaled = Scores(
        table(7 - 1e3 * y, groups, "regression"), 7 - 1e3 * found.probabilities, groups
    )
    assert rescaled.metric("r2") == pytest.approx(found.metric("r2"))
    assert rescaled.metric("mae") == pytest.approx(1e3 * np.array(found.metric("mae")))
    cohort = Outcomes(y, groups, found.data.label.fitted(y[:40]))
    assert Scores(cohort, found.probabilities).value("r2") == pytest.approx(found.value("r2"))
    with pytest.raises(InputError, match="one of r2, mae, not 'auc'"):
        found.metric("auc")


def test_class_metrics_match_scikit_learn(rng):
    y, named = rng.choice(4, 90, p=[0.5, 0.2, 0.2, 0.1]), rng.integers(3, size=90)
    found = naming(table(y, np.arange(90) % 7), named)
    expected = metrics.precision_recall_fscore_support(y, named, zero_division=0)
    for name, wanted in zip(("precision", "recall", "f1"), expected, strict=False):
        np.testing.assert_allclose(found.class_metrics()[name], wanted)
    assert found.class_estimates()["precision"][3] == (0, 0, 1)
    assert found.class_metrics()["one_vs_rest"][1] == np.mean((y == 1) == (named == 1))
    np.testing.assert_array_equal(found.confusion(), metrics.confusion_matrix(y, named))
    assert found.by_participant()[3] == metrics.accuracy_score(y[3::7], named[3::7])
    assert found.chance == np.mean(y == 0)


@pytest.mark.parametrize("task", SCORINGS)
def test_a_rows_pull_is_what_the_metric_loses_without_it(rng, task):
    y = rng.normal(size=600) if task == "regression" else rng.choice(3, 600, p=[0.6, 0.3, 0.1])
    estimates = noisy(table(y, np.arange(600), task), rng).probabilities[0]
    for metric in SCORINGS[task].metrics.values():
        whole = metric.tally(y, estimates)
        without = [metric.tally(np.delete(y, k), np.delete(estimates, k, 0)) for k in range(30)]
        lost = [whole.value - one.value for one in without]
        np.testing.assert_allclose(whole.pulls[:30], lost, atol=0.03 * np.abs(lost).max())


@pytest.mark.parametrize("task", SCORINGS)
@pytest.mark.parametrize("one_label", [True, False])
def test_copying_or_reordering_rows_changes_no_interval(rng, task, one_label):
    groups = rng.integers(15, size=90)
    y = (groups if one_label else rng.integers(99, size=90)) % 3
    found = [noisy(table(y, groups, task), rng) for _ in range(2)]
    rows = rng.permutation(np.arange(90).repeat(20))
    copied = [Scores(one.data.take(rows), one.probabilities[:, rows]) for one in found]
    for name, estimate in found[0].metrics().items():
        assert copied[0].metric(name) == pytest.approx(estimate)
        assert compare(*copied, name) == pytest.approx(compare(*found, name))


@pytest.mark.parametrize("rows", [1, 100])
@pytest.mark.parametrize("folds", [True, False])
def test_twelve_participants_all_right_are_twelve_right_answers(rows, folds):
    groups = np.arange(12).repeat(rows)
    found = naming(table(groups % 2, groups), groups % 2, groups if folds else None)
    exact = stats.binomtest(12, 12).proportion_ci().low
    for estimate in found.metrics().values():
        assert estimate == pytest.approx((1, exact, 1))
    recall = found.class_estimates()["recall"][0]
    assert recall == pytest.approx((1, stats.binomtest(6, 6).proportion_ci().low, 1))
    assert compare(found, found).low < -0.15


def test_repeats_and_lists_are_averaged():
    groups = np.arange(20).repeat(6)
    data = table(np.arange(120) % 3, groups)
    wrong = (data.codes + 1) % 3
    half, always, never = (naming(data, one) for one in ([data.codes, wrong], data.codes, wrong))
    assert half.accuracy == 0.5
    assert half.predictions().repeat.tolist() == [1] * 120 + [2] * 120
    value, low, high = compare(half, never)
    assert 0.4 < low < value == 0.5 < high < 0.6
    assert compare([always, never], never) == pytest.approx((value, low, high))


def test_methods_that_both_name_one_class_may_still_differ():
    found = naming(table(np.arange(120) % 2, np.arange(12).repeat(10)), np.zeros(120, int))
    for name in found.metrics():
        value, low, high = compare(found, found, name)
        assert low < -0.02 < value == 0 < 0.02 < high


def test_differences_are_paired(rng):
    groups = np.arange(30).repeat(40)
    data = table(np.arange(1200) % 2, groups)
    skill, luck = rng.uniform(0.4, 0.9, 30)[groups], rng.random(1200)
    better, worse = (naming(data, data.codes ^ (luck > skill + gain)) for gain in (0.06, 0))
    assert better.estimate.low < worse.accuracy
    assert compare(better, worse).low > 0
    with pytest.raises(InputError, match="same rows"):
        compare(better, naming(table(data.y, groups // 2), data.codes))


def test_holding_out_is_not_taken_for_being_worse_than_chance():
    """A model that knows only its training shares is wrong about every held-out participant."""
    y = np.arange(20) % 2
    shares = (10 - np.eye(2)[y]) / 19
    found = Scores(table(y, np.arange(20)), shares[None], np.arange(20))
    for value, _, high in found.metrics().values():
        assert value == 0
        assert high > 0.5


def test_a_faint_signal_under_the_shift_of_holding_out_stays_in_the_interval(rng):
    y = np.arange(20) % 2
    faint = special.softmax(0.01 * np.eye(2)[y] + 0.003 * rng.normal(size=(20, 2)), axis=1)
    shifted = faint * (10 - np.eye(2)[y])
    shifted /= shifted.sum(axis=1, keepdims=True)
    value, _, high = Scores(table(y, np.arange(20)), shifted[None], np.arange(20)).metric("auc")
    assert value == 0
    assert high >= metrics.roc_auc_score(y, faint[:, 1]) > 0.9


@pytest.mark.parametrize("classes", [2, 3])
def test_one_decision_a_participant_matches_scikit_learn(rng, classes):
    groups = rng.integers(40, size=130)
    found = noisy(table(groups % classes, groups), rng, groups % 10)
    means = found.predictions().drop(columns="prediction").groupby("participant").mean()
    y, pooled = means.label.astype(int), found.participant_scores().probabilities[0]
    np.testing.assert_allclose(pooled, means.filter(like="probability_"))
    named = pooled.argmax(axis=1)
    positives = [1] if classes == 2 else range(classes)
    decided = values(found.participant_metrics())
    assert decided["auc"] == pytest.approx(metrics.roc_auc_score(np.eye(classes)[y], pooled))
    for name, side in (("sensitivity", True), ("specificity", False)):
        recalls = [metrics.recall_score(y == k, named == k, pos_label=side) for k in positives]
        assert decided[name] == pytest.approx(np.mean(recalls))
    assert noisy(table(np.arange(130) % 2, groups), rng).participant_metrics() is None


def test_decisions_for_participants_have_intervals_that_hold_the_truth(rng):
    """Four rows each, whose mean has unit noise and lies 1.2 from the threshold."""
    groups = np.arange(24).repeat(4)
    data, held = table((groups % 3 == 0).astype(int), groups), []
    right, auc = special.ndtr(1.2), special.ndtr(2.4 / np.sqrt(2))
    truths = {"sensitivity": right, "specificity": right, "auc": auc}
    for _ in range(200):
        noise = np.sqrt(0.75) * rng.normal(size=24)[groups] + rng.normal(size=96)
        positive = 0.5 + 0.01 * (2.4 * data.y - 1.2 + noise)
        found = Scores(data, np.column_stack([1 - positive, positive])[None]).participant_metrics()
        held.append(
            [found[name].low <= truth <= found[name].high for name, truth in truths.items()]
        )
    assert np.mean(held, axis=0).min() >= 0.95


@pytest.mark.parametrize("task", SCORINGS)
def test_any_small_table_gives_finite_intervals_round_the_value(rng, task):
    label = table([0, 1, 2], [0, 1, 2], task).label
    for _ in range(60):
        rows, people, classes = rng.integers(1, [25, 10, 4])
        groups = rng.integers(people, size=rows)
        outcomes = Outcomes(rng.integers(classes, size=rows), groups, label)
        perfect = label.truth(outcomes.y)
        wild = rng.dirichlet(np.ones(3), rows)[:, : label.outputs]
        folds = groups if rng.random() < 0.5 else None
        both = [Scores(outcomes, one[None], folds) for one in (perfect, wild)]
        found = [compare(*both, name) for name in SCORINGS[task].metrics]
        for one in both:
            found += [*one.metrics().values(), *(one.participant_metrics() or {}).values()]
        for value, low, high in found:
            assert -np.inf < low <= value <= high < np.inf


def test_a_cohort_may_lack_a_class(rng):
    y, probabilities = rng.integers(2, size=50), rng.dirichlet(np.ones(3), 50)
    found = Scores(Outcomes(y, np.arange(50), Classes(np.arange(3))), probabilities[None])
    expected = metrics.roc_auc_score(np.eye(2)[y], probabilities[:, :2])
    assert found.value("auc") == pytest.approx(expected)
    assert found.predictions().fold.isna().all()
    with pytest.raises(InputError, match="repeats × 50 rows × 3"):
        Scores(found.data, probabilities)
