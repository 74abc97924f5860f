import csv
from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.covariance import empirical_covariance
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from deap_depnet import synthetic_study
from deap_depnet.errors import InputError
from tests.support import BENCHMARKS, read_result, run_python

from peers import selectors
from peers.base import inner_folds
from peers.discriminant import RIDGE, HeldOutDiscriminant
from public_tables import MAX_ROWS, make_problem
from quality import methods, running, summary
from quality.methods import FORWARD, SVM, Method, Step

SCRIPT = BENCHMARKS / "benchmark_quality.py"
STUDY = synthetic_study(participants=8, classes=3, informative=2, redundant=0, noise=10, signal=2)
PROBLEM = make_problem("study", STUDY, seed=0, folds=2)
LINEAR = Step("linear", LogisticRegression())


def read_rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_the_quick_benchmark_writes_its_tables(tmp_path):
    run_python(SCRIPT, "--quick", "--out", tmp_path, "--threads", 2)
    scores = {name: own["synthetic"] for name, own in read_result(tmp_path)["scores"].items()}
    assert min(figures["accuracy"] for figures in scores.values()) > 0.4
    assert 0 < scores["ours"]["connections"] <= 0.1
    assert scores["magnitude pruning"]["connections"] == pytest.approx(0.1, abs=0.001)
    assert scores["ours (4)"]["features"] <= scores["our selector (4) + SVM"]["features"] == 4

    job = read_rows(tmp_path / "jobs.csv")[0]
    best = max(scores[rival]["accuracy"] for rival in ("SVM", "magnitude pruning"))
    lead = float(job["our lead, points"].lstrip("'").split()[0])
    assert lead == pytest.approx(100 * (scores["ours"]["accuracy"] - best), abs=0.051)
    assert job["rivals run"] == "2 of 8"

    checks = read_rows(tmp_path / "checks.csv")
    planted, xor, shuffled = (row for row in checks if row["method"].startswith("forward"))
    assert float(planted["signals found"]) >= 3
    assert float(xor["signals found"]) < 2
    assert float(shuffled["accuracy, %"]) < 35


def test_options_pick_the_tables_seeds_and_methods(tmp_path):
    header = ",".join(["group", "label", *STUDY.feature_names])
    cells = np.column_stack([STUDY.groups, STUDY.y, STUDY.X])
    np.savetxt(tmp_path / "mine.csv", cells, "%s", ",", header=header, comments="")
    picks = ["--table", "mine", "--seed", 7, "--method", "ANOVA * + SVM", "--skip", "*(10)*"]
    run_python(SCRIPT, "--data", tmp_path, "--out", tmp_path, "--no-checks", *picks)
    assert list(read_result(tmp_path)["scores"]) == ["ANOVA (4) + SVM"]
    assert [folder.name for folder in (tmp_path / "kept").iterdir()] == ["mine-7"]


def test_a_large_table_is_sampled_and_no_fold_splits_a_participant():
    data = synthetic_study(participants=100, noise=0)
    first, second = (make_problem("large", data, seed) for seed in (0, 1))
    assert len(first.y) == MAX_ROWS < len(data)
    assert not np.array_equal(first.X, second.X)
    assert len(set(zip(first.groups, first.fold, strict=True))) == 100


def test_probabilities_are_those_of_scikit_learns_cross_validation(tmp_path):
    folds = [(np.flatnonzero(PROBLEM.fold != k), np.flatnonzero(PROBLEM.fold == k)) for k in (0, 1)]
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    expected = cross_val_predict(pipeline, PROBLEM.X, PROBLEM.y, cv=folds, method="predict_proba")
    result = running.result_of(Method(LINEAR), PROBLEM, tmp_path, compute=True)
    np.testing.assert_allclose(result.probabilities, expected, atol=1e-6)
    brier = brier_score_loss(PROBLEM.y, expected)
    assert summary.score([PROBLEM], [result]).brier == pytest.approx(brier, abs=1e-6)


def test_held_out_labels_reach_neither_selector_nor_model(tmp_path):
    held_out = PROBLEM.fold == 0
    changed = replace(PROBLEM, y=np.where(held_out, np.roll(PROBLEM.y, 1), PROBLEM.y))
    first, second = (
        running.result_of(Method(SVM, FORWARD, 4), problem, tmp_path, compute=True)
        for problem in (PROBLEM, changed)
    )
    assert np.array_equal(first.probabilities[held_out], second.probabilities[held_out])
    assert not np.array_equal(first.probabilities[~held_out], second.probabilities[~held_out])


def test_a_result_is_kept_until_what_made_it_changes(tmp_path, monkeypatch):
    def is_kept(method, problem=PROBLEM):
        return bool(running.kept_results(tmp_path, [problem], method))

    peer, ours = Method(LINEAR, FORWARD, 4), Method(LINEAR, replace(FORWARD, ours=True), 4)
    running.compute_missing(tmp_path, (PROBLEM, [peer, ours]))
    assert is_kept(peer) and is_kept(ours)
    assert not is_kept(peer, replace(PROBLEM, X=PROBLEM.X + 1))
    assert not is_kept(peer, replace(PROBLEM, fold=1 - PROBLEM.fold))
    assert not is_kept(replace(peer, model=Step("linear", LogisticRegression(C=2))))
    assert not is_kept(replace(peer, selector=replace(FORWARD, revision=2)))
    monkeypatch.setattr(methods, "package_digest", lambda: "edited")
    assert is_kept(peer) and not is_kept(ours)

    monkeypatch.setattr(running, "select", lambda *_: pytest.fail("it selected again"))
    running.compute_missing(tmp_path, (PROBLEM, [Method(SVM, FORWARD, 10)]))
    assert is_kept(Method(SVM, FORWARD, 10))


def test_a_damaged_result_is_named(tmp_path):
    running.compute_missing(tmp_path, (PROBLEM, [Method(LINEAR)]))
    (path,) = tmp_path.rglob("*.safetensors")
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(InputError, match=f"{path.name} is damaged"):
        running.kept_results(tmp_path, [PROBLEM], Method(LINEAR))


def test_the_interval_counts_participants_and_shrinks_with_more_tables():
    def score(correct):
        return summary.Score(np.repeat(correct, 20), np.repeat(np.arange(200), 20), 0, 0, 0, 0)

    ours, theirs = np.random.default_rng(0).integers(2, size=(2, 200)).astype(float)
    gain, margin = summary.lead([score(ours)] * 4, [score(theirs)] * 4)
    assert gain == pytest.approx(np.mean(ours - theirs))
    assert margin == pytest.approx(1.96 * np.std(ours - theirs) / np.sqrt(200 * 4), rel=0.1)


class RidgeCovariance(BaseEstimator):
    def fit(self, X):
        self.covariance_ = empirical_covariance(X) + RIDGE * np.eye(X.shape[1])
        return self


def test_forward_selection_is_scikit_learns():
    X, y, groups = PROBLEM.X[:, :7], PROBLEM.y, PROBLEM.groups
    discriminant = LinearDiscriminantAnalysis("lsqr", covariance_estimator=RidgeCovariance())
    options = {"cv": inner_folds(y, groups, 0), "scoring": "neg_brier_score"}
    (loss,) = HeldOutDiscriminant(X, y, options["cv"]).losses(np.array([[1, 5, 2]]))
    assert loss == pytest.approx(
        -cross_val_score(discriminant, X[:, [1, 5, 2]], y, **options).mean()
    )
    theirs = SequentialFeatureSelector(discriminant, n_features_to_select=3, **options).fit(X, y)
    ours = selectors.ForwardSelection(3).fit(X, y, groups)
    assert np.array_equal(ours.get_support(), theirs.get_support())


def test_mrmr_passes_over_a_copy_that_anova_takes():
    rng = np.random.default_rng(0)
    y = np.arange(400) % 4
    strong, weak = y // 2 + 0.4 * rng.normal(size=400), y % 2 + 0.6 * rng.normal(size=400)
    X = np.column_stack([strong, strong, weak, np.zeros(400)])
    assert list(selectors.Anova(2).fit(X, y, y).get_support(indices=True)) == [0, 1]
    assert list(selectors.Mrmr(2).fit(X, y, y).get_support(indices=True)) == [0, 2]


@pytest.mark.parametrize(
    ("selector", "library"),
    [
        (selectors.RecursiveElimination, "sklearn"),
        (selectors.Abess, "abess"),
        (selectors.GeneticOpt, "sklearn_genetic"),
    ],
)
def test_a_peer_finds_the_planted_features(selector, library):
    pytest.importorskip(library, reason="the bench extra is not installed")
    fitted = selector(2).fit(StandardScaler().fit_transform(PROBLEM.X), PROBLEM.y, PROBLEM.groups)
    assert set(fitted.get_feature_names_out(STUDY.feature_names)) == {
        "informative_0",
        "informative_1",
    }
