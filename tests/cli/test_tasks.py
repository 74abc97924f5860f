"""`depnet run` on a measurement and on ordered classes."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from deap_depnet import InputError, load_model
from tests.cli.test_commands import call
from tests.support import COLUMNS, read_result

LEVELS = ["none", "mild", "severe"]


def write(path, relabel):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(120, 4)).round(3)).add_prefix("f")
    status = relabel(frame["f0"] + 0.4 * rng.normal(size=120))
    frame.assign(subject=np.arange(12).repeat(10), status=status).to_csv(path, index=False)
    return path


@pytest.fixture
def brief(tmp_path):
    (tmp_path / "brief.toml").write_text("outer_folds = 3")
    return ["--quick", "--settings", tmp_path / "brief.toml", "--threads", 1]


@pytest.fixture
def measured(tmp_path):
    return write(tmp_path / "fever.csv", lambda score: (37 + score / 2).round(1))


@pytest.mark.parametrize("preset", ["compact", "papers"])
def test_a_measurement(measured, brief, tmp_path, preset):
    out, options = tmp_path / "run", ["--task", "regression", "--preset", preset]
    call("run", measured, *COLUMNS, *options, "--out", out, *brief)
    result, rows = read_result(out), pd.read_csv(out / "predictions.csv")
    r2, mae = (result["metrics"][name]["value"] for name in ("r2", "mae"))
    assert r2 == pytest.approx(metrics.r2_score(rows["label"], rows["prediction"]))
    assert mae == pytest.approx(metrics.mean_absolute_error(rows["label"], rows["prediction"]))
    assert result["above_chance"]
    assert result["baselines"]["the mean"] < 0 < 0.6 < result["baselines"]["ridge regression"]
    assert result["baselines"]["extra trees"] > 0.6

    page = (out / "report.html").read_text()
    assert "Predicted against true" in page
    assert f"{mae:.3g}" in page
    assert "Confusion" not in page
    predicted = pd.read_csv(io.StringIO(call("predict", out, measured)))["prediction"]
    assert metrics.r2_score(rows["label"], predicted) > 0.6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "--task regression"),
        (["--task", "regression", "--metric", "auc"], "one of r2, mae"),
        (["--task", "regression", "--settings", "balanced.toml"], "needs a label of classes"),
    ],
)
def test_a_measurement_is_refused_before_any_work(
    measured, tmp_path, monkeypatch, options, message
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "balanced.toml").write_text("compact.balance_classes = true")
    with pytest.raises(InputError, match=message):
        call("run", measured, *COLUMNS, *options, "--out", tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_ordered_classes(brief, tmp_path):
    table = write(tmp_path / "levels.csv", lambda score: pd.qcut(score, 3, LEVELS))
    out, options = tmp_path / "run", [*COLUMNS, "--task", "ordinal"]
    with pytest.raises(InputError, match="--order"):
        call("run", table, *options, "--out", out)
    call("run", table, *options, "--order", ",".join(LEVELS), "--out", out, *brief)
    result, rows = read_result(out), pd.read_csv(out / "predictions.csv")
    true, named = (rows[column].map(LEVELS.index) for column in ("label", "prediction"))
    kappa = metrics.cohen_kappa_score(true, named, weights="quadratic")
    assert result["metrics"]["kappa"]["value"] == pytest.approx(kappa)
    assert kappa > 0.5
    assert result["metrics"]["mae"]["value"] == pytest.approx((true - named).abs().mean())
    assert result["classes"] == load_model(out).classes.tolist() == LEVELS
    assert result["confusion"] == metrics.confusion_matrix(true, named).tolist()
    assert list(rows)[-3:] == [f"probability_{level}" for level in LEVELS]
    assert min(result["baselines"].values()) > 0.55
